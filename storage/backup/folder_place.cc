// Backups in a folder, where each file is named by its checksum.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <optional>
#include <utility>

#include "base/file.h"
#include "base/status.h"
#include "storage/backup/place.h"
#include "storage/data_folder.h"

namespace tocsin {
namespace {

absl::Status RemoveFile(const std::filesystem::path& path) {
  return unlink(path.c_str()) == 0 ? absl::OkStatus() : SystemFailure("remove", path);
}

class FolderPlace final : public BackupPlace {
 public:
  FolderPlace(const std::filesystem::path& path, int lock)
      : manifests_(path / "backups"), contents_(path / "files"), lock_(lock) {}
  FolderPlace(const FolderPlace&) = delete;
  ~FolderPlace() override {
    if (draft_file_) unlink(draft_.c_str());
    close(lock_);
  }

  absl::Status MakeFolders() const {
    RETURN_IF_ERROR(MakePrivateFolder(manifests_));
    return MakePrivateFolder(contents_);
  }

  absl::StatusOr<std::vector<std::string>> ManifestNames() override {
    return NamesInFolder(manifests_);
  }
  absl::StatusOr<std::string> ReadManifest(std::string_view id) override {
    return tocsin::ReadFile(manifests_ / id);
  }
  absl::Status WriteManifest(std::string_view id, const BackupManifest& manifest) override {
    RETURN_IF_ERROR(SyncPath(contents_));
    return WriteFileDurably(manifests_ / id, manifest.Encode());
  }
  absl::Status RemoveManifest(std::string_view id) override { return RemoveFile(manifests_ / id); }

  absl::Status BeginFile() override {
    unlink(draft_.c_str());
    ASSIGN_OR_RETURN(PlainFile created, PlainFile::Create(draft_));
    draft_file_.emplace(std::move(created));
    return absl::OkStatus();
  }
  absl::Status Append(std::string_view bytes) override { return draft_file_->Append(bytes); }
  absl::Status EndFile(File& file) override {
    RETURN_IF_ERROR(draft_file_->Sync());
    const std::filesystem::path path = contents_ / file.checksum;
    return rename(draft_.c_str(), path.c_str()) == 0 ? absl::OkStatus()
                                                     : SystemFailure("create", path);
  }

  bool Has(const File& file) override {
    std::error_code missing;
    return std::filesystem::file_size(contents_ / file.checksum, missing) == file.size;
  }
  absl::Status ReadFile(const File& file, WriteBytes take) override {
    ASSIGN_OR_RETURN(const PlainFile stored, PlainFile::Open(contents_ / file.checksum));
    return stored.ReadPieces(0, stored.size(), take);
  }

  absl::Status RemoveFilesExcept(NeededFiles needed) override {
    // No manifest may come back without its files after a power cut.
    RETURN_IF_ERROR(SyncPath(manifests_));
    ASSIGN_OR_RETURN(const std::vector<File> files, needed());
    StringSet kept;
    for (const File& file : files) kept.insert(file.checksum);
    ASSIGN_OR_RETURN(const std::vector<std::string> names, NamesInFolder(contents_));
    for (const std::string& name : names) {
      if (ContentChecksum::IsOne(name) && !kept.contains(name)) {
        RETURN_IF_ERROR(RemoveFile(contents_ / name));
      }
    }
    return absl::OkStatus();
  }

 private:
  const std::filesystem::path manifests_;
  const std::filesystem::path contents_;
  const std::filesystem::path draft_ = contents_ / "draft";
  const int lock_;
  std::optional<PlainFile> draft_file_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BackupPlace>> OpenBackupFolder(const std::string& path,
                                                              BackupPlace::Use use) {
  const bool reads = use == BackupPlace::Use::kRead;
  std::error_code unknown;
  if (!std::filesystem::is_directory(std::filesystem::path(path) / "backups", unknown)) {
    if (reads) return NotFound("{} is not a folder of backups", path);
    RETURN_IF_ERROR(RequireUnusedFolder(path));
  }
  const int lock = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return SystemFailure("open", path);
  auto folder = std::make_unique<FolderPlace>(path, lock);
  // Any other error means that the file system has no locks, so go on without one.
  if (flock(lock, LOCK_NB | (reads ? LOCK_SH : LOCK_EX)) != 0 && errno == EWOULDBLOCK) {
    return Unavailable("another backup or restore is using {}", path);
  }
  if (!reads) RETURN_IF_ERROR(folder->MakeFolders());
  return folder;
}

}  // namespace tocsin
