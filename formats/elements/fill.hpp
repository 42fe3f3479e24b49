// What an array holds where it stores nothing.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "engine/source.hpp"

namespace nxa {

struct Fill {
  Dtype dtype{};
  std::vector<std::byte> values;  ///< As in a Block.
  Dims strides;                   ///< Along the array's last axes, if there are several values.

  [[nodiscard]] ConstBlock broadcast(const Dims& shape) const;
};

/// For an array that stores nothing, so that no job makes room for the chunks that it claims.
[[nodiscard]] std::shared_ptr<Source> fill_source(std::string name, const Dims& shape, Fill fill);

}  // namespace nxa
