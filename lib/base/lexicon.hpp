// The engine moves only numbers, so an array of text is an int64 array of its strings' numbers.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <string_view>
#include <vector>

namespace nxa {

/// The limit on the different strings that are in use, and on an array's bytes if it is held whole.
inline constexpr std::int64_t max_text_bytes = std::int64_t{4} << 30;

/// The limit on the strings of an array that is held whole.
inline constexpr std::int64_t max_strings = 100'000'000;

/// Gives equal strings the same number, and "" the number 0. Safe from many threads.
class Lexicon {
 public:
  /// The one of all text that is alive, so that any two arrays compare and join by their numbers.
  /// It goes with the last of them.
  [[nodiscard]] static std::shared_ptr<Lexicon> shared();
  [[nodiscard]] static bool is_in_use();

  /// Throws Error past max_text_bytes.
  [[nodiscard]] std::int64_t number_of(std::string_view string);

  /// Lasts as long as the lexicon. A NUL follows it.
  [[nodiscard]] std::string_view at(std::int64_t number) const;

 private:
  [[nodiscard]] std::uint32_t& slot_for(std::string_view string);

  mutable std::mutex mutex_;
  std::pmr::monotonic_buffer_resource characters_;
  std::deque<std::string_view> strings_{""};
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16);  // A hash table; 0 is free.
  std::int64_t bytes_ = 0;
};

/// What makes an int64 array one of text.
struct Text {
  bool is_bytes = false;   ///< Whether it was stored without an encoding. Else it is UTF-8.
  std::int64_t width = 0;  ///< The bytes, or else characters, that each string was padded to, or 0.
  std::shared_ptr<Lexicon> lexicon = Lexicon::shared();

  [[nodiscard]] bool is_fixed_bytes() const { return is_bytes && width > 0; }
  [[nodiscard]] bool is_characters() const { return is_bytes && width == 1; }
};

/// Throws Error if `count` is past max_strings.
void check_string_count(std::int64_t count);

}  // namespace nxa
