#include "engine/source.hpp"

#include "array/memory.hpp"
#include "engine/runs.hpp"
#include "kernels/copy.hpp"

namespace nxa {

std::int64_t chunk_bytes(const SourceTraits& traits) {
  return traits.chunks.empty() ? 0 : product(traits.chunks) * width_of(traits.dtype);
}

void FlatSource::read(const Box& box, const Block& to) {
  const Runs runs = runs_to_read(*this, layout_of_box(traits().layout, box));
  const Memory gathered = allocate_memory(runs.elements() * width_of(to.dtype));
  copy_block(read_runs(*this, runs, gathered.get()), to);
}

}  // namespace nxa
