// Keeps a walk over a pickle's objects finite. They may hold themselves, and one that is shared
// appears under each of its names, so a few bytes could ask for any amount of work.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/torch/plain_values.hpp"

namespace nxa::torch {

class Trail {
 public:
  // Work is counted in about the bytes that it makes.
  static constexpr std::int64_t work_per_item = 8;
  static constexpr std::int64_t work_per_member = 512;

  explicit Trail(const Pickle& pickle);

  /// Keeps an object on the path while what it holds is walked.
  class Visit {
   public:
    Visit(Trail& trail, const Value& value) : trail_(trail) {
      trail_.path_.push_back(object_in(value));
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { trail_.path_.pop_back(); }

   private:
    Trail& trail_;
  };

  /// Throws Error once the work is far more than the pickle's size accounts for.
  void charge(std::int64_t work);

  [[nodiscard]] bool is_on_path(const Value& value) const;

  /// Why what it holds cannot be walked from here; "" if it can.
  [[nodiscard]] std::string obstacle_for(const Value& value) const;

  /// As container_in, and charges for it.
  [[nodiscard]] std::optional<Container> open(const Value& value);

 private:
  const Pickle& pickle_;
  std::int64_t most_work_;
  std::int64_t work_ = 0;
  std::vector<const Object*> path_;
};

}  // namespace nxa::torch
