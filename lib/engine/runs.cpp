#include "engine/runs.hpp"

#include <algorithm>
#include <cstdlib>

namespace nxa {

Runs::Runs(const Layout& layout, std::int64_t longest_gap)
    : first_(layout.span().lo), shape_(layout.shape()), strides_(layout.strides()) {
  const Dims order = memory_order(strides_);
  for (int k = order.size() - 1; k >= 0; --k) {
    const std::int64_t extent = shape_[order[k]];
    std::int64_t& stride = strides_[order[k]];
    const std::int64_t apart = std::abs(stride);
    if (outer_shape_.empty() && apart <= length_ + longest_gap) {
      length_ += (extent - 1) * apart;
    } else if (!outer_shape_.empty() && apart % outer_strides_[0] == 0 &&
               apart / outer_strides_[0] <= outer_shape_[0]) {
      // It steps from run to run along the last outer axis, as windows do over rows.
      const std::int64_t runs_apart = apart / outer_strides_[0];
      stride = (stride < 0 ? -runs_apart : runs_apart) * (elements() / outer_shape_[0]);
      outer_shape_[0] += (extent - 1) * runs_apart;
    } else {
      stride = stride < 0 ? -elements() : elements();
      outer_shape_.insert(0, extent);
      outer_strides_.insert(0, apart);
    }
    if (stride < 0) offset_ -= stride * (extent - 1);
  }
}

Runs runs_to_read(const FlatSource& source, const Layout& layout) {
  const SourceTraits& traits = source.traits();
  const ReadPrice& price = traits.read_price;
  const auto gap_bytes =
      price.is_remote() ? std::int64_t(price.call / price.byte) / 4 : longest_gap_bytes;
  const std::int64_t longest_gap = gap_bytes / width_of(traits.dtype);
  return {layout, traits.chunks.empty() ? longest_gap : std::max(longest_gap, traits.chunks[0])};
}

ConstBlock read_runs(FlatSource& source, const Runs& runs, std::byte* to, int readers) {
  source.gather(runs, to, readers);
  return runs.block(to, source.traits().dtype);
}

}  // namespace nxa
