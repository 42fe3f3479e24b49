#include "engine/device/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "array/kept_view.hpp"
#include "engine/device/placement.hpp"
#include "engine/plan/survey.hpp"

namespace nxa {
namespace {

/// Those that the span-or-pack rule sends: a view's repeated elements count once.
double elements_sent(const Node& node, const Box& box) {
  if (const Layout* flat = node.positions()) {
    const Layout part = layout_of_box(*flat, box);
    return static_cast<double>(keep_view(part, Dtype::uint8).layout.span().hi);
  }
  const auto all = static_cast<double>(product(box.count));
  const bool only_passes_on = node.operands().size() == 1 &&
                              node.operand().dtype() == node.dtype() &&
                              (node.cost(box).memory == 0 || node.traits().transfers);
  return only_passes_on ? std::min(all, elements_sent(node.operand(), node.needs(box)[0].box))
                        : all;
}

/// How many tiles the blocks of a pass are cut into.
double count_tiles(const Pass& pass) {
  double tiles = 1;
  for (int axis = 0; axis < pass.domain.rank(); ++axis) {
    const std::int64_t extent = pass.domain.count[axis];
    const std::int64_t block = pass.block[axis];
    const std::int64_t along = extent / block * ceil_div(block, pass.tile[axis]) +
                               ceil_div(extent % block, pass.tile[axis]);
    tiles *= static_cast<double>(along);
  }
  return tiles;
}

std::int64_t rounded(double number) { return std::llround(std::min(number, 0x1p60)); }

}  // namespace

Crossings crossings_of(const Pass& pass) {
  double bytes = 0;
  double copies = 0;
  std::vector<std::tuple<const Node*, Device, Box>> seen;
  const auto count = [&](Device site, const Node& node, const Box& box, double times) {
    const std::tuple key{&node, site, box};
    if (node.site() == site || std::ranges::find(seen, key) != seen.end()) return;
    seen.push_back(key);
    const int buses = site.is_host() || node.site().is_host() ? 1 : 2;
    bytes += buses * times * elements_sent(node, box) * width_of(node.dtype());
    copies += buses * times;
  };
  const Box tile = pass.domain.part(Dims::filled(pass.domain.rank(), 0), pass.tile);
  for (const NodePtr& root : pass.roots) count(pass.job->site(), *root, tile, 1);
  const Survey survey(Subgraph(pass.roots), tile, [&](const Node& node, const Need& need) {
    const Node& operand = node.operand(need.operand);
    if (!node.steps().empty() && is_host_constant(operand)) return;
    count(node.site(), operand, need.box, need.times);
  });
  bytes *= static_cast<double>(product(pass.domain.count)) / double(product(pass.tile));
  copies *= count_tiles(pass);
  if (!pass.job->site().is_host()) {
    const Job::Results results = pass.job->results(pass.domain.count, pass.block);
    bytes += results.bytes;
    copies += results.blocks;
  }
  return {rounded(bytes), rounded(copies)};
}

}  // namespace nxa
