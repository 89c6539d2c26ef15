#include <simdjson.h>

#include <algorithm>

#include "base/json_writer.h"
#include "base/numbers.h"
#include "base/strings.h"
#include "cli/client/alert_choice.h"
#include "cli/client/flags.h"
#include "cli/client/table.h"
#include "cli/commands.h"
#include "server/ingest/text/text_line.h"
#include "tocsin/v1/cluster_service.pb.h"

namespace tocsin::cli::client {
namespace {

// One line of the report.
struct StatusPart {
  std::string name;
  std::string summary;
  // For programs.
  std::vector<std::pair<std::string_view, double>> numbers;
  std::vector<std::string> problems;
  size_t omitted_problems = 0;  // the server has this many more
};

// The server's own metrics, summed over their labels.
class OwnMetrics {
 public:
  explicit OwnMetrics(std::string_view page) {
    server::SeriesTextParser parser;
    while (!page.empty()) {
      const std::string_view line = server::TakeLine(page);
      const absl::StatusOr<std::string_view> series = parser.FindSeries(line);
      std::vector<Label> written;
      if (!series.ok() || !parser.ParseLabels(*series, written).ok()) continue;
      const Labels labels(std::move(written));
      sums_[labels.MetricName()] += ParseDouble(Trim(line.substr(series->size()))).value_or(0);
      if (labels.MetricName() == "tocsin_build_info") version_ = labels.Get("version");
    }
  }

  const std::string& version() const { return version_; }
  double Get(std::string_view name) const {
    const auto found = sums_.find(fmt::format("tocsin_{}", name));
    return found == sums_.end() ? 0 : found->second;
  }

