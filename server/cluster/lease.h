// A key that one holder at a time keeps from expiring.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <mutex>
#include <string>

#include "server/cluster/nats.h"

namespace tocsin::server::cluster {

inline constexpr Millis kLeaseLifetime = 8 * kSecond;

// Unlike the steady clock, it goes on while the machine is suspended.
Millis SinceBoot();

// Reads can be stale, so only compare-and-set decides. `held` and `tenure` are thread-safe; the
// rest is for one thread.
class Lease {
 public:
  // All is 0 once it is given up. The times are by the lease's clock.
  struct Tenure {
    Millis since = 0;  // without a break
    Millis until = 0;
    Millis renewed_at = 0;  // before the bucket had `revision`
    uint64_t revision = 0;
  };

  // The bucket's keys must live for kLeaseLifetime, and `nats` must outlive this.
  Lease(Nats& nats, BucketKey key, std::function<Millis()> now = SinceBoot)
      : nats_(nats), key_(std::move(key)), now_(std::move(now)) {}

  // Takes or renews it. AlreadyExists if it has a value for which `is_own` is false.
  absl::Status Hold(std::string_view value, absl::FunctionRef<bool(const std::string&)> is_own);
  // Lets another take it at once, by leaving an empty value.
  void Release();

  // Turns false well before the key can expire, even if the process or the machine was suspended.
  bool held(Millis at_least = 0) const;
  Tenure tenure() const;

 private:
  void Note(const Tenure& tenure);

  Nats& nats_;
  const BucketKey key_;
  const std::function<Millis()> now_;
  uint64_t revision_ = 0;  // 0 if it is not known to be this one's
  mutable std::mutex mutex_;
  Tenure tenure_;
};

}  // namespace tocsin::server::cluster
