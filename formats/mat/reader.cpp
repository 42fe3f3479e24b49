#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/mat/mat.hpp"
#include "formats/mat/sources.hpp"

namespace nxa::mat {
namespace {

class MatReader final : public Reader {
 public:
  MatReader(const std::shared_ptr<InputFile>& file, const ReadOptions& options)
      : file_name_(file->name()) {
    file->spool();
    unread_ = is_version5(*file) ? variables_of_version5(file, options.list_only)
                                 : variables_of_version4(file);
  }

  Contents list(const std::string& name) override {
    read_above(name);
    for (auto next = unread_.lower_bound(name); next != unread_.end();) {
      const auto variable = next++;
      if (is_within(variable->first, name)) read(variable);
    }
    Contents contents;
    for (const auto& [member, matrix] : objects_.matrices) {
      if (is_within(member, name)) contents.arrays.push_back(matrix.info);
    }
    for (const auto& [member, object] : objects_.unsupported) {
      if (is_within(member, name)) contents.unsupported.push_back(object);
    }
    // SciPy lets a name have a '/', which implies a group.
    complete_listing(contents, name, {});
    std::erase_if(contents.groups,
                  [&](auto& group) { return objects_.groups.contains(group.name); });
    for (const auto& [member, attributes] : objects_.groups) {
      if (is_within(member, name)) contents.groups.push_back({member, attributes});
    }
    sort_by_name(contents);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    read_above(name);
    const std::string label = label_of(file_name_, name);
    if (const auto found = objects_.unsupported.find(name); found != objects_.unsupported.end()) {
      fail("{}: cannot read {}", label, found->second.reason);
    }
    const auto found = objects_.matrices.find(name);
    if (found == objects_.matrices.end()) return std::nullopt;
    return OpenArray{found->second.info, source_of(found->second, label)};
  }

 private:
  /// The variable that is `name`, or holds it.
  void read_above(std::string name) {
    for (; !name.empty(); name = parent_name(name)) {
      if (const auto variable = unread_.find(name); variable != unread_.end()) read(variable);
    }
  }

  void read(Variables::iterator variable) {
    Objects objects = variable->second();
    objects_.matrices.merge(objects.matrices);
    objects_.groups.merge(objects.groups);
    objects_.unsupported.merge(objects.unsupported);
    if (!objects.matrices.empty()) {
      fail("{}: two of its arrays have the name '{}'", file_name_, objects.matrices.begin()->first);
    }
    unread_.erase(variable);
  }

  std::string file_name_;
  Variables unread_;
  Objects objects_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<MatReader>(file, options);
}

}  // namespace nxa::mat
