#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "engine/graph.hpp"
#include "formats/format/format.hpp"

namespace nxa {

/// Stands for an array while it is planned for, so that thousands need not be open at once.
class AbsentSource final : public Source {
 public:
  explicit AbsentSource(const ArrayInfo& info)
      : Source({info.name, info.dtype, Layout(info.layout.shape())}) {}

  void read(const Box& /*box*/, const Block& /*to*/) override { fail("this array is not open"); }
};

/// For each axis of a result, the input's axis whose coordinates still describe it.
using KeptAxes = std::vector<std::optional<int>>;

/// An axis is kept if each of its indices is computed from the same index of the input's axis, and
/// it has not changed places with another. `input` is not a FlatSource, into which moves vanish.
[[nodiscard]] KeptAxes kept_axes(const NodePtr& result, const Source& input);

/// The result's axis names, given the input's; both as in ArrayInfo.
[[nodiscard]] std::vector<std::string> kept_names(const KeptAxes& axes,
                                                  const std::vector<std::string>& names);

}  // namespace nxa
