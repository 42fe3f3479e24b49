// Taking over the objects of another HDF5 file as they are stored.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "formats/hdf5/copy_plan.hpp"
#include "formats/hdf5/destination.hpp"
#include "formats/hdf5/dimensions.hpp"
#include "formats/hdf5/references.hpp"

namespace nxa::hdf5 {

/// Keeps datatypes, filters, links, references, dimension scales and the order of creation, around
/// the arrays that are computed. Locks for itself, and must be called without the lock.
class Adoption {
 public:
  /// Null unless the outline was read from HDF5. The arguments must outlive it.
  [[nodiscard]] static std::unique_ptr<Adoption> of(const Outline& outline, const Target& target,
                                                    Losses& losses);

  Adoption(const Outline& outline, const Target& target, Losses& losses, Object root,
           std::vector<Step> steps);

  /// Among the arrays that have a descent.
  [[nodiscard]] Intake intake() const;

  /// Writes the next of the computed ones, after all that was created before it.
  void add_next(const std::function<void(Sink&)>& fill);

  void complete(Dimensions& dimensions);

 private:
  [[nodiscard]] std::string context(const Step& step) const;
  [[nodiscard]] Object source_of(const Step& step);
  void copy_up_to_computed();
  void copy_object(const Step& step);
  void link(const Step& step);
  void rewrite(const Step& step, const std::function<void(Sink&)>& fill);
  void copy_attributes(const Step& step, const Object& source, hid_t copy);
  void copy_postponed(const Step& step, const std::string& attribute);

  const Outline& outline_;
  const Target& target_;
  Losses& losses_;
  Object root_;
  std::vector<Step> steps_;
  std::size_t next_ = 0;
  std::pair<std::string, Object> last_group_;
  std::map<Object::Identity, std::string> paths_;
  ValueCopier copier_;

  /// The attributes, or for "" the elements, that wait until all objects are there.
  std::vector<std::pair<const Step*, std::string>> postponed_;
};

}  // namespace nxa::hdf5
