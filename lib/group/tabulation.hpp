// A group as a table, with a row for each element.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attributes/time_units.hpp"
#include "base/lexicon.hpp"
#include "nxa/group.hpp"

namespace nxa {

struct Tabulation {
  struct Column {
    std::string title;
    Expr values;                  ///< Of the table's shape, and without notes.
    std::optional<Expr> missing;  ///< Likewise, where the values cannot be NaN.

    std::shared_ptr<const Lexicon> lexicon;  ///< For text.

    std::optional<TimeUnits> time_units;  ///< For a coordinate of times.
    bool has_time_of_day = false;         ///< Whether any of those has one.
  };

  /// For each axis its coordinate or else its index, then the other coordinates, then the data.
  std::vector<Column> columns;
};

/// The data arrays are broadcast by their axes' names, and unnamed axes meet as in NumPy. Reads
/// only coordinates. Throws Error if the arrays disagree about an axis.
[[nodiscard]] Tabulation tabulated(const Group& group, const Options& options);

}  // namespace nxa
