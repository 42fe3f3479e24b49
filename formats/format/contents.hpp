// What a file holds, from its metadata. Names have no leading '/'; the root group, and the one
// array of a format without names, are "".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "attributes/attributes.hpp"
#include "base/lexicon.hpp"
#include "nxa/message.hpp"

namespace nxa {

/// None, or for each axis the full names of the arrays that label it alone.
using AxisCoordinates = std::vector<std::vector<std::string>>;

struct ArrayInfo {
  std::string name;
  Dtype dtype{};
  Layout layout;
  std::optional<Dims> chunks;
  std::string compression;  ///< A codec's name, or "".
  std::int64_t stored_bytes = 0;
  Attributes attributes;
  std::vector<std::string> axis_names;  ///< None, or one for each axis, where "" is no name.
  std::vector<bool> unlimited;          ///< Likewise: whether the file may grow along it.
  std::string same_as;                  ///< In a listing: another name of this array, if any.
  std::optional<Array> fill_value;      ///< As in Encoding.
  bool is_netcdf = false;               ///< Whether NetCDF's default fill applies.
  AxisCoordinates coordinates;          ///< If the file tells them other than by their names.
  std::string chunk_coding;    ///< Of an open array: unless empty, the same where stored chunks can
                               ///< change places.
  Dims scale_block;            ///< The elements that share one scale, if the file tells.
  std::optional<Text> text;    ///< If the elements are the numbers of strings.
  std::optional<Dims> shards;  ///< As in Encoding.
  std::vector<std::string> header;  ///< Of a text table that has one: the name of each column.
  std::vector<std::string> unread;  ///< What no attribute stands for: "the ICC profile".
};

struct GroupInfo {
  std::string name;
  Attributes attributes;
};

/// An object that nxa lists but does not read.
struct Unsupported {
  std::string name;
  Message reason;        ///< Names the type or the filter: "references", "the unknown filter 307".
  bool numeric = false;  ///< Whether it holds numbers, which a whole-file job may not skip.
  std::vector<std::string> axis_names;
};

/// Each list is in name order.
struct Contents {
  std::vector<GroupInfo> groups;
  std::vector<ArrayInfo> arrays;
  std::vector<Unsupported> unsupported;

  /// Attributes of a type that nxa does not read: their object's name, and their own as the reason.
  std::vector<Unsupported> unread_attributes;
};

}  // namespace nxa
