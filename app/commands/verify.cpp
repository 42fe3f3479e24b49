#include "formats/files/verify.hpp"

#include <algorithm>
#include <tuple>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/process.hpp"
#include "app/cli/spelling.hpp"
#include "app/report/terminal.hpp"
#include "app/report/words.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "engine/execute.hpp"

namespace nxa::app {
namespace {

/// The check of one input, which prints what it finds.
class Check {
 public:
  Check(const Arguments& arguments, const Options& options)
      : arguments_(arguments), options_(options), selection_(selection_of(arguments)) {}

  /// Returns the exit status.
  int run(const std::string& text) {
    attempt([&] {
      const Input input = open_operand(text, arguments_, options_);
      try {
        check(text, input);
      } catch (const Damage&) {
        input.versions->check();  // A file that is being overwritten only seems damaged.
        throw;
      }
    });
    return status_;
  }

 private:
  void check(const std::string& text, const Input& input) {
    const auto visit = [&](const OpenArray& array) {
      if (!selection_.takes(input, array.info.name)) return;
      const auto read = [&] {
        verify_source(*array.source, options_, [&](const std::string& damage) { report(damage); });
      };
      // After a failure, a stream cannot go on to its next array.
      input.is_stream ? read() : attempt(read);
    };
    const Contents contents = selection_.of(input, walk_contents(input, visit));
    check_dtype_applied(input, contents.arrays, arguments_);
    for (const Unsupported& object : contents.unsupported) pass_over(input, object);
    if (!input.name && selection_.takes_all()) input.reader->verify_rest();
    input.versions->check();
    if (status_ != exit_success) return;

    std::int64_t bytes = 0;
    for (const ArrayInfo& array : contents.arrays) bytes += array.stored_bytes;
    print_line(fmt::format("{}: {}, {}, {}", printable(text), styled("ok", Style::green),
                           counted(std::ssize(contents.arrays), "array"), size_text(bytes)));
  }

  void pass_over(const Input& input, const Unsupported& object) {
    const std::string label = input.label(object.name);
    if (!object.numeric) {
      options_.on_warning(fmt::format("{}: not checked: {}", label, object.reason));
      return;
    }
    // Opening it tells damage from a kind of data that nxa does not read.
    attempt([&] {
      std::ignore = input.reader->open(object.name);
      fail("{}: cannot read {}", label, object.reason);
    });
  }

  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const Damage& damage) {
      report(damage.what());
    } catch (const Error& error) {
      flush_output();
      print_error(spelled(error.message()));
      status_ = exit_error;
    }
  }

  void report(const std::string& damage) {
    print_line(printable(damage));
    flush_output();  // The rest of the file may yet crash the HDF5 library.
    status_ = std::max(status_, exit_found);
  }

  const Arguments& arguments_;
  const Options& options_;
  Selection selection_;
  int status_ = exit_success;
};

int verify(const Arguments& arguments, const Options& given) {
  const Options options = with_defaults(given);
  report_breakdown_as_damage();
  return run_each(arguments.operands.size(), [&](std::size_t number) {
    const int status = Check(arguments, options).run(arguments.operands[number]);
    flush_output();
    return status;
  });
}

}  // namespace

const Command verify_command{
    .name = "verify",
    .usage = "INPUT...",
    .least_operands = 1,
    .most_operands = Command::any_number,
    .summary = "Read everything, and check every checksum.",
    .detail =
        "Prints a line for each damaged chunk, and exits with 1 if there is any damage. An nxa "
        "file has a checksum over every byte. In a format without checksums, only damage that "
        "keeps an array from being read can show.",
    .flags = {&flags::include, &flags::exclude, &flags::name, &flags::from, &flags::dtype,
              &flags::allow_external},
    .examples = {"nxa verify *.nxa", "nxa verify run.h5:/grid"},
    .run = verify,
};

}  // namespace nxa::app
