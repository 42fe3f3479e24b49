#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace nxa {

/// Something that the caller chooses, and that a message may name as the cause or the way out.
enum class Setting {
  allow_external,
  allow_loss,
  attributes,
  cat,
  chunks,
  compression,
  dtype,
  endian,
  except,
  exclude,
  in_place,
  include,
  input_format,
  keep_layout,
  kind,
  name,
  named_array,
  order,
  output,
  output_format,
  overwrite,
  pack,
  raw,
  shape,
  shard_size,
  skip,
  skip_rows,
  stack,
  unpack,
  where,
  shards,
  zarr_format,
};

/// How a program calls the settings before its own users.
using Spelling = std::string_view (*)(Setting setting);

/// The library's own spelling: "`overwrite`".
[[nodiscard]] std::string_view library_spelling(Setting setting);

/// The words of an error or a warning, which leave the spelling of settings open.
class Message {
 public:
  using Part = std::variant<std::string, Setting>;

  Message() = default;
  Message(std::string text) { parts_.emplace_back(std::move(text)); }
  Message(const char* text) : Message(std::string(text)) {}
  explicit Message(std::vector<Part> parts) : parts_(std::move(parts)) {}

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

  /// Those that it names, in its order.
  [[nodiscard]] std::vector<Setting> settings() const;

  [[nodiscard]] std::string text(Spelling spelling = library_spelling) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace nxa
