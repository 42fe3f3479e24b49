// HDF5, and with it NetCDF-4 and MATLAB 7.3.
#pragma once

#include "formats/format/format.hpp"

namespace nxa {

extern const Format hdf5_format;

namespace hdf5 {

[[nodiscard]] std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                                  const ReadOptions& options);

[[nodiscard]] std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                                    const WriteOptions& options);

[[nodiscard]] bool has_netcdf_suffix(const std::filesystem::path& path);

[[nodiscard]] SinkTraits sink_traits(const ArraySpec& spec);
[[nodiscard]] std::unique_ptr<Sink> make_twin(Cargo& terms);

}  // namespace hdf5
}  // namespace nxa
