// Where backups are kept: a folder, or a bucket of an object store.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/backup/manifest.h"
#include "storage/snapshot.h"

namespace tocsin {

// Holds manifests, and the contents of the files that they list. Not thread-safe.
class BackupPlace {
 public:
  enum class Use { kRead, kWrite };
  using File = BackupManifest::File;

  virtual ~BackupPlace() = default;

  // Sorted. Names that are not those of backups may be among them.
  virtual absl::StatusOr<std::vector<std::string>> ManifestNames() = 0;
  virtual absl::StatusOr<std::string> ReadManifest(std::string_view id) = 0;
  // Makes sure that the manifest's files will last, and then writes it.
  virtual absl::Status WriteManifest(std::string_view id, const BackupManifest& manifest) = 0;
  virtual absl::Status RemoveManifest(std::string_view id) = 0;

  // One file at a time. `file` has its checksum by the end, and the place adds what else it needs
  // to find the contents again.
  virtual absl::Status BeginFile() = 0;
  virtual absl::Status Append(std::string_view bytes) = 0;
  virtual absl::Status EndFile(File& file) = 0;

  // Whether the contents are there, going by their size.
  virtual bool Has(const File& file) = 0;
  // The caller checks what it gets against the checksum.
  virtual absl::Status ReadFile(const File& file, WriteBytes take) = 0;
  // Removes all contents but those of the files that `needed` returns. It is called once no other
  // writer can add a manifest.
  using NeededFiles = absl::FunctionRef<absl::StatusOr<std::vector<File>>()>;
  virtual absl::Status RemoveFilesExcept(NeededFiles needed) = 0;
};

// For writing, it is created if missing, for its owner alone. Unavailable while another process
// writes to it, or reads what this one would write to.
absl::StatusOr<std::unique_ptr<BackupPlace>> OpenBackupFolder(const std::string& path,
                                                              BackupPlace::Use use);

struct BucketOptions {
  // Encrypts everything in the bucket. The first backup sets it.
  std::string password;
  // A piece that the bucket has is read before it is used again, and replaced if it is damaged.
  bool recheck = false;
  // If set, every call fails soon after it becomes true.
  const std::atomic<bool>* cancelled = nullptr;
};

// `url` is s3://bucket/prefix. The endpoint and credentials come from the environment.
absl::StatusOr<std::unique_ptr<BackupPlace>> OpenBackupBucket(const std::string& url,
                                                              BackupPlace::Use use,
                                                              const BucketOptions& options);

}  // namespace tocsin
