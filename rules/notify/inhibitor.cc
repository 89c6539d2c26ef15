#include "rules/notify/inhibitor.h"

#include <algorithm>

namespace tocsin::rules {

Labels Inhibitor::Index::KeyOf(const Labels& labels) const {
  return labels.Filter([this](std::string_view name) {
    return std::find(rule->equal.begin(), rule->equal.end(), name) != rule->equal.end();
  });
}

Inhibitor::Inhibitor(std::span<const InhibitRule> rules) {
  for (const InhibitRule& rule : rules) indexes_.push_back({&rule, {}});
}

void Inhibitor::Add(AlertId id, const Labels& labels) {
  for (Index& index : indexes_) {
    const bool source = MatchesAll(index.rule->source, labels);
    const bool target = MatchesAll(index.rule->target, labels);
    if (!source && !target) continue;
    Bucket& bucket = index.buckets[index.KeyOf(labels)];
    if (source) (target ? bucket.both_sides : bucket.sources).emplace(id, &labels);
    if (target) bucket.targets.insert(id);
  }
}

std::vector<AlertId> Inhibitor::Remove(AlertId id, const Labels& labels) {
  std::vector<AlertId> freed;
  for (Index& index : indexes_) {
    const auto found = index.buckets.find(index.KeyOf(labels));
    if (found == index.buckets.end()) continue;
    Bucket& bucket = found->second;
    bucket.targets.erase(id);
    const bool last_source = bucket.sources.erase(id) > 0;
    const bool last_of_both = bucket.both_sides.erase(id) > 0 && bucket.both_sides.empty();
    if (!bucket.sources.empty()) continue;
    if (last_source || last_of_both) {
      freed.insert(freed.end(), bucket.targets.begin(), bucket.targets.end());
    }
    if (bucket.targets.empty()) index.buckets.erase(found);
  }
  return freed;
}

std::vector<InhibitingAlert> Inhibitor::SourcesFor(const Labels& labels) const {
  std::vector<InhibitingAlert> sources;
  for (const Index& index : indexes_) {
    if (!MatchesAll(index.rule->target, labels)) continue;
    const auto found = index.buckets.find(index.KeyOf(labels));
    if (found == index.buckets.end()) continue;
    const Bucket& bucket = found->second;
    const bool one_sided = !bucket.sources.empty() || MatchesAll(index.rule->source, labels);
    const auto& candidates = one_sided ? bucket.sources : bucket.both_sides;
    if (candidates.empty()) continue;
    sources.push_back({candidates.begin()->first, *candidates.begin()->second});
  }
  return sources;
}

}  // namespace tocsin::rules
