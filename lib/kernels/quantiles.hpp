// Exact quantiles of float32 or float64 values, by selection. The results are float64.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "base/cargo.hpp"
#include "kernels/block.hpp"
#include "kernels/rows.hpp"

namespace nxa {

struct Quantiles {
  std::vector<double> q;  ///< At least one, each from 0 to 1.
  bool skip_nan = false;  ///< Else a NaN makes all of its row's results NaN.
};

/// From a matrix with some columns, to one with a column for each quantile.
void quantiles_of_rows(const Quantiles& quantiles, const ConstBlock& values, const Block& to,
                       const Allocate& allocate);

/// The same for rows that are seen in pieces, and several times over. Each round counts the values
/// by one more digit of their keys, and so learns that digit of the keys that are sought.
class QuantileSearch {
 public:
  struct Sought {
    std::uint64_t digits = 0;  ///< Those that are known.
    std::int64_t rank = 0;     ///< Among the keys that start with them.
  };

  struct Row {
    int rounds = 0;              ///< That have ended.
    std::int64_t values = 0;     ///< That count; 0 if the results are NaN.
    std::vector<Sought> sought;  ///< Increasing.

    void carry(Cargo& cargo) { cargo(rounds, values, sought); }
  };

  /// `shape` is that of the matrix.
  QuantileSearch(Quantiles quantiles, Dtype dtype, const Dims& shape, int digit_bits);

  [[nodiscard]] int rounds() const;

  /// How many counters a row takes in a round.
  [[nodiscard]] std::int64_t counters(int round) const;

  /// The memory that it keeps for each row.
  [[nodiscard]] static std::int64_t bytes_per_row(const Quantiles& quantiles);

  /// Adds some contiguous values of a row to its counters.
  void count(int round, std::int64_t row, const std::byte* values, std::int64_t length,
             std::int64_t* counters) const;

  /// Ends the round for a row, all of which has been counted. Rows may end at the same time.
  void narrow(int round, std::int64_t row, const std::int64_t* counters);

  /// After the last round.
  void write_results(std::int64_t row, double* results) const;

  /// What is known of each row so far, for searches that share the rows of a round.
  [[nodiscard]] std::vector<Row>& rows();
  static void keep_further(std::vector<Row>& rows, std::vector<Row> others);

 private:
  [[nodiscard]] int bits_in(int round) const;

  template <class Key>
  void count_keys(int round, const Row& row, const Key* bits, std::int64_t length,
                  std::int64_t* counters) const;

  Quantiles quantiles_;
  Dtype dtype_;
  std::int64_t row_count_;
  std::int64_t length_;
  int digit_bits_;
  std::once_flag allocated_;
  std::vector<Row> rows_;
};

}  // namespace nxa
