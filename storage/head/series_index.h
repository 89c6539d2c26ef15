// The labels of the series in memory, and their postings.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/strings.h"
#include "storage/head/slot.h"
#include "storage/labels.h"
#include "storage/matcher.h"

namespace tocsin {

// Each name-and-value pair of a workspace is stored once, and a series is a list of pair numbers.
// Const methods may run together; the others need the index to themselves.
class SeriesIndex {
 public:
  SeriesIndex() = default;
  SeriesIndex(const SeriesIndex&) = delete;
  SeriesIndex& operator=(const SeriesIndex&) = delete;

  // The slot of the series, which is added if it is new. It must have a metric name.
  Slot Intern(std::string_view workspace, const Labels& labels);

  // Frees the slots, and the labels that no other series has. Returns which slots it freed.
  std::vector<bool> RemoveIf(absl::FunctionRef<bool(Slot)> idle);

  size_t size() const { return identities_.size(); }
  Labels LabelsOf(Slot slot) const;

  // In no particular order.
  std::vector<Slot> Select(std::string_view workspace, std::span<const Matcher> matchers) const;
  std::vector<std::string> Workspaces() const;
  // Each label of the workspace, with its series; only those named `name`, if one is given.
  void ForEachLabel(std::string_view workspace, std::optional<std::string_view> name,
                    absl::FunctionRef<void(Label, std::span<const Slot>)> visit) const;

 private:
  using PairId = uint32_t;

  struct Pair {
    Labels text;  // of this one label
    Label label;  // views of `text`
    std::vector<Slot> slots;
  };

  struct LabelHash {
    size_t operator()(Label label) const {
      return absl::HashOf(ToAbsl(label.name), ToAbsl(label.value));
    }
  };

  struct Workspace {
    absl::flat_hash_map<Label, PairId, LabelHash> pairs;
    StringMap<std::vector<PairId>> by_name;
  };

  // Hashes and compares slots by their pairs.
  struct ByPairs {
    using is_transparent = void;
    std::span<const PairId> Of(Slot slot) const { return (*series)[slot]; }
    static std::span<const PairId> Of(std::span<const PairId> pairs) { return pairs; }

    template <typename Key>
    size_t operator()(const Key& key) const {
      return absl::HashOf(absl::MakeConstSpan(Of(key).data(), Of(key).size()));
    }
    template <typename A, typename B>
    bool operator()(const A& a, const B& b) const {
      return std::ranges::equal(Of(a), Of(b));
    }

    const PagedArray<std::vector<PairId>>* series;
  };

  PairId InternPair(Workspace& workspace, Label label);
  std::optional<PairId> FindPair(Slot slot, std::string_view name) const;
  void KeepMatching(const Workspace& workspace, const Matcher& matcher,
                    std::vector<Slot>& slots) const;

  absl::node_hash_map<std::string, Workspace, StringHash, std::equal_to<>> workspaces_;
  PagedArray<Pair> pairs_;
  PagedArray<std::vector<PairId>> series_;  // sorted by name; empty for a free slot
  absl::flat_hash_set<Slot, ByPairs, ByPairs> identities_{0, ByPairs{&series_}, ByPairs{&series_}};
  std::vector<PairId> free_pairs_;
  std::vector<Slot> free_slots_;
  PairId pair_limit_ = 0;
  Slot slot_limit_ = 0;
  std::vector<PairId> scratch_;
};

}  // namespace tocsin
