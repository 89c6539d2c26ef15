#include "server/cluster/read_position.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/wakeup.h"

namespace tocsin::server::cluster {
namespace {

// After this, a barrier is the quicker way.
constexpr Millis kLongestWaitForWriter = 50;
constexpr Millis kInUseFor = 10 * kMinute;

}  // namespace

absl::StatusOr<uint64_t> ReadPosition::Refresh() {
  absl::StatusOr<LeaseHolders> writers = membership_.ListLeaseHolders();
  ASSIGN_OR_RETURN(const uint64_t barrier, appender_.Barrier());
  const std::lock_guard lock(mutex_);
  if (writers.ok()) basis_ = std::make_shared<const Basis>(Basis{*std::move(writers), barrier});
  return barrier;
}

bool ReadPosition::is_in_use() const { return SteadyNow() < in_use_until_; }

absl::StatusOr<uint64_t> ReadPosition::Find() {
  const Millis now = SteadyNow();
  // The reads that follow the first need not wait for the next Refresh.
  if (in_use_until_.exchange(now + kInUseFor) <= now) return Refresh();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Basis> basis = basis_;
  lock.unlock();
  if (basis != nullptr && nats_.Health().ok()) {
    if (const std::optional<uint64_t> position = AskWriters(*basis)) return *position;
    lock.lock();
    if (basis_ == basis) basis_ = nullptr;
    lock.unlock();
  }
  return appender_.Barrier();
}

absl::StatusOr<uint64_t> ReadPosition::NewestWrite() const {
  if (!membership_.is_listed()) return Unavailable("it has not held its lease for long enough");
  return appender_.newest_write();
}

std::optional<uint64_t> ReadPosition::AskWriters(const Basis& basis) {
  const absl::StatusOr<uint64_t> own = NewestWrite();
  if (!own.ok() || membership_.HasExpired(basis.writers)) return std::nullopt;
  wire::PeerRequest peer_request;
  peer_request.set_newest_write(true);
  std::vector<std::unique_ptr<PeerAnswer>> answers;
  for (const std::string& node : basis.writers.nodes) {
    if (node == membership_.self()) continue;
    if (peers_.IsSuspect(node)) return std::nullopt;
    answers.push_back(peers_.Begin(node, peer_request, kLongestWaitForWriter));
  }
  uint64_t position = std::max(basis.barrier, *own);
  const auto take = [&](const wire::Piece& piece) {
    position = std::max(position, piece.newest_write());
    return absl::OkStatus();
  };
  for (const std::unique_ptr<PeerAnswer>& answer : answers) {
    if (!answer->Take(WaitUntilDone, take).ok()) return std::nullopt;
  }
  // Only while it holds is each answer that of the process that was listed.
  return membership_.HasExpired(basis.writers) ? std::nullopt : std::optional(position);
}

}  // namespace tocsin::server::cluster
