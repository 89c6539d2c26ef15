#include "server/cluster/lease.h"

#include <ctime>
#include <utility>

#include "base/status.h"

namespace tocsin::server::cluster {

Millis SinceBoot() {
  timespec now = {};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * kSecond + now.tv_nsec / 1'000'000;
}

absl::Status Lease::Hold(std::string_view value,
                         absl::FunctionRef<bool(const std::string&)> is_own) {
  constexpr Millis kMargin = 2 * kSecond;
  uint64_t revision = std::exchange(revision_, 0);
  if (revision == 0) {
    ASSIGN_OR_RETURN(const BucketEntry entry, nats_.Get(key_));
    if (!entry.value.empty() && !is_own(entry.value)) {
      Note({});
      return AlreadyExists("another holds the lease {}", key_.name);
    }
    revision = entry.revision;
  }
  const Millis asked_at = now_();
  ASSIGN_OR_RETURN(revision_, nats_.Swap(key_, revision, value));
  const Millis now = now_();
  const Tenure before = tenure();
  Note({.since = now < before.until ? before.since : now,
        .until = asked_at + kLeaseLifetime - kMargin,
        .renewed_at = asked_at,
        .revision = revision_});
  return absl::OkStatus();
}

void Lease::Release() {
  Note({});
  // If this fails, it expires.
  if (revision_ != 0) nats_.Swap(key_, std::exchange(revision_, 0), "").IgnoreError();
}

bool Lease::held(Millis at_least) const {
  const Tenure current = tenure();
  const Millis now = now_();
  return now < current.until && now - current.since >= at_least;
}

Lease::Tenure Lease::tenure() const {
  const std::lock_guard lock(mutex_);
  return tenure_;
}

void Lease::Note(const Tenure& tenure) {
  const std::lock_guard lock(mutex_);
  tenure_ = tenure;
}

}  // namespace tocsin::server::cluster
