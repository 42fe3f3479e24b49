#include "engine/source.hpp"

#include "array/memory.hpp"
#include "base/parallel.hpp"
#include "engine/runs.hpp"
#include "kernels/copy.hpp"

namespace nxa {

std::int64_t chunk_bytes(const SourceTraits& traits) {
  return traits.chunks.empty() ? 0 : product(traits.chunks) * width_of(traits.dtype);
}

void FlatSource::gather(const Runs& runs, std::byte* to, int readers) {
  const int width = width_of(traits().dtype);
  const auto read = [&](std::int64_t position, std::int64_t gathered) {
    read_run(position, runs.length(), to + gathered * width);
  };
  if (readers == 1) return runs.for_each(read);
  run_reads(runs.count(), readers,
            [&](std::int64_t run) { read(runs.position(run), run * runs.length()); });
}

void FlatSource::read(const Box& box, const Block& to) {
  const Runs runs = runs_to_read(*this, layout_of_box(traits().layout, box));
  const Memory gathered = allocate_memory(runs.elements() * width_of(to.dtype));
  copy_block(read_runs(*this, runs, gathered.get()), to);
}

}  // namespace nxa
