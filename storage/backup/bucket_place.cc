// Backups in a bucket. Files are cut into encrypted pieces that are named by their contents, so no
// piece is uploaded twice, not even after a backup that failed midway.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "storage/backup/bucket_lock.h"
#include "storage/backup/key.h"
#include "storage/backup/place.h"
#include "storage/backup/s3_client.h"

namespace tocsin {
namespace {

constexpr size_t kBucketPieceBytes = size_t{4} << 20;
constexpr size_t kShortestPassword = 12;

class BucketPlace final : public BackupPlace {
 public:
  BucketPlace(std::string url, S3Location location, const BucketOptions& options)
      : url_(std::move(url)),
        recheck_(options.recheck),
        bucket_(std::move(location), options.cancelled) {}

  absl::Status Open(Use use, std::string_view password) {
    ASSIGN_OR_RETURN(const bool has_key, bucket_.Has("key"));
    if (!has_key) {
      if (use == Use::kRead) return NotFound("{} holds no backups", url_);
      RETURN_IF_ERROR(CreateKey(password));
    }
    // Another writer may have been first to create it.
    ASSIGN_OR_RETURN(key_object_, bucket_.Get("key"));
    const absl::StatusOr<BackupKey> key = BackupKey::FromObject(key_object_, password);
    RETURN_IF_ERROR(WithContext(key.status(), "cannot open " + url_));
    key_ = *key;
    if (use == Use::kRead) return absl::OkStatus();
    ASSIGN_OR_RETURN(const bool taken, lock_.emplace(bucket_, BucketLock::Kind::kWrite).Take());
    if (!taken) {
      return Unavailable(
          "old backups are being removed from {}; try again later. If that was cut "
          "short, its lock ends within half an hour",
          url_);
    }
    ASSIGN_OR_RETURN(pieces_, bucket_.List("pieces/"));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> ManifestNames() override {
    ASSIGN_OR_RETURN(const auto objects, bucket_.List("backups/"));
    std::vector<std::string> names;
    names.reserve(objects.size());
    for (const auto& [name, object] : objects) names.push_back(name);
    return names;
  }
  absl::StatusOr<std::string> ReadManifest(std::string_view id) override {
    return Read(fmt::format("backups/{}", id));
  }
  absl::Status WriteManifest(std::string_view id, const BackupManifest& manifest) override {
    ASSIGN_OR_RETURN(pieces_, bucket_.List("pieces/"));
    for (const File& file : manifest.files) {
      if (!Has(file)) return DataLoss("a piece of {} has gone from {}", file.name, url_);
    }
    // Without conditional writes, two first backups can each have made one.
    ASSIGN_OR_RETURN(const std::string key_object, bucket_.Get("key"));
    if (key_object != key_object_) {
      return Aborted("another backup has replaced the key of {}; run this one again", url_);
    }
    return Write(fmt::format("backups/{}", id), manifest.Encode());
  }
  absl::Status RemoveManifest(std::string_view id) override {
    return bucket_.Delete(fmt::format("backups/{}", id));
  }

  absl::Status BeginFile() override {
    unsent_.clear();
    sent_.clear();
    return absl::OkStatus();
  }
  absl::Status Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const size_t count = std::min(bytes.size(), kBucketPieceBytes - unsent_.size());
      unsent_ += bytes.substr(0, count);
      bytes.remove_prefix(count);
      if (unsent_.size() == kBucketPieceBytes) RETURN_IF_ERROR(SendPiece());
    }
    return absl::OkStatus();
  }
  absl::Status EndFile(File& file) override {
    if (!unsent_.empty()) RETURN_IF_ERROR(SendPiece());
    file.pieces = sent_;
    return absl::OkStatus();
  }

  bool Has(const File& file) override {
    uint64_t left = file.size;
    for (const std::string& name : file.pieces) {
      const uint64_t size = std::min<uint64_t>(left, kBucketPieceBytes);
      if (!HasPiece(name, size)) return false;
      left -= size;
    }
    return left == 0;
  }
  absl::Status ReadFile(const File& file, WriteBytes take) override {
    for (const std::string& name : file.pieces) {
      if (lock_) RETURN_IF_ERROR(lock_->Renew());
      const absl::StatusOr<std::string> bytes = Read("pieces/" + name);
      RETURN_IF_ERROR(WithContext(bytes.status(), "the copy of " + file.name));
      RETURN_IF_ERROR(take(*bytes));
    }
    return absl::OkStatus();
  }

