#include "formats/torch/trail.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::torch {
namespace {

constexpr std::size_t max_nesting = 60;
constexpr std::int64_t free_work = 32 << 20;
constexpr std::int64_t work_per_pickled_byte = 64;

}  // namespace

Trail::Trail(const Pickle& pickle)
    : pickle_(pickle), most_work_(free_work + work_per_pickled_byte * pickle.bytes()) {}

void Trail::charge(std::int64_t work) {
  work_ += work;
  if (work_ <= most_work_) return;
  fail("{}: its pickle shares objects so often that they pass the limit of {} when spelled out",
       pickle_.name(), size_text(most_work_));
}

bool Trail::is_on_path(const Value& value) const {
  return std::ranges::count(path_, object_in(value)) > 0;
}

std::string Trail::obstacle_for(const Value& value) const {
  if (is_on_path(value)) return "a reference to what holds it";
  if (path_.size() < max_nesting) return "";
  return fmt::format("values that are nested deeper than the limit of {}", max_nesting);
}

std::optional<Container> Trail::open(const Value& value) {
  const Object* object = object_in(value);
  if (object == nullptr) return std::nullopt;
  // One that turns out to be none may have been copied first.
  const bool is_call = object->kind == Object::Kind::call;
  const Values given = is_call ? sequence_in(item_of(object->arguments(), 0)) : Values();
  std::optional<Container> container = container_in(value);
  charge(work_per_item * (container ? std::ssize(container->items)
                                    : std::ssize(object->items) + std::ssize(given)));
  return container;
}

}  // namespace nxa::torch
