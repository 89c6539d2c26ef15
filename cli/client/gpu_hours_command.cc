#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "cli/client/flags.h"
#include "cli/client/table.h"
#include "cli/commands.h"
#include "tocsin/v1/query_service.pb.h"

namespace tocsin::cli::client {
namespace {

struct GpuHoursFlags : ClientFlags {
  const RangeOptions& range = Range("1d");
  const std::string& by = String(
      "--by", "WHAT", "A row: job (the default), namespace, hour, or any label, such as team");
  const Words& clusters = List("--cluster", "NAME", "Only these");
  const Words& namespaces = List("--namespace", "NAME", "Only these");
  const Words& jobs = List("--job", "NAME", "Only these");
  const int& limit =
      Count("--limit", New(1000), 5000, "How many rows, those with the most idle hours");
  const OutputFormat& format = Format("");
};

using GpuHoursRows = google::protobuf::RepeatedPtrField<v1::GpuHours>;

void AddDimensionFilter(const char* name, const std::vector<std::string>& values,
                        v1::GetGpuHoursRequest& request) {
  if (values.empty()) return;
  v1::DimensionFilter& filter = *request.add_filters();
  filter.set_name(name);
  filter.mutable_values()->Assign(values.begin(), values.end());
}

std::vector<std::string> KeyNames(const std::string& by) {
  if (by == "job") return {"cluster", "namespace", "training_job"};
  if (by == "namespace") return {"cluster", "namespace"};
  return {by};
}

const GpuHoursRows& RowsBy(const v1::GetGpuHoursResponse& report, const std::string& by) {
  if (by == "job") return report.jobs();
  if (by == "namespace") return report.namespaces();
  return by == "hour" ? report.hours_of_day() : report.groups();
}

std::string KeyOf(const GpuHoursRows& rows, int index, const std::string& name) {
  if (name == "hour") return fmt::format("{:02}:00", index);
  return rows[index].dimensions().contains(name) ? rows[index].dimensions().at(name) : "";
}

void PrintGpuHoursCsv(const GpuHoursRows& rows, const std::string& by,
                      const std::string& currency) {
  for (const std::string& name : KeyNames(by)) Print(CsvCell(name) + ",");
  Print("allocated_hours,idle_hours,idle_percent");
  Print(currency.empty() ? "\n" : ",cost,idle_cost,currency,unpriced_hours\n");
  for (int i = 0; i < rows.size(); ++i) {
    for (const std::string& name : KeyNames(by)) Print(CsvCell(KeyOf(rows, i, name)) + ",");
    Print(fmt::format("{},{},{}", FormatDouble(rows[i].allocated_hours()),
                      FormatDouble(rows[i].idle_hours()), FormatDouble(rows[i].idle_percent())));
    if (!currency.empty()) {
      Print(fmt::format(",{},{},{},{}", FormatDouble(rows[i].cost()),
                        FormatDouble(rows[i].idle_cost()), CsvCell(currency),
                        FormatDouble(rows[i].unpriced_hours())));
    }
    Print("\n");
  }
}

// A bar whose length is the allocated hours. Its solid part is the idle hours.
std::string IdleBar(const v1::GpuHours& row, double most_hours, const Terminal& terminal) {
  constexpr double kLongest = 20;
  std::string bar;
  for (int i = 0; most_hours > 0 && i < std::lround(kLongest * row.allocated_hours() / most_hours);
       ++i) {
    const bool idle = i < std::lround(kLongest * row.idle_hours() / most_hours);
    bar += terminal.unicode ? (idle ? "█" : "░") : (idle ? "#" : ".");
  }
  return bar;
}

void PrintGpuHoursTable(const GpuHoursRows& rows, const std::string& by, bool with_cost,
                        const Terminal& terminal) {
  std::vector<Table::Column> columns;
  for (const std::string& name : KeyNames(by)) columns.push_back({name, kShrink});
  columns.insert(columns.end(), {{"ALLOCATED", kRight}, {"IDLE", kRight}, {"IDLE %", kRight}});
  if (with_cost) columns.insert(columns.end(), {{"COST", kRight}, {"IDLE COST", kRight}});
  columns.push_back({""});
  double most_hours = 0;
  for (const v1::GpuHours& row : rows) most_hours = std::max(most_hours, row.allocated_hours());
  Table table(std::move(columns));
  for (int i = 0; i < rows.size(); ++i) {
    std::vector<Table::Cell> cells;
    for (const std::string& name : KeyNames(by)) cells.push_back({KeyOf(rows, i, name)});
    const double idle = rows[i].idle_percent();
    cells.insert(cells.end(),
                 {{fmt::format("{:.1f}", rows[i].allocated_hours())},
                  {fmt::format("{:.1f}", rows[i].idle_hours())},
                  {fmt::format("{:.0f}", idle), idle >= 50 ? Style::kYellow : Style::kPlain}});
    if (with_cost) {
      const bool priced = rows[i].unpriced_hours() < rows[i].allocated_hours();
      for (const double cost : {rows[i].cost(), rows[i].idle_cost()}) {
        cells.push_back({priced ? fmt::format("{:.2f}", cost) : "-"});
      }
    }
    cells.push_back({IdleBar(rows[i], most_hours, terminal)});
    table.Add(std::move(cells));
  }
  Print(table.Render(terminal));
}

void SayCost(Session& session, const v1::GpuHours& total, const std::string& currency) {
  session.SayWrapped(fmt::format("They cost {0:.2f} {2}, and the idle ones {1:.2f} {2}.",
                                 total.cost(), total.idle_cost(), currency),
                     Style::kBold);
  if (total.unpriced_hours() > 0) {
    PrintNote(fmt::format("{:.1f} GPU-hours had no price in the gpu pack, and are not in the cost.",
                          total.unpriced_hours()));
  }
}

absl::Status GpuHours(Session& session, const GpuHoursFlags& flags) {
  const WallClock& clock = session.clock();
  ASSIGN_OR_RETURN(const TimeRange range, session.ReadRange(flags.range, kDay));
  v1::GetGpuHoursRequest request;
  request.set_start(FormatRfc3339(range.start));
  request.set_end(FormatRfc3339(range.end));
  request.set_limit(flags.limit);
  const bool json = session.json() || flags.format == OutputFormat::kJson;
  const std::string by = flags.by.empty() ? "job" : flags.by;
  if (by != "job" && by != "namespace" && by != "hour") request.set_group_by(by);
  if (by == "hour" || json) {
    ASSIGN_OR_RETURN(*request.mutable_zone(), clock.ZoneName());
  }
  AddDimensionFilter("cluster", flags.clusters, request);
  AddDimensionFilter("namespace", flags.namespaces, request);
  AddDimensionFilter("training_job", flags.jobs, request);
  ASSIGN_OR_RETURN(const auto report,
                   session.Call<v1::GetGpuHoursResponse>("MetricService/GetGpuHours", request));
  if (json) return PrintJson(report);

  const GpuHoursRows& rows = RowsBy(report, by);
  const v1::GpuHours& total = report.total();
  if (flags.format == OutputFormat::kCsv) {
    PrintGpuHoursCsv(rows, by, report.currency());
  } else if (total.allocated_hours() == 0) {
    PrintNote("No GPU-hours in that range. They come from the series that the gpu pack records.");
  } else {
    PrintGpuHoursTable(rows, by, !report.currency().empty(), session.terminal());
    session.SayWrapped(
        fmt::format("From {} to {}: {:.1f} GPU-hours, of which {:.1f} were idle ({:.0f}%).",
                    clock.Show(report.start_ms()), clock.ShowWithZone(report.end_ms()),
                    total.allocated_hours(), total.idle_hours(), total.idle_percent()),
        Style::kBold);
    if (!report.currency().empty()) SayCost(session, total, report.currency());
  }
  if (report.groups_size() == 1 && report.groups(0).dimensions().empty()) {
    PrintNote(
        fmt::format("No pod, GPU series, namespace or node has the label {}. kube-state-metrics "
                    "shows only those in its --metric-labels-allowlist.",
                    Quote(by)));
  }
  if (report.truncated() && by != "hour") PrintNote("The list may be cut; --limit shows more.");
  return absl::OkStatus();
}

}  // namespace

void AddGpuHoursCommand(const Command& app) {
  AddCommand(app, "gpu-hours", "Report allocated and idle GPU-hours, and their cost", GpuHours,
             {"tocsin gpu-hours --since 7d --limit 10", "tocsin gpu-hours --since 30d --by team",
              "tocsin gpu-hours --since 30d --by namespace --format csv"});
}

}  // namespace tocsin::cli::client
