// All that is to be written to a file, but the elements.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "formats/codecs/compression.hpp"
#include "formats/format/contents.hpp"
#include "formats/format/parts.hpp"

namespace nxa {

class Reader;

namespace ops {
struct Labels;
}

/// How an array that is to be written stands to the one that was read in its place.
struct Descent {
  const ArrayInfo& original;
  bool unchanged = false;  ///< Whether it has the very elements that are stored.

  /// For each axis, the original's that it is, index for index. That of a coordinate is so as long
  /// as it has its name.
  std::vector<std::optional<int>> axes;

  /// The same for arrays that are one variable under several names.
  const void* identity = nullptr;
};

/// An array to be written.
struct ArraySpec {
  std::string name;
  Dtype dtype{};
  Dims shape;
  Attributes attributes;
  std::optional<Dims> chunks;  ///< One extent per axis, from 1 to the array's; else automatic.
  std::optional<Compression> compression;  ///< Else the format's default.
  std::vector<std::string> axis_names;  ///< As in ArrayInfo; a format may have no place for them.

  /// For a format that has layouts: the array is this view of the elements that are written, which
  /// `shape` and `chunks` then describe, and whose positions are their places in C order.
  std::optional<Layout> view;

  /// Those of the input, if it has the same shape. Automatic chunks fit into them.
  std::optional<Dims> input_chunks;

  /// As `chunks`, for the files that hold many of them; along an axis with 0 they hold one.
  std::optional<Dims> shards;

  /// Those of the input, if it has the same shape and format.
  std::optional<Dims> input_shards;

  /// What it was compressed with, if it was read from a file of the output's format.
  std::string input_compression;

  /// Whether it was read from such a file, and in this shape.
  bool has_input_form = false;

  /// That of such a file, in the dtype that was stored there.
  std::optional<Array> input_fill_value;

  std::vector<bool> unlimited;  ///< As in ArrayInfo.
  bool is_coordinate = false;   ///< Whether it only labels or scales another array.
  AxisCoordinates coordinates;  ///< They are in the outline, or in the file that is added to.

  /// Or null. A format without names gets no coordinates in its outline, and may look here.
  std::shared_ptr<const ops::Labels> labels;

  /// Null unless it has just their elements, and no other storage was asked for.
  std::shared_ptr<const Parts> parts;

  /// Null unless the outline's original has an array in its place.
  std::shared_ptr<const Descent> descent;

  std::string source_name;   ///< That of the array that it was made from, if that is known.
  std::optional<Text> text;  ///< As in ArrayInfo.
};

struct GroupSpec {
  GroupInfo group;
  std::string input_name;  ///< For messages.
  bool is_empty = false;
  const GroupInfo* original = nullptr;
};

/// The file that a group was read from, of which a writer of the same format may adopt parts.
struct Original {
  const Reader* reader = nullptr;  ///< Null if there is none.
  std::string top;                 ///< The group's name there.
  std::string new_top;             ///< And in the output.

  /// As in ReadOptions. What is adopted may need it too.
  std::optional<Dtype> dtype;

  /// Whether nothing of it is left out, and an array's other names still stand for the same.
  bool is_whole = false;

  /// Where its object `name` goes.
  [[nodiscard]] std::string output_name(const std::string& name) const {
    return new_top == top ? name : join_names(new_top, name_below(name, top));
  }
};

/// Large attributes may be Shelved.
struct Outline {
  std::vector<GroupSpec> groups;  ///< Parents first.
  std::vector<ArraySpec> arrays;

  /// As in Contents, under the input's names.
  std::vector<Unsupported> carried;
  std::vector<Unsupported> unread_attributes;

  Original original;
};

}  // namespace nxa
