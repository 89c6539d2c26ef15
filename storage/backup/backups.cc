#include "storage/backup/backups.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "base/time_text.h"
#include "storage/backup/s3_client.h"
#include "storage/data_folder.h"

namespace tocsin {
namespace {

// Such as 2026-01-05T03-15-00Z: some file systems take no colon.
std::string BackupIdAt(Millis time) {
  std::string id = FormatRfc3339(FloorDiv(time, kSecond) * kSecond);
  std::ranges::replace(id, ':', '-');
  return id;
}

std::optional<Millis> TimeOfBackupId(std::string id) {
  if (id.size() != BackupIdAt(0).size()) return std::nullopt;
  id[13] = id[16] = ':';
  const absl::StatusOr<Millis> time = ParseRfc3339(id);
  return time.ok() ? std::optional(*time) : std::nullopt;
}

// Stores each file of a server's stream, and lists it.
class BackupReceiver final : public SnapshotParser::Sink {
 public:
  BackupReceiver(BackupPlace& place, const StringMap<BackupManifest::File>& held)
      : place_(place), held_(held) {}

  absl::Status Begin(const SentFile& file) override {
    if (file.skipped) {
      const auto held = held_.find(file.fingerprint);
      if (held == held_.end()) return DataLoss("the server left out {} unasked", file.name);
      manifest_.files.push_back(held->second);
      return absl::OkStatus();
    }
    manifest_.files.push_back(
        {.size = file.size, .fingerprint = file.fingerprint, .name = file.name});
    checksum_ = {};
    return place_.BeginFile();
  }

  absl::Status Append(std::string_view bytes) override {
    fetched_bytes_ += bytes.size();
    checksum_.Add(bytes);
    return place_.Append(bytes);
  }

  absl::Status End() override {
    manifest_.files.back().checksum = checksum_.Text();
    return place_.EndFile(manifest_.files.back());
  }

  const BackupManifest& manifest() const { return manifest_; }
  uint64_t fetched_bytes() const { return fetched_bytes_; }

 private:
  BackupPlace& place_;
  const StringMap<BackupManifest::File>& held_;
  BackupManifest manifest_;
  ContentChecksum checksum_;
  uint64_t fetched_bytes_ = 0;
};

}  // namespace

absl::StatusOr<bool> IsBackupBucket(std::string_view place) {
  if (place.find("://") == std::string_view::npos) return false;
  RETURN_IF_ERROR(ParseS3Url(place).status());
  return true;
}

absl::StatusOr<Backups> Backups::Open(const std::string& place, BackupPlace::Use use,
                                      const BucketOptions& options) {
  ASSIGN_OR_RETURN(const bool is_bucket, IsBackupBucket(place));
  ASSIGN_OR_RETURN(std::unique_ptr<BackupPlace> opened, is_bucket
                                                            ? OpenBackupBucket(place, use, options)
                                                            : OpenBackupFolder(place, use));
  return Backups(place, std::move(opened), options.recheck);
}

absl::StatusOr<std::vector<std::string>> Backups::Ids() {
  ASSIGN_OR_RETURN(std::vector<std::string> names, place_->ManifestNames());
  std::erase_if(names, [](const std::string& name) { return !TimeOfBackupId(name); });
  return names;
}

absl::StatusOr<BackupManifest> Backups::Manifest(std::string_view id) {
  const absl::StatusOr<std::string> text =
      TimeOfBackupId(std::string(id)) ? place_->ReadManifest(id) : NotFound("it is no id");
  if (absl::IsNotFound(text.status())) {
    return NotFound("{} has no backup {}; `tocsin backup --list` shows those it has", name_,
                    Quote(id));
  }
  absl::StatusOr<BackupManifest> manifest =
      text.ok() ? BackupManifest::Decode(*text) : text.status();
  RETURN_IF_ERROR(
      WithContext(manifest.status(), fmt::format("cannot use {}/backups/{}", name_, id)));
  return manifest;
}

absl::Status Backups::ReadContents(const BackupManifest::File& file, WriteBytes take) {
  ContentChecksum checksum;
  RETURN_IF_ERROR(place_->ReadFile(file, [&](std::string_view piece) {
    checksum.Add(piece);
    return take(piece);
  }));
  if (checksum.Text() == file.checksum) return absl::OkStatus();
  return DataLoss("{}, the copy of {} in {}, is damaged", file.checksum, file.name, name_);
}

StringMap<BackupManifest::File> Backups::HeldFiles(std::string_view id) {
  StringMap<BackupManifest::File> held;
  const absl::StatusOr<BackupManifest> manifest = Manifest(id);
  if (!manifest.ok()) {
    LogWarning("every file is fetched again: {}", Message(manifest.status()));
    return held;
  }
  for (const BackupManifest::File& file : manifest->files) {
    if (file.fingerprint.empty()) continue;
    if (place_->Has(file) &&
        (!recheck_ || ReadContents(file, [](std::string_view) { return absl::OkStatus(); }).ok())) {
      held.emplace(file.fingerprint, file);
    } else {
      LogWarning("the copy of {} in the backup {} is damaged or missing", file.name, id);
    }
  }
  return held;
}

absl::StatusOr<Backups::Added> Backups::Add(Fetch fetch, Millis now) {
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, Ids());
  StringMap<BackupManifest::File> held;
  if (!ids.empty()) {
    held = HeldFiles(ids.back());
    // Ids keep their order within a second, and when the clock is set back.
    now = std::max(now, TimeOfBackupId(ids.back()).value_or(0) + kSecond);
  }
  StringSet skip;
  for (const auto& [fingerprint, file] : held) skip.insert(fingerprint);

