// What a node knows of the cluster at one moment.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "tocsin/cluster/peer.pb.h"

namespace tocsin::server::cluster {

struct NodeView {
  bool live = false;  // whether it holds its lease
  bool leaving = false;
  Millis down_for = 0;
  wire::Heartbeat heartbeat;  // the last that was seen; empty if there was none

  // Nothing is served, applied or stored if it is not live or has no copy of the log.
  const wire::Heartbeat::Copy& CopyOf(int log) const;
};

// It may be stale, so use it only to choose which node to ask.
struct View {
  wire::Layout layout;
  uint64_t revision = 0;                               // of the layout
  std::map<std::string, NodeView, std::less<>> nodes;  // the members
  std::string leader;                                  // empty if there is none

  // An unknown name gives a node that is not live.
  const NodeView& Node(std::string_view name) const;
  // Every member owns the state.
  std::vector<std::string> OwnersOf(int log) const;
  // The live node that `work` is assigned to, or "". Rendezvous hashing moves little work when a
  // node joins or leaves.
  std::string AssignedNode(std::string_view work) const;
  // Whether every partition has two owners that have served it, be they up or not.
  bool HasOwners() const;
  // Whether an owner that is up does not serve its partition yet.
  bool IsFilling() const;
  // Whether some partition would soon stop answering if more samples came.
  bool IsHeldUpByDeletion() const;
};

}  // namespace tocsin::server::cluster
