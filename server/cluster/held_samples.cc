#include "server/cluster/held_samples.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "server/cluster/record_builder.h"
#include "storage/codec/chunk.h"

namespace tocsin::server::cluster {

void HeldSamples::Add(std::span<const LabelledSample> samples) {
  auto metric = by_metric_.end();
  for (const LabelledSample& one : samples) {
    const std::string_view name = one.labels.MetricName();
    if (metric == by_metric_.end() || metric->first != name) {
      metric = by_metric_.try_emplace(std::string(name)).first;
      metric->second.by_label.clear();
    }
    metric->second.all.push_back(static_cast<uint32_t>(samples_.size()));
    samples_.push_back(one);
  }
  partition_of_.resize(samples_.size(), -1);
}

std::vector<LabelledSample> HeldSamples::Take() {
  by_metric_.clear();
  partition_of_.clear();
  return std::exchange(samples_, {});
}

HeldSamples::Indexes HeldSamples::Matching(Metric& metric, const Matcher& matcher) {
  const auto [place, added] = metric.by_label.try_emplace(matcher.name());
  if (added) {
    for (const uint32_t index : metric.all) {
      place->second[samples_[index].labels.Get(matcher.name())].push_back(index);
    }
  }
  Indexes matching;
  for (const auto& [value, some] : place->second) {
    if (matcher.Matches(value)) matching.insert(matching.end(), some.begin(), some.end());
  }
  std::ranges::sort(matching);
  return matching;
}

HeldSamples::ByPartition HeldSamples::Select(const Selection& selection) {
  ByPartition found;
  for (auto& [name, metric] : by_metric_) {
    if (!MaySelect(selection, workspace_, name)) continue;
    Indexes chosen = metric.all;
    for (const Matcher& matcher : selection.matchers) {
      if (matcher.name() == kMetricNameLabel) continue;
      Indexes both;
      std::ranges::set_intersection(chosen, Matching(metric, matcher), std::back_inserter(both));
      chosen = std::move(both);
    }
    for (const uint32_t index : chosen) {
      const LabelledSample& one = samples_[index];
      if (one.sample.time < selection.min_time || one.sample.time > selection.max_time) continue;
      int& partition = partition_of_[index];
      if (partition < 0) partition = PartitionOf(workspace_, one.labels, partitions_);
      found[partition].push_back(&one);
    }
  }
  return found;
}

bool MaySelect(const Selection& selection, std::string_view workspace, std::string_view metric) {
  return selection.workspace == workspace &&
         std::ranges::all_of(selection.matchers, [&](const Matcher& matcher) {
           return matcher.name() != kMetricNameLabel || matcher.Matches(metric);
         });
}

void AddLaterWrites(std::span<const LabelledSample* const> samples, ChunkSet& set) {
  std::optional<Millis> time;
  ChunkSet::TimesNumber times = 0;
  std::string chunk;
  for (const LabelledSample* one : samples) {
    if (std::exchange(time, one->sample.time) != one->sample.time) {
      chunk.clear();
      EncodeTimes({&one->sample.time, 1}, chunk);
      times = set.AddTimes(chunk);
    }
    chunk.clear();
    EncodeConstant(one->sample.value, chunk);
    set.NextSource();  // two rules may write one series
    set.AddChunk(set.AddSeries(one->labels), ChunkSet::kHead, times, {}, chunk);
  }
}

}  // namespace tocsin::server::cluster