  BackupReceiver receiver(*place_, held);
  SnapshotParser parser(receiver);
  RETURN_IF_ERROR(fetch(skip, [&](std::string_view piece) { return parser.Take(piece); }));
  RETURN_IF_ERROR(parser.Finish());
  if (!parser.saw_last_frame()) return DataLoss("the server's answer ends early");
  const std::string id = BackupIdAt(now);
  RETURN_IF_ERROR(place_->WriteManifest(id, receiver.manifest()));
  return Added{id, receiver.manifest().Bytes(), receiver.fetched_bytes()};
}

absl::Status Backups::Keep(size_t count, Millis since) {
  const auto files_of =
      [this](
          std::span<const std::string> ids) -> absl::StatusOr<std::vector<BackupManifest::File>> {
    std::vector<BackupManifest::File> files;
    for (const std::string& id : ids) {
      ASSIGN_OR_RETURN(const BackupManifest manifest, Manifest(id));
      files.insert(files.end(), manifest.files.begin(), manifest.files.end());
    }
    return files;
  };
  ASSIGN_OR_RETURN(std::vector<std::string> ids, Ids());
  ids.erase(ids.begin(), std::ranges::lower_bound(ids, BackupIdAt(since)));
  const size_t dropped = ids.size() - std::min(count, ids.size());
  // No backup goes while one that is to stay cannot be read.
  if (dropped > 0) RETURN_IF_ERROR(files_of(std::span(ids).subspan(dropped)).status());
  for (const std::string& id : std::span(ids).first(dropped)) {
    RETURN_IF_ERROR(place_->RemoveManifest(id));
  }
  return place_->RemoveFilesExcept([&]() -> absl::StatusOr<std::vector<BackupManifest::File>> {
    ASSIGN_OR_RETURN(const std::vector<std::string> left, Ids());
    return files_of(left);
  });
}

absl::Status Backups::CopyFiles(const BackupManifest& manifest,
                                const std::filesystem::path& target) {
  std::set<std::filesystem::path> folders = {target};
  for (const BackupManifest::File& file : manifest.files) {
    const std::filesystem::path path = target / file.name;
    if (folders.insert(path.parent_path()).second)
      RETURN_IF_ERROR(MakePrivateFolder(path.parent_path()));
    ASSIGN_OR_RETURN(PlainFile copy, PlainFile::Create(path));
    RETURN_IF_ERROR(ReadContents(file, [&](std::string_view piece) { return copy.Append(piece); }));
    RETURN_IF_ERROR(copy.Sync());
  }
  for (const std::filesystem::path& folder : folders) RETURN_IF_ERROR(SyncPath(folder));
  return absl::OkStatus();
}

absl::Status Backups::Restore(std::string_view id, const std::filesystem::path& target) {
  ASSIGN_OR_RETURN(const BackupManifest manifest, Manifest(id));
  RETURN_IF_ERROR(RequireUnusedFolder(target));
  ASSIGN_OR_RETURN(const std::vector<std::string> before, NamesInFolder(target));
  absl::Status copied = CopyFiles(manifest, target);
  if (copied.ok()) return WriteFormat(target);
  // Cleans up, so that another backup can be restored to the same folder.
  for (const BackupManifest::File& file : manifest.files) {
    const std::string top = file.name.substr(0, file.name.find('/'));
    std::error_code ignored;  // the next try reports what is left
    if (std::ranges::count(before, top) == 0) std::filesystem::remove_all(target / top, ignored);
  }
  return copied;
}

}  // namespace tocsin
