#include "engine/sink.hpp"

#include "engine/runs.hpp"

namespace nxa {

void FlatSink::write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) {
  if (traits().sequential) wait_for_turn();
  if (box.count == layout_.shape()) return write_run(0, layout_.size(), values.data);
  const Runs runs(layout_of_box(layout_, box), /*longest_gap=*/0);
  const int width = width_of(values.dtype);
  runs.for_each([&](std::int64_t position, std::int64_t gathered) {
    write_run(position, runs.length(), values.data + gathered * width);
  });
}

}  // namespace nxa
