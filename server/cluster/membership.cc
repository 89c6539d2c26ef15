#include "server/cluster/membership.h"

#include <algorithm>

#include "base/status.h"
#include "base/strings.h"
#include "base/wakeup.h"
#include "storage/data_folder.h"

namespace tocsin::server::cluster {
namespace {

constexpr const char* kLeaderKey = "leader";
constexpr std::string_view kNodeKeyPrefix = "node.";

std::string NodeKey(const std::string& name) { return std::string(kNodeKeyPrefix) + name; }

// The leader's lease holds its name, a slash, and its folder's id.
std::string LeaderIn(const std::string& value) { return value.substr(0, value.find('/')); }

}  // namespace

Membership::Membership(Nats& nats, const ClusterOptions& options, Identity& identity,
                       std::function<Millis()> now)
    : nats_(nats),
      options_(options),
      identity_(identity),
      layout_key_{options.name + "_layout", "layout"},
      now_(std::move(now)),
      own_lease_(nats, LeaseKey(NodeKey(identity.node)), now_),
      leader_lease_(nats, LeaseKey(kLeaderKey), now_) {}

absl::StatusOr<View> Membership::ReadLayout() {
  ASSIGN_OR_RETURN(const BucketEntry entry, nats_.Get(layout_key_));
  View stored = {.revision = entry.revision};
  if (stored.layout.ParseFromString(entry.value)) return stored;
  return DataLoss("the cluster's layout in NATS is damaged");
}

absl::Status Membership::HoldOwnLease(const wire::Heartbeat& heartbeat) {
  absl::Status status =
      own_lease_.Hold(heartbeat.SerializeAsString(), [&](const std::string& value) {
        wire::Heartbeat holder;
        return holder.ParseFromString(value) && holder.folder_id() == identity_.folder_id;
      });
  if (!absl::IsAlreadyExists(status)) return status;
  return Unavailable("a node named {} is running on another data folder, or was a moment ago",
                     Quote(self()));
}

absl::Status Membership::AddSelf(wire::Layout& layout, bool adopting) const {
  const std::string& joined = identity_.cluster_id;
  if (!joined.empty() && joined != layout.cluster_id()) {
    // A stale read could miss the layout, but never shows another.
    return (layout.cluster_id().empty() ? Unavailable : FailedPrecondition)(
        "the data folder belongs to a cluster that these brokers do not hold; if their data was "
        "lost, restore a backup into a new cluster");
  }
  if (layout.cluster_id().empty()) {
    layout.set_cluster_id(RandomId());
    layout.set_first_format(kFormatVersion);
    for (int i = 0; i < options_.partitions; ++i) layout.add_partitions();
    if (adopting) layout.set_adopter(self());
  } else if (adopting && joined.empty() && layout.adopter() != self()) {
    return FailedPrecondition(
        "--cluster.adopt works only on the first node of a new cluster, and {} exists already",
        Quote(options_.name));
  }
  if (std::ranges::count(layout.members(), self(), &wire::Layout::Member::name) == 0) {
    layout.add_members()->set_name(self());
  }
  return absl::OkStatus();
}

absl::Status Membership::Join(const wire::Heartbeat& heartbeat, bool adopting) {
  RETURN_IF_ERROR(nats_.EnsureBucket(layout_key_.bucket, options_.replicas));
  RETURN_IF_ERROR(
      nats_.EnsureBucket(LeaseKey(kLeaderKey).bucket, options_.replicas, kLeaseLifetime));
  RETURN_IF_ERROR(HoldOwnLease(heartbeat));
  // It writes even if nothing changes, which proves that what it read is the latest.
  RETURN_IF_ERROR(Change([&](wire::Layout& layout) { return AddSelf(layout, adopting); }));
  if (identity_.cluster_id.empty()) {
    RETURN_IF_ERROR(identity_.SetCluster(view()->layout.cluster_id()));
  }
  return ReadView();
}

absl::Status Membership::Renew(const wire::Heartbeat& heartbeat, bool may_lead) {
  RETURN_IF_ERROR(HoldOwnLease(heartbeat));
  RETURN_IF_ERROR(TryToLead(may_lead));
  RETURN_IF_ERROR(ReadView());
  // Rejoin if the leader has evicted this node.
  return view()->nodes.contains(self()) ? absl::OkStatus() : Join(heartbeat, /*adopting=*/false);
}

absl::Status Membership::TryToLead(bool may_lead) {
  if (!may_lead) {
    leader_lease_.Release();
    led_last_ = false;
    return absl::OkStatus();
  }
  // If a broker's failure expires all leases, the last leader gets a head start, since it has the
  // state open.
  constexpr int kHeadStart = 2;
  const std::shared_ptr<const View> known = view();
  if (!led_last_ && known->leader != self() && rounds_without_leader_ < kHeadStart) {
    return absl::OkStatus();
  }
  const std::string own = fmt::format("{}/{}", self(), identity_.folder_id);
  absl::Status status =
      leader_lease_.Hold(own, [&](const std::string& value) { return value == own; });
  if (!status.ok() && !absl::IsAlreadyExists(status)) return status;
  led_last_ = status.ok();
  return absl::OkStatus();
}

absl::Status Membership::ReadView() {
  ASSIGN_OR_RETURN(const View stored, ReadLayout());
  NoteLayout(stored.layout, stored.revision);
  const std::shared_ptr<const View> before = view();
  std::vector<BucketKey> keys = {LeaseKey(kLeaderKey)};
  for (const auto& member : before->layout.members())
    keys.push_back(LeaseKey(NodeKey(member.name())));
  ASSIGN_OR_RETURN(const std::vector<BucketEntry> leases, nats_.GetAll(keys));
  const BucketEntry& leader = leases.front();
  rounds_without_leader_ = leader.value.empty() ? rounds_without_leader_ + 1 : 0;

  // Time in which this node could not read NATS does not count as the other nodes' downtime.
  const Millis now = SteadyNow();
  const Millis elapsed = std::min(now - std::exchange(last_read_, now), 2 * kSecond);
  std::map<std::string, NodeView, std::less<>> nodes;
  for (size_t next = 1; const auto& member : before->layout.members()) {
    const BucketEntry& entry = leases[next++];
    NodeView& node = nodes[member.name()] = before->Node(member.name());
    node.leaving = member.leaving();
    node.live = !entry.value.empty() && node.heartbeat.ParseFromString(entry.value);
    node.down_for = node.live ? 0 : node.down_for + elapsed;
  }
  const absl::MutexLock lock(&mutex_);
  view_ = std::make_shared<const View>(View{view_->layout, view_->revision, std::move(nodes),
                                            leads() ? self() : LeaderIn(leader.value)});
  return absl::OkStatus();
}

void Membership::NoteLayout(const wire::Layout& layout, uint64_t revision) {
  const absl::MutexLock lock(&mutex_);
  if (revision <= view_->revision) return;
  const auto next = std::make_shared<View>(View{layout, revision, {}, view_->leader});
  for (const auto& member : layout.members()) {
    (next->nodes[member.name()] = view_->Node(member.name())).leaving = member.leaving();
  }
  view_ = next;
}

void Membership::Leave() {
  leader_lease_.Release();
  own_lease_.Release();
}

std::shared_ptr<const View> Membership::view() const {
  const absl::MutexLock lock(&mutex_);
  return view_;
}

std::vector<std::string> Membership::LivePeers() const {
  const std::shared_ptr<const View> current = view();
  std::vector<std::string> names;
  for (const auto& [name, node] : current->nodes) {
    if (node.live && name != self()) names.push_back(name);
  }
  return names;
}

absl::StatusOr<LeaseHolders> Membership::ListLeaseHolders() const {
  const Lease::Tenure tenure = own_lease_.tenure();
  ASSIGN_OR_RETURN(const BucketKeys keys, nats_.ListKeys(LeaseKey("").bucket));
  // A broker that has this node's renewal has all that came before it.
  if (keys.revision < tenure.revision) return Unavailable("the broker that answered is behind");
  LeaseHolders holders = {.as_of = tenure.renewed_at};
  for (const std::string& key : keys.names) {
    if (key.starts_with(kNodeKeyPrefix)) holders.nodes.push_back(key.substr(kNodeKeyPrefix.size()));
  }
  return holders;
}

absl::Status Membership::Replace(const View& basis, const wire::Layout& layout) {
  ASSIGN_OR_RETURN(const uint64_t revision,
                   nats_.Swap(layout_key_, basis.revision, layout.SerializeAsString()));
  NoteLayout(layout, revision);
  return absl::OkStatus();
}

absl::Status Membership::Change(absl::FunctionRef<absl::Status(wire::Layout&)> change) {
  constexpr int kTries = 3;
  absl::Status status = absl::UnknownError("");
  for (int i = 0; i < kTries && !status.ok(); ++i) {
    ASSIGN_OR_RETURN(View stored, ReadLayout());
    RETURN_IF_ERROR(change(stored.layout));
    status = Replace(stored, stored.layout);
  }
  return status;
}

}  // namespace tocsin::server::cluster
