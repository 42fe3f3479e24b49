// A conversion as it is planned, for whoever carries it out.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/brief_list.hpp"
#include "formats/files/convert.hpp"
#include "formats/files/kept_axes.hpp"
#include "formats/files/stored_form.hpp"
#include "formats/files/stretches.hpp"

namespace nxa {

/// What becomes of one array.
struct Transfer {
  ArrayInfo from;  ///< With the attributes that are stored, even where they have been applied.
  ArraySpec to;
  bool chosen = false;    ///< Whether it gets the request's pipeline and attributes.
  bool computed = false;  ///< Whether its values may differ from the stored ones.
  KeptAxes axes;
};

class Conversion {
 public:
  /// Plans from metadata alone. The arguments must outlive it.
  Conversion(const Input& input, const Output& output, const ConvertOptions& request,
             Options options);

  [[nodiscard]] const Input& input() const { return input_; }
  [[nodiscard]] const ConvertOptions& request() const { return request_; }

  /// What is selected, under the input's names. The arrays are in transfers().
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] const std::vector<Transfer>& transfers() const { return transfers_; }

  /// Where the input's object `name` goes.
  [[nodiscard]] std::string output_name(const std::string& name) const;

  /// Writes all of the array's result to `sink`.
  void fill(const Transfer& transfer, Sink& sink);

  /// For an array whose stored bytes are copied: finds any damage that decoding them would.
  void check(const Transfer& transfer);

  /// Fails for a numeric object that cannot be read, and else notes that it is left out.
  void leave_out(const Unsupported& object);

  /// Notes `what`, of the input's object `name`, for the one warning.
  void leave_out(std::string_view what, const std::string& name);

  /// Notes that an array loses the coordinates of an axis.
  void detach(const std::string& name);

  /// Warns of what was noted.
  void report() const;

 private:
  void choose();
  void plan(Transfer& transfer);
  void apply_pipeline(Transfer& transfer);
  void mark_unpacked();
  void warn_of_idle(const std::vector<std::string>& globs, std::string_view flag) const;
  [[nodiscard]] StoredForm open(const Transfer& transfer) const;
  void require_one_array() const;

  const Input& input_;
  const Output& output_;
  const ConvertOptions& request_;
  Options options_;
  Contents contents_;
  std::vector<Transfer> transfers_;
  bool renames_array_ = false;  // Whether the output's name is an array's, not a group's.

  Stretches stretches_;

  BriefList left_out_;
  BriefList packed_;
  BriefList limited_;
  std::set<std::string> detached_;
};

}  // namespace nxa
