#include "app/cli/whole_file.hpp"

#include "base/fail.hpp"
#include "ops/expr.hpp"

namespace nxa::app {

EachArray::EachArray(const Arguments& arguments, const Options& options) {
  if (const auto text = arguments.text(flags::pipeline)) {
    pipeline_.emplace(*text, arguments, options, Applied::repeatedly);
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

void require_readable(const Input& input, const Contents& contents) {
  for (const Unsupported& object : contents.unsupported) {
    if (!object.numeric) continue;
    fail("{}: cannot read it: {}{}", input.label(object.name), object.reason,
         contents.arrays.empty() ? "" : "; --exclude leaves it out");
  }
}

}  // namespace nxa::app
