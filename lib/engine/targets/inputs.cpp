#include "engine/targets/inputs.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

namespace nxa {
namespace {

/// What the leaves that name one array have in common; null for any other node.
const void* input_key(const Node& node) {
  if (!node.operands().empty()) return nullptr;
  return node.awaits_source() ? static_cast<const void*>(&node) : node.source().get();
}

/// A source may hold a descriptor or two, and outputs and spills need some too.
std::ptrdiff_t most_open_sources() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return static_cast<std::ptrdiff_t>(std::clamp<rlim_t>(descriptors.rlim_cur / 8, 2, 256));
}

}  // namespace

Inputs::Inputs() {
  static const std::ptrdiff_t most = most_open_sources();
  most_open_ = most;
}

void Inputs::add(const Subgraph& graph) {
  const std::size_t target = starts_.size() - 1;
  for (const NodePtr& node : graph.nodes()) {
    const void* key = input_key(*node);
    if (key == nullptr) continue;
    Input& input = inputs_[key];
    if (input.users.empty()) {
      input.leaf = node;
      input.source = node->source();
    } else if (input.users.back() == target) {
      continue;
    }
    input.users.push_back(target);
    used_.push_back(&input);
  }
  starts_.push_back(used_.size());
}

bool Inputs::has_room_for(std::size_t target) const {
  const auto is_closed = [](const Input* input) { return !input->source; };
  return open_ + std::ranges::count_if(of(target), is_closed) <= most_open_;
}

void Inputs::open(std::size_t target) {
  for (Input* input : of(target)) {
    if (input->source) continue;
    input->source = input->leaf->open_source();
    ++open_;
  }
}

NodePtr Inputs::bound(NodePtr node, std::size_t target) const {
  const void* key = input_key(*node);
  const auto found = key == nullptr ? inputs_.end() : inputs_.find(key);
  if (found == inputs_.end()) return node;
  const Input& input = found->second;
  if (!std::ranges::binary_search(input.users, target)) return node;
  if (input.pipe_layout) {
    return graph::load(as_flat(input.source),
                       node->awaits_source() ? *input.pipe_layout : *node->positions());
  }
  return node->awaits_source() ? graph::load(input.source) : std::move(node);
}

bool Inputs::stays_open(Input& input, std::size_t target) {
  if (input.users.back() == target) return false;
  if (input.waits || input.pipe_layout || input.is_pipe() || !input.leaf->awaits_source())
    return true;
  if (std::ranges::binary_search(input.users, target + 1)) return true;
  input.waits = waiting_ < most_open_ / 2;
  if (input.waits) ++waiting_;
  return input.waits;
}

void Inputs::close(std::size_t target, bool went_well) {
  for (Input* input : of(target)) {
    if (!input->source || stays_open(*input, target)) continue;
    if (input->leaf->awaits_source()) --open_;
    if (input->waits) --waiting_;
    const std::shared_ptr<Source> source = std::exchange(input->source, nullptr);
    if (input->users.back() == target) input->leaf = nullptr;
    if (went_well) source->finish();
  }
}

}  // namespace nxa
