// What `nxa stats` prints.
#pragma once

#include <map>
#include <string>

#include "measure/summary.hpp"

namespace nxa::app {

struct Summarized {
  Dtype dtype{};
  Summary summary;
};
using Summaries = std::map<std::string, Summarized>;

void print_summaries(const Summaries& summaries);
void print_summaries_as_json(const Summaries& summaries);

}  // namespace nxa::app
