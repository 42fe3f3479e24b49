// From what users type, PATH or PATH:NAME, to an open file and an array.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/format/format.hpp"
#include "formats/storage/input_versions.hpp"

namespace nxa {

struct Input {
  std::string path;                 ///< As typed; "-" is standard input.
  std::optional<std::string> name;  ///< Without a leading '/'.
  const Format* format = nullptr;
  std::unique_ptr<Reader> reader;
  std::optional<Dtype> dtype;  ///< As in ReadOptions.
  bool unpacked = false;       ///< Whether the reader gives packed arrays unpacked.
  bool is_stream = false;      ///< Whether it can be opened only once.
  std::shared_ptr<const InputVersions> versions;

  /// For messages: the file, or an object in it.
  [[nodiscard]] std::string label(std::string_view object = "") const;

  /// Comes before what was listed or read is trusted. As Reader::finish(), and throws Error if any
  /// of its files has changed.
  void finish() const;
};

/// The format is `from` if that is given; else it comes from the content, else from the suffix.
/// A raw suffix is believed if there is a dtype.
[[nodiscard]] Input open_input(std::string_view text, const Format* from,
                               const ReadOptions& options);

/// The input's named array, or else its only one. The error lists the candidates. Each evaluation
/// ends by checking that no file of the input has changed.
[[nodiscard]] OpenArray open_array(const Input& input);

/// Opens an array that the input has listed. Input::finish() must follow.
[[nodiscard]] OpenArray open_listed(const Input& input, const ArrayInfo& array);

/// What the input's name selects, or all of the file. A name that is not there is an error.
[[nodiscard]] Contents list_contents(const Input& input);

/// The same, by Reader::walk().
[[nodiscard]] Contents walk_contents(const Input& input, const Reader::Visit& visit);

}  // namespace nxa
