#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <vector>

namespace nxa {

/// One integer per axis: a shape, strides, an index or a list of axes.
/// Eight or fewer are held without allocating.
class Dims {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  Dims(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<std::int64_t>(*first));
  }

  /// `count` copies of `value`.
  [[nodiscard]] static Dims filled(int count, std::int64_t value) {
    Dims dims;
    for (int i = 0; i < count; ++i) dims.push_back(value);
    return dims;
  }

  [[nodiscard]] int size() const { return large_.empty() ? small_size_ : int(large_.size()); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  [[nodiscard]] iterator data() { return large_.empty() ? small_.data() : large_.data(); }
  [[nodiscard]] const_iterator data() const {
    return large_.empty() ? small_.data() : large_.data();
  }
  [[nodiscard]] iterator begin() { return data(); }
  [[nodiscard]] iterator end() { return data() + size(); }
  [[nodiscard]] const_iterator begin() const { return data(); }
  [[nodiscard]] const_iterator end() const { return data() + size(); }

  std::int64_t& operator[](std::ptrdiff_t i) { return data()[i]; }
  std::int64_t operator[](std::ptrdiff_t i) const { return data()[i]; }
  [[nodiscard]] std::int64_t& back() { return end()[-1]; }
  [[nodiscard]] std::int64_t back() const { return end()[-1]; }

  void push_back(std::int64_t value) {
    if (large_.empty() && small_size_ < int(small_.size())) {
      small_[small_size_++] = value;
      return;
    }
    if (large_.empty()) large_.assign(small_.begin(), small_.end());
    small_size_ = 0;
    large_.push_back(value);
  }

  void pop_back() {
    if (large_.empty()) {
      --small_size_;
    } else {
      large_.pop_back();
    }
  }

  /// Puts `value` before item `i`, which may be size().
  void insert(int i, std::int64_t value) {
    push_back(value);
    std::rotate(begin() + i, end() - 1, end());
  }

  /// Removes item `i`.
  void erase(int i) {
    std::rotate(begin() + i, begin() + i + 1, end());
    pop_back();
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, 8> small_{};
  int small_size_ = 0;
  std::vector<std::int64_t> large_;  // Holds all the items when it holds any.
};

/// "[2, 3]"
[[nodiscard]] std::string to_string(const Dims& dims);

}  // namespace nxa
