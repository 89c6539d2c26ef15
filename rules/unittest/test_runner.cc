#include "rules/unittest/test_runner.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/strings.h"
#include "base/time_text.h"
#include "query/engine.h"
#include "rules/alerting.h"
#include "rules/check/alert_text.h"
#include "rules/unittest/difference.h"
#include "storage/memory_source.h"

namespace tocsin::rules {
namespace {

// As in promtool, every group is checked at the file's interval, and sees the same series.
AlertingConfig ConfigForTest(const RuleTestFile& file, const RuleTest& test) {
  AlertingConfig config = {.groups = file.groups,
                           .evaluation_interval = file.evaluation_interval,
                           .query_offset = 0,
                           .external_labels = test.external_labels};
  for (RuleGroup& group : config.groups) {
    group.workspace = kDefaultWorkspace;
    group.interval.reset();
    for (RulePtr& rule : group.rules) {
      // A test has no contacts.
      auto copy = std::make_shared<Rule>(*rule);
      copy->notify.clear();
      rule = std::move(copy);
    }
  }
  return config;
}

// Annotations that the user did not write, such as a threshold rule's summary or those of a pack,
// count only in a case that names them.
Labels ComparedAnnotations(const RuleGroup& group, const Rule& rule, const AlertState& alert,
                           const AlertCase& alert_case) {
  const bool of_pack = !group.from_template.empty();
  return alert.annotations.Filter([&](std::string_view name) {
    if (!of_pack && std::ranges::count(rule.annotations, name, &TemplatedLabel::name) > 0) {
      return true;
    }
    return std::ranges::any_of(alert_case.expected, [&](const TestedAlert& expected) {
      return expected.annotations.Has(name) && (!of_pack || expected.labels == alert.labels);
    });
  });
}

class TestRun {
 public:
  TestRun(const RuleTestFile& file, const RuleTest& test)
      : file_(file),
        test_(test),
        clock_(test.start),
        engine_({.subquery_step = file.evaluation_interval}),
        samples_fed_(test.input.size()) {}

  std::vector<TestFailure> Run() {
    if (const absl::Status status = RunChecks(); !status.ok()) {
      Fail(test_.source, "the test cannot run", {std::string(Message(status))});
    } else if (!rule_failed_) {
      for (const QueryCase& query_case : test_.query_cases) CheckQuery(query_case);
    }
    return std::move(failures_);
  }

 private:
  absl::Status Open() {
    const AlertingEnvironment environment = {
        .clock = clock_,
        .state = *state_,
        .source = source_,
        .engine = engine_,
        .write =
            [this](std::string_view workspace, std::span<const LabelledSample> samples) {
              for (const LabelledSample& sample : samples) source_.Add(workspace, sample);
              return WriteResult{.written = samples.size()};
            },
        .workspaces =
            [this] {
              std::set<std::string> names;
              for (const InputSeries& series : test_.input) names.insert(series.workspace);
              return std::vector(names.begin(), names.end());
            }};
    const AlertingOptions options = {
        .external_url = test_.external_url, .grace = 0, .spread = false};
    ASSIGN_OR_RETURN(alerting_, Alerting::Open(environment, options, ConfigForTest(file_, test_)));
    return absl::OkStatus();
  }

  absl::Status RunChecks() {
    RETURN_IF_ERROR(Open());
    Millis last = test_.alert_cases.empty() ? 0 : test_.alert_cases.back().after;
    for (const QueryCase& query_case : test_.query_cases) last = std::max(last, query_case.after);
    auto next_case = test_.alert_cases.begin();
    for (Millis after = 0; after <= last; after += file_.evaluation_interval) {
      clock_.Set(test_.start + after);
      FeedSamplesUntil(clock_.Now());
      RETURN_IF_ERROR(alerting_->RunDue());
      if (alerting_->Stats().checks.failed_checks > 0) {
        ReportFailedRules(after);
        break;
      }
      const auto later = std::find_if(next_case, test_.alert_cases.end(), [&](const AlertCase& c) {
        return c.after >= after + file_.evaluation_interval;
      });
      if (later == next_case) continue;
      const std::vector<GroupSnapshot> groups = alerting_->Groups(kDefaultWorkspace);
      for (; next_case != later; ++next_case) CheckAlerts(*next_case, groups);
    }
    return absl::OkStatus();
  }

  // A rule must not see samples from its future.
  void FeedSamplesUntil(Millis time) {
    for (size_t i = 0; i < test_.input.size(); ++i) {
      const InputSeries& series = test_.input[i];
      size_t& fed = samples_fed_[i];
      const SampleSpan samples = series.samples.span();
      for (; fed < samples.size() && samples.times[fed] <= time; ++fed) {
        source_.Add(series.workspace, {series.labels,
                                       {samples.times[fed], samples.values[fed]},
                                       series.samples.histogram(fed)});
      }
    }
  }

