#include "engine/targets/batch.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "base/parallel.hpp"
#include "engine/array_ends.hpp"
#include "engine/plan/limits.hpp"
#include "kernels/door.hpp"

namespace nxa {
namespace {

/// A target is small if all that it reads and makes fits the CPU's cache.
double most_small_bytes(const Options& options) {
  return std::min(cache_bytes, limits_for(options).memory);
}

/// What it takes to hold all of a source, in whole chunks. A chunk counts for at least so much that
/// a small target has few.
double decoded_bytes(const SourceTraits& traits, bool is_flat) {
  constexpr std::int64_t least_chunk_bytes = 16 << 10;
  const Span span = traits.layout.span();
  if (traits.chunks.empty()) return double(span.hi - span.lo) * width_of(traits.dtype);
  const Dims extents = is_flat ? Dims{span.hi} : traits.layout.shape();
  auto bytes = double(std::max(chunk_bytes(traits), least_chunk_bytes));
  for (int axis = 0; axis < extents.size(); ++axis) {
    bytes *= double(ceil_div(extents[axis], traits.chunks[axis]));
  }
  return bytes;
}

void read_whole(FlatSource& pipe, Workspace& space) {
  const Span span = pipe.traits().layout.span();
  if (span.hi == span.lo) return;
  std::byte* data = space.allocate((span.hi - span.lo) * width_of(pipe.traits().dtype));
  pipe.read_run(span.lo, span.hi - span.lo, data);
  space.stretches[&pipe] = {data, span.lo};
}

}  // namespace

bool looks_small(const Subgraph& graph, const Options& options) {
  constexpr int most_nodes = 64;
  if (graph.size() > most_nodes) return false;
  // A node counts once for each path to it, since each may ask for another box.
  std::array<double, most_nodes> bytes{};
  const std::int64_t most_elements = limits_for(options).elements;
  for (int i = 0; i < graph.size(); ++i) {
    const Node& node = *graph.node(i);
    if (!node.device().is_host() || product(node.shape()) > most_elements) return false;
    bytes[i] = std::max<double>(node.bytes(), cache_line);
    for (const int operand : graph.operands(i)) bytes[i] += bytes[operand];
  }
  return bytes[graph.size() - 1] <= most_small_bytes(options);
}

Batch::Batch(Inputs& inputs, const Options& options)
    : inputs_(inputs), options_(options), results_(allocate_memory) {}

void Batch::restart(std::size_t first) {
  first_ = first;
  members_.clear();
  caches_.clear();
  results_.free_back_to({});
  memory_ = time_ = 0;
  abreast_ = options_.threads;
}

bool Batch::offer(const Subgraph& graph) {
  const std::size_t target = first_ + members_.size();
  if (!members_.empty() && !inputs_.has_room_for(target)) return false;
  try {
    inputs_.open(target);
  } catch (...) {
    members_.push_back({.failure = std::current_exception()});
    return false;
  }
  double read = 0;
  bool has_pipe = false;
  for (const Inputs::Input* input : inputs_.of(target)) {
    if (input->is_shared_pipe()) return false;
    has_pipe = has_pipe || input->is_pipe();
    const SourceTraits& traits = input->source->traits();
    if (traits.in_memory) continue;
    const bool chunked = !traits.chunks.empty();
    const double bytes = decoded_bytes(traits, chunked && as_flat(input->source));
    read += bytes;
    if (read > most_small_bytes(options_)) return false;
    abreast_ = std::max(abreast_, traits.sequential ? 1 : traits.read_price.abreast);
    if (traits.read_price.is_remote()) time_ += traits.read_price.call;
    if (!chunked) continue;
    caches_.push_back({input->source, std::int64_t(bytes)});
    memory_ += bytes;
    time_ += bytes * price::decode_byte;
  }
  const double made = graph.nodes().back()->bytes();
  members_.push_back({&graph, results_.allocate(std::int64_t(made) + 1)});
  memory_ += made;
  time_ += price::small_target + (read + made) * price::write_byte;
  // Arrays that follow each other in a pipe must each be finished before the next is opened.
  constexpr std::size_t most_members = 1024;
  const double most_memory = std::min(double(options_.memory) / 8, 0x1p21 * abreast_);
  return !has_pipe && members_.size() < most_members && memory_ < most_memory;
}

void Batch::compute() {
  // A workspace may hold a few copies of what it makes.
  const double fitting = double(options_.memory) / 4 / (4 * most_small_bytes(options_));
  const double threads =
      std::min({double(abreast_), double(members_.size()), fitting, time_ / price::thread});
  struct Worker {
    PassContext context;
    Workspace space{context};
  };
  const auto make_runner = [&]() -> TaskRunner {
    const auto worker = std::make_shared<Worker>();
    worker->context.strip_elements = options_.strip_elements;
    return [this, worker](std::int64_t number) {
      Member& member = members_[number];
      try {
        if (!member.failure) make(first_ + number, worker->context, worker->space);
      } catch (...) {
        member.failure = std::current_exception();
      }
    };
  };
  {
    const CacheLease lease(caches_);
    run_tasks(std::ssize(members_), std::max(1, int(threads)), make_runner, [] {});
  }
  caches_.clear();
}

void Batch::make(std::size_t target, PassContext& context, Workspace& space) {
  Member& member = members_[target - first_];
  const std::vector<NodePtr> nodes = member.graph->rewrite(
      [&](int /*number*/, NodePtr node) { return inputs_.bound(std::move(node), target); });
  const Door door("evaluate", arrays_read_by(nodes));
  const Node& result = *nodes.back();
  if (product(result.shape()) == 0) return;

  context.warn = [&member](const std::string& message) { member.warnings.push_back(message); };
  context.shared_nodes.clear();
  for (int i = 0; i < member.graph->size(); ++i) {
    if (member.graph->uses(i) > 1) context.shared_nodes.insert(nodes[i].get());
  }
  space.forget_states();
  const Workspace::Scope scope(space);
  for (const Inputs::Input* input : inputs_.of(target)) {
    if (input->is_pipe()) read_whole(*as_flat(input->source), space);
  }
  space.fill(result, whole_box(result.shape()),
             dense_block(member.values, result.dtype(), result.shape()));
}

Batch::Member* Batch::find(std::size_t target) {
  return target - first_ < members_.size() ? &members_[target - first_] : nullptr;
}

}  // namespace nxa