 private:
  StringMap<double> sums_;
  std::string version_;
};

// Each of these fills in the summary and the numbers of a line. A line that gets no summary is only
// shown if it has a problem.

void SummariseServer(Session& session, const OwnMetrics& own, StatusPart& part) {
  const double started = own.Get("process_start_time_seconds");
  part.summary =
      fmt::format("Tocsin {} at {}, up {}", own.version(), session.connection().name(),
                  ShortDuration(session.clock().now() - static_cast<Millis>(started * kSecond)));
  part.numbers = {{"start_time_seconds", started}};
}

void SummariseStorage(const OwnMetrics& own, StatusPart& part) {
  const double series = own.Get("storage_active_series");
  const double samples = own.Get("ingest_samples_total");
  const double refused = own.Get("ingest_refused_samples_total");
  const double bytes = own.Get("storage_disk_bytes");
  part.summary = fmt::format("{} active, {}B on disk; since the start {} taken, {} refused",
                             Counted(series, "series"), CompactNumber(bytes),
                             Counted(samples, "sample"), WithCommas(refused));
  part.numbers = {{"active_series", series},
                  {"disk_bytes", bytes},
                  {"samples_taken", samples},
                  {"samples_refused", refused}};
}

absl::Status SummariseCluster(Session& session, StatusPart& part) {
  ASSIGN_OR_RETURN(
      const auto status,
      session.Call<v1::ClusterStatus>("ClusterService/GetStatus", v1::GetClusterStatusRequest()));
  if (!status.clustered()) return absl::OkStatus();
  const auto up = std::ranges::count_if(status.nodes(), &v1::ClusterStatus::Node::live);
  std::vector<std::string> names;
  for (const auto& node : status.nodes()) {
    names.push_back(node.name() + (!node.live() ? " (down)" : node.leader() ? " (leader)" : ""));
  }
  int64_t lag = 0;
  for (const auto& partition : status.partitions()) {
    for (const auto& owner : partition.owners()) lag = std::max(lag, owner.lag());
  }
  part.summary =
      fmt::format("{}; {}, lag of at most {}", Join(names, ", "),
                  Counted(status.partitions_size(), "partition"), Counted(lag, "record"));
  part.numbers = {{"nodes", status.nodes_size()},
                  {"nodes_up", up},
                  {"partitions", status.partitions_size()},
                  {"lag", lag}};
  return absl::OkStatus();
}

absl::Status SummariseTargets(Session& session, StatusPart& part) {
  ASSIGN_OR_RETURN(const std::string json, session.Fetch("/api/v1/targets?state=active"));
  simdjson::dom::parser parser;
  simdjson::dom::array targets;
  if (parser.parse(json)["data"]["activeTargets"].get(targets) != simdjson::SUCCESS ||
      targets.size() == 0) {
    return absl::OkStatus();
  }
  size_t down = 0;
  for (const simdjson::dom::element target : targets) {
    std::string_view health;
    if (target["health"].get(health) == simdjson::SUCCESS && health == "down") ++down;
  }
  part.summary = fmt::format("{}, {} down", Counted(targets.size(), "target"), down);
  part.numbers = {{"total", targets.size()}, {"down", down}};
  return absl::OkStatus();
}

absl::Status SummariseRules(Session& session, StatusPart& part) {
  ASSIGN_OR_RETURN(const auto rules, session.List<v1::ListRulesResponse>("AlertService/ListRules",
                                                                         v1::ListRulesRequest()));
  const auto failing = std::ranges::count(rules.rules(), "failing", &v1::RuleStatus::state);
  part.summary = fmt::format("{}, {} failing", Counted(rules.rules_size(), "rule"), failing);
  part.numbers = {{"total", rules.rules_size()}, {"failing", failing}};
  return absl::OkStatus();
}

absl::Status SummariseDelivery(Session& session, StatusPart& part) {
  ASSIGN_OR_RETURN(const auto listed, session.List<v1::ListChannelsResponse>(
                                          "AlertService/ListChannels", v1::ListChannelsRequest()));
  size_t waiting = 0;
  size_t failing = 0;
  for (const v1::ChannelStatus& channel : listed.channels()) {
    waiting += channel.waiting();
    if (channel.failures() > 0) ++failing;
  }
  part.summary =
      fmt::format("{}, {} failing; {} waiting", Counted(listed.channels_size(), "channel"), failing,
                  Counted(waiting, "notice"));
  part.numbers = {
      {"channels", listed.channels_size()}, {"failing", failing}, {"notices_waiting", waiting}};
  return absl::OkStatus();
}

absl::Status SummariseAlerts(Session& session, StatusPart& part) {
  ASSIGN_OR_RETURN(const std::vector<v1::Alert> alerts, AlertChoice().Find(session));
  part.summary = CountShownStates(alerts);
  for (const std::string_view state : kShownStates) {
    part.numbers.emplace_back(state, std::ranges::count(alerts, state, ShownStateOf));
  }
  return absl::OkStatus();
}

std::string DescribeProblem(const Session& session, const v1::Problem& problem) {
  std::string text;
  if (!problem.other_workspace().empty()) {
    text += fmt::format("In the workspace {}: ", problem.other_workspace());
  }
  if (!problem.nodes().empty()) text += fmt::format("On {}: ", Join(problem.nodes(), ", "));
  text += session.clock().ShowTimesIn(problem.text());
  if (problem.has_since_ms()) {
    text += fmt::format(" (since {})", session.clock().Show(problem.since_ms()));
  }
  return text;
}

absl::StatusOr<std::vector<StatusPart>> ReadStatusParts(Session& session) {
  RETURN_IF_ERROR(session.Fetch("/-/ready").status());
  const absl::StatusOr<std::string> page = session.Fetch("/metrics");
  // As from a node of a cluster that is cut off, and so cannot check the token.
  if (absl::IsUnavailable(page.status())) {
    StatusPart server = {.name = "server", .summary = "not known"};
    server.problems.emplace_back(Message(page.status()));
    return std::vector{server};
  }
  RETURN_IF_ERROR(page.status());
  const OwnMetrics own(*page);
  if (own.version().empty())
    return InvalidArgument("{} is not a Tocsin server", session.connection().name());
  v1::ListProblemsRequest request;
  request.set_all_workspaces(session.connection().workspace().empty());
  ASSIGN_OR_RETURN(const auto listed,
                   session.Call<v1::ListProblemsResponse>("AlertService/ListProblems", request));

  std::vector<StatusPart> parts;
  const auto part_named = [&parts](std::string_view name) -> StatusPart& {
    const auto found = std::ranges::find(parts, name, &StatusPart::name);
    return found != parts.end() ? *found : parts.emplace_back(StatusPart{std::string(name)});
  };
  SummariseServer(session, own, part_named("server"));
  SummariseStorage(own, part_named("storage"));
  // A cluster without a leader cannot answer some of these, and its status must still be shown.
  for (const auto& [name, summarise] :
       {std::pair{"cluster", &SummariseCluster}, std::pair{"targets", &SummariseTargets},
        std::pair{"rules", &SummariseRules}, std::pair{"delivery", &SummariseDelivery},
        std::pair{"alerts", &SummariseAlerts}}) {
    StatusPart& part = part_named(name);
    if (const absl::Status status = summarise(session, part); !status.ok()) {
      part.summary = "not known";
      part.problems.emplace_back(Message(status));
    }
  }
  for (const v1::Problem& problem : listed.problems()) {
    part_named(problem.area()).problems.push_back(DescribeProblem(session, problem));
  }
  for (const auto& [area, count] : listed.omitted()) part_named(area).omitted_problems = count;
  std::erase_if(
      parts, [](const StatusPart& part) { return part.summary.empty() && part.problems.empty(); });
  return parts;
}

void PrintStatusJson(std::span<const StatusPart> parts, bool healthy) {
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("healthy").Bool(healthy);
  for (const StatusPart& part : parts) {
    json.Key(part.name).BeginObject().Key("summary").String(part.summary);
    for (const auto& [name, number] : part.numbers) json.Key(name).Double(number);
    json.Key("problems").StringArray(part.problems).EndObject();
  }
  json.EndObject();
  Print(PrintableJson(text) + "\n");
}

absl::Status ShowStatus(Session& session, const ClientFlags& /*flags*/) {
  constexpr size_t kListedProblems = 5;
  ASSIGN_OR_RETURN(const std::vector<StatusPart> parts, ReadStatusParts(session));
  Table table({{""}, {""}, {""}});
  for (const StatusPart& part : parts) {
    const size_t count = part.problems.size() + part.omitted_problems;
    const size_t listed = std::min(part.problems.size(), kListedProblems);
    if (count > 0) session.NoteTrouble();
    std::string note = Join(std::span(part.problems).first(listed), "\n");
    if (count > listed) note += fmt::format("\nand {} more", count - listed);
    table.Add({{part.name, Style::kBold},
               count == 0 ? Table::Cell{"ok", Style::kGreen} : Table::Cell{"TROUBLE", Style::kRed},
               {part.summary}},
              note);
  }
  if (session.json()) {
    PrintStatusJson(parts, !session.trouble());
  } else {
    session.Show(table);
  }
  return absl::OkStatus();
}

}  // namespace

void AddStatusCommand(const Command& app) {
  AddCommand(app, "status", "Say whether the server is well; exit with 3 if not", ShowStatus,
             {"tocsin status --server https://example.org/tocsin"});
}

}  // namespace tocsin::cli::client
