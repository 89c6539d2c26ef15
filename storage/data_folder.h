// The folder that holds everything a server stores, and its format version.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>

namespace tocsin {

inline constexpr int kFormatVersion = 1;

struct DataFolder {
  std::filesystem::path series;  // for Store::Open
  std::filesystem::path state;   // for OpenKeyValueStore
};

// Makes `path` a data folder if it is missing or empty. A folder of an unknown version, or with
// other contents, is refused and left untouched.
absl::StatusOr<DataFolder> OpenDataFolder(const std::filesystem::path& path);

}  // namespace tocsin
