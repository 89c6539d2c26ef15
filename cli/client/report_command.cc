// `tocsin report`: a week's noisiest rules, pages at night, and time to acknowledge.

#include <climits>
#include <string>
#include <vector>

#include "base/time_text.h"
#include "cli/client/document.h"
#include "cli/client/flags.h"
#include "cli/commands.h"
#include "rules/notify/rota/rotas.h"
#include "tocsin/v1/review_service.pb.h"

namespace tocsin::cli::client {
namespace {

using Acknowledgements = v1::GetReportResponse::Acknowledgements;

struct ReportFlags : ClientFlags {
  const bool& markdown = Switch("--markdown", "Print Markdown", {.excludes = "--json"});
  const RangeOptions& range = Range("7d");
  const int& limit = Count("--limit", New(10), INT_MAX, "How many rules are listed");
};

std::string MedianWait(const Acknowledgements& waits) {
  return waits.count() == 0 ? "" : ShortDuration(waits.median_ms());
}

void AddNoisiestRules(Document& out, const v1::GetReportResponse& report, int limit) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::GetReportResponse::Rule& rule : report.rules()) {
    if (std::ssize(rows) == limit) break;
    rows.push_back({rule.name(), WithCommas(rule.pages()), WithCommas(rule.night_pages()),
                    WithCommas(rule.times_fired()), WithCommas(rule.acknowledged().count()),
                    MedianWait(rule.acknowledged())});
  }
  out.Heading("Noisiest rules");
  out.AddTable({{"RULE", kShrink},
                {"PAGES", kRight},
                {"AT NIGHT", kRight},
                {"FIRED", kRight},
                {"ACKED", kRight},
                {"MEDIAN TO ACK", kRight}},
               rows);
  if (report.rules_size() <= limit) return;
  out.Paragraph(fmt::format("And {}.", Counted(report.rules_size() - limit, "quieter rule")));
}

void AddPeople(Document& out, const v1::GetReportResponse& report) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::GetReportResponse::Person& person : report.people()) {
    rows.push_back({person.name(), person.zone(), WithCommas(person.pages()),
                    WithCommas(person.night_pages()), WithCommas(person.nights()),
                    WithCommas(person.acknowledged().count()), MedianWait(person.acknowledged())});
  }
  out.Heading("People");
  out.AddTable({{"WHO", kShrink},
                {"ZONE"},
                {"PAGES", kRight},
                {"AT NIGHT", kRight},
                {"NIGHTS", kRight},
                {"ACKED", kRight},
                {"MEDIAN TO ACK", kRight}},
               rows);
  out.Paragraph("Night is from 22:00 to 07:00 in each person's zone.");
}

void AddTimeToAcknowledge(Document& out, const v1::GetReportResponse& report) {
  const Acknowledgements& waits = report.acknowledged();
  out.Heading("Time to acknowledge");
  const std::string times =
      waits.count() == 0
          ? ""
          : fmt::format(" (median {}, 90th percentile {}, longest {})", MedianWait(waits),
                        ShortDuration(waits.p90_ms()), ShortDuration(waits.longest_ms()));
  out.Paragraph(fmt::format("{} acknowledged{}. {} paged and had no acknowledgement.",
                            Counted(waits.count(), "alert"), times,
                            Counted(report.unacknowledged(), "alert")));
}

absl::Status ShowReport(Session& session, const ReportFlags& flags) {
  const WallClock& clock = session.clock();
  ASSIGN_OR_RETURN(const TimeRange range, session.ReadRange(flags.range, 7 * kDay));
  v1::GetReportRequest request;
  request.set_start(FormatRfc3339(range.start));
  request.set_end(FormatRfc3339(range.end));
  ASSIGN_OR_RETURN(*request.mutable_zone(), clock.ZoneName());
  ASSIGN_OR_RETURN(const auto report,
                   session.Call<v1::GetReportResponse>("ReviewService/GetReport", request));
  if (session.json()) return PrintJson(report);

  Document out(session.terminal(), flags.markdown);
  out.Paragraph(fmt::format("From {} to {}: {}, {} at night. {} fired, and {} paged no one.",
                            rules::FormatRotaTime(report.start_ms(), clock.zone()),
                            rules::FormatRotaTime(report.end_ms(), clock.zone()),
                            Counted(report.pages(), "page"), WithCommas(report.night_pages()),
                            Counted(report.times_fired(), "alert"),
                            WithCommas(report.paged_no_one())));
  if (report.has_history_starts_ms()) {
    out.Paragraph(fmt::format("History from before {} is no longer kept, and is not counted.",
                              rules::FormatRotaTime(report.history_starts_ms(), clock.zone())));
  }
  if (!report.rules().empty()) AddNoisiestRules(out, report, flags.limit);
  if (!report.people().empty()) AddPeople(out, report);
  if (report.times_fired() > 0) AddTimeToAcknowledge(out, report);
  Print(out.text());
  return absl::OkStatus();
}

}  // namespace

void AddReportCommand(const Command& app) {
  AddCommand(app, "report", "Show a week's noisiest rules, night pages and time to acknowledge",
             ShowReport, {"tocsin report", "tocsin report --since 30d --markdown"});
}

}  // namespace tocsin::cli::client
