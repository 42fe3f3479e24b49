#include "formats/hdf5/new_dataset.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "attributes/conventions.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/chunked_sink.hpp"
#include "formats/elements/discarding_sink.hpp"
#include "formats/elements/flat.hpp"
#include "formats/hdf5/filters.hpp"
#include "formats/hdf5/hdf5.hpp"
#include "formats/hdf5/joined_chunks.hpp"
#include "formats/hdf5/types.hpp"

namespace nxa::hdf5 {
namespace {

// Libraries before 2.0 read no chunk of 4 GiB, and one may grow a little when it is compressed.
constexpr std::int64_t largest_chunk_bytes = 4000LL << 20;

/// What was compressed in HDF5 stays so.
Compression compression_for(const ArraySpec& spec) {
  using Codec = Compression::Codec;
  if (spec.compression || spec.input_compression.empty()) {
    return spec.compression.value_or(Compression());
  }
  return {spec.input_compression == "zstd" ? Codec::zstd : Codec::gzip};
}

/// A chunk may exceed only an unlimited axis, which needs one even while it is empty.
Dims fitted_chunks(const ArraySpec& spec) {
  const std::vector<bool>& unlimited = spec.unlimited;
  const bool grows = std::ranges::count(unlimited, true) > 0;
  Dims chunk = chunks_for(spec);
  if (grows && (chunk.empty() || !spec.chunks)) {
    chunk = spec.chunks ? *spec.chunks
                        : automatic_chunks(spec.shape, width_of(spec.dtype), spec.input_chunks);
  }
  for (int axis = 0; axis < chunk.size(); ++axis) {
    if (grows && unlimited[axis]) continue;
    chunk[axis] = std::clamp<std::int64_t>(spec.shape[axis], 1, chunk[axis]);
  }
  return chunk;
}

/// NetCDF wants _FillValue, or its default, as the dataset's fill value too. With the default, its
/// Python reader would take a byte of 255 for missing.
void mirror_fill_value(hid_t properties, const ArraySpec& spec, hid_t type, Flavour flavour) {
  const Attribute* stated = find_attribute(spec.attributes, "_FillValue");
  std::optional<Array> fill;
  if (stated != nullptr) {
    fill = numbers_in(stated->value);
  } else if (flavour == Flavour::netcdf &&
             (bits_of(spec.dtype) > 8 || std::ranges::any_of(spec.attributes, scales_values))) {
    fill = netcdf_default_fill(spec.dtype);
  }
  if (!fill || fill->dtype() != spec.dtype || fill->size() != 1) return;
  check(H5Pset_fill_value(properties, type, stored_bytes(*fill).data()));
}

Id dataset_properties(const ArraySpec& spec, const Dims& chunk, hid_t type, Flavour flavour) {
  Id properties = creation_properties(H5P_DATASET_CREATE);
  if (!spec.text) mirror_fill_value(properties, spec, type, flavour);
  if (has_copyable_parts(spec)) return properties;
  if (chunk.empty() && spec.text) return properties;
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
  // Strings of any length lie in a heap, which no filter reaches.
  if (H5Tis_variable_str(type) <= 0)
    set_filters(properties, compression_for(spec), spec.text ? 1 : width_of(spec.dtype));
  return properties;
}

/// Counts as a link to a dataset that has none yet. A header cannot store a count of 0, so one that
/// left the library's cache would come back with 1. The library would then miss that the dataset
/// gets its first link, and delete it on closing, under its new name.
class StandInLink {
 public:
  explicit StandInLink(Id dataset) : dataset_(std::move(dataset)) {
    check(H5Oincr_refcount(dataset_));
  }
  StandInLink(const StandInLink&) = delete;
  StandInLink& operator=(const StandInLink&) = delete;

  /// An unfinished dataset gives its space back.
  ~StandInLink() {
    const Lock lock;
    if (dataset_ >= 0) H5Odecr_refcount(dataset_);
  }

  void replace_by(const Destination& to) {
    check(H5Olink(dataset_, to.group(), to.name(), link_creation(), H5P_DEFAULT));
    check(H5Odecr_refcount(std::exchange(dataset_, Id())));
  }

 private:
  Id dataset_;
};

class DatasetSink final : public ChunkedSink {
 public:
  DatasetSink(Id dataset, ChunkGrid grid, Filters filters, std::string context)
      : ChunkedSink(std::move(grid), /*compressed=*/!filters.empty()),
        dataset_(std::move(dataset)),
        filters_(std::move(filters)),
        context_(std::move(context)) {}

  std::optional<TwinTerms> terms() const override {
    return TwinTerms{.terms = packed(grid().shape(), grid().chunk(), filters_)};
  }

