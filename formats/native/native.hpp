// nxa's own format, which nxa(5) specifies.
#pragma once

#include "formats/format/format.hpp"

namespace nxa {

extern const Format native_format;

namespace native {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                                  const ReadOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                                    const WriteOptions& options);

[[nodiscard]] SinkTraits sink_traits(const ArraySpec& spec);
[[nodiscard]] std::unique_ptr<Sink> make_twin(Cargo& terms);

}  // namespace native
}  // namespace nxa
