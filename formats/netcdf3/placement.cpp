#include "formats/netcdf3/placement.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "formats/elements/numpy_type.hpp"

namespace nxa::netcdf3 {
namespace {

struct Stretch {
  std::int64_t begin = 0;
  std::int64_t bytes = 0;
  std::string_view variable;
};

/// Sorts them, and returns where the last one ends. None may begin before `start`.
std::int64_t end_if_apart(std::vector<Stretch>& stretches, std::int64_t start) {
  std::ranges::sort(stretches, {}, &Stretch::begin);
  for (const Stretch& stretch : stretches) {
    if (stretch.begin < start) {
      fail_damaged("its variable '{}' overlaps what comes before it", stretch.variable);
    }
    start = stretch.begin + stretch.bytes;
  }
  return start;
}

/// A variable that has the records to itself is not padded.
std::int64_t record_bytes(const std::vector<Stretch>& slabs) {
  if (slabs.size() == 1) return slabs[0].bytes;
  std::int64_t bytes = 0;
  for (const Stretch& slab : slabs) bytes = total_bytes(bytes + padded(slab.bytes), 1);
  return bytes;
}

/// Of a file that was streamed. Its end may have padding, or lack it, but nothing more.
std::int64_t count_by_size(std::int64_t bytes, std::int64_t each) {
  const std::int64_t count = std::max<std::int64_t>(bytes, 0) / each;
  return bytes - count * each >= 4 ? count + 1 : count;
}

}  // namespace

Records place_variables(const Header& header, std::int64_t file_bytes) {
  std::vector<Stretch> runs;
  std::vector<Stretch> slabs;
  for (const VariableEntry& variable : header.variables) {
    (variable.has_records ? slabs : runs)
        .push_back({variable.begin, variable.slab_bytes, variable.name});
  }
  Records records;
  if (!slabs.empty()) {
    const Stretch first = std::ranges::min(slabs, {}, &Stretch::begin);
    records.begin = first.begin;
    records.bytes = record_bytes(slabs);
    records.count = header.records.value_or(count_by_size(file_bytes - first.begin, records.bytes));
    if (records.count > 0) {
      const std::int64_t used = end_if_apart(slabs, 0) - first.begin;
      if (records.count > 1 && used > records.bytes) fail_damaged("its records overlap");
      runs.push_back(
          {first.begin, total_bytes(records.count - 1, records.bytes) + used, first.variable});
    }
  }
  if (const std::int64_t end = end_if_apart(runs, header.bytes); end > file_bytes) {
    fail_damaged("the file is cut off: it has {} bytes, but needs {}", file_bytes, end);
  }
  return records;
}

}  // namespace nxa::netcdf3
