#include "formats/torch/members.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/torch/attribute_maker.hpp"
#include "formats/torch/numpy_objects.hpp"
#include "formats/torch/tensors.hpp"

namespace nxa::torch {
namespace {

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
  Walk(const Pickle& pickle, std::optional<Dtype> bits_as) : pickle_(pickle), bits_as_(bits_as) {}

  Members run() && {
    const std::optional<Container> top = container_in(pickle_.root());
    if (top && top->has_keys) {
      const Trail::Visit visit(trail_, pickle_.root());
      add_items(*top, {});
    } else {
      add(pickle_.root(), {});
    }
    return std::move(members_);
  }

 private:
  void add(const Value& value, const Place& place) {
    trail_.charge(Trail::work_per_item + std::ssize(place.group) + std::ssize(place.key));
    if (place.scope != Scope::data && !holds_arrays(value, place.scope)) return;
    if (add_array(value, place)) return;
    if (std::optional<Attribute::Value> plain = maker_.plain_value(value)) {
      return add_attribute(place, *std::move(plain));
    }
    if (const std::string obstacle = trail_.obstacle_for(value); !obstacle.empty()) {
      const bool is_cycle = trail_.is_on_path(value);
      if (is_cycle && place.scope != Scope::data) return;
      return add_unread(place, {"", obstacle, !is_cycle && holds_arrays(value)});
    }
    const Trail::Visit visit(trail_, value);
    if (const std::optional<Container> container = trail_.open(value))
      return add_items(*container, place);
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

  /// A key that is not plain, as a tensor is, is an item too, and its value goes by its number.
  template <class Use>
  void for_each_item(const Container& container, Use use) {
    const std::vector<Value>& items = container.items;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!container.has_keys) {
        use(std::to_string(i), items[i]);
        continue;
      }
      std::optional<std::string> key = maker_.key_of(items[i]);
      if (!key) use(fmt::format("#{}.key", i / 2), items[i]);
      const std::string name = key ? *std::move(key) : fmt::format("#{}", i / 2);
      use(name, items[++i]);
    }
  }

  // Modules.

  [[nodiscard]] bool is_module(const Value& value) {
    const Object* call = object_in(value, Object::Kind::call);
    const Object* state = call != nullptr ? object_in(call->state(), Object::Kind::dict) : nullptr;
    if (state == nullptr || !call->added().empty()) return false;
    trail_.charge(std::ssize(state->items));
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
    for_each_item(*trail_.open(object_in(module)->state()),
                  [&](std::string key, const Value& item) {
                    const std::optional<Container> container = trail_.open(item);
                    if (container && is_registry(key))
                      return for_each_item(*container, add_registered);
                    if (is_scripted(module) && !container && holds_arrays(item))
                      return add_registered(key, item);
                    others.emplace_back(std::move(key), item);
                  });
    for (const auto& [key, item] : others) {
      if (auto setting =
              is_outermost && !key.starts_with('_') ? maker_.plain_value(item) : std::nullopt) {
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
    if (holds_arrays(attributes) && trail_.obstacle_for(value).empty()) {
      const Trail::Visit visit(trail_, value);
      const std::optional<Container> all = trail_.open(attributes);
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
      trail_.charge(bytes->is_spelled ? bytes->stored_bytes : 0);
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
      trail_.charge(Trail::work_per_item);
      const bool is_storage =
          object->kind == Object::Kind::persistent && word_in(object->items[0]) == "storage";
      return is_storage || makes_numpy_array(class_of(next));
    };
    if (reach(value)) return true;
    for (std::size_t i = 0; i < queue.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      trail_.charge(std::ssize(queue[i]->items));
      if (std::ranges::any_of(queue[i]->items, reach)) return true;
    }
    without.merge(seen);
    return false;
  }

  void add_unread(const Place& place, Unsupported object) {
    object.name = claim_name(place);
    trail_.charge(std::ssize(object.reason.text()));
    members_.unread.emplace(object.name, object);
  }

  [[nodiscard]] std::string claim_name(const Place& place) {
    std::string name = place.name();
    trail_.charge(Trail::work_per_member + std::ssize(name));
    if (members_.arrays.contains(name) || members_.unread.contains(name)) fail_repeated(name);
    return name;
  }

  [[noreturn]] void fail_repeated(const std::string& name) const {
    fail("{}: two of its values would be named '{}'", pickle_.name(), name);
  }

  void add_attribute(const Place& place, Attribute::Value value) {
    const std::string name = place.key.empty() ? "value" : place.key;
    trail_.charge(Trail::work_per_member);
    if (!attribute_names_.emplace(place.group, name).second) fail_repeated(place.name());
    members_.attributes[place.group].push_back({name, std::move(value)});
  }

  const Pickle& pickle_;
  std::optional<Dtype> bits_as_;
  Trail trail_{pickle_};
  AttributeMaker maker_{pickle_, trail_};

  Members members_;
  std::set<std::pair<std::string, std::string>> attribute_names_;
  std::unordered_set<const Object*> without_arrays_;
  std::unordered_set<const Object*> listed_;  // And what leads to no other array than those.
};

}  // namespace

Members members_of(const Pickle& pickle, std::optional<Dtype> bits_as) {
  return Walk(pickle, bits_as).run();
}

}  // namespace nxa::torch