  void ReportFailedRules(Millis after) {
    rule_failed_ = true;
    for (const GroupSnapshot& group : alerting_->Groups(kDefaultWorkspace)) {
      for (const RuleSnapshot& rule : group.rules) {
        if (rule.status.error.empty()) continue;
        Fail(rule.rule->source,
             fmt::format("rule {} fails at {}", Quote(rule.rule->name), FormatDuration(after)),
             {rule.status.error});
      }
    }
  }

  void CheckAlerts(const AlertCase& alert_case, const std::vector<GroupSnapshot>& groups) {
    std::vector<TestedAlert> firing;
    std::vector<std::string> notes;
    for (const GroupSnapshot& group : groups) {
      for (const RuleSnapshot& rule : group.rules) {
        if (rule.rule->alerting() && rule.rule->name == alert_case.name) {
          Collect(*group.group, rule, alert_case, firing, notes);
        }
      }
    }
    const bool too_few = firing.size() < alert_case.expected.size();
    std::vector<std::string> lines = DiffAlerts(alert_case.expected, std::move(firing));
    if (lines.empty()) return;
    if (too_few) lines.insert(lines.end(), notes.begin(), notes.end());
    Fail(alert_case.source,
         fmt::format("alert {} at {}", Quote(alert_case.name), FormatDuration(alert_case.after)),
         std::move(lines));
  }

  // Adds the rule's firing alerts, and notes on why there are no more.
  void Collect(const RuleGroup& group, const RuleSnapshot& snapshot, const AlertCase& alert_case,
               std::vector<TestedAlert>& firing, std::vector<std::string>& notes) const {
    const Rule& rule = *snapshot.rule;
    if (rule.disabled) {
      notes.emplace_back("note: the rule is disabled");
    } else if (snapshot.status.outside_window) {
      notes.push_back(
          fmt::format("note: the rule is outside its hours at {}", FormatRfc3339(clock_.Now())));
    } else if (snapshot.status.series == 0) {
      notes.emplace_back("note: the rule's query gives no series");
    } else if (snapshot.status.learning > 0) {
      notes.push_back(LearningText("note: the rule"));
    }
    for (const AlertState& alert : snapshot.alerts) {
      if (alert.activity == Activity::kFiring) {
        firing.push_back({alert.labels, ComparedAnnotations(group, rule, alert, alert_case)});
      } else if (alert.pending()) {
        notes.push_back(fmt::format("note: {} is pending since {} ({})", alert.labels.ToString(),
                                    FormatDuration(alert.active_at - test_.start),
                                    DescribeWait(rule, alert)));
      }
    }
  }

  absl::StatusOr<std::vector<std::string>> DiffQuery(const QueryCase& query_case) const {
    const query::Request request = {.timing =
                                        query::Timing::Instant(test_.start + query_case.after)};
    ASSIGN_OR_RETURN(const query::Result result, engine_.Query(source_, query_case.query, request));
    if (result.type != query::ValueType::kVector && result.type != query::ValueType::kScalar) {
      return InvalidArgument("the result is a {}, but must be an instant vector or a scalar",
                             Describe(result.type));
    }
    std::vector<TemplateSample> got;
    got.reserve(result.series.size());
    for (const query::ResultSeries& each : result.series) {
      const Histogram* histogram = each.samples.histogram(0);
      got.push_back({each.labels, each.value(),
                     histogram == nullptr ? nullptr : std::make_shared<Histogram>(*histogram)});
    }
    return DiffSamples(query_case.expected, std::move(got), file_.fuzzy_compare);
  }

  void CheckQuery(const QueryCase& query_case) {
    absl::StatusOr<std::vector<std::string>> lines = DiffQuery(query_case);
    if (!lines.ok()) lines = std::vector{std::string(Message(lines.status()))};
    if (lines->empty()) return;
    Fail(query_case.source,
         fmt::format("expr {} at {}", Quote(Trim(query_case.query)),
                     FormatDuration(query_case.after)),
         *std::move(lines));
  }

  void Fail(const YamlNode& place, std::string_view what, std::vector<std::string> details) {
    const std::string name = test_.name.empty() ? "" : fmt::format("test {}: ", Quote(test_.name));
    failures_.push_back(
        {fmt::format("{}:{}: {}{}", place.file(), place.line(), name, what), std::move(details)});
  }

  const RuleTestFile& file_;
  const RuleTest& test_;
  ManualClock clock_;
  MemorySource source_;
  const query::Engine engine_;
  const std::unique_ptr<KeyValueStore> state_ = NewMemoryKeyValueStore();
  std::unique_ptr<Alerting> alerting_;
  std::vector<size_t> samples_fed_;  // for each input series
  bool rule_failed_ = false;
  std::vector<TestFailure> failures_;
};

}  // namespace

std::vector<TestFailure> RunRuleTest(const RuleTestFile& file, const RuleTest& test) {
  return TestRun(file, test).Run();
}

}  // namespace tocsin::rules