 private:
  void encode_chunk(ChunkBytes& chunk) override { filters_.encode(chunk); }

  void store_chunk(const Dims& index, std::span<const std::byte> encoded) override {
    const Sizes start(grid().box(index).start);
    locked(context_, [&] {
      check(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, start.data(), encoded.size(), encoded.data()));
    });
  }

  Id dataset_;  // A twin has none.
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

std::unique_ptr<Sink> make_sink(const Target& target, const ArraySpec& spec, const Dims& chunk,
                                const Id& dataset) {
  if (spec.text)
    return string_sink(dataset, chunk.empty() ? chunk : ChunkGrid(spec.shape, chunk).useful_chunk(),
                       target.context(spec.name));
  if (!chunk.empty()) {
    return std::make_unique<DatasetSink>(dataset, ChunkGrid(spec.shape, chunk),
                                         Filters(Id(H5Dget_create_plist(dataset))),
                                         target.context(spec.name));
  }
  const haddr_t address = product(spec.shape) > 0 ? H5Dget_offset(dataset) : 0;
  if (address == HADDR_UNDEF) throw_library_error();
  return flat_sink(target.file, spec.dtype, spec.shape, {.offset = std::int64_t(address)});
}

void fill_watched(const Target& target, const ArraySpec& spec, Sink& sink,
                  const std::function<void(Sink&)>& fill) {
  if (spec.dtype != Dtype::float8_e4m3fn && spec.dtype != Dtype::float4_e2m1fn) return fill(sink);
  LargeValueWatch watch(sink, spec.dtype);
  fill(watch);
  if (!watch.seen() || !target.warn) return;
  target.warn(
      fmt::format("{}: other HDF5 readers take {} values of magnitude {} and more for infinity or "
                  "NaN; nxa reads them back, and cast(float16) suits all",
                  label_of(target.file.name(), spec.name), spec.dtype, watch.least_large()));
}

}  // namespace

std::unique_ptr<Sink> make_twin(Cargo& terms) {
  Dims shape;
  Dims chunk;
  Filters filters;
  terms(shape, chunk, filters);
  return std::make_unique<DatasetSink>(Id(), ChunkGrid(shape, chunk), std::move(filters), "");
}

Dims chunks_for(const ArraySpec& spec) {
  if (product(spec.shape) == 0) return {};
  if (spec.chunks) return *spec.chunks;
  const bool compressed = compression_for(spec).codec != Compression::Codec::none;
  return compressed ? automatic_chunks(spec.shape, width_of(spec.dtype), spec.input_chunks)
                    : Dims();
}

void write_dataset(const Target& target, const ArraySpec& spec, const Inheritance& inheritance,
                   const std::function<void(Sink&)>& fill) {
  const std::string context = target.context(spec.name);
  const Dims chunk = fitted_chunks(spec);
  Destination destination = locked(context, [&] { return Destination(target, spec.name); });

  const Id type = locked(context, [&] {
    if (inheritance.type >= 0) return inheritance.type;
    return spec.text ? type_of(*spec.text, target.flavour) : type_of(spec.dtype);
  });
  const Id properties =
      locked(context, [&] { return dataset_properties(spec, chunk, type, target.flavour); });
  if (has_copyable_parts(spec)) take_storage(*spec.parts, properties);

  // The dataset gets its name only when it is complete. In a copy of the file, the one that it
  // replaces can go first, and leave it its space.
  Id dataset;
  std::optional<StandInLink> link;
  std::unique_ptr<Sink> sink = locked(context, [&] {
    if (!target.in_place) destination.vacate();
    dataset = Id(H5Dcreate_anon(target.id, type, make_space(spec.shape, spec.unlimited), properties,
                                H5P_DEFAULT));
    link.emplace(dataset);
    if (inheritance.write_attributes) {
      inheritance.write_attributes(dataset);
    } else {
      write_attributes(dataset, spec.attributes, target.flavour);
    }
    // Chunks that are copied are decoded all the same, so that damage is not passed on.
    return has_copyable_parts(spec) ? std::make_unique<DiscardingSink>()
                                    : make_sink(target, spec, chunk, dataset);
  });
  fill_watched(target, spec, *sink, fill);
  sink.reset();
  if (has_copyable_parts(spec)) copy_chunks(*spec.parts, dataset, context);
  locked(context, [&] {
    destination.vacate();
    link->replace_by(destination);
    if (std::ranges::all_of(spec.axis_names, &std::string::empty))
      destination.pass_scales_to(dataset);
    dataset.close();
  });
}

}  // namespace nxa::hdf5
