#include "formats/files/team_filling.hpp"

#include <algorithm>
#include <utility>

#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/discarding_sink.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/twin.hpp"
#include "kernels/copy.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

/// Stands for a sink that has no twins of its own, and brings it the values.
class Relay final : public Sink, public Twin {
 public:
  Relay(const SinkTraits& traits, Sink* sink) : Sink(traits), sink_(sink) {}

  std::optional<TwinTerms> terms() const override { return std::nullopt; }

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    if (sink_ != nullptr) return sink_->write(box, values, wait_for_turn);
    if (traits().sequential || !traits().chunks.empty()) wait_for_turn();
    const Grid slabs(box.count, slab_for(box.count, width_of(values.dtype)));
    for (std::int64_t i = 0; i < slabs.size(); ++i) {
      const Box slab = slabs.box(i);
      Packet letter = packed(values.dtype, box.part(slab.start, slab.count).start, slab.count);
      const std::size_t start = data_offset(letter.size());
      letter.resize(start + product(slab.count) * width_of(values.dtype));
      copy_block(values.part(slab.start, slab.count),
                 dense_block(&letter[start], values.dtype, slab.count));
      mail().send(0, std::move(letter));
    }
  }

  void receive(std::span<std::byte> letter) override {
    Dtype dtype{};
    Box box;
    Unpacker head(letter);
    head(dtype, box.start, box.count);
    box.step = Dims::filled(box.count.size(), 1);
    std::byte* values = &letter[data_offset(letter.size() - head.rest().size())];
    sink_->write(box, dense_block(values, dtype, box.count), [] {});
  }

 private:
  /// So that any dtype is aligned.
  static std::size_t data_offset(std::size_t head_bytes) { return (head_bytes + 15) / 16 * 16; }

  [[nodiscard]] Dims slab_for(const Dims& count, int width) const {
    const Dims chunk = traits().chunks.empty() ? Dims::filled(count.size(), 1) : traits().chunks;
    Dims slab = slab_chunks(chunk_counts(count, chunk), most_letter_bytes / width / product(chunk));
    for (int axis = 0; axis < slab.size(); ++axis) slab[axis] *= chunk[axis];
    return slab;
  }

  Sink* sink_;
};

/// What the engine sees of a rank's twin.
class RankSink final : public Sink {
 public:
  RankSink(const SinkTraits& traits, Sink& own, Twin& twin)
      : Sink(traits), own_(own), twin_(twin) {}

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    own_.write(box, values, wait_for_turn);
  }

  void unite(Team& team) override {
    const Exchange::Service desk(team.exchange(),
                                 [&](int /*from*/, Packet receipt, const auto& reply) {
                                   twin_.take_in(unpacked_as<std::string>(receipt));
                                   reply({});
                                 });
    team.meet("the end of the writing");
    team.together("the parts of an array", [&] {
      const std::string receipt = twin_.hand_in();
      if (!receipt.empty()) std::ignore = desk.call(0, packed(receipt));
    });
  }

 private:
  Sink& own_;
  Twin& twin_;
};

struct Announcement {
  SinkTraits traits;
  std::optional<TwinTerms> twin;

  void carry(Cargo& cargo) {
    cargo(traits.chunks, traits.compressed, traits.sequential, traits.in_memory, traits.shared,
          twin);
  }
};

Announcement announcement_of(const Sink& sink) {
  const auto* twin = dynamic_cast<const Twin*>(&sink);
  return {sink.traits(), twin != nullptr ? twin->terms() : std::nullopt};
}

/// Null where rank 0's `sink` serves by itself.
std::unique_ptr<Sink> stand_in_for(Announcement& told, const Format& format, Sink* sink) {
  if (!told.twin) return std::make_unique<Relay>(told.traits, sink);
  if (sink != nullptr) return nullptr;
  Unpacker terms(told.twin->terms);
  return told.twin->is_flat ? flat_twin(terms) : format.twin(terms);
}

}  // namespace

void fill_as_team(Team& team, Evaluation& evaluation, std::size_t target, const Format& format,
                  Sink* sink) {
  DiscardingSink nowhere;
  Sink& alone = sink != nullptr ? *sink : nowhere;
  if (!evaluation.shares(target)) return evaluation.write(target, alone);

  Announcement told = announcement_of(alone);
  team.broadcast("the sink of an array", told);
  if (told.traits.shared) return evaluation.write(target, alone);  // Rank 0 discards them too.

  std::unique_ptr<Sink> stand_in;
  Twin* twin = nullptr;
  const Exchange::Service post(team.exchange(),
                               [&](int /*from*/, Packet letter, const auto& reply) {
                                 twin->receive(letter);
                                 reply({});
                               });
  const auto send = [&](int to, Packet letter) { std::ignore = post.call(to, std::move(letter)); };
  team.together("the twins of that sink", [&] {
    stand_in = stand_in_for(told, format, sink);
    if (stand_in) sink = stand_in.get();
    twin = &dynamic_cast<Twin&>(*sink);
    twin->connect({team.rank(), team.size(), send});
  });
  told.traits.shared = true;
  RankSink shared(told.traits, *sink, *twin);
  evaluation.write(target, shared);
}

}  // namespace nxa
