#include "server/cluster/view.h"

#include <xxhash.h>

#include <algorithm>

#include "server/cluster/logs.h"

namespace tocsin::server::cluster {

const wire::Heartbeat::Copy& NodeView::CopyOf(int log) const {
  const auto found = heartbeat.copies().find(log);
  return live && found != heartbeat.copies().end() ? found->second
                                                   : wire::Heartbeat::Copy::default_instance();
}

const NodeView& View::Node(std::string_view name) const {
  static const NodeView kUnknown;
  const auto found = nodes.find(name);
  return found == nodes.end() ? kUnknown : found->second;
}

std::vector<std::string> View::OwnersOf(int log) const {
  std::vector<std::string> owners;
  if (log == kStateLog) {
    for (const auto& member : layout.members()) owners.push_back(member.name());
  } else {
    for (const auto& owner : layout.partitions(log).owners()) owners.push_back(owner.node());
  }
  return owners;
}

std::string View::AssignedNode(std::string_view work) const {
  const uint64_t seed = XXH3_64bits(work.data(), work.size());
  std::pair<uint64_t, std::string_view> best;
  for (const auto& [name, node] : nodes) {
    if (!node.CopyOf(kStateLog).serving() || node.leaving) continue;
    best = std::max(best, {XXH3_64bits_withSeed(name.data(), name.size(), seed), name});
  }
  return std::string(best.second);
}

bool View::HasOwners() const {
  return std::ranges::all_of(layout.partitions(), [](const wire::Layout::Partition& partition) {
    return std::ranges::count_if(partition.owners(), &wire::Layout::Owner::confirmed) >= 2;
  });
}

bool View::IsFilling() const {
  for (int partition = 0; partition < layout.partitions_size(); ++partition) {
    for (const std::string& owner : OwnersOf(partition)) {
      if (Node(owner).live && !Node(owner).CopyOf(partition).serving()) return true;
    }
  }
  return false;
}

bool View::IsHeldUpByDeletion() const {
  for (int partition = 0; partition < layout.partitions_size(); ++partition) {
    int full = 0;
    int with_room = 0;
    for (const wire::Layout::Owner& owner : layout.partitions(partition).owners()) {
      const wire::Heartbeat::Copy& copy = Node(owner.node()).CopyOf(partition);
      if (copy.serving()) ++(copy.nearly_full() ? full : with_room);
    }
    if (full > 0 && with_room == 0) return true;
  }
  return false;
}

}  // namespace tocsin::server::cluster
