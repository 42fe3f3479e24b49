#include "formats/hdf5/references.hpp"

#include <array>
#include <cstring>

#include "array/axes.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/storage.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::hdf5 {
namespace {

// Few, since each may have any length.
constexpr std::int64_t elements_per_piece = 256;

/// Room for the elements of a dataspace, which frees what the library hangs on it.
class ValueBuffer {
 public:
  ValueBuffer(Id type, Id space)
      : type_(std::move(type)),
        space_(std::move(space)),
        count_(check(H5Sget_simple_extent_npoints(space_))),
        bytes_(count_ * H5Tget_size(type_)) {}
  ValueBuffer(const ValueBuffer&) = delete;
  ValueBuffer& operator=(const ValueBuffer&) = delete;
  ~ValueBuffer() {
#if H5_VERSION_GE(1, 12, 0)
    if (count_ > 0) H5Treclaim(type_, space_, H5P_DEFAULT, data());
#else
    if (count_ > 0) H5Dvlen_reclaim(type_, space_, H5P_DEFAULT, data());
#endif
  }

  [[nodiscard]] std::byte* data() { return bytes_.data(); }
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  Id type_;
  Id space_;
  std::size_t count_;
  std::vector<std::byte> bytes_;
};

/// A type that belongs to no file.
Id transient(const Id& type) { return Id(H5Tcopy(type)); }

}  // namespace

bool has_references(hid_t type) { return H5Tdetect_class(type, H5T_REFERENCE) > 0; }

bool ValueCopier::copy_attribute(const Object& from, hid_t to, const std::string& name) const {
  const Id source(H5Aopen(from.id, name.c_str(), H5P_DEFAULT));
  const Id type = transient(Id(H5Aget_type(source)));
  const Id space(H5Aget_space(source));
  const Id copy = create_attribute(to, name, type, space);
  ValueBuffer values(type, space);
  if (values.count() == 0) return true;
  check(H5Aread(source, type, values.data()));
  const bool complete = redirect(from, type, values.data(), values.count(), H5Tget_size(type));
  check(H5Awrite(copy, type, values.data()));
  return complete;
}

bool ValueCopier::copy_elements(const Object& from, hid_t to) const {
  const Id type = transient(Id(H5Dget_type(from.id)));
  const Id space(H5Dget_space(from.id));
  if (H5Sget_simple_extent_npoints(space) <= 0) return true;
  const Dims shape = shape_of(space);
  const std::size_t size = H5Tget_size(type);
  const Id properties(H5Dget_create_plist(from.id));

  // What is not stored need not be in the copy, unless its fill value must be redirected.
  const bool has_fill = has_fill_value(properties);
  const bool may_skip = !has_fill || !has_references(type);
  if (may_skip && is_unwritten(from)) return true;

  // To read an absent chunk, the library would write a fill value of variable length to the file.
  const Dims chunk = chunk_of(properties);
  const bool skips_chunks = may_skip && !chunk.empty() &&
                            (has_fill || is_large(from.id, product(chunk))) &&
                            stored_chunks(from.id) < product(chunk_counts(shape, chunk));
  const bool by_chunks = skips_chunks || check(H5Pget_nfilters(properties)) > 0;
  const ChunkGrid grid(shape, by_chunks ? chunk : slab_chunks(shape, elements_per_piece));

  bool complete = true;
  grid.for_each_piece(whole_box(shape), [&](const ChunkPiece& piece) {
    if (skips_chunks && lacks_chunk(from.id, piece.in_box)) return;
    select_box(space, piece.in_box, piece.within.count);
    const Id in_memory = make_space(piece.within.count);
    ValueBuffer values(type, in_memory);
    check(H5Dread(from.id, type, in_memory, space, H5P_DEFAULT, values.data()));
    complete &= redirect(from, type, values.data(), values.count(), size);
    check(H5Dwrite(to, type, in_memory, space, H5P_DEFAULT, values.data()));
  });
  return complete;
}

bool ValueCopier::redirect(const Object& owner, hid_t type, std::byte* values, std::size_t count,
                           std::size_t stride) const {
  if (!has_references(type)) return true;
  bool complete = true;
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_COMPOUND) {
    for (int member = 0; member < H5Tget_nmembers(type); ++member) {
      complete &= redirect(owner, Id(H5Tget_member_type(type, member)),
                           values + H5Tget_member_offset(type, member), count, stride);
    }
  } else if (kind == H5T_REFERENCE) {
    const bool whole = H5Tequal(type, H5T_STD_REF_OBJ) > 0;
    if (!whole && H5Tequal(type, H5T_STD_REF_DSETREG) <= 0) {
      throw Obstacle("it holds references of a kind that nxa does not copy; exclude it");
    }
    for (std::size_t i = 0; i < count; ++i) {
      complete &= redirect_one(owner, whole ? H5R_OBJECT : H5R_DATASET_REGION, values + i * stride);
    }
  } else {
    const Id item(H5Tget_super(type));
    const std::size_t size = H5Tget_size(item);
    for (std::size_t i = 0; i < count; ++i) {
      std::byte* value = values + i * stride;
      const hvl_t list =
          kind == H5T_VLEN ? load_unaligned<hvl_t>(value) : hvl_t{H5Tget_size(type) / size, value};
      complete &= redirect(owner, item, static_cast<std::byte*>(list.p), list.len, size);
    }
  }
  return complete;
}

bool ValueCopier::redirect_one(const Object& owner, H5R_type_t kind, std::byte* reference) const {
  const std::size_t size = kind == H5R_OBJECT ? sizeof(hobj_ref_t) : sizeof(hdset_reg_ref_t);
  std::array<hobj_ref_t, 2> old{};
  std::memcpy(old.data(), reference, size);
  std::memset(reference, 0, size);
  const hid_t found = H5Rdereference2(owner.id, H5P_DEFAULT, kind, old.data());
  if (found < 0) return true;  // It was null, or led nowhere.
  const auto path = paths_.find(Object{owner.file, Id(found)}.identity());
  if (path == paths_.end()) return false;

  const Id region = kind == H5R_OBJECT ? Id() : Id(H5Rget_region(owner.id, kind, old.data()));
  std::array<hobj_ref_t, 2> made{};
  check(H5Rcreate(made.data(), file_, ("/" + path->second).c_str(), kind, region));
  std::memcpy(reference, made.data(), size);
  return true;
}

}  // namespace nxa::hdf5
