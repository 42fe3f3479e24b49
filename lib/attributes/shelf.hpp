#pragma once

#include <cstdint>
#include <memory>

#include "attributes/attributes.hpp"
#include "base/file.hpp"

namespace nxa {

/// Bounds the memory that one listing's attributes take. Past the first few MiB, large values go to
/// a file in $TMPDIR, and a Shelved stands for each. Those that say what an array's values mean
/// always stay.
class AttributeShelf {
 public:
  void shelve_large(Attributes& attributes);

 private:
  std::int64_t kept_bytes_ = 0;
  std::shared_ptr<File> file_;
};

}  // namespace nxa
