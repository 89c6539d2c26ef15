#include "rules/insight/backtest.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/status.h"
#include "base/time_text.h"
#include "rules/insight/history_scan.h"
#include "rules/insight/range_observer.h"

namespace tocsin::rules {
namespace {

// How many turns of the clock the scratch history is left to grow.
constexpr int kTurnsPerDrain = 64;

// Turns what the simulated alerting does into a BacktestResult.
class BacktestLog {
 public:
  void AddEvent(const HistoryEvent& event) {
    if (event.kind == EventKind::kRuleFailed && result_.first_error.empty())
      result_.first_error = event.detail;
    for (const AlertRef& alert : event.alerts) {
      if (event.kind == EventKind::kResolved) End(alert, event.time, event.detail);
      if (event.kind == EventKind::kLevelChanged || event.kind == EventKind::kSuspended)
        End(alert, event.time, Name(event.kind));
      if (event.kind == EventKind::kFiring) ++result_.times_fired;
      if (event.kind == EventKind::kFiring || event.kind == EventKind::kLevelChanged ||
          event.kind == EventKind::kResumed) {
        Begin(alert, event.time);
      }
    }
  }

  void AddNotice(Millis time, const Destination& destination, const Notice& notice) {
    ++totals_[{destination.owner, destination.channel}];
    if (!HasRoom(result_.notices.size())) return;
    const size_t firing = std::ranges::count_if(notice.alerts, &NoticeAlert::firing);
    result_.notices.push_back({time, destination.owner, destination.channel, notice.reason,
                               notice.level(), firing, notice.alerts.size() - firing});
  }

  BacktestResult Finish() {
    for (const auto& [recipient, notices] : totals_) {
      result_.recipients.push_back({recipient.first, recipient.second, notices});
    }
    return std::move(result_);
  }

 private:
  bool HasRoom(size_t listed) {
    result_.truncated = result_.truncated || listed == BacktestResult::kMaxListed;
    return listed < BacktestResult::kMaxListed;
  }

  void Begin(const AlertRef& alert, Millis time) {
    // An alert that resumes at another level has two events at one time.
    if (const auto open = open_.find(alert.id); open != open_.end()) {
      result_.intervals[open->second].labels = alert.labels;
    } else if (HasRoom(result_.intervals.size())) {
      open_[alert.id] = result_.intervals.size();
      result_.intervals.push_back({alert.rule, alert.id, alert.labels, alert.value, time});
    }
  }

  void End(const AlertRef& alert, Millis time, std::string_view cause) {
    const auto open = open_.find(alert.id);
    if (open == open_.end()) return;
    FiringInterval& interval = result_.intervals[open->second];
    if (interval.start == time && cause == Name(EventKind::kLevelChanged)) return;
    interval.end = time;
    interval.ended_by = cause;
    open_.erase(open);
  }

  BacktestResult result_;
  absl::flat_hash_map<AlertId, size_t> open_;
  std::map<std::pair<std::string, std::string>, size_t> totals_;
};

// The live configuration with `group`'s alerting rules in place of all others.
absl::StatusOr<AlertingConfig> ConfigFor(const Alerting& live, RuleGroup group) {
  AlertingConfig config = *live.config();
  std::erase_if(group.rules, [](const RulePtr& rule) { return !rule->alerting(); });
  if (group.rules.empty()) return InvalidArgument("a backtest needs an alerting rule");
  for (RulePtr& rule : group.rules) {
    auto enabled = std::make_shared<Rule>(*rule);
    enabled->disabled = false;
    rule = std::move(enabled);
  }
  group.interval = group.interval.value_or(config.evaluation_interval);
  group.query_offset = group.query_offset.value_or(config.query_offset);
  config.groups = {std::move(group)};
  config.template_uses.clear();
  config.notify.forward.clear();
  return config;
}

absl::Status CheckSpan(const RuleGroup& group, Millis start, Millis end) {
  constexpr Millis kEarliest = -100 * 365 * kDay;
  if (start > end || start < kEarliest) {
    return InvalidArgument(
        "the backtest starts at {}; that must be before its end, {}, and after 1870",
        FormatRfc3339(start), FormatRfc3339(end));
  }
  const int64_t checks = ((end - start) / *group.interval + 1) * std::ssize(group.rules);
  if (checks <= BacktestRequest::kMaxChecks) return absl::OkStatus();
  return InvalidArgument(
      "the backtest needs {} checks; the limit is {}, so choose a shorter time or a longer "
      "interval",
      checks, BacktestRequest::kMaxChecks);
}

// Moves the events before `time` from the history into the log.
absl::Status Drain(History& history, const std::string& workspace, Millis start, Millis time,
                   BacktestLog& log) {
  const HistoryQuery query = {
      .workspace = workspace, .start = start, .end = time - 1, .newest_first = false};
  RETURN_IF_ERROR(ScanHistory(history, query, kAllPages, [&](const HistoryEvent& event) {
    log.AddEvent(event);
    return true;
  }));
  return history.DropBefore(time);
}

}  // namespace

absl::StatusOr<BacktestResult> Backtest(const Alerting& live, const BacktestRequest& request) {
  const AlertingEnvironment& outside = live.environment();
  const Millis end = std::min(request.end, outside.clock.Now());
  ASSIGN_OR_RETURN(AlertingConfig config, ConfigFor(live, request.group));
  RETURN_IF_ERROR(CheckSpan(config.groups[0], request.start, end));
  config.notify.history_retention = end - request.start + kDay;

  const Millis timeout =
      std::min(outside.engine.options().timeout, request.read.timeout.value_or(kDay));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout);
  const RuleQuerier querier(outside.engine, outside.source, outside.workspaces);
  RangeObserver observer(querier, *config.groups[0].interval, end - *config.groups[0].query_offset,
                         request.read);
  ManualClock clock(request.start);
  const std::unique_ptr<KeyValueStore> scratch = NewMemoryKeyValueStore();
  AlertingOptions options = live.options();
  options.grace = 0;
  ASSIGN_OR_RETURN(const std::unique_ptr<Alerting> alerting,
                   Alerting::Open({clock, *scratch, outside.source, outside.engine, nullptr,
                                   outside.workspaces, &observer},
                                  options, std::move(config)));

  BacktestLog log;
  History& history = alerting->notify().history();
  Outbox& outbox = alerting->notify().outbox();
  for (int turn = 1; clock.Now() <= end; ++turn) {
    if (request.read.cancelled && request.read.cancelled())
      return Cancelled("the backtest was cancelled");
    if (std::chrono::steady_clock::now() >= deadline) {
      return DeadlineExceeded(
          "the backtest ran for over {} (--query.timeout); choose a shorter time",
          FormatDuration(timeout));
    }
    const Millis now = clock.Now();
    RETURN_IF_ERROR(alerting->RunDue());
    outbox.DeliverDue(now, [&](const Destination& destination, const Notice& notice) {
      log.AddNotice(now, destination, notice);
      return SendResult();
    });
    if (turn % kTurnsPerDrain == 0)
      RETURN_IF_ERROR(Drain(history, request.group.workspace, request.start, now, log));
    clock.Set(std::max(now + 1, std::min(alerting->NextDue().value_or(end + 1),
                                         outbox.NextDue(now).value_or(end + 1))));
  }
  RETURN_IF_ERROR(Drain(history, request.group.workspace, request.start, end + 1, log));

  BacktestResult result = log.Finish();
  const CheckStats stats = alerting->Stats().checks;
  result.checks = stats.checks;
  result.failed_checks = stats.failed_checks;
  result.most_series = observer.most_series();
  return result;
}

}  // namespace tocsin::rules
