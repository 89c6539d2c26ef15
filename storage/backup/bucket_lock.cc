#include "storage/backup/bucket_lock.h"

#include <sodium.h>

#include "base/status.h"
#include "base/time_text.h"

namespace tocsin {
namespace {

constexpr Millis kLockRenewal = kMinute;
// The holder gives up early enough for a request that it has begun to end in time.
constexpr Millis kLockHeld = 15 * kMinute;
constexpr Millis kLockExpiry = 30 * kMinute;

std::string_view LockPrefix(BucketLock::Kind kind) {
  return kind == BucketLock::Kind::kWrite ? "write-" : "remove-";
}

}  // namespace

BucketLock::BucketLock(S3Client& bucket, Kind kind)
    : bucket_(bucket),
      kind_(kind),
      name_(fmt::format("{}{:08x}{:08x}", LockPrefix(kind), randombytes_random(),
                        randombytes_random())) {}

BucketLock::~BucketLock() {
  if (written_ != 0) bucket_.Delete("locks/" + name_).IgnoreError();  // Otherwise it expires.
}

absl::StatusOr<bool> BucketLock::Take() {
  RETURN_IF_ERROR(Renew());
  ASSIGN_OR_RETURN(const auto locks, bucket_.List("locks/"));
  const auto own = locks.find(name_);
  if (own == locks.end())
    return FailedPrecondition("the store does not list what was just written");
  for (const auto& [name, lock] : locks) {
    if (lock.modified + kLockExpiry < own->second.modified) {
      bucket_.Delete("locks/" + name).IgnoreError();  // The next one tries again.
    } else if (!name.starts_with(LockPrefix(kind_))) {
      return false;
    }
  }
  return true;
}

absl::Status BucketLock::Renew() {
  const Millis now = SystemClock().Now();
  if (written_ != 0 && now - written_ > kLockHeld) {
    return Aborted("the work stood still for over {}; run it again", FormatDuration(kLockHeld));
  }
  if (now >= written_ && now - written_ < kLockRenewal) return absl::OkStatus();
  RETURN_IF_ERROR(bucket_.Put("locks/" + name_, ""));
  written_ = now;
  return absl::OkStatus();
}

}  // namespace tocsin
