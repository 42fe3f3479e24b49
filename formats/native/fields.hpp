// The tagged values that descriptions and indexes are made of. These errors do not name the file.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/native/tag.hpp"
#include "nxa/dims.hpp"
#include "nxa/error.hpp"

namespace nxa::native {

/// The message names what only a newer nxa reads: "dtype 25, from a newer nxa".
class TooNew : public Error {
 public:
  explicit TooNew(const std::string& what) : Error(what + ", from a newer nxa") {}
};

void add_field(std::string& body, Tag tag, std::string_view value);

/// 64 bits each.
[[nodiscard]] std::string encode_integers(const Dims& integers);
[[nodiscard]] Dims decode_integers(std::string_view value);

/// The fields of a body, which must outlive them.
class Fields {
 public:
  /// Throws Damage if they do not fill `body`, and TooNew for one that is neither `known` nor
  /// optional.
  Fields(std::string_view body, std::initializer_list<Tag> known);

  /// The name of an array or a group, whatever else its description holds.
  [[nodiscard]] static std::string_view name_in(std::string_view body);

  /// Likewise, whether it has such a field.
  [[nodiscard]] static bool has(std::string_view body, Tag tag) {
    return !Fields(body).all(tag).empty();
  }

  [[nodiscard]] std::vector<std::string_view> all(Tag tag) const;

  /// These throw Damage if the field is there twice, and the last two if it is missing.
  [[nodiscard]] std::optional<std::string_view> find(Tag tag) const;
  [[nodiscard]] std::string_view get(Tag tag) const;
  [[nodiscard]] std::int64_t integer(Tag tag) const;

 private:
  explicit Fields(std::string_view body);

  struct Field {
    Tag tag;
    std::string_view value;
  };
  std::vector<Field> fields_;
};

}  // namespace nxa::native
