// An expression gives the values that its file had when it was loaded, or an error.
#include <cassert>
#include <filesystem>
#include <string>
#include <vector>

#include "nxa/nxa.hpp"

namespace {

namespace fs = std::filesystem;

const std::vector<int> old_values{0, 1, 2, 3};

void save_from(int first, const std::string& output) {
  const nxa::Expr values = nxa::cast(nxa::arange(first, first + 4), nxa::Dtype::int32);
  nxa::save(output, values, {.overwrite = true, .compression = "none"});
}

std::vector<int> values_of(const nxa::Expr& expr) {
  return nxa::to_vector<int>(nxa::evaluate(expr));
}

template <class Step>
bool fails_naming(const std::string& file, Step step) {
  try {
    step();
  } catch (const nxa::Error& error) {
    return std::string(error.what()).starts_with(file);
  }
  return false;
}

void check_overwriting(const std::string& suffix) {
  const std::string file = "overwritten" + suffix;
  save_from(0, file);
  save_from(10, "new" + suffix);
  fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  const nxa::Expr loaded = nxa::load_lazy(file);
  assert(values_of(loaded) == old_values);
  fs::copy_file("new" + suffix, file, fs::copy_options::overwrite_existing);
  assert(fails_naming(file, [&] { return values_of(loaded); }));
  assert(fails_naming(file, [&] { nxa::save("out.npy", loaded); }));
  assert(!fs::exists("out.npy"));
}

void check_replacing(const std::string& suffix) {
  const std::string file = "replaced" + suffix;
  save_from(0, file);
  const nxa::Expr loaded = nxa::load_lazy(file);
  save_from(10, file);
  assert(values_of(loaded) == old_values);
}

/// HDF5 would look for the new file's chunks where the old one had them.
void check_loading_again() {
  nxa::save("cached.h5", nxa::arange(0, 4), {.compression = "gzip"});
  nxa::save("longer.h5", nxa::arange(0, 400), {.compression = "gzip"});
  {
    const nxa::Expr earlier = nxa::load_lazy("cached.h5");
    fs::copy_file("longer.h5", "cached.h5", fs::copy_options::overwrite_existing);
    assert(fails_naming("cached.h5", [] { return nxa::load_lazy("cached.h5"); }));
  }
  assert(nxa::load("cached.h5").size() == 400);
}

void check_adding() {
  save_from(0, "added.nxa:a");
  const nxa::Expr loaded = nxa::load_lazy("added.nxa:a");
  nxa::save("added.nxa:b", loaded * 2);
  save_from(10, "added.nxa:a");
  assert(values_of(loaded) == old_values);
}

}  // namespace

int main() {
  for (const char* suffix : {".npy", ".npz", ".h5", ".safetensors", ".nxa"}) {
    check_overwriting(suffix);
    check_replacing(suffix);
  }
  check_loading_again();
  check_adding();
}
