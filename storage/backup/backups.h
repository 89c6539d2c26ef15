// The backups in one folder or bucket, which share the files that they have in common. Start here.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/strings.h"
#include "storage/backup/place.h"

namespace tocsin {

// Whether `place` is the URL of a bucket, rather than the path of a folder. InvalidArgument for
// any URL that cannot hold backups.
absl::StatusOr<bool> IsBackupBucket(std::string_view place);

// A backup exists once its manifest does, which is written last, so a failure or a crash at any
// moment harms no other. Not thread-safe.
class Backups {
 public:
  // `place` is a folder's path, or s3://bucket/prefix. A folder uses only `options.recheck`.
  static absl::StatusOr<Backups> Open(const std::string& place, BackupPlace::Use use,
                                      const BucketOptions& options);

  // Oldest first.
  absl::StatusOr<std::vector<std::string>> Ids();
  absl::StatusOr<BackupManifest> Manifest(std::string_view id);

  // Writes the stream of a server's backup route.
  using Fetch = absl::FunctionRef<absl::Status(const StringSet& skip, WriteBytes write)>;
  struct Added {
    std::string id;
    uint64_t bytes = 0;
    uint64_t fetched_bytes = 0;
  };
  // Fetches the files that the newest backup lacks. With `recheck` it reads those that it has, and
  // fetches the damaged ones again.
  absl::StatusOr<Added> Add(Fetch fetch, Millis now);

  // Removes all but the newest `count` backups, and the files that none needs. Those from before
  // `since` stay.
  absl::Status Keep(size_t count, Millis since = 0);

  // Checks every file as it copies. `target` must be empty or missing, and becomes a data folder
  // only once it is complete.
  absl::Status Restore(std::string_view id, const std::filesystem::path& target);

 private:
  Backups(std::string name, std::unique_ptr<BackupPlace> place, bool recheck)
      : name_(std::move(name)), place_(std::move(place)), recheck_(recheck) {}

  // Returns DataLoss after the last piece if the contents do not match the manifest.
  absl::Status ReadContents(const BackupManifest::File& file, WriteBytes take);
  // By fingerprint.
  StringMap<BackupManifest::File> HeldFiles(std::string_view id);
  absl::Status CopyFiles(const BackupManifest& manifest, const std::filesystem::path& target);

  std::string name_;
  std::unique_ptr<BackupPlace> place_;
  bool recheck_;
};

}  // namespace tocsin
