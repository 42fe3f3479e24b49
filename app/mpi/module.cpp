// The only code that calls MPI. An error in a call ends the job, by MPI's own default.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <list>
#include <utility>

#include "team/transport.hpp"

namespace nxa {
namespace {

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  /// A synchronous send is done only once it is being received, which close() counts on.
  void send(int to, Lane lane, std::vector<std::byte> packet) override {
    Transfer& out = leaving_.emplace_back(Transfer{to, lane, std::move(packet)});
    MPI_Issend(out.packet.data(), int(out.packet.size()), MPI_BYTE, to, int(lane), MPI_COMM_WORLD,
               &out.request);
  }

  std::optional<Arrival> poll(bool takes_requests) override {
    leaving_.remove_if([](Transfer& each) { return is_done(each.request); });
    start_receiving(Lane::others);
    if (takes_requests) start_receiving(Lane::requests);
    for (auto each = arriving_.begin(); each != arriving_.end(); ++each) {
      if (!is_done(each->request)) continue;
      Arrival arrival{each->peer, std::move(each->packet)};
      arriving_.erase(each);
      return arrival;
    }
    return std::nullopt;
  }

  Load load() const override {
    Load load{.transfers = std::ssize(leaving_) + std::ssize(arriving_)};
    for (const Transfer& each : leaving_) {
      if (each.lane == Lane::others) load.other_bytes += std::ssize(each.packet);
    }
    return load;
  }

  bool close() override {
    if (!leaving_.empty()) return false;
    if (!barrier_) MPI_Ibarrier(MPI_COMM_WORLD, &barrier_.emplace());
    return is_done(*barrier_) && arriving_.empty();
  }

 private:
  struct Transfer {
    int peer = 0;
    Lane lane{};
    std::vector<std::byte> packet;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool is_done(MPI_Request& request) {
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

  void start_receiving(Lane lane) {
    constexpr std::size_t most_at_once = 8;
    while (arriving_.size() < most_at_once) {
      int found = 0;
      int bytes = 0;
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      MPI_Improbe(MPI_ANY_SOURCE, int(lane), MPI_COMM_WORLD, &found, &message, &status);
      if (found == 0) return;
      MPI_Get_count(&status, MPI_BYTE, &bytes);
      Transfer& in =
          arriving_.emplace_back(Transfer{status.MPI_SOURCE, lane, std::vector<std::byte>(bytes)});
      MPI_Imrecv(in.packet.data(), bytes, MPI_BYTE, &message, &in.request);
    }
  }

  int rank_ = 0;
  int size_ = 1;
  std::list<Transfer> leaving_;
  std::list<Transfer> arriving_;
  std::optional<MPI_Request> barrier_;
};

}  // namespace
}  // namespace nxa

/// Null if this MPI does not let threads take turns at it.
extern "C" nxa::Transport* nxa_connect() {
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
  return granted >= MPI_THREAD_SERIALIZED ? new nxa::MpiTransport : nullptr;
}
