#include "app/plot/plot.hpp"

#include "app/cli/command.hpp"
#include "app/cli/job.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

void check_drawable(const Expr& array) {
  const Dims& shape = array.shape();
  if (is_text(array)) fail("cannot plot text");
  if (kind_of(array.dtype()) == Kind::complex) {
    fail("cannot plot {} values; choose a part, as in -e abs or -e real", array.dtype());
  }
  if (array.size() == 0 || array.rank() == 0) {
    fail("cannot plot shape {}, which has no {}", shape, array.rank() == 0 ? "axis" : "elements");
  }
  if (array.rank() > 2 && (array.rank() != 3 || shape[2] != 3)) {
    const bool channels_first = array.rank() == 3 && shape[0] == 3;
    fail("cannot plot shape {}, only rank 1, rank 2 and [h, w, 3]; try {}", shape,
         channels_first ? "-e 'permute(1, 2, 0)' or -e 'x[0]'" : "-e 'x[0]' or -e 'mean(0)'");
  }
}

int plot(const Arguments& arguments, const Options& options) {
  const auto path = arguments.text(flags::output);
  if (!path) arguments.refuse({&flags::overwrite}, "without an output; give one with -o");
  if (path && path != "-" && !lower_case(*path).ends_with(".png")) {
    fail("{}: plot writes PNG, so the name must end in .png", *path);
  }
  const std::string pipeline = arguments.text(flags::pipeline).value_or("x");
  const Job job = make_job(pipeline, arguments.operands, arguments, options);
  check_drawable(job.result());
  if (!path) {
    print_plot(job.result(), options);
    return exit_success;
  }
  save_bytes(*path, arguments.has(flags::overwrite),
             [&] { return png_plot(job.result(), options); });
  return exit_success;
}

}  // namespace

const Command plot_command{
    .name = "plot",
    .usage = "[INPUT...] [-o FILE.png]",
    .most_operands = Command::any_number,
    .summary = "Draw an array, in the terminal or as PNG.",
    .detail =
        "Rank 1 is a line, rank 2 a heat map with its range, and shape [h, w, 3] an RGB picture. A "
        "large array is shrunk as it is read: a line spans all the values of each column, and a "
        "pixel is the mean of its part. NaN and infinities are marked in red, or with '?'.\n"
        "-o takes a name that ends in .png, or - for standard output.",
    .flags = with_input_flags({&flags::pipeline, &flags::with, &flags::output, &flags::overwrite,
                               &flags::stack, &flags::cat, &flags::merge, &flags::axis}),
    .examples = {"nxa plot run.h5:/grid/temp", "nxa plot big.npy -e 'mean(0)' -o means.png"},
    .run = plot,
};

}  // namespace nxa::app
