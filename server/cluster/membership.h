// This node's leases, the layout, and its view of the others.
#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/cluster/identity.h"
#include "server/cluster/lease.h"
#include "server/cluster/view.h"

namespace tocsin::server::cluster {

// No LeaseHolders lasts longer.
inline constexpr Millis kLeaseHoldersLifetime = 2 * kSecond;

// Every node that held its lease from `as_of` until the list was made, and perhaps others.
struct LeaseHolders {
  std::vector<std::string> nodes;
  Millis as_of = 0;
};

// Join, Renew and Leave are for one thread; the rest is thread-safe.
class Membership {
 public:
  // All must outlive this.
  Membership(Nats& nats, const ClusterOptions& options, Identity& identity,
             std::function<Millis()> now = SinceBoot);

  // Takes the node's lease and enters it in the layout, which it makes if the cluster is new.
  // FailedPrecondition if the data folder does not fit this cluster; other errors may pass.
  absl::Status Join(const wire::Heartbeat& heartbeat, bool adopting);
  // Renews the leases, tries for the leader's if `may_lead`, and reads the others. Call it twice a
  // second.
  absl::Status Renew(const wire::Heartbeat& heartbeat, bool may_lead);
  void Leave();

  // Never null.
  std::shared_ptr<const View> view() const;
  const std::string& self() const { return identity_.node; }
  // The other nodes that hold their lease.
  std::vector<std::string> LivePeers() const;
  bool holds_lease() const { return own_lease_.held(); }
  bool leads() const { return leader_lease_.held(); }
  // Unlike the view, it is never older than it says.
  absl::StatusOr<LeaseHolders> ListLeaseHolders() const;
  // A little early, since clocks run at different rates.
  bool HasExpired(const LeaseHolders& holders) const {
    return now_() - holders.as_of >= kLeaseHoldersLifetime * 9 / 10;
  }
  // Whether this process is in every node's LeaseHolders that has not expired.
  bool is_listed() const { return own_lease_.held(kLeaseHoldersLifetime); }

  // Writes `layout` only if the stored one is still that of `basis`.
  absl::Status Replace(const View& basis, const wire::Layout& layout);
  // Reads, changes and writes the layout, again if another was quicker.
  absl::Status Change(absl::FunctionRef<absl::Status(wire::Layout&)> change);

 private:
  BucketKey LeaseKey(std::string name) const {
    return {options_.name + "_leases", std::move(name)};
  }
  // A view with only the layout and its revision.
  absl::StatusOr<View> ReadLayout();
  absl::Status HoldOwnLease(const wire::Heartbeat& heartbeat);
  absl::Status AddSelf(wire::Layout& layout, bool adopting) const;
  absl::Status TryToLead(bool may_lead);
  absl::Status ReadView();
  // Puts the layout into the view, unless that has a newer one.
  void NoteLayout(const wire::Layout& layout, uint64_t revision);

  Nats& nats_;
  const ClusterOptions& options_;
  Identity& identity_;
  const BucketKey layout_key_;
  const std::function<Millis()> now_;
  Lease own_lease_;
  Lease leader_lease_;
  bool led_last_ = false;
  int rounds_without_leader_ = 0;
  Millis last_read_ = 0;

  mutable absl::Mutex mutex_;
  std::shared_ptr<const View> view_ ABSL_GUARDED_BY(mutex_) = std::make_shared<View>();
};

}  // namespace tocsin::server::cluster
