#include "formats/torch/members.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "attributes/attributes.hpp"
#include "attributes/json_text.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/torch/numpy_objects.hpp"
#include "formats/torch/plain_values.hpp"
#include "formats/torch/tensors.hpp"
#include "kernels/number_text.hpp"

namespace nxa::torch {
namespace {

constexpr std::size_t max_nesting = 60;

// An object that is shared appears under each of its names, so a few bytes could ask for any amount
// of work. It is counted in about the bytes that it makes.
constexpr std::int64_t free_work = 32 << 20;
constexpr std::int64_t work_per_pickled_byte = 64;
constexpr std::int64_t work_per_member = 512;
constexpr std::int64_t work_per_item = 8;

/// The dicts in which a torch.nn.Module keeps what its state dict has.
bool is_registry(std::string_view key) {
  return key == "_parameters" || key == "_buffers" || key == "_modules";
}

/// TorchScript has no such dicts.
bool is_scripted(const Value& module) { return class_of(module).starts_with("__torch__."); }

/// Within a module only arrays count, since all else belongs to its code.
enum class Scope {
  data,
  registered,  ///< A module's parameters, buffers and modules.
  loose,       ///< Its other attributes, which often refer to those again. That is passed over.
};

/// Where a value goes: its key in a group.
struct Place {
  std::string group;
  std::string key;
  Scope scope = Scope::data;

  [[nodiscard]] std::string name() const { return clean_name(join_names(group, key)); }

  /// Of an attribute in Python's sense.
  [[nodiscard]] Place dotted(const std::string& attribute, Scope its_scope) const {
    return {group, key.empty() ? attribute : key + '.' + attribute, its_scope};
  }
};

class Walk {
 public:
  Walk(const Pickle& pickle, std::optional<Dtype> bits_as)
      : pickle_(pickle),
        bits_as_(bits_as),
        most_work_(free_work + work_per_pickled_byte * pickle.bytes()) {}

  Members run() && {
    const std::optional<Container> top = container_in(pickle_.root());
    if (top && top->has_keys) {
      const Visit visit(*this, pickle_.root());
      add_items(*top, {});
    } else {
      add(pickle_.root(), {});
    }
    return std::move(members_);
  }

 private:
  /// Keeps an object on the path while what it holds is walked.
  struct Visit {
    Visit(Walk& of, const Value& value) : walk(of) { walk.path_.push_back(object_in(value)); }
    Visit(const Visit&) = delete;
    ~Visit() { walk.path_.pop_back(); }
    Walk& walk;
  };

  void charge(std::int64_t work) {
    work_ += work;
    if (work_ <= most_work_) return;
    fail("{}: its pickle shares objects so often that they pass the limit of {} when spelled out",
         pickle_.name(), size_text(most_work_));
  }

  /// Why what it holds cannot be walked from here; "" if it can.
  [[nodiscard]] std::string obstacle_for(const Value& value) const {
    if (std::ranges::count(path_, object_in(value)) > 0) return "a reference to what holds it";
    if (path_.size() < max_nesting) return "";
    return fmt::format("values that are nested deeper than the limit of {}", max_nesting);
  }

  [[nodiscard]] std::optional<Container> open(const Value& value) {
    const Object* object = object_in(value);
    if (object == nullptr) return std::nullopt;
    const bool is_call = object->kind == Object::Kind::call;
    const Values given = is_call ? sequence_in(item_of(object->arguments(), 0)) : Values();
    std::optional<Container> container = container_in(value);
    charge(work_per_item * (container ? std::ssize(container->items)
                                      : std::ssize(object->items) + std::ssize(given)));
    return container;
  }

  void add(const Value& value, const Place& place) {
    charge(work_per_item + std::ssize(place.group) + std::ssize(place.key));
    if (place.scope != Scope::data && !holds_arrays(value, place.scope)) return;
    if (add_array(value, place)) return;
    if (std::optional<Attribute::Value> plain = plain_value(value)) {
      return add_attribute(place, *std::move(plain));
    }
    if (const std::string obstacle = obstacle_for(value); !obstacle.empty()) {
      const bool is_cycle = std::ranges::count(path_, object_in(value)) > 0;
      if (is_cycle && place.scope != Scope::data) return;
      return add_unread(place, {"", obstacle, !is_cycle && holds_arrays(value)});
    }
    const Visit visit(*this, value);
    if (const std::optional<Container> container = open(value)) return add_items(*container, place);
    if (is_module(value)) return add_module(value, place);
    const std::string_view type = class_of(value);
    add_unread(place, {"", compose("a Python object{}{}", type.empty() ? "" : " made by ", type),
                       holds_arrays(value)});
  }

  void add_items(const Container& container, const Place& place) {
    const std::string group = place.name();
    const Scope scope = place.scope == Scope::data ? Scope::data : Scope::loose;
    for_each_item(container, [&](std::string key, const Value& item) {
      add(item, {group, std::move(key), scope});
    });
  }

