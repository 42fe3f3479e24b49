#include "formats/npy/entry.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/strings.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa::npy {
namespace {

/// A member's subarray axes follow the array's, and are in C order whatever the array's order.
Dims full_shape(const Header& header, const Member& member) {
  Dims shape = header.shape;
  for (const std::int64_t extent : member.shape) shape.push_back(extent);
  return shape;
}

/// A member of text, as the bytes or code points that it stores along one more axis.
Member characters_of(Member member) {
  member.dtype = member.text->is_bytes ? Dtype::uint8 : Dtype::uint32;
  member.shape.push_back(member.text->width);
  member.byte_strides.push_back(width_of(*member.dtype));
  member.text.reset();
  return member;
}

ArrayInfo info_of(const Entry& entry, const Member& member) {
  if (member.text) {
    ArrayInfo info = info_of(entry, characters_of(member));
    info.dtype = Dtype::int64;
    info.layout = Layout(full_shape(entry.header, member));
    info.text = member.text;
    return info;
  }
  const Dims shape = full_shape(entry.header, member);
  Dims order = all_axes(shape.size());
  if (entry.header.fortran_order) {
    std::reverse(order.begin(), order.begin() + entry.header.shape.size());
  }
  return {.name = join_names(entry.name, member.name),
          .dtype = *member.dtype,
          .layout = Layout(shape, dense_strides(shape, order)),
          .stored_bytes = product(shape) * width_of(*member.dtype)};
}

FlatStorage storage_of(const Entry& entry, const Member& member) {
  FlatStorage storage{.big_endian = member.big_endian, .end = entry.end()};
  storage.offset = std::min(entry.offset + member.offset, entry.end());  // There may be no record.
  const std::int64_t record_bytes = entry.header.record.bytes;
  if (product(member.shape) * width_of(*member.dtype) != record_bytes) {
    storage.extents = member.shape;
    storage.byte_strides = member.byte_strides;
    storage.extents.insert(0, product(entry.header.shape));
    storage.byte_strides.insert(0, record_bytes);
  }
  return storage;
}

}  // namespace

Entry parse_entry(std::string name, std::string_view bytes, std::int64_t start,
                  std::optional<Dtype> void_dtype) {
  Header header = parse_header(bytes, void_dtype);
  std::set<std::string_view> names;
  for (const Member& member : header.record.members) {
    check_shape(full_shape(header, member.text ? characters_of(member) : member));
    if (!names.insert(member.name).second) {
      fail("two of its members have the name '{}'; rename one", member.name);
    }
  }
  return {std::move(name), std::move(header), start + std::ssize(bytes)};
}

std::vector<const Member*> list_members(const Entry& entry, const std::string& name,
                                        Contents& contents) {
  std::vector<const Member*> arrays;
  for (const Member& member : entry.header.record.members) {
    const std::string full_name = join_names(entry.name, member.name);
    if (!is_within(full_name, name)) continue;
    if (member.dtype) {
      contents.arrays.push_back(info_of(entry, member));
      arrays.push_back(&member);
    } else {
      contents.unsupported.push_back({full_name, member.reason, member.numeric});
    }
  }
  return arrays;
}

const Member* find_member(const Entry& entry, const std::string& name) {
  const std::vector<Member>& members = entry.header.record.members;
  if (name == entry.name && std::ranges::count(members, true, &Member::numeric) == 1) {
    return &*std::ranges::find(members, true, &Member::numeric);
  }
  const auto found = std::ranges::find(
      members, name, [&](const Member& member) { return join_names(entry.name, member.name); });
  return found == members.end() ? nullptr : &*found;
}

OpenArray open_member(const Entry& entry, const Member& member, std::shared_ptr<ByteSource> bytes,
                      const InputFile& file, std::int64_t address, bool leaves_rest) {
  const std::string label = label_of(file.name(), join_names(entry.name, member.name));
  if (!member.dtype) fail("{}: cannot read {}", label, member.reason);
  const ArrayInfo info = info_of(entry, member);
  if (member.text) {
    const OpenArray stored =
        open_member(entry, characters_of(member), std::move(bytes), file, address, leaves_rest);
    return {info, padded_strings(stored.source, *member.text)};
  }
  FlatStorage storage = storage_of(entry, member);
  storage.leaves_rest = leaves_rest;
  if (!storage.extents.empty()) {
    storage.table_offset = entry.offset;
    storage.table = file.record_caches().at({address, entry.offset}, storage.extents[0],
                                            storage.byte_strides[0]);
  }
  return {info,
          flat_source(std::move(bytes), {label, info.dtype, info.layout}, std::move(storage))};
}

}  // namespace nxa::npy
