#include "formats/format/losses.hpp"

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/each.hpp"

namespace nxa {

void Losses::leave_out(const Unsupported& object) {
  const std::string label = label_of(input_, object.name);
  if (!top_.empty() && object.name == top_) fail("{}: cannot read {}", label, object.reason);
  if (object.numeric) fail_unreadable(label, {object.reason});
  left_out_.add(fmt::format("'{}' ({})", object.name, object.reason));
}

void Losses::leave_out(std::string_view what, const std::string& name) {
  left_out_.add(name.empty() ? std::string(what) : fmt::format("{} of '{}'", what, name));
}

void Losses::report(const Warn& warn) {
  if (left_out_.empty()) return;
  warn(compose("{}: the {} output leaves out {}", input_, format_,
               std::exchange(left_out_, BriefList()).text()));
}

}  // namespace nxa
