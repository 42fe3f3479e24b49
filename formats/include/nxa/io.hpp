// Arrays in files, named as the nxa command names them: "a.npy", or "run.h5:/grid/temp".
// Failures throw Error, starting with the file's name.
#pragma once

#include <optional>
#include <string>

#include "nxa/expr.hpp"

namespace nxa {

struct LoadOptions {
  std::string format = {};  ///< Such as "npy"; by default from the content, else the suffix.
  std::optional<Dtype> dtype = {};  ///< Of elements whose type the file does not tell.
  bool allow_external = false;      ///< Follow what the file names outside its own folder.
};

/// The array, of which an evaluation reads only what it needs, so it may exceed memory. The file
/// stays open while the expression lives, and an evaluation fails if it has been written to since.
/// A pipe can be evaluated once.
[[nodiscard]] Expr load_lazy(const std::string& input, const LoadOptions& how = {},
                             const Options& options = {});

/// All of it, in a fresh C-contiguous array.
[[nodiscard]] Array load(const std::string& input, const LoadOptions& how = {},
                         const Options& options = {});

struct SaveOptions {
  std::string format = {};          ///< By default from the suffix.
  bool overwrite = false;           ///< Whether an existing file or array may be replaced.
  std::string compression = {};     ///< "none", "gzip" or "zstd:3"; by default the format's own.
  std::optional<Dims> chunks = {};  ///< -1 is a whole axis; by default automatic.
};

/// Streams `expr` into a file, all or nothing. A name adds the array to an existing file, and keeps
/// its others. The output may be one of the expression's inputs.
void save(const std::string& output, const Expr& expr, const SaveOptions& how = {},
          const Options& options = {});

}  // namespace nxa
