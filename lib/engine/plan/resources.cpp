#include "engine/plan/resources.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "engine/plan/survey.hpp"

namespace nxa {
namespace {

constexpr double connection_bytes = 256 << 10;

std::int64_t whole_bytes(double bytes) { return std::llround(std::min(bytes, 0x1p60)); }

}  // namespace

std::vector<std::shared_ptr<Source>> sources_of(const Subgraph& graph) {
  std::vector<std::shared_ptr<Source>> sources;
  std::unordered_set<const Source*> seen;
  for (const NodePtr& node : graph.nodes()) {
    if (node->source() && seen.insert(node->source().get()).second)
      sources.push_back(node->source());
  }
  return sources;
}

std::int64_t largest_chunk_bytes(const Subgraph& graph) {
  std::int64_t most = 0;
  for (const auto& source : sources_of(graph)) most = std::max(most, chunk_bytes(source->traits()));
  return most;
}

int reads_abreast(const Subgraph& graph) {
  int most = 1;
  for (const auto& source : sources_of(graph)) {
    if (!source->traits().sequential) most = std::max(most, source->traits().read_price.abreast);
  }
  return most;
}

std::optional<std::vector<Span>> stream_spans(const Pass& pass, const Subgraph& graph,
                                              const Source& source, double most_bytes) {
  std::vector<Span> spans;
  Span before;
  for (std::int64_t task = 0; task < pass.grid.size(); ++task) {
    const Box block = pass.grid.box(task);
    const auto regions = regions_of(graph, pass.domain.part(block.start, block.count));
    Span span{max_elements, before.hi};
    for (int i = 0; i < graph.size(); ++i) {
      const Node& node = *graph.node(i);
      if (node.source().get() != &source || !regions[i]) continue;
      const Span part = layout_of_box(*node.positions(), *regions[i]).span();
      span = {std::min(span.lo, part.lo), std::max(span.hi, part.hi)};
    }
    if (span.lo == max_elements) span = before;
    const auto bytes = static_cast<double>((span.hi - span.lo) * width_of(source.traits().dtype));
    if (span.lo < before.lo || bytes > most_bytes) return std::nullopt;
    spans.push_back(before = span);
  }
  return spans;
}

void grant_memory(Pass& pass, const Subgraph& graph, const Blocking& blocking, int threads,
                  std::int64_t budget) {
  std::map<std::shared_ptr<Source>, double> held;
  double decoding = 0;  // A chunk's stored bytes, and a step between two of its filters.
  double bytes_read = 0;
  double requests = 0;
  for (int i = 0; i < graph.size(); ++i) {
    const std::shared_ptr<Source>& source = graph.node(i)->source();
    if (!source || source->traits().sequential) continue;
    bytes_read += blocking.costs[i].bytes_read;
    requests += blocking.costs[i].requests;
    const std::int64_t chunk = chunk_bytes(source->traits());
    if (chunk > 0) held[source] += blocking.costs[i].held_memory;
    decoding = std::max(decoding, 2 * static_cast<double>(chunk));
  }
  for (const Pass::Stream& stream : pass.streams) {
    const std::int64_t positions = stream.spans.back().hi;
    bytes_read += static_cast<double>(positions * width_of(stream.source->traits().dtype));
  }

  // Tasks that wait for a server take no core. Each has a connection, and a response to hold.
  const int abreast = reads_abreast(graph);
  const double reading = abreast == 1 ? decoding : 1.5 * decoding + connection_bytes;
  const double each = std::max(blocking.task_memory + reading, 1.0);
  const double most =
      std::min<double>(static_cast<double>(budget) / each, std::max(threads, abreast));
  pass.in_flight =
      static_cast<int>(std::clamp<std::int64_t>(std::int64_t(most), 1, pass.grid.size()));
  if (abreast > pass.in_flight) {
    const double fitting = 1 + std::max(double(budget) / pass.in_flight - each, 0.0) / reading;
    pass.readers_per_task = int(std::min<double>(fitting, double(abreast) / pass.in_flight));
  }
  pass.memory = whole_bytes((each + reading * (pass.readers_per_task - 1)) * pass.in_flight);
  pass.requests = whole_bytes(requests);
  pass.bytes_read = whole_bytes(bytes_read);
  for (const auto& [source, bytes] : held) {
    pass.caches.push_back({source, whole_bytes(bytes * pass.in_flight)});
  }
}

}  // namespace nxa
