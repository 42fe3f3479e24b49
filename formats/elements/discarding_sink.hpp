#pragma once

#include "engine/sink.hpp"

namespace nxa {

/// For elements that are read only to find damage.
class DiscardingSink final : public Sink {
 public:
  DiscardingSink() : Sink({.in_memory = true, .shared = true}) {}
  void write(const Box& /*box*/, const Block& /*values*/, const WaitForTurn& /*wait*/) override {}
};

}  // namespace nxa
