#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <utility>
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

  Dims(const Dims& other) { *this = other; }
  Dims(Dims&& other) noexcept { *this = std::move(other); }
  ~Dims() {
    if (is_large()) release();
  }

  Dims& operator=(const Dims& other) {
    if (this == &other) return *this;
    if (is_large() || other.is_large()) return assign_large(other);
    size_ = other.size_;
    small_ = other.small_;
    return *this;
  }

  Dims& operator=(Dims&& other) noexcept {
    if (is_large() || other.is_large()) return take_large(other);
    size_ = other.size_;
    small_ = other.small_;
    return *this;
  }

  /// `count` copies of `value`.
  [[nodiscard]] static Dims filled(int count, std::int64_t value) {
    Dims dims;
    for (int i = 0; i < count; ++i) dims.push_back(value);
    return dims;
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[nodiscard]] iterator data() { return data_; }
  [[nodiscard]] const_iterator data() const { return data_; }
  [[nodiscard]] iterator begin() { return data(); }
  [[nodiscard]] iterator end() { return data() + size(); }
  [[nodiscard]] const_iterator begin() const { return data(); }
  [[nodiscard]] const_iterator end() const { return data() + size(); }

  std::int64_t& operator[](std::ptrdiff_t i) { return data()[i]; }
  std::int64_t operator[](std::ptrdiff_t i) const { return data()[i]; }
  [[nodiscard]] std::int64_t& back() { return end()[-1]; }
  [[nodiscard]] std::int64_t back() const { return end()[-1]; }

  void push_back(std::int64_t value) {
    if (size_ == capacity_) grow();
    data_[size_++] = value;
  }

  void pop_back() { --size_; }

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
  static constexpr int most_small = 8;

  [[nodiscard]] bool is_large() const { return capacity_ > most_small; }
  void grow();
  void release() noexcept;
  Dims& assign_large(const Dims& other);
  Dims& take_large(Dims& other) noexcept;

  std::array<std::int64_t, most_small> small_{};
  std::int64_t* data_ = small_.data();
  int size_ = 0;
  int capacity_ = most_small;
};

/// "[2, 3]"
[[nodiscard]] std::string to_string(const Dims& dims);

}  // namespace nxa
