// What the selectors of one check of a rule group have fetched from other nodes.
#pragma once

#include <absl/container/node_hash_map.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/cluster/cluster_reader.h"

namespace tocsin::server::cluster {

// Whether the selection can include series of that metric.
bool MaySelect(const Selection& selection, std::string_view workspace, std::string_view metric);

// A group selects nearly the same at each check, only later. So a call to other nodes also fetches
// the small selections of the check before, as far as this check has stored their metrics by then.
// Not thread-safe.
class SelectorCache {
 public:
  struct Expected {
    Selection selection;  // with times from that of the check
    bool follows_write = false;
  };

  SelectorCache(Millis time, const std::vector<Expected>& expected);

  // Call these when the check has written a metric, and when all that it wrote is stored.
  void NoteWritten(std::string_view workspace, std::string_view metric);
  void NoteStored();

  // As reader.Select. What the check has written of the selection must be stored.
  absl::StatusOr<std::unique_ptr<SeriesSet>> Select(const ClusterReader& reader,
                                                    const Selection& selection, ReadBudget& budget);

  // For the next check. Empties the cache.
  std::vector<Expected> TakeExpected();

 private:
  struct Entry {
    Selection selection;
    bool is_expected = false;
    bool follows_write = false;
    bool is_written = false;
    bool is_stored = true;
    std::optional<size_t> used_bytes;  // set once this check has asked for it
    std::optional<RemoteChunks> chunks;
  };

  Entry& EntryOf(const Selection& selection);
  void FetchWithOthers(const ClusterReader& reader, Entry& wanted, ReadBudget& budget);

  const Millis time_;
  absl::node_hash_map<std::string, Entry> entries_;           // by the selection's bytes
  std::vector<std::pair<std::string, std::string>> written_;  // workspace and metric
  size_t fetched_bytes_ = 0;
  bool fetches_ahead_ = true;
};

}  // namespace tocsin::server::cluster
