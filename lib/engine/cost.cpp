#include "engine/cost.hpp"

#include "device/driver.hpp"

namespace nxa {

Cost Cost::at(Device site) const {
  if (site.is_host() || !site.driver().properties().gpu) return *this;
  Cost cost = *this;
  cost.time /= price::gpu_speedup;
  cost.gpu_memory = memory;
  return cost;
}

}  // namespace nxa