  absl::Status RemoveFilesExcept(NeededFiles needed) override {
    lock_.reset();
    // A first look spares other writers the lock when there is nothing to remove.
    ASSIGN_OR_RETURN(std::vector<std::string> unused, UnusedPieces(needed));
    if (unused.empty()) return absl::OkStatus();
    BucketLock lock(bucket_, BucketLock::Kind::kRemove);
    ASSIGN_OR_RETURN(const bool taken, lock.Take());
    if (!taken) {
      LogInfo("unused pieces stay in {} until a later backup, since another may be running", url_);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(unused, UnusedPieces(needed));
    for (const std::string& name : unused) {
      RETURN_IF_ERROR(lock.Renew());
      RETURN_IF_ERROR(bucket_.Delete("pieces/" + name));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CreateKey(std::string_view password) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ManifestNames());
    if (!names.empty()) {
      return DataLoss(
          "{} has backups, but not the object \"key\" that opens them; put it back, or "
          "choose another prefix",
          url_);
    }
    if (password.size() < kShortestPassword) {
      return InvalidArgument("the password for {} must have at least {} characters", url_,
                             kShortestPassword);
    }
    // Pieces of an earlier key have other names, and so are never taken for this one's.
    ASSIGN_OR_RETURN(const std::string object, BackupKey::NewObject(password));
    return bucket_.PutIfMissing("key", object);
  }

  absl::StatusOr<std::string> Read(const std::string& name) {
    ASSIGN_OR_RETURN(const std::string sealed, bucket_.Get(name));
    std::optional<std::string> bytes = key_.Decrypt(name, sealed);
    if (!bytes) return DataLoss("the object {} in {} is damaged", name, url_);
    return *std::move(bytes);
  }

  absl::Status Write(const std::string& name, std::string_view bytes) {
    RETURN_IF_ERROR(lock_->Renew());
    return bucket_.Put(name, key_.Encrypt(name, bytes));
  }

  bool HasPiece(const std::string& name, uint64_t size) const {
    const auto found = pieces_.find(name);
    return found != pieces_.end() && found->second.size == size + BackupKey::kOverheadBytes;
  }

  absl::Status SendPiece() {
    const std::string& name = sent_.emplace_back(key_.NameOf(unsent_));
    RETURN_IF_ERROR(lock_->Renew());
    if (!HasPiece(name, unsent_.size()) || (recheck_ && !Read("pieces/" + name).ok())) {
      RETURN_IF_ERROR(Write("pieces/" + name, unsent_));
      pieces_[name].size = unsent_.size() + BackupKey::kOverheadBytes;
    }
    unsent_.clear();
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> UnusedPieces(NeededFiles needed) const {
    ASSIGN_OR_RETURN(const std::vector<File> files, needed());
    StringSet used;
    for (const File& file : files) used.insert(file.pieces.begin(), file.pieces.end());
    std::vector<std::string> unused;
    for (const auto& [name, object] : pieces_) {
      if (ContentChecksum::IsOne(name) && !used.contains(name)) unused.push_back(name);
    }
    return unused;
  }

  const std::string url_;
  const bool recheck_;
  S3Client bucket_;
  std::string key_object_;
  BackupKey key_;
  // These two only for writing.
  std::optional<BucketLock> lock_;
  std::map<std::string, S3Client::Object> pieces_;
  // Of the file that is being written.
  std::string unsent_;
  std::vector<std::string> sent_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BackupPlace>> OpenBackupBucket(const std::string& url,
                                                              BackupPlace::Use use,
                                                              const BucketOptions& options) {
  ASSIGN_OR_RETURN(S3Location location, ParseS3Url(url));
  auto place = std::make_unique<BucketPlace>(url, std::move(location), options);
  RETURN_IF_ERROR(place->Open(use, options.password));
  return place;
}

}  // namespace tocsin