  template <class Use>
  void for_each_item(const Container& container, Use use) {
    const std::size_t step = container.has_keys ? 2 : 1;
    for (std::size_t i = 0; i < container.items.size(); i += step) {
      std::optional<std::string> key =
          container.has_keys ? key_of(container.items[i]) : std::nullopt;
      use(key ? *std::move(key) : fmt::format("{}{}", step == 2 ? "#" : "", i / step),
          container.items[i + step - 1]);
    }
  }

  // Modules.

  [[nodiscard]] bool is_module(const Value& value) {
    const Object* call = object_in(value, Object::Kind::call);
    const Object* state = call != nullptr ? object_in(call->state(), Object::Kind::dict) : nullptr;
    if (state == nullptr || !call->added().empty()) return false;
    charge(std::ssize(state->items));
    const auto has = [&](std::string_view key) {
      return object_in(entry_of(call->state(), key)) != nullptr;
    };
    return is_scripted(value) || (has("_parameters") && has("_modules"));
  }

  /// The outermost one is a group, whose public settings are its attributes.
  void add_module(const Value& module, const Place& place) {
    const bool is_outermost = place.scope == Scope::data;
    const Place own = is_outermost ? Place{place.name()} : place;
    listed_.insert(object_in(module));
    const auto add_registered = [&](const std::string& key, const Value& member) {
      add(member, own.dotted(key, Scope::registered));
    };
    std::vector<std::pair<std::string, Value>> others;
    for_each_item(*open(object_in(module)->state()), [&](std::string key, const Value& item) {
      const std::optional<Container> container = open(item);
      if (container && is_registry(key)) return for_each_item(*container, add_registered);
      if (is_scripted(module) && !container && holds_arrays(item)) return add_registered(key, item);
      others.emplace_back(std::move(key), item);
    });
    for (const auto& [key, item] : others) {
      if (auto setting = is_outermost && !key.starts_with('_') ? plain_value(item) : std::nullopt) {
        add_attribute({own.group, key}, *std::move(setting));
      } else {
        add(item, own.dotted(key, Scope::loose));
      }
    }
  }

  // Arrays.

  /// Returns whether it is one, read or not.
  bool add_array(const Value& value, const Place& place) {
    Reading reading = read_array(value, place);
    if (std::holds_alternative<std::monostate>(reading)) return false;
    listed_.insert(object_in(value));
    if (auto* unread = std::get_if<Unsupported>(&reading)) {
      unread->numeric = unread->numeric || holds_arrays_within(value);
      add_unread(place, std::move(*unread));
      return true;
    }
    members_.arrays.emplace(claim_name(place), std::get<StoredArray>(std::move(reading)));
    const Value attributes = attributes_of_tensor(value);
    if (holds_arrays(attributes) && obstacle_for(value).empty()) {
      const Visit visit(*this, value);
      const std::optional<Container> all = open(attributes);
      if (!all) add(attributes, place.dotted("state", Scope::loose));
      for_each_item(all.value_or(Container()), [&](const std::string& key, const Value& item) {
        add(item, place.dotted(key, Scope::loose));
      });
    }
    return true;
  }

  [[nodiscard]] Reading read_array(const Value& value, const Place& place) {
    const std::optional<Payload> bytes =
        string_in(value) == nullptr ? payload_in(value) : std::nullopt;
    if (bytes) {
      charge(bytes->is_spelled ? bytes->stored_bytes : 0);
      return StoredArray{Dtype::uint8, Layout({bytes_in(pickle_, *bytes)}), *bytes};
    }
    try {
      Reading reading = read_tensor(value, bits_as_);
      return reading.index() > 0 ? reading : read_numpy_array(value);
    } catch (const Error&) {
      rethrow_in(label_of(pickle_.name(), place.name()));
    }
  }

  /// Of a NumPy array of objects, which may be arrays.
  [[nodiscard]] bool holds_arrays_within(const Value& value) {
    return makes_numpy_array(class_of(value)) &&
           holds_arrays(item_of(sequence_in(object_in(value)->state()), 4));
  }

  /// Whether a storage or a NumPy array can be reached from it, through objects of any class.
  [[nodiscard]] bool holds_arrays(const Value& value, Scope scope = Scope::data) {
    const bool only_new = scope == Scope::loose;
    std::unordered_set<const Object*>& without = only_new ? listed_ : without_arrays_;
    std::vector<const Object*> queue;
    std::unordered_set<const Object*> seen;
    const auto reach = [&](const Value& next) {
      const Object* object = object_in(next);
      if (object == nullptr || object->items.empty() || without.contains(object)) {
        return false;
      }
      if (seen.insert(object).second) queue.push_back(object);
      charge(work_per_item);
      const bool is_storage =
          object->kind == Object::Kind::persistent && word_in(object->items[0]) == "storage";
      return is_storage || makes_numpy_array(class_of(next));
    };
    if (reach(value)) return true;
    for (std::size_t i = 0; i < queue.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      charge(std::ssize(queue[i]->items));
      if (std::ranges::any_of(queue[i]->items, reach)) return true;
    }
    without.merge(seen);
    return false;
  }

