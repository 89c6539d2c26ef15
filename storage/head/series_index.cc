#include "storage/head/series_index.h"

#include <algorithm>

namespace tocsin {
namespace {

uint32_t TakeNumber(std::vector<uint32_t>& freed, uint32_t& limit) {
  if (freed.empty()) return limit++;
  const uint32_t number = freed.back();
  freed.pop_back();
  return number;
}

bool NamesOnePair(const Matcher& matcher) {
  return matcher.op() == MatchOp::kEqual && !matcher.value().empty();
}

}  // namespace

SeriesIndex::PairId SeriesIndex::InternPair(Workspace& workspace, Label label) {
  if (const auto found = workspace.pairs.find(label); found != workspace.pairs.end()) {
    return found->second;
  }
  const PairId id = TakeNumber(free_pairs_, pair_limit_);
  Pair& pair = pairs_.GrowTo(id);
  pair.text.AppendInOrder(label);
  pair.label = *pair.text.begin();
  workspace.pairs.emplace(pair.label, id);
  workspace.by_name[label.name].push_back(id);
  return id;
}

Slot SeriesIndex::Intern(std::string_view workspace_name, const Labels& labels) {
  Workspace& workspace = workspaces_[workspace_name];
  scratch_.clear();
  for (const Label label : labels) scratch_.push_back(InternPair(workspace, label));
  if (const auto found = identities_.find(std::span<const PairId>(scratch_));
      found != identities_.end()) {
    return *found;
  }
  const Slot slot = TakeNumber(free_slots_, slot_limit_);
  series_.GrowTo(slot) = scratch_;
  identities_.insert(slot);
  for (const PairId id : scratch_) pairs_[id].slots.push_back(slot);
  return slot;
}

std::vector<bool> SeriesIndex::RemoveIf(absl::FunctionRef<bool(Slot)> idle) {
  const size_t before = size();
  std::vector<bool> removed(slot_limit_);
  // Downwards, so that the lowest slots are reused first.
  for (Slot slot = slot_limit_; slot-- > 0;) {
    if (series_[slot].empty() || !idle(slot)) continue;
    identities_.erase(slot);
    series_[slot] = std::vector<PairId>();
    free_slots_.push_back(slot);
    removed[slot] = true;
  }
  if (size() == before) return removed;

  absl::erase_if(workspaces_, [&](auto& named_workspace) {
    Workspace& workspace = named_workspace.second;
    absl::erase_if(workspace.by_name, [&](auto& named_pairs) {
      std::erase_if(named_pairs.second, [&](PairId id) {
        Pair& pair = pairs_[id];
        std::erase_if(pair.slots, [&](Slot slot) { return removed[slot]; });
        if (pair.slots.size() < pair.slots.capacity() / 4) pair.slots.shrink_to_fit();
        if (!pair.slots.empty()) return false;
        workspace.pairs.erase(pair.label);
        pair = Pair();
        free_pairs_.push_back(id);
        return true;
      });
      return named_pairs.second.empty();
    });
    return workspace.by_name.empty();
  });
  return removed;
}

Labels SeriesIndex::LabelsOf(Slot slot) const {
  size_t bytes = 0;
  for (const PairId id : series_[slot]) bytes += pairs_[id].text.packed().size();
  Labels labels;
  labels.Reserve(bytes);
  for (const PairId id : series_[slot]) labels.AppendInOrder(pairs_[id].label);
  return labels;
}

std::optional<SeriesIndex::PairId> SeriesIndex::FindPair(Slot slot, std::string_view name) const {
  for (const PairId id : series_[slot]) {
    if (pairs_[id].label.name == name) return id;
  }
  return std::nullopt;
}

void SeriesIndex::KeepMatching(const Workspace& workspace, const Matcher& matcher,
                               std::vector<Slot>& slots) const {
  if (NamesOnePair(matcher)) {
    const PairId wanted = workspace.pairs.at({matcher.name(), matcher.value()});
    std::erase_if(slots, [&](Slot slot) { return std::ranges::count(series_[slot], wanted) == 0; });
    return;
  }
  const bool matches_missing = matcher.Matches("");
  absl::flat_hash_map<PairId, bool> verdicts;
  std::erase_if(slots, [&](Slot slot) {
    const std::optional<PairId> id = FindPair(slot, matcher.name());
    if (!id) return !matches_missing;
    const auto [verdict, added] = verdicts.try_emplace(*id);
    if (added) verdict->second = matcher.Matches(pairs_[*id].label.value);
    return !verdict->second;
  });
}

std::vector<Slot> SeriesIndex::Select(std::string_view workspace_name,
                                      std::span<const Matcher> matchers) const {
  const auto found = workspaces_.find(workspace_name);
  if (found == workspaces_.end()) return {};
  const Workspace& workspace = found->second;

  // Start from the shortest list that an equality names; failing that, from the lists of a label
  // that must be present; failing that, from those of all metric names.
  const Matcher* start = nullptr;
  const std::vector<Slot>* shortest = nullptr;
  for (const Matcher& matcher : matchers) {
    if (NamesOnePair(matcher)) {
      const auto pair = workspace.pairs.find({matcher.name(), matcher.value()});
      if (pair == workspace.pairs.end()) return {};
      const std::vector<Slot>& slots = pairs_[pair->second].slots;
      if (shortest != nullptr && shortest->size() <= slots.size()) continue;
      shortest = &slots;
      start = &matcher;
    } else if (start == nullptr && !matcher.Matches("")) {
      start = &matcher;
    }
  }
  std::vector<Slot> slots;
  if (shortest != nullptr) {
    slots = *shortest;
  } else {
    ForEachLabel(workspace_name, start != nullptr ? start->name() : kMetricNameLabel,
                 [&](Label label, std::span<const Slot> some) {
                   if (start != nullptr && !start->Matches(label.value)) return;
                   slots.insert(slots.end(), some.begin(), some.end());
                 });
  }
  for (const Matcher& matcher : matchers) {
    if (&matcher != start) KeepMatching(workspace, matcher, slots);
  }
  return slots;
}

std::vector<std::string> SeriesIndex::Workspaces() const {
  std::vector<std::string> names;
  names.reserve(workspaces_.size());
  for (const auto& [name, workspace] : workspaces_) names.push_back(name);
  return names;
}

void SeriesIndex::ForEachLabel(std::string_view workspace, std::optional<std::string_view> name,
                               absl::FunctionRef<void(Label, std::span<const Slot>)> visit) const {
  const auto found = workspaces_.find(workspace);
  if (found == workspaces_.end()) return;
  if (!name) {
    for (const auto& [label, id] : found->second.pairs) visit(label, pairs_[id].slots);
  } else if (const auto named = found->second.by_name.find(*name);
             named != found->second.by_name.end()) {
    for (const PairId id : named->second) visit(pairs_[id].label, pairs_[id].slots);
  }
}

}  // namespace tocsin
