// What the selectors of one check of a rule group have found.
#pragma once

#include <absl/container/node_hash_map.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/cluster/cluster_reader.h"

namespace tocsin::server::cluster {

// A group selects nearly the same at each check, only later. So a call to other nodes also fetches
// the small selections of the check before, and each is kept for as many uses as it had then. Not
// thread-safe.
class SelectorCache {
 public:
  struct Expected {
    Selection selection;  // with times from that of the check
    int uses = 0;
  };

  SelectorCache(Millis time, const std::vector<Expected>& expected);

  // Call it when the check has held these, and when it has stored them or tried to.
  void NoteWritten(std::string_view workspace, std::span<const LabelledSample> samples, bool held);

  // As reader.Select.
  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const ClusterReader& reader,
                                                    const Selection& selection, HeldSamples& held,
                                                    ReadBudget& budget);

  // For the next check. Empties the cache.
  std::vector<Expected> TakeExpected();

 private:
  struct Entry {
    Selection selection;
    int expected_uses = 0;
    int uses = 0;
    bool has_failed = false;
    size_t used_bytes = 0;  // of `chunks`
    std::optional<RemoteChunks> chunks;
    // Of all partitions, for the next rule with the same selector.
    std::shared_ptr<const SeriesSet> set;
    size_t set_bytes = 0;
  };

  Entry& EntryOf(const Selection& selection);
  void FetchWithOthers(const ClusterReader& reader, Entry& wanted, ReadBudget& budget);

  absl::StatusOr<std::unique_ptr<SeriesSet>> SetOf(const ClusterReader& reader, Entry& entry,
                                                   HeldSamples& held, ReadBudget& budget);
  void DropSet(Entry& entry);
  void DropChunks(Entry& entry);

  const Millis time_;
  absl::node_hash_map<std::string, Entry> entries_;  // by the selection's bytes
  size_t fetched_bytes_ = 0;
  size_t kept_set_bytes_ = 0;
  bool fetches_ahead_ = true;
};

}  // namespace tocsin::server::cluster
