// Short ways to build and run graphs on the fake ends.
#pragma once

#include <numeric>

#include "ends.hpp"
#include "engine/execute.hpp"
#include "support/catch.hpp"

namespace nxa::test {

inline Values run(const NodePtr& node, const Options& options, const SinkTraits& traits = {}) {
  FakeSink sink(graph::shape_of(node), traits);
  execute(node, sink, options);
  REQUIRE(sink.complete());
  return sink.bytes;
}

inline Values ramp(const Dims& shape) {
  Values values(product(shape));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

inline std::shared_ptr<FakeFile> file_of(const Dims& shape, bool sequential = false) {
  return std::make_shared<FakeFile>(ramp(shape), Layout(shape), sequential);
}

/// For plans alone: it has no elements to read.
inline NodePtr absent_file(const Dims& shape, bool sequential = false) {
  return graph::load(std::make_shared<FakeFile>(Values(), Layout(shape), sequential));
}

inline NodePtr absent_chunks(const Dims& shape, const Dims& chunks) {
  return graph::load(std::make_shared<FakeChunks>(Values(), shape, chunks));
}

inline NodePtr add(const NodePtr& a, const NodePtr& b) { return graph::map(MapOp::add, {a, b}); }

inline constexpr std::int64_t mebibyte = 1 << 20;

}  // namespace nxa::test
