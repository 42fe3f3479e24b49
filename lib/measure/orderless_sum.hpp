#pragma once

#include <cmath>
#include <cstdint>
#include <map>

#include "base/cargo.hpp"

namespace nxa {

/// A sum of finite numbers whose bits do not depend on the order in which threads add them. Each
/// keeps its leading 60 bits, and those of one exponent are added as integers.
class OrderlessSum {
 public:
  OrderlessSum& operator+=(long double number) {
    int exponent = 0;
    const long double fraction = std::frexp(number, &exponent);
    by_exponent_[exponent - kept_bits] +=
        static_cast<std::int64_t>(std::ldexp(fraction, kept_bits));
    return *this;
  }

  OrderlessSum& operator+=(const OrderlessSum& other) {
    for (const auto& [exponent, part] : other.by_exponent_) by_exponent_[exponent] += part;
    return *this;
  }

  void carry(Cargo& cargo) { cargo(by_exponent_); }

  [[nodiscard]] long double value() const {
    long double sum = 0;
    for (const auto& [exponent, part] : by_exponent_) {
      sum += std::ldexp(static_cast<long double>(part), exponent);
    }
    return sum;
  }

 private:
  static constexpr int kept_bits = 60;

  std::map<int, __int128_t> by_exponent_;
};

}  // namespace nxa
