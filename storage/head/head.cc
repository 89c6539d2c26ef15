#include "storage/head/head.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace tocsin {

std::vector<Slot> Head::Intern(std::string_view workspace, std::span<const Labels> series) {
  std::vector<Slot> slots;
  slots.reserve(series.size());
  const absl::MutexLock lock(&mutex_);
  const size_t before = index_.size();
  for (const Labels& labels : series) slots.push_back(index_.Intern(workspace, labels));
  series_added_ += index_.size() - before;
  return slots;
}

void Head::Append(std::span<const SlotSample> samples) {
  constexpr size_t kPrefetchDistance = 8;
  const absl::MutexLock lock(&mutex_);
  for (size_t i = 0; i < samples.size(); ++i) {
    if (i + kPrefetchDistance < samples.size())
      active_->Prefetch(samples[i + kPrefetchDistance].slot);
    if (!active_->Append(samples[i].slot, samples[i].sample)) ++late_samples_;
  }
}

std::vector<Labels> Head::LabelsOf(std::span<const Slot> slots) const {
  std::vector<Labels> series;
  series.reserve(slots.size());
  const absl::ReaderMutexLock lock(&mutex_);
  for (const Slot slot : slots) series.push_back(index_.LabelsOf(slot));
  return series;
}

void Head::Freeze() {
  const absl::MutexLock lock(&mutex_);
  TOCSIN_CHECK(frozen_ == nullptr);
  frozen_ = std::exchange(active_, std::make_shared<SampleTable>());
}

std::shared_ptr<const SampleTable> Head::frozen() const {
  const absl::ReaderMutexLock lock(&mutex_);
  return frozen_;
}

std::vector<Head::Metric> Head::Metrics() const {
  std::vector<Metric> metrics;
  const absl::ReaderMutexLock lock(&mutex_);
  for (const std::string& workspace : index_.Workspaces()) {
    index_.ForEachLabel(workspace, kMetricNameLabel, [&](Label label, std::span<const Slot> slots) {
      metrics.push_back({workspace, std::string(label.value), {slots.begin(), slots.end()}});
    });
  }
  return metrics;
}

std::vector<bool> Head::DropFrozen() {
  std::shared_ptr<const SampleTable> sealed;  // outlives the lock: freeing it takes a while
  const absl::MutexLock lock(&mutex_);
  sealed = std::move(frozen_);
  const SampleTable& active = *active_;
  return index_.RemoveIf([&](Slot slot) { return !sealed->Has(slot) && !active.Has(slot); });
}

bool Head::MayHave(Slot slot, const Selection& selection) const {
  return active_->MayHave(slot, selection.min_time, selection.max_time) ||
         (frozen_ != nullptr && frozen_->MayHave(slot, selection.min_time, selection.max_time));
}

std::vector<Slot> Head::Matching(const Selection& selection) const {
  std::vector<Slot> slots;
  for (const Slot slot : index_.Select(selection.workspace, selection.matchers)) {
    if (MayHave(slot, selection)) slots.push_back(slot);
  }
  return slots;
}

absl::Status Head::Select(const Selection& selection, ChunkSet& set, ReadBudget& budget) const {
  SampleTable::CopiedColumns frozen_columns;
  SampleTable::CopiedColumns active_columns;
  const absl::ReaderMutexLock lock(&mutex_);
  for (const Slot slot : Matching(selection)) {
    const ChunkSet::SeriesNumber series = set.AddSeries(index_.LabelsOf(slot));
    if (frozen_ != nullptr) frozen_->CopyTo(slot, series, set, frozen_columns);
    active_->CopyTo(slot, series, set, active_columns);
    if (series % 64 == 63) RETURN_IF_ERROR(set.ChargeTo(budget));
  }
  return set.ChargeTo(budget);
}

absl::Status Head::ForEachSeries(const Selection& selection,
                                 absl::FunctionRef<absl::Status(Labels)> visit) const {
  const absl::ReaderMutexLock lock(&mutex_);
  for (const Slot slot : Matching(selection)) RETURN_IF_ERROR(visit(index_.LabelsOf(slot)));
  return absl::OkStatus();
}

void Head::ForEachLabel(const Selection& selection, std::optional<std::string_view> name,
                        absl::FunctionRef<void(Label)> visit) const {
  const absl::ReaderMutexLock lock(&mutex_);
  std::vector<bool> selected;
  for (const Slot slot : Matching(selection)) {
    if (slot >= selected.size()) selected.resize(slot + 1);
    selected[slot] = true;
  }
  const auto is_selected = [&](Slot slot) { return slot < selected.size() && selected[slot]; };
  index_.ForEachLabel(selection.workspace, name, [&](Label label, std::span<const Slot> slots) {
    if (std::ranges::any_of(slots, is_selected)) visit(label);
  });
}

std::vector<std::string> Head::Workspaces() const {
  const absl::ReaderMutexLock lock(&mutex_);
  return index_.Workspaces();
}

Head::Size Head::size() const {
  const absl::ReaderMutexLock lock(&mutex_);
  return {.series = index_.size(),
          .active_bytes = active_->bytes(),
          .frozen_bytes = frozen_ != nullptr ? frozen_->bytes() : 0,
          .active_samples = active_->sample_count(),
          .series_added = series_added_,
          .late_samples = late_samples_};
}

}  // namespace tocsin
