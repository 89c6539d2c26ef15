// Finds the firing alerts that inhibit another, without looking at all of them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>
#include <span>
#include <vector>

#include "rules/notify/alert.h"
#include "rules/notify/config.h"

namespace tocsin::rules {

struct InhibitingAlert {
  AlertId id = 0;
  Labels labels;
};

// Holds the firing alerts of one workspace. An alert that matches both sides of a rule is not
// inhibited by another that does, so none inhibits itself and no two inhibit each other.
class Inhibitor {
 public:
  Inhibitor() = default;
  // `rules` must outlive the inhibitor.
  explicit Inhibitor(std::span<const InhibitRule> rules);

  // `labels` must stay in place, unchanged, until the alert is removed.
  void Add(AlertId id, const Labels& labels);
  // Returns the alerts that this may have set free.
  std::vector<AlertId> Remove(AlertId id, const Labels& labels);

  // One source for each rule that inhibits an alert with these labels.
  std::vector<InhibitingAlert> SourcesFor(const Labels& labels) const;

 private:
  // The alerts that agree on a rule's `equal` labels.
  struct Bucket {
    std::map<AlertId, const Labels*> sources;
    std::map<AlertId, const Labels*> both_sides;
    std::set<AlertId> targets;
  };
  struct Index {
    const InhibitRule* rule;
    absl::flat_hash_map<Labels, Bucket> buckets;

    Labels KeyOf(const Labels& labels) const;
  };

  std::vector<Index> indexes_;
};

}  // namespace tocsin::rules
