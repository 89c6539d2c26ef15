// Keeps a backup that is being made apart from the removal of unused pieces in the same bucket.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "base/clock.h"
#include "storage/backup/s3_client.h"

namespace tocsin {

// A lock is an object under locks/. Each side writes its own and then looks for the other's, so at
// least one sees the other. Writers do not exclude each other, so the lock of one that was killed
// does not hold up the next. Not thread-safe.
class BucketLock {
 public:
  enum class Kind { kWrite, kRemove };

  // `bucket` must outlive it.
  BucketLock(S3Client& bucket, Kind kind);
  BucketLock(const BucketLock&) = delete;
  ~BucketLock();

  // Returns false if a lock of the other kind is in force.
  absl::StatusOr<bool> Take();
  // Call it before each change. Fails if so long has passed that others may ignore the lock.
  absl::Status Renew();

 private:
  S3Client& bucket_;
  const Kind kind_;
  const std::string name_;
  Millis written_ = 0;  // by the system's clock, which also counts a suspended machine's time
};

}  // namespace tocsin