  void add_unread(const Place& place, Unsupported object) {
    object.name = claim_name(place);
    charge(std::ssize(object.reason.text()));
    members_.unread.emplace(object.name, object);
  }

  [[nodiscard]] std::string claim_name(const Place& place) {
    std::string name = place.name();
    charge(work_per_member + std::ssize(name));
    if (members_.arrays.contains(name) || members_.unread.contains(name)) fail_repeated(name);
    return name;
  }

  [[noreturn]] void fail_repeated(const std::string& name) const {
    fail("{}: two of its values would be named '{}'", pickle_.name(), name);
  }

  // Plain values.

  void add_attribute(const Place& place, Attribute::Value value) {
    const std::string name = place.key.empty() ? "value" : place.key;
    charge(work_per_member);
    if (!attribute_names_.emplace(place.group, name).second) fail_repeated(place.name());
    members_.attributes[place.group].push_back({name, std::move(value)});
  }

  [[nodiscard]] std::optional<Attribute::Value> single(const Value& value) {
    std::optional<Attribute::Value> found = single_value(pickle_, value);
    if (const auto* text = found ? std::get_if<std::string>(&*found) : nullptr) {
      charge(std::ssize(*text));
    }
    return found;
  }

  [[nodiscard]] std::optional<Attribute::Value> plain_value(const Value& value) {
    if (std::optional<Attribute::Value> found = single(value)) return found;
    std::string json;
    const std::int64_t before = wide_integers_;
    if (!append_json(value, json)) return std::nullopt;
    // An array of floats would round them.
    return wide_integers_ > before ? JsonText{std::move(json)} : parse_attribute_value(json);
  }

  /// Text as it is, and any other plain value as JSON.
  [[nodiscard]] std::optional<std::string> key_of(const Value& value) {
    if (const auto* index = std::get_if<std::int64_t>(&value)) return std::to_string(*index);
    const std::optional<Attribute::Value> key = plain_value(value);
    if (!key) return std::nullopt;
    const auto* text = std::get_if<std::string>(&*key);
    return text != nullptr ? *text : to_json(*key);
  }

  /// Returns whether it is plain throughout.
  [[nodiscard]] bool append_json(const Value& value, std::string& json) {
    const std::size_t before = json.size();
    // A list may have millions of these two.
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      json += std::to_string(*integer);
      wide_integers_ += *integer > max_elements || *integer < -max_elements ? 1 : 0;
    } else if (const auto* real = std::get_if<double>(&value)) {
      float_text_.append(reinterpret_cast<const std::byte*>(real), json);
    } else if (const std::optional<Attribute::Value> found = single(value)) {
      json += to_json(*found);
      wide_integers_ += object_in(value, Object::Kind::big_integer) != nullptr ? 1 : 0;
    } else {
      const Object* object = object_in(value);
      if (!not_plain_.contains(object) && append_container(value, json)) return true;
      not_plain_.insert(object);
      return false;
    }
    charge(std::int64_t(json.size() - before));
    return true;
  }

  [[nodiscard]] bool append_container(const Value& value, std::string& json) {
    const auto container = obstacle_for(value).empty() ? open(value) : std::nullopt;
    if (!container) return false;
    const Visit visit(*this, value);
    const std::vector<Value>& items = container->items;
    json += container->has_keys ? '{' : '[';
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) json += ", ";
      if (container->has_keys) {
        const std::optional<std::string> key = key_of(items[i++]);
        if (!key) return false;
        append_json_string(json, *key);
        json += ": ";
        charge(std::ssize(*key));
      }
      if (!append_json(items[i], json)) return false;
    }
    json += container->has_keys ? '}' : ']';
    return true;
  }

  const Pickle& pickle_;
  std::optional<Dtype> bits_as_;
  std::int64_t most_work_;
  std::int64_t work_ = 0;
  std::int64_t wide_integers_ = 0;  // Those past 2^53 that have been written as JSON.
  NumberText float_text_{Dtype::float64, NumberStyle::json};

  Members members_;
  std::set<std::pair<std::string, std::string>> attribute_names_;
  std::vector<const Object*> path_;
  std::unordered_set<const Object*> not_plain_;
  std::unordered_set<const Object*> without_arrays_;
  std::unordered_set<const Object*> listed_;  // And what leads to no other array than those.
};

}  // namespace

Members members_of(const Pickle& pickle, std::optional<Dtype> bits_as) {
  return Walk(pickle, bits_as).run();
}

}  // namespace nxa::torch
