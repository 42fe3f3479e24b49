// What `nxa info` prints.
#pragma once

#include <cstdint>
#include <string>

#include "app/report/table.hpp"
#include "nxa/group.hpp"

namespace nxa::app {

/// Sums stop growing where a header's claims would overflow them.
struct Totals {
  std::int64_t arrays = 0;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  std::int64_t stored_bytes = 0;

  void add(const Variable& array);

  /// "" if it is the arrays' own size.
  [[nodiscard]] std::string stored_text() const;
};

/// One table, with a tree for each group that was read from a file.
class Listing {
 public:
  explicit Listing(Spelling spelling);

  void add(const Group& group);
  void print() const;

 private:
  Spelling spelling_;
  Table table_;
  Totals totals_;
};

/// On one line.
void print_listing_as_json(const Group& group, Spelling spelling);

}  // namespace nxa::app
