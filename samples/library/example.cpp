// A tour of the library. It writes example.h5 in the current folder.
#include <iostream>
#include <nxa/nxa.hpp>
#include <vector>

namespace {

void print(const char* label, const nxa::Array& array) {
  std::cout << label << ": " << name_of(array.dtype()) << ' ' << to_string(array.shape());
  for (const double value : nxa::to_vector<double>(array)) std::cout << ' ' << value;
  std::cout << '\n';
}

void tour() {
  // An array over your own memory, without a copy.
  std::vector<float> readings{1, 20, 300, 3, 60, 900};
  const nxa::Array x = nxa::from_span(std::span(readings), {2, 3});

  // Expressions are lazy. Evaluating one fuses its steps, and uses every CPU.
  const nxa::Expr centred = x - nxa::mean(x, {.axes = nxa::Dims{0}});
  print("centred", nxa::evaluate(centred));

  // Files are named as on the command line. Both sides stream, so they may exceed memory.
  nxa::save("example.h5:/centred", centred, {.overwrite = true, .compression = "gzip"});
  const nxa::Expr stored = nxa::load_lazy("example.h5:/centred");

  // The command's pipelines work on expressions too.
  const nxa::Pipeline pipeline("x[:, 1:] | transpose | cast(bf16)");
  print("pipeline", nxa::evaluate(pipeline.apply(stored)));

  // A result can go straight into an existing array: here, back into the vector.
  nxa::evaluate(nxa::abs(stored) * 2, x);
  std::cout << "last reading: " << readings.back() << '\n';

  // Sub-byte dtypes are packed.
  const nxa::Array codes(nxa::Dtype::int4, {4});
  nxa::set(codes, {2}, -7);
  print("codes", codes);
  std::cout << "bytes: " << codes.buffer().size() << '\n';

  // A refusal comes before anything is written, and tells its cause.
  try {
    nxa::evaluate(nxa::flip(x), x);
  } catch (const nxa::Refused& refused) {
    if (refused.cause() != nxa::Refusal::overlapping) throw;
    std::cout << "refused: " << refused.what() << '\n';
  }
}

}  // namespace

int main() {
  try {
    tour();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
