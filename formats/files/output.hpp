// From what users type, PATH or PATH:NAME, to a written file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/format/format.hpp"

namespace nxa {

struct Output {
  std::string path;                 ///< As typed; "-" is standard output.
  std::optional<std::string> name;  ///< Without a leading '/'.
  const Format* format = nullptr;
  bool in_place = false;                 ///< As in WriteOptions.
  std::int64_t shard_size = 0;           ///< As in WriteOptions.
  std::shared_ptr<const FileLock> lock;  ///< From lock_output().
};

/// The format is `to` if that is given, else it comes from the suffix, and is nxa for "-".
/// Changes no file.
[[nodiscard]] Output parse_output(std::string_view text, const Format* to);

/// Whether the input that users call `text` is the output's file or store, lies in it, or holds it.
[[nodiscard]] bool overlaps(const Output& output, std::string_view text);

/// Waits for any run that is changing the output, which must exist, and keeps the next ones
/// waiting. A run that reads its output needs this first, or it would undo what they do meanwhile.
void lock_output(Output& output);

/// Throws Error for a name that is empty, or could lead out of its group.
void check_name(const Output& output, const std::string& name);

/// For an array that comes from `source` in a file of `format`: HDF5 stays compressed if it was.
[[nodiscard]] std::optional<Compression> inherited_compression(const Format& format,
                                                               const ArrayInfo& source,
                                                               const Output& output);

/// The array as the output will hold it. Its name is the output's, else the spec's, else "data".
/// Chunk extents of -1, or past the array's, become the array's. Chunks or a codec that the format
/// lacks are an error.
[[nodiscard]] ArraySpec fit_to_output(const Output& output, ArraySpec spec);

/// Gives the fill, missing and valid-range attributes the array's dtype, and warns of misfits.
void match_attributes(const Output& output, ArraySpec& spec, const Warn& warn);

/// Starts the output's file, or with a name adds to it. Throws Error if its format has no use for
/// `in_place` or `shard_size`.
[[nodiscard]] std::unique_ptr<Writer> open_writer(const Output& output, bool overwrite,
                                                  const Warn& warn);

/// Writes one array, as fit_to_output() makes it, all or nothing. Fill, missing and valid-range
/// attributes take the array's dtype.
void write_array(const Output& output, ArraySpec spec, bool overwrite, const Warn& warn,
                 const std::function<void(Sink&)>& fill);

}  // namespace nxa
