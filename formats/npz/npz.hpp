#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// NumPy's zip archive of npy files, each stored or deflated.
extern const Format npz_format;

namespace npz {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                                  const ReadOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                                    const WriteOptions& options);

[[nodiscard]] SinkTraits sink_traits(const ArraySpec& spec);
[[nodiscard]] std::unique_ptr<Sink> make_twin(Cargo& terms);

/// A member's name without ".npy".
[[nodiscard]] std::string_view without_suffix(std::string_view member);

/// Of the array that a member of the archive holds: "a/b.npy" holds "a/b".
[[nodiscard]] std::string array_name(std::string_view member);

}  // namespace npz
}  // namespace nxa
