// Writing the files of a folder to S3, where nothing can be renamed.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "formats/storage/remote/upload.hpp"

namespace nxa::remote {

/// The files wait in a local folder until they are sent. Unless it is completed, the destructor
/// removes the objects that it has made, if it is sure that nothing will then open without them.
class FolderUpload {
 public:
  FolderUpload(std::string address, std::filesystem::path staging);
  FolderUpload(const FolderUpload&) = delete;
  FolderUpload& operator=(const FolderUpload&) = delete;
  ~FolderUpload();

  /// Starts to send a file as a new object, and then removes the file. Safe from many threads.
  void send(const std::string& key);

  /// Waits for those, and gives up their keys to another upload, which is to answer for them.
  [[nodiscard]] std::string hand_over();
  void take_over(const std::string& keys);

  /// Sends the other files, in the order of their turns. Those for which `may_exist` says so may
  /// replace an object.
  void complete(const std::function<int(std::string_view key)>& turn_of,
                const std::function<bool(const std::string& key)>& may_exist);

 private:
  void put(const std::string& key, bool may_exist) const;
  void put_metadata(const std::string& key, bool may_exist);
  void remove_all(std::string keys) const;
  void remove_sent() noexcept;

  std::string address_;
  std::filesystem::path staging_;
  ServicePtr service_;
  std::shared_timed_mutex sending_;
  std::mutex mutex_;
  std::string sent_;  // The keys of the new objects, each with a NUL after it.
  std::string sent_metadata_;
  int lasting_metadata_ = 0;  // Objects that may be there, and cannot be taken back.
  bool is_settled_ = false;   // Whether it is complete, or being taken back.
  std::optional<Errands> errands_;
  std::optional<UndoOnSignal> undo_;
};

}  // namespace nxa::remote
