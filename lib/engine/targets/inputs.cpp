#include "engine/targets/inputs.hpp"

#include <utility>

namespace nxa {
namespace {

/// What the leaves that name one array have in common; null for any other node.
const void* input_key(const Node& node) {
  if (!node.operands().empty()) return nullptr;
  return node.awaits_source() ? static_cast<const void*>(&node) : node.source().get();
}

}  // namespace

void Inputs::add(const Subgraph& graph) {
  const std::size_t target = starts_.size() - 1;
  for (const NodePtr& node : graph.nodes()) {
    const void* key = input_key(*node);
    if (key == nullptr) continue;
    Input& input = inputs_[key];
    if (input.users.empty()) input.leaf = node;
    if (!input.users.empty() && input.users.back() == target) continue;
    input.users.push_back(target);
    used_.push_back(&input);
  }
  starts_.push_back(used_.size());
}

void Inputs::open(std::size_t target) {
  for (Input* input : of(target)) {
    if (!input->source) input->source = input->leaf->open_source();
  }
}

NodePtr Inputs::bound(NodePtr node) const {
  const void* key = input_key(*node);
  if (key == nullptr || !node->awaits_source()) return node;
  const Input& input = inputs_.at(key);
  return input.source ? graph::load(input.source) : node;
}

void Inputs::finish(std::size_t target) {
  for (Input* input : of(target)) {
    if (input->users.back() == target) std::exchange(input->source, {})->finish();
  }
}

}  // namespace nxa
