#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "base/cargo.hpp"
#include "engine/sink.hpp"
#include "formats/format/losses.hpp"
#include "formats/format/outline.hpp"

namespace nxa {

/// What a writer wants of an outline's arrays, by their numbers. It adopts the others as they are
/// stored.
struct Intake {
  std::vector<std::size_t> computed;  ///< In the order in which it takes them.
  std::vector<std::size_t> checked;   ///< Adopted ones, whose damage only decoding would show.

  void carry(Cargo& cargo) { cargo(computed, checked); }
};

/// A file being written, all or nothing: until commit() the destination is what it was, and
/// destroying the writer leaves no trace. The calls come in the order below.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Sees all that is to be written, and tells `losses` what it cannot hold. Both outlive the
  /// writer. By default it announces the arrays, adds the groups, and adopts nothing.
  [[nodiscard]] virtual Intake prepare(const Outline& outline, Losses& losses);

  /// For each computed array. Calls `fill` once, which writes all its elements to the sink. Makes
  /// missing groups.
  virtual void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) = 0;

  /// Writes what is left of that which it adopts.
  virtual void complete() {}

  virtual void commit() = 0;

 protected:
  /// Tells the arrays that will be added, in their order.
  virtual void announce(std::span<const ArraySpec> /*arrays*/) {}

  /// Makes a group, or sets attributes of one that is there; the root is "". Returns false if the
  /// format cannot hold the group's attributes.
  virtual bool add_group(const GroupInfo& /*group*/) { return false; }

  /// Calls that, and notes what is lost.
  void add_or_lose(const GroupSpec& spec, Losses& losses);
};

}  // namespace nxa
