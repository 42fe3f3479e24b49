#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "array/text.hpp"
#include "formats/common/chunked_sink.hpp"
#include "formats/common/flat.hpp"
#include "formats/common/output_file.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/destination.hpp"
#include "formats/hdf5/filters.hpp"
#include "formats/hdf5/hdf5.hpp"
#include "formats/hdf5/object.hpp"
#include "formats/hdf5/types.hpp"

namespace nxa::hdf5 {
namespace {

// Libraries before 2.0 read no chunk of 4 GiB, and one may grow a little when it is compressed.
constexpr std::int64_t largest_chunk_bytes = 4000LL << 20;

// Large datasets start on a page, so that threads do not write to the same ones.
constexpr hsize_t least_aligned_bytes = 4 << 20;
constexpr hsize_t page_bytes = 4096;

bool is_compressed(const ArraySpec& spec) {
  return spec.compression && spec.compression->codec != Compression::Codec::none;
}

/// Empty for contiguous storage, which is all that HDF5 has for rank 0 and for no elements.
Dims chunks_for(const ArraySpec& spec) {
  if (product(spec.shape) == 0) return {};
  if (spec.chunks) return *spec.chunks;
  return is_compressed(spec) ? automatic_chunks(spec.shape, width_of(spec.dtype)) : Dims();
}

/// NetCDF wants _FillValue as the dataset's fill value too.
void mirror_fill_value(hid_t properties, const ArraySpec& spec) {
  const auto fill = std::ranges::find(spec.attributes, "_FillValue", &Attribute::name);
  const Array* value = fill != spec.attributes.end() ? std::get_if<Array>(&fill->value) : nullptr;
  if (value == nullptr || value->dtype() != spec.dtype || value->size() != 1) return;
  check(H5Pset_fill_value(properties, type_of(spec.dtype), stored_bytes(*value).data()));
}

Id dataset_properties(const ArraySpec& spec, const Dims& chunk) {
  Id properties = creation_properties(H5P_DATASET_CREATE);
  mirror_fill_value(properties, spec);
  if (chunk.empty()) {
    check(H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY));
    check(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
    return properties;
  }
  if (const std::int64_t bytes = product(chunk) * width_of(spec.dtype);
      bytes > largest_chunk_bytes) {
    throw Obstacle(fmt::format("chunks of {} take {}, but HDF5 holds at most {} in one", chunk,
                               size_text(bytes), size_text(largest_chunk_bytes)));
  }
  check(H5Pset_chunk(properties, chunk.size(), Sizes(chunk).data()));
  if (spec.compression) set_filters(properties, *spec.compression, width_of(spec.dtype));
  return properties;
}

class DatasetSink final : public ChunkedSink {
 public:
  DatasetSink(Id dataset, ChunkGrid grid, std::string context)
      : ChunkedSink(std::move(grid)),
        dataset_(std::move(dataset)),
        filters_(Id(H5Dget_create_plist(dataset_))),
        context_(std::move(context)) {}

 private:
  void encode_chunk(ChunkBytes& chunk) override { filters_.encode(chunk); }

  void store_chunk(const Dims& index, std::span<const std::byte> encoded) override {
    const Sizes start(grid().box(index).start);
    locked(context_, [&] {
      check(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, start.data(), encoded.size(), encoded.data()));
    });
  }

  Id dataset_;
  Filters filters_;
  std::string context_;
};

/// Notices the finite values with an exponent of all ones, which HDF5 converts to infinity or NaN.
class LargeValueWatch final : public Sink {
 public:
  LargeValueWatch(Sink& sink, Dtype dtype)
      : Sink(sink.traits()), sink_(sink), four_bits_(dtype == Dtype::float4_e2m1fn) {}

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    const auto is_large = [&](std::byte element) {
      const int code = std::to_integer<int>(element);
      return four_bits_ ? (code & 0x6) == 0x6 : (code & 0x78) == 0x78 && (code & 0x7) != 0x7;
    };
    if (!seen_ && std::any_of(values.data, values.data + values.size(), is_large)) seen_ = true;
    sink_.write(box, values, wait_for_turn);
  }

  [[nodiscard]] bool seen() const { return seen_; }
  [[nodiscard]] int least_large() const { return four_bits_ ? 4 : 256; }

 private:
  Sink& sink_;
  bool four_bits_;
  std::atomic<bool> seen_ = false;
};

bool netcdf_has(Dtype dtype) {
  return dtype == Dtype::float32 || dtype == Dtype::float64 ||
         (kind_of(dtype) == Kind::integer && !is_sub_byte(dtype));
}

