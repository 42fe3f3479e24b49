#include "app/whole_file.hpp"

#include <algorithm>
#include <utility>

#include "array/dtype.hpp"
#include "formats/common/locator.hpp"
#include "formats/damage.hpp"
#include "ops/expr.hpp"

namespace nxa::app {

EachArray::EachArray(const Arguments& arguments, const Options& options) {
  if (const auto text = arguments.text(flags::pipeline)) {
    pipeline_.emplace(*text, arguments, options);
  } else {
    arguments.refuse({&flags::with}, "without -e");
  }
}

EachArray::Result EachArray::operator()(const OpenArray& array) const {
  if (!pipeline_) return {expr_of(array.source)};
  try {
    const Job job = pipeline_->apply(JobInput{array});
    return {job.result(), job.trace.computes_on.contains("x")};
  } catch (const Error&) {
    rethrow_in(array.source->traits().name);
  }
}

OpenArray open_listed(const Input& input, const ArrayInfo& array) {
  std::optional<OpenArray> opened = input.reader->open(array.name);
  if (!opened) fail("{}: it is listed, but cannot be opened", label_of(input.path, array.name));
  return *std::move(opened);
}

void require_readable(const Input& input, const Contents& contents) {
  for (const Unsupported& object : contents.unsupported) {
    if (!object.numeric) continue;
    fail("{}: cannot read it: {}{}", label_of(input.path, object.name), object.reason,
         contents.arrays.empty() ? "" : "; --exclude leaves it out");
  }
}

std::int64_t bytes_of(const ArrayInfo& array) {
  return packed_bytes(array.dtype, array.layout.size());
}

std::int64_t bytes_of(const Contents& contents) {
  constexpr std::int64_t most = std::int64_t{1} << 61;  // Headers may claim any sizes.
  std::int64_t bytes = 0;
  for (const ArrayInfo& array : contents.arrays) bytes = std::min(bytes + bytes_of(array), most);
  return bytes;
}

}  // namespace nxa::app
