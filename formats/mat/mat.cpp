#include "formats/mat/mat.hpp"

#include "formats/mat/variables.hpp"

namespace nxa {

const Format mat_format{
    .name = "mat",
    .suffixes = {".mat"},
    .has_names = true,
    .probe = [](InputFile& file) { return mat::is_version5(file) || mat::is_version4(file); },
    .open = mat::open_reader,
};

}  // namespace nxa