class FileWriter final : public Writer {
 public:
  FileWriter(const std::filesystem::path& path, const WriteOptions& options, Flavour flavour)
      : output_(path, options, {.seeks = true}), options_(options), flavour_(flavour) {
    if (output_.is_copy()) refuse_if_being_written(path);
    file_ = locked(file_name(), [&] { return open_file(); });
  }

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    const std::string context = fmt::format("{}: cannot write '{}'", file_name(), spec.name);
    Id dataset = locked(context, [&] { return create_dataset(spec); });
    if (flavour_ == Flavour::netcdf && !netcdf_has(spec.dtype)) {
      warn(spec, fmt::format("NetCDF has no {}, so its readers may skip this array; cast it to "
                             "float32 or an integer dtype for them",
                             spec.dtype));
    }
    fill_watched(spec, *locked(context, [&] { return make_sink(spec, dataset, context); }), fill);
    locked(context, [&] { dataset.close(); });
  }

  void commit() override {
    locked(file_name() + ": cannot write", [&] { file_.close(); });
    output_.commit();
  }

 private:
  [[nodiscard]] const std::string& file_name() const { return output_.file().name(); }

  /// The library locks a file while it writes; what it wrote after the copy would be lost.
  static void refuse_if_being_written(const std::filesystem::path& path) {
    const File file = File::open(path, O_RDONLY);
    if (flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      fail("{}: another program has it open for writing", file.name());
    }
  }

  [[nodiscard]] Id open_file() const {
    const Id access = file_access(/*unnamed=*/true);
    // 1.8's format is the oldest that holds large attributes.
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
    check(H5Pset_alignment(access, least_aligned_bytes, page_bytes));
    const std::filesystem::path path = output_.path();
    if (!output_.is_copy()) {
      return Id(
          H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation_properties(H5P_FILE_CREATE), access));
    }
    try {
      return Id(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
    } catch (const Obstacle& obstacle) {
      throw Obstacle(fmt::format("cannot add to it as an HDF5 file: {}", obstacle.what()));
    }
  }

  [[nodiscard]] Id create_dataset(const ArraySpec& spec) const {
    const Id properties = dataset_properties(spec, chunks_for(spec));
    const Destination destination(file_, spec.name, options_.overwrite && output_.is_copy());
    Id dataset = destination.create(type_of(spec.dtype), spec.shape, properties);
    write_attributes(dataset, spec.attributes, flavour_);
    return dataset;
  }

  [[nodiscard]] std::unique_ptr<Sink> make_sink(const ArraySpec& spec, const Id& dataset,
                                                const std::string& context) const {
    if (const Dims chunk = chunks_for(spec); !chunk.empty()) {
      return std::make_unique<DatasetSink>(dataset, ChunkGrid(spec.shape, chunk), context);
    }
    const haddr_t address = product(spec.shape) > 0 ? H5Dget_offset(dataset) : 0;
    if (address == HADDR_UNDEF) throw_library_error();
    return flat_sink(output_.file(), spec.dtype, spec.shape, {.offset = std::int64_t(address)});
  }

  void fill_watched(const ArraySpec& spec, Sink& sink, const std::function<void(Sink&)>& fill) {
    if (spec.dtype != Dtype::float8_e4m3fn && spec.dtype != Dtype::float4_e2m1fn) return fill(sink);
    LargeValueWatch watch(sink, spec.dtype);
    fill(watch);
    if (!watch.seen()) return;
    warn(spec, fmt::format("other HDF5 readers take {} values of magnitude {} and more for "
                           "infinity or NaN; nxa reads them back, and cast(float16) suits all",
                           spec.dtype, watch.least_large()));
  }

  void warn(const ArraySpec& spec, const std::string& message) const {
    if (options_.warn) options_.warn(fmt::format("{}:{}: {}", file_name(), spec.name, message));
  }

  OutputFile output_;
  WriteOptions options_;
  Flavour flavour_;
  Id file_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  const std::string suffix = lower_case(path.extension().string());
  if (suffix == ".mat") {
    fail("{}: nxa does not write MATLAB files; write a .h5 file, which MATLAB's h5read opens",
         path.string());
  }
  return std::make_unique<FileWriter>(path, options,
                                      suffix == ".nc" ? Flavour::netcdf : Flavour::plain);
}

SinkTraits sink_traits(const ArraySpec& spec) { return {.chunks = chunks_for(spec)}; }

}  // namespace nxa::hdf5
