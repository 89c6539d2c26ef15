// `tocsin rules backtest` and `backfill`: both run rules over stored samples.

#include <algorithm>
#include <climits>

#include "base/strings.h"
#include "base/time_text.h"
#include "cli/client/alert_choice.h"
#include "cli/client/flags.h"
#include "cli/client/rule_text.h"
#include "cli/client/table.h"
#include "cli/commands.h"
#include "server/net/rpc/proto_json.h"
#include "tocsin/v1/insight_service.pb.h"

namespace tocsin::cli::client {
namespace {

struct BacktestFlags : ClientFlags {
  const std::string& name = Argument("NAME", "A saved rule or group");
  const std::string& file = String("-f,--file", "FILE", "A group that need not be saved");
  const PackOptions& pack = AddPackFlags(*this);
  const Words& only = List("--only", "RULE", "Only these rules of the group");
  const RangeOptions& range = Range("7d");
  const int& limit =
      Count("--limit", New(20), INT_MAX, "How many of the latest firings are listed");
};

struct BackfillFlags : ClientFlags {
  const Words& groups = Arguments("GROUP", "Groups or packs in effect; without any, all");
  const RangeOptions& range = Range("1d");
};

absl::Status ChooseRules(Session& session, const BacktestFlags& flags, RuleText& text,
                         v1::BacktestRequest& request) {
  if (flags.name.empty() + flags.file.empty() + flags.pack.name.empty() != 2) {
    return InvalidArgument("give one of: a saved rule's or group's name, --file or --pack");
  }
  if (!flags.file.empty()) {
    RETURN_IF_ERROR(text.AddFile(flags.file));
    request.set_yaml(text.yaml());
  } else if (!flags.pack.name.empty()) {
    ASSIGN_OR_RETURN(const std::string json, PackJson(flags.pack));
    return server::ParseProtoJson(json, *request.mutable_template_use());
  } else {
    ASSIGN_OR_RETURN(const auto saved, session.List<v1::ListRulesResponse>("AlertService/ListRules",
                                                                           v1::ListRulesRequest()));
    const bool group = std::ranges::count(saved.rules(), flags.name, &v1::RuleStatus::group) > 0 &&
                       std::ranges::count(saved.rules(), flags.name, &v1::RuleStatus::name) == 0;
    *(group ? request.mutable_group() : request.mutable_rule()) = flags.name;
  }
  return absl::OkStatus();
}

void PrintIntervals(const Session& session, const v1::BacktestResponse& result, int limit) {
  const int skipped = std::max(result.intervals_size() - limit, 0);
  std::vector<Labels> labels;
  for (const auto& interval : result.intervals()) labels.push_back(OwnLabels(interval.labels()));
  TakeCommonLabels(labels);
  Table table({{"FROM", kRight},
               {"FOR", kRight},
               {"THEN"},
               {"LEVEL"},
               {"ALERT"},
               {"VALUE", kRight},
               {"LABELS", kShrink}});
  for (int i = skipped; i < result.intervals_size(); ++i) {
    const v1::BacktestResponse::Interval& interval = result.intervals(i);
    const bool ended = interval.has_end_ms();
    table.Add({{session.clock().Show(interval.start_ms())},
               {ended ? ShortDuration(interval.end_ms() - interval.start_ms()) : ""},
               {ended ? ReplaceAll(interval.ended_by(), {{"_", " "}}) : "still firing"},
               {interval.level(), LevelStyle(interval.level())},
               {AlertName(interval.labels())},
               {interval.has_value() ? ShortNumber(interval.value()) : ""},
               {LabelsText(labels[i])}});
  }
  if (table.empty()) return;
  if (skipped > 0)
    session.Say(fmt::format("{} earlier; --limit shows more.", WithCommas(skipped)), Style::kDim);
  Print(table.Render(session.terminal()) + "\n");
  if (result.truncated()) session.Say("The list stops early; the totals do not.", Style::kDim);
}

void PrintBacktestTotals(const Session& session, const v1::BacktestResponse& result,
                         TimeRange range) {
  const WallClock& clock = session.clock();
  session.SayWrapped(fmt::format("From {} to {}, in {}, it would {}.", clock.Show(range.start),
                                 clock.ShowWithZone(range.end), Counted(result.checks(), "check"),
                                 result.times_fired() == 0
                                     ? "not have fired"
                                     : "have fired " + Counted(result.times_fired(), "time")),
                     Style::kBold);
  for (const v1::BacktestResponse::Total& total : result.recipients()) {
    session.Say(fmt::format("  {} would have had {} by {}", total.contact(),
                            Counted(total.notices(), "notice"), total.channel()));
  }
  if (result.times_fired() > 0 && result.recipients().empty())
    session.Say("  No one would have been told.");
  std::vector<std::string> starved;
  for (const v1::BacktestResponse::RuleTotal& rule : result.rules()) {
    if (rule.data_outside_window()) {
      session.SayWrapped(rule.name() + " has data only outside its effective hours.",
                         Style::kYellow);
    } else if (rule.series_read() == 0 && rule.times_fired() == 0) {
      starved.push_back(rule.name());
    } else if (rule.series_learning() > 0) {
      session.SayWrapped(fmt::format("{} was still learning {} series at the end.", rule.name(),
                                     WithCommas(rule.series_learning())),
                         Style::kYellow);
    }
  }
  if (!starved.empty()) {
    session.SayWrapped("Quiet only for want of data: " + Join(starved, ", "), Style::kYellow);
  }
}

absl::Status FailedChecks(int64_t count, const std::string& first_error) {
  if (count == 0) return absl::OkStatus();
  return InvalidArgument("{} failed, first with: {}", Counted(count, "check"), first_error);
}

absl::Status Backtest(Session& session, const BacktestFlags& flags) {
  ASSIGN_OR_RETURN(const TimeRange range, session.ReadRange(flags.range, 7 * kDay));
  RuleText text;
  v1::BacktestRequest request;
  RETURN_IF_ERROR(ChooseRules(session, flags, text, request));
  request.set_start(FormatRfc3339(range.start));
  request.set_end(FormatRfc3339(range.end));
  request.mutable_only()->Assign(flags.only.begin(), flags.only.end());
  const auto result = session.Call<v1::BacktestResponse>("InsightService/Backtest", request);
  RETURN_IF_ERROR(text.Locate(result.status()));
  if (session.json()) {
    RETURN_IF_ERROR(PrintJson(*result));
  } else {
    PrintIntervals(session, *result, flags.limit);
    PrintBacktestTotals(session, *result, range);
  }
  return FailedChecks(result->failed_checks(), result->first_error());
}

absl::Status Backfill(Session& session, const BackfillFlags& flags) {
  // Each call must end within the server's time limit for a query.
  constexpr Millis kSlice = 6 * kHour;
  ASSIGN_OR_RETURN(const TimeRange range, session.ReadRange(flags.range, kDay));
  v1::BackfillRequest request;
  request.mutable_groups()->Assign(flags.groups.begin(), flags.groups.end());
  v1::BackfillResponse total;
  for (Millis start = range.start; start == range.start || start < range.end; start += kSlice) {
    request.set_start(FormatRfc3339(start));
    request.set_end(FormatRfc3339(std::min(start + kSlice, range.end)));
    const auto part = session.Call<v1::BackfillResponse>("InsightService/Backfill", request);
    RETURN_IF_ERROR(start == range.start
                        ? part.status()
                        : WithContext(part.status(), "done up to " + request.start()));
    total.set_rules(std::max(total.rules(), part->rules()));
    total.set_samples_written(total.samples_written() + part->samples_written());
    total.set_samples_refused(total.samples_refused() + part->samples_refused());
    total.set_failed_checks(total.failed_checks() + part->failed_checks());
    if (total.first_error().empty()) total.set_first_error(part->first_error());
  }
  const std::string text =
      fmt::format("Recorded {} of {}, from {} to {}.", Counted(total.samples_written(), "sample"),
                  Counted(total.rules(), "rule"), session.clock().Show(range.start),
                  session.clock().ShowWithZone(range.end));
  RETURN_IF_ERROR(session.Answer(total, text));
  RETURN_IF_ERROR(FailedChecks(total.failed_checks(), total.first_error()));
  if (total.samples_refused() == 0) return absl::OkStatus();
  return InvalidArgument("the store refused {}; check its retention",
                         Counted(total.samples_refused(), "sample"));
}

}  // namespace

void AddReplayCommands(const Command& rules) {
  AddCommand(rules, "backtest", "Say what rules would have done; sends nothing", Backtest,
             {"tocsin rules backtest CardHot", "tocsin rules backtest -f draft.yml --since 30d",
              "tocsin rules backtest --pack training --since 1d"});
  AddCommand(rules, "backfill", "Store the series of recording rules for the past", Backfill,
             {"tocsin rules backfill gpu --since 30d"});
}

}  // namespace tocsin::cli::client
