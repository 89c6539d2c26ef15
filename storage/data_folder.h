// The folder that holds everything a server stores, and its format version.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>

namespace tocsin {

inline constexpr int kFormatVersion = 3;

struct DataFolder {
  std::filesystem::path root;
  std::filesystem::path series;   // for Store::Open
  std::filesystem::path state;    // for OpenKeyValueStore
  std::filesystem::path cluster;  // all that a node of a cluster stores
  std::filesystem::path scratch;  // for checkpoints; emptied at each start
};

// Creates and changes nothing. NotFound if `path` is not a data folder.
absl::StatusOr<DataFolder> FindDataFolder(const std::filesystem::path& path);

// Makes `path` a data folder if it is missing or empty. A folder of an unknown version, or with
// other contents, is refused and left untouched.
absl::StatusOr<DataFolder> OpenDataFolder(const std::filesystem::path& path);

// Creates `path` if it is missing. FailedPrecondition if it holds anything, even a data folder.
absl::Status RequireUnusedFolder(const std::filesystem::path& path);
// Readable only by its owner, since a copy of the state holds the secrets of contacts. It may
// exist.
absl::Status MakePrivateFolder(const std::filesystem::path& path);
// Makes a data folder of `path`, whose contents are complete and of this format.
absl::Status WriteFormat(const std::filesystem::path& path);

// If `path` is a data folder of an earlier format, marks it as of this one, so that an earlier
// version does not start on it and miss what is written from now on.
absl::Status MarkCurrentFormat(const std::filesystem::path& path);

}  // namespace tocsin
