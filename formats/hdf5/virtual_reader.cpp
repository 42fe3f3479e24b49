#include "formats/hdf5/virtual_reader.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/hdf5/stored_chunks.hpp"

namespace nxa::hdf5 {
namespace {

constexpr std::size_t most_open_sources = 16;

using AxisSizes = std::array<hsize_t, H5S_MAX_RANK>;

/// A selection of equally spaced blocks.
struct Lattice {
  AxisSizes start{};
  AxisSizes stride{};
  AxisSizes count{};
  AxisSizes block{};

  [[nodiscard]] static std::optional<Lattice> of(hid_t space) {
    if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0) {
      return std::nullopt;
    }
    Lattice found;
    check(H5Sget_regular_hyperslab(space, found.start.data(), found.stride.data(),
                                   found.count.data(), found.block.data()));
    return found;
  }
};

bool is_endless(hid_t space) {
  const std::optional<Lattice> lattice = Lattice::of(space);
  return lattice && (std::ranges::count(lattice->count, H5S_UNLIMITED) > 0 ||
                     std::ranges::count(lattice->block, H5S_UNLIMITED) > 0);
}

Id part_in_dataset(const Mapping& mapping, hid_t properties) {
  Id space(H5Pget_virtual_vspace(properties, mapping.number));
  std::optional<Lattice> lattice = mapping.block ? Lattice::of(space) : std::nullopt;
  if (!lattice) return space;
  auto& [start, stride, count, block] = *lattice;
  for (std::size_t axis = 0; axis < count.size(); ++axis) {
    if (count[axis] != H5S_UNLIMITED) continue;
    start[axis] += *mapping.block * stride[axis];
    count[axis] = 1;
  }
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), stride.data(), count.data(),
                            block.data()));
  return space;
}

/// A mapping does not store the extents of its source. Nothing if it does not fit them.
std::optional<Id> part_in_source(const Mapping& mapping, hid_t properties, const Object& source) {
  Id whole(H5Dget_space(source.id));
  const int rank = H5Sget_simple_extent_ndims(whole);
  const hid_t stored = H5Pget_virtual_srcspace(properties, mapping.number);
  if (stored < 0) return std::nullopt;
  Id part(stored);
  if (H5Sget_select_type(part) == H5S_SEL_ALL) return whole;
  if (is_endless(part) || H5Sget_simple_extent_ndims(part) != rank) return std::nullopt;
  check(H5Sextent_copy(part, whole));
  return H5Sselect_valid(part) > 0 ? std::optional(part) : std::nullopt;
}

bool boxes_meet(const Box& a, const Box& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.start[axis] >= b.start[axis] + b.count[axis]) return false;
    if (b.start[axis] >= a.start[axis] + a.count[axis]) return false;
  }
  return true;
}

}  // namespace

bool measure(Mapping& mapping, hid_t properties, const Object& source) {
  const Id part = part_in_dataset(mapping, properties);
  const std::optional<Id> in_source = part_in_source(mapping, properties, source);
  if (!in_source || is_endless(part)) return false;
  const int rank = H5Sget_simple_extent_ndims(part);
  const hssize_t elements = H5Sget_select_npoints(part);
  if (rank <= 0 || elements <= 0 || elements != H5Sget_select_npoints(*in_source)) return false;

  AxisSizes first{};
  AxisSizes last{};
  check(H5Sget_select_bounds(part, first.data(), last.data()));
  if (std::ranges::max(last) >= hsize_t(max_elements)) return false;
  mapping.bounds = whole_box(Dims::filled(rank, 1));
  for (int axis = 0; axis < rank; ++axis) {
    mapping.bounds.set(axis, std::int64_t(first[axis]), std::int64_t(last[axis] - first[axis] + 1));
  }
  return true;
}

VirtualReader::VirtualReader(std::shared_ptr<OpenFile> file, Id properties,
                             std::vector<Mapping> mappings)
    : file_(std::move(file)), properties_(std::move(properties)), mappings_(std::move(mappings)) {}

void VirtualReader::read(const Box& box, hid_t type, hid_t in_memory, hid_t in_dataset,
                         std::span<std::byte> to) {
  fill(type, to);
  for (const Mapping& mapping : mappings_) {
    if (mapping.bounds.rank() != box.rank()) {
      throw Obstacle("damaged: a mapping has another rank", Obstacle::Kind::damage);
    }
    if (!boxes_meet(mapping.bounds, box)) continue;
    const Id part = part_in_dataset(mapping, properties_);
    check(H5Sextent_copy(part, in_dataset));
    const Id wanted_in_memory(H5Sselect_project_intersection(in_dataset, in_memory, part));
    if (check(H5Sget_select_npoints(wanted_in_memory)) == 0) continue;

    const Object& source = source_of(mapping);
    const std::optional<Id> in_source = part_in_source(mapping, properties_, source);
    if (!in_source) fail_changed(source.file->input()->name());
    const bool is_scalar = H5Sget_simple_extent_ndims(*in_source) == 0;
    const Id wanted_in_source =
        is_scalar ? *in_source : Id(H5Sselect_project_intersection(part, *in_source, in_dataset));
    find_damage_in_source(source, wanted_in_source);
    check(H5Dread(source.id, type, wanted_in_memory, wanted_in_source, H5P_DEFAULT, to.data()));
  }
}

void VirtualReader::fill(hid_t type, std::span<std::byte> to) const {
  if (!has_fill_value(properties_)) return;
  const std::size_t width = H5Tget_size(type);
  check(H5Pget_fill_value(properties_, type, to.data()));
  for (std::size_t done = width; done < to.size(); done *= 2) {
    std::copy_n(to.data(), std::min(done, to.size() - done), to.data() + done);
  }
}

const Object& VirtualReader::source_of(const Mapping& mapping) {
  const auto found = std::ranges::find_if(open_, [&](const OpenSource& open) {
    return open.mapping->file == mapping.file && open.mapping->dataset == mapping.dataset;
  });
  if (found != open_.end()) {
    open_.splice(open_.end(), open_, found);
    return found->dataset;
  }
  if (open_.size() == most_open_sources) open_.pop_front();
  const auto file = mapping.file == "." ? file_ : file_->open_linked(mapping.file);
  std::optional<Object> source = file ? follow_path(root_of(file), mapping.dataset) : std::nullopt;
  if (!source) fail_changed(mapping.file);
  return open_.emplace_back(OpenSource{&mapping, *std::move(source)}).dataset;
}

}  // namespace nxa::hdf5
