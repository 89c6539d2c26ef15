#include "storage/data_folder.h"

#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <string>

#include "base/file.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin {
namespace {

constexpr std::string_view kFormatFile = "FORMAT";

std::string FormatName(int version) { return fmt::format("tocsin {}", version); }

bool IsEarlierFormat(std::string_view name) {
  for (int version = 1; version < kFormatVersion; ++version) {
    if (name == FormatName(version)) return true;
  }
  return false;
}

// A new volume has lost+found, and a crash during the first start can leave the format's draft.
absl::Status CheckUnused(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error)
    return Unavailable("cannot create the data folder {}: {}", path.string(), error.message());
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name == "lost+found" || name.starts_with('.') || name.starts_with(kFormatFile)) continue;
    return FailedPrecondition(
        "{} is not a Tocsin data folder: it holds {} but no {} file; choose an empty or new folder",
        path.string(), Quote(name), kFormatFile);
  }
  return error ? Unavailable("cannot read the data folder {}: {}", path.string(), error.message())
               : absl::OkStatus();
}

}  // namespace

absl::StatusOr<DataFolder> FindDataFolder(const std::filesystem::path& path) {
  const std::string expected = FormatName(kFormatVersion);
  const absl::StatusOr<std::string> format = ReadFile(path / kFormatFile, 1024);
  if (absl::IsNotFound(format.status())) {
    return NotFound("{} is not a Tocsin data folder: it has no {} file", path.string(),
                    kFormatFile);
  }
  RETURN_IF_ERROR(format.status());
  if (Trim(*format) != expected && !IsEarlierFormat(Trim(*format))) {
    return FailedPrecondition(
        "the data folder {} has the format {}, but this version of Tocsin reads only {} to {}; it "
        "was left untouched",
        path.string(), Quote(Trim(*format)), Quote(FormatName(1)), Quote(expected));
  }
  return DataFolder{.root = path,
                    .series = path / "series",
                    .state = path / "state",
                    .cluster = path / "cluster",
                    .scratch = path / "scratch"};
}

absl::StatusOr<DataFolder> OpenDataFolder(const std::filesystem::path& path) {
  absl::StatusOr<DataFolder> found = FindDataFolder(path);
  if (!absl::IsNotFound(found.status())) return found;
  RETURN_IF_ERROR(CheckUnused(path));
  RETURN_IF_ERROR(WriteFormat(path));
  return FindDataFolder(path);
}

absl::Status RequireUnusedFolder(const std::filesystem::path& path) {
  if (absl::IsNotFound(FindDataFolder(path).status())) {
    if (absl::Status status = CheckUnused(path); !absl::IsFailedPrecondition(status)) return status;
  }
  return FailedPrecondition("{} is not empty; choose an empty or new folder", path.string());
}

absl::Status MakePrivateFolder(const std::filesystem::path& path) {
  std::error_code ignored;  // the next step reports the cause
  std::filesystem::create_directories(path.parent_path(), ignored);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return SystemFailure("create", path);
  return SyncPath(path / "..");
}

absl::Status WriteFormat(const std::filesystem::path& path) {
  return WriteFileDurably(path / kFormatFile, FormatName(kFormatVersion) + "\n");
}

absl::Status MarkCurrentFormat(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> format = ReadFile(path / kFormatFile, 1024);
  if (absl::IsNotFound(format.status())) return absl::OkStatus();
  RETURN_IF_ERROR(format.status());
  if (!IsEarlierFormat(Trim(*format))) return absl::OkStatus();
  absl::Status written = WriteFormat(path);
  if (written.ok()) return written;
  // A full disk has no room for a new file, but one digit of the old one can be changed.
  std::fstream file(path / kFormatFile, std::ios::in | std::ios::out);
  return file << FormatName(kFormatVersion) << std::flush ? SyncPath(path / kFormatFile) : written;
}

}  // namespace tocsin
