#include "rules/insight/backfill.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <memory>

#include "base/status.h"
#include "base/strings.h"
#include "rules/insight/rule_lookup.h"
#include "rules/replay/recording_replay.h"

namespace tocsin::rules {
namespace {

constexpr size_t kNumbersPerWrite = 20'000;  // samples and buckets

absl::StatusOr<std::vector<RuleGroup>> GroupsToBackfill(const Alerting& live,
                                                        const BackfillRequest& request) {
  if (request.groups.empty()) return GroupsOf(live, request.workspace);
  std::vector<RuleGroup> groups;
  for (const std::string& name : request.groups) {
    ASSIGN_OR_RETURN(const std::vector<RuleGroup> found, FindGroups(live, request.workspace, name));
    groups.insert(groups.end(), found.begin(), found.end());
  }
  return groups;
}

}  // namespace

absl::StatusOr<v1::BackfillResponse> Backfill(const Alerting& live,
                                              const BackfillRequest& request) {
  const AlertingEnvironment& environment = live.environment();
  if (!environment.write) return FailedPrecondition("this server records no series");
  ASSIGN_OR_RETURN(const std::vector<RuleGroup> chosen, GroupsToBackfill(live, request));
  absl::flat_hash_set<const Rule*> to_write;
  std::vector<RecordingReader> readers;
  Millis end = request.end;
  for (const RuleGroup& group : chosen) {
    for (const RulePtr& rule : group.rules) {
      if (rule->alerting() || rule->disabled) continue;
      if (!request.only.empty() && std::ranges::count(request.only, rule) == 0) continue;
      to_write.insert(rule.get());
      readers.push_back({request.workspace, rule});
      end = std::min(end, environment.clock.Now() - *group.query_offset);
    }
  }
  if (readers.empty() && !request.groups.empty())
    return InvalidArgument("{} has no recording rule", Quote(request.groups.front()));
  RETURN_IF_ERROR(CheckReplaySpan("the backfill", request.start, request.end));

  v1::BackfillResponse result;
  absl::flat_hash_set<const Rule*> with_samples;
  std::vector<LabelledSample> waiting;
  size_t waiting_numbers = 0;
  const auto flush = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const WriteResult written, environment.write(request.workspace, waiting));
    waiting.clear();
    waiting_numbers = 0;
    result.set_samples_written(result.samples_written() + written.written);
    result.set_samples_refused(result.samples_refused() + written.refused);
    if (result.first_error().empty() && !written.reasons.empty())
      result.set_first_error(written.reasons.front());
    return absl::OkStatus();
  };
  const auto add = [&](const Rule& rule, const Labels& labels, SampleSpan samples) {
    samples = samples.Between(request.start, request.end);
    if (samples.empty() || !to_write.contains(&rule)) return absl::OkStatus();
    with_samples.insert(&rule);
    for (size_t i = 0; i < samples.size(); ++i) {
      const Histogram* histogram = samples.histogram(i);
      waiting.push_back({labels,
                         {samples.times[i], samples.values[i]},
                         histogram == nullptr ? nullptr : std::make_shared<Histogram>(*histogram)});
      waiting_numbers += 1 + (histogram == nullptr ? 0 : histogram->bucket_count());
    }
    return waiting_numbers < kNumbersPerWrite ? absl::OkStatus() : flush();
  };

  const ReplayLimits limits(environment.engine.options(), request.read, "the backfill");
  const std::vector<RuleGroup> groups = GroupsOf(live, request.workspace);
  ReplayRequest past = {environment.engine,
                        environment.source,
                        live.options().spread,
                        groups,
                        readers,
                        request.start,
                        end};
  if (request.reads_stored_past) past.not_before = request.start;
  RecordingReplay replay(past, limits, add);
  RETURN_IF_ERROR(replay.Plan());
  RETURN_IF_ERROR(replay.AdvanceTo(end));
  if (!waiting.empty()) RETURN_IF_ERROR(flush());
  result.set_rules(with_samples.size());
  result.set_failed_checks(replay.stats().failed_checks);
  if (result.first_error().empty()) result.set_first_error(replay.stats().first_error);
  return result;
}

}  // namespace tocsin::rules
