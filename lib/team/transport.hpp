// Packets between the ranks of a job. The MPI module implements this, and includes nothing else of
// nxa's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace nxa {

/// One thread uses it at a time, and no call waits. Packets may overtake each other.
class Transport {
 public:
  /// Requests may be left waiting with their senders, while all else flows.
  enum class Lane { requests, others };

  struct Arrival {
    int from = 0;
    std::vector<std::byte> packet;
  };

  struct Load {
    std::int64_t transfers = 0;    ///< That are under way, in either direction.
    std::int64_t other_bytes = 0;  ///< Of the packets on that lane that have yet to arrive.
  };

  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// To another rank, and of less than 2 GiB.
  virtual void send(int to, Lane lane, std::vector<std::byte> packet) = 0;

  /// Moves all transfers on.
  [[nodiscard]] virtual std::optional<Arrival> poll(bool takes_requests) = 0;
  [[nodiscard]] virtual Load load() const = 0;

  /// In place of any further send. Returns true once all ranks have called it, and all that they
  /// sent is on its way in.
  [[nodiscard]] virtual bool close() = 0;
};

}  // namespace nxa
