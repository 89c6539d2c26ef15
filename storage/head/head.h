// The series and samples in memory.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/chunk_set.h"
#include "storage/head/sample_table.h"
#include "storage/head/series_index.h"
#include "storage/series_source.h"

namespace tocsin {

// Samples go into the active table. A seal freezes that table, writes it out while it stays
// readable here, and then drops it. Thread-safe.
class Head {
 public:
  struct Metric {
    std::string workspace;
    std::string name;
    std::vector<Slot> slots;
  };

  struct Size {
    size_t series = 0;
    size_t active_bytes = 0;
    size_t frozen_bytes = 0;
    uint64_t active_samples = 0;
    // Since construction.
    uint64_t series_added = 0;
    uint64_t late_samples = 0;
  };

  // The slot of each series, which lasts until DropFrozen.
  std::vector<Slot> Intern(std::string_view workspace, std::span<const Labels> series);
  void Append(std::span<const SlotSample> samples);
  std::vector<Labels> LabelsOf(std::span<const Slot> slots) const;

  // There must be no frozen table.
  void Freeze();
  // Null if there is none.
  std::shared_ptr<const SampleTable> frozen() const;
  std::vector<Metric> Metrics() const;
  // Also drops the series that had no sample in that table and have none since. Returns which
  // slots were freed.
  std::vector<bool> DropFrozen();

  absl::Status Select(const Selection& selection, ChunkSet& set, ReadBudget& budget) const;
  // The selected series' labels. `visit` must not call back.
  absl::Status ForEachSeries(const Selection& selection,
                             absl::FunctionRef<absl::Status(Labels)> visit) const;
  // Every label of the selected series, or only those called `name`.
  void ForEachLabel(const Selection& selection, std::optional<std::string_view> name,
                    absl::FunctionRef<void(Label)> visit) const;
  std::vector<std::string> Workspaces() const;

  Size size() const;

 private:
  bool MayHave(Slot slot, const Selection& selection) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  std::vector<Slot> Matching(const Selection& selection) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  SeriesIndex index_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<SampleTable> active_ ABSL_GUARDED_BY(mutex_) = std::make_shared<SampleTable>();
  std::shared_ptr<const SampleTable> frozen_ ABSL_GUARDED_BY(mutex_);
  uint64_t series_added_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t late_samples_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tocsin
