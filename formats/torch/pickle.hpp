// A Python pickle as data. Where Python would import a name or call it, this only notes that it
// would have. The objects form a graph, which may share them and have cycles.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/storage/byte_cursor.hpp"

namespace nxa::torch {

struct Object;

/// The first is None.
using Value = std::variant<std::monostate, bool, std::int64_t, double, Object*>;
using Values = std::span<const Value>;

struct Object {
  enum class Kind : std::uint8_t {
    text,
    old_string,  ///< Python 2's str, which served for both text and bytes.
    bytes,
    big_integer,  ///< `text` has its digits.
    global,       ///< `text` is "module.name".
    sequence,     ///< A tuple, list or set.
    dict,
    call,        ///< What calling a global or making an instance would give.
    persistent,  ///< Something outside the pickle. `items` are those of its identifier.
  };

  Kind kind;
  bool has_pairs = false;   ///< Whether added() has keys and values in turn.
  std::string text;         ///< Of a string only if it is short; see Pickle::text_of.
  std::int64_t offset = 0;  ///< Where a string's bytes lie.
  std::int64_t bytes = 0;
  std::vector<Value> items;  ///< A call's start with the three below.

  static constexpr std::size_t call_items = 3;
  [[nodiscard]] const Value& callee() const { return items[0]; }
  [[nodiscard]] Values arguments() const;
  [[nodiscard]] const Value& state() const { return items[2]; }

  /// The items of a container, or those that were put in the result of a call.
  [[nodiscard]] Values added() const {
    return Values(items).subspan(kind == Kind::call ? call_items : 0);
  }
};

class Pickle {
 public:
  /// Reads the one that starts at `start`, in a protocol from 1 to 5. Long strings stay in
  /// `source`, which is no stream. Throws Damage, or Error past a limit, starting with `name`.
  Pickle(std::shared_ptr<ByteSource> source, std::int64_t start, std::int64_t end,
         std::string name);
  Pickle(Pickle&&) = default;

  [[nodiscard]] const Value& root() const { return root_; }
  [[nodiscard]] const std::deque<Object>& objects() const { return objects_; }
  [[nodiscard]] const std::shared_ptr<ByteSource>& source() const { return source_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The offset after it.
  [[nodiscard]] std::int64_t end() const { return end_; }
  [[nodiscard]] std::int64_t bytes() const { return end_ - start_; }

  /// All of a string.
  [[nodiscard]] std::string text_of(const Object& string) const;

 private:
  std::shared_ptr<ByteSource> source_;
  std::string name_;
  std::deque<Object> objects_;
  Value root_;
  std::int64_t start_;
  std::int64_t end_ = 0;
};

// These take any value, and give null, "" or nothing for one that is not what they look for.

[[nodiscard]] const Object* object_in(const Value& value);
[[nodiscard]] const Object* object_in(const Value& value, Object::Kind kind);

/// Text or an old string, of any length.
[[nodiscard]] const Object* string_in(const Value& value);

/// A short one, such as a name.
[[nodiscard]] std::string_view word_in(const Value& value);

/// "module.name", under Python 3's name for the module, and NumPy 1's.
[[nodiscard]] std::string_view global_in(const Value& value);

/// The global that it is a call or an instance of.
[[nodiscard]] std::string_view class_of(const Value& value);

[[nodiscard]] Values sequence_in(const Value& value);

/// None past the end.
[[nodiscard]] Value item_of(Values values, std::size_t index);

/// What a dict has under a short key.
[[nodiscard]] Value entry_of(const Value& dict, std::string_view key);

}  // namespace nxa::torch
