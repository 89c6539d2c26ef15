#include "server/cluster/deletions.h"

#include <algorithm>

#include "base/log.h"
#include "base/status.h"

namespace tocsin::server::cluster {

Deletions::~Deletions() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  if (running_.valid()) running_.wait();
}

void Deletions::Start(uint64_t record, std::vector<Selection> selections) {
  const std::scoped_lock lock(write_mutex_, mutex_);
  jobs_.push_back({record, std::move(selections)});
  if (jobs_.size() == 1) running_ = std::async(std::launch::async, [this] { Run(); });
}

void Deletions::Run() {
  while (true) {
    std::unique_lock lock(mutex_);
    Job& job = jobs_.front();
    lock.unlock();
    const absl::Status status =
        store_.DeleteWithCutoff(job.selections, [&] { return WriteLaterAgain(job); });
    // Trying again would not mend the damage, and would hold up the log for good.
    const bool is_damaged = absl::IsDataLoss(status);
    if (is_damaged) LogError("a deletion is incomplete; replace this node: {}", Message(status));

    const std::scoped_lock both(write_mutex_, mutex_);
    if (!status.ok() && !is_damaged) {
      failure_ = Aborted("a deletion has failed: {}", Message(status));
      return;
    }
    damage_ = status;
    jobs_.pop_front();
    if (jobs_.empty() || closing_) return;
  }
}

absl::Status Deletions::Write(const WriteBatch& batch, LabelResolver resolve) {
  constexpr size_t kMostLaterBytes = size_t{128} << 20;
  const std::lock_guard lock(write_mutex_);
  if (std::ranges::any_of(jobs_,
                          [](const Job& job) { return job.later_bytes > kMostLaterBytes; })) {
    return Unavailable("too many samples of series that are being deleted wait for that to start");
  }
  RETURN_IF_ERROR(store_.Write(batch, resolve).status());
  for (Job& job : jobs_) {
    if (!job.past_cutoff) RETURN_IF_ERROR(NoteLater(batch, resolve, job));
  }
  return absl::OkStatus();
}

absl::Status Deletions::NoteLater(const WriteBatch& batch, LabelResolver resolve, Job& job) {
  for (size_t i = 0; i < batch.entries().size(); ++i) {
    const WriteBatch::Entry& entry = batch.entries()[i];
    const auto [seen, is_new] = job.seen.try_emplace({entry.key.low, entry.key.high}, nullptr);
    if (is_new) {
      std::vector<Label> given;
      RETURN_IF_ERROR(resolve(i, given));
      Labels labels(std::move(given));
      if (std::ranges::any_of(job.selections, [&](const Selection& selection) {
            return selection.workspace == batch.workspace() &&
                   MatchesAll(selection.matchers, labels);
          })) {
        seen->second = &job.later[batch.workspace()].emplace_back(LaterSeries{std::move(labels)});
      }
    }
    if (seen->second == nullptr) continue;
    auto& samples = seen->second->samples;
    const size_t first = samples.size();
    for (const Sample sample : batch.samples(entry)) samples.emplace_back(sample, nullptr);
    job.later_bytes += entry.sample_count * sizeof(samples[0]);
    for (const auto& [index, histogram] : batch.histograms(entry)) {
      samples[first + index - entry.first_sample].second = std::make_unique<Histogram>(histogram);
      job.later_bytes += sizeof(Histogram) + sizeof(double) * histogram.bucket_count();
    }
  }
  return absl::OkStatus();
}

absl::Status Deletions::WriteLaterAgain(Job& job) {
  const std::lock_guard lock(write_mutex_);
  WriteBatch batch;
  for (const auto& of_workspace : job.later) {
    const std::deque<LaterSeries>& all = of_workspace.second;
    // In one batch, so that no read sees a sample that a later one replaces.
    batch.Reset(store_.hash_seed(), of_workspace.first, Dialect::kPacked);
    for (const LaterSeries& series : all) {
      batch.AddSeries(series.labels.packed());
      for (const auto& [sample, histogram] : series.samples) {
        histogram != nullptr ? batch.AddHistogram(sample.time, *histogram)
                             : batch.AddSample(sample);
      }
    }
    const auto resolve = [&](size_t index, std::vector<Label>& labels) {
      labels.assign(all[index].labels.begin(), all[index].labels.end());
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(store_.Write(batch, resolve).status());
  }
  job.past_cutoff = true;
  job.seen = {};
  job.later.clear();
  job.later_bytes = 0;
  return absl::OkStatus();
}

bool Deletions::IsPending(uint64_t through) const {
  const std::lock_guard lock(mutex_);
  return !jobs_.empty() && jobs_.front().record <= through;
}

absl::Status Deletions::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

absl::Status Deletions::damage() const {
  const std::lock_guard lock(mutex_);
  return damage_;
}

}  // namespace tocsin::server::cluster
