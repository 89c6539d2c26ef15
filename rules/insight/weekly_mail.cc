#include "rules/insight/weekly_mail.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <string>

#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "rules/insight/page_report.h"
#include "rules/notify/outbox/records.h"
#include "rules/notify/rota/rotas.h"
#include "rules/notify/senders/email.h"

namespace tocsin::rules {
namespace {

constexpr int kReportHour = 9;
constexpr Millis kReportRetryPause = 10 * kMinute;

std::string ReportKeyPrefix(absl::CivilDay monday) {
  return fmt::format("report/{}/", absl::FormatCivilTime(monday));
}

Millis WeekEnd(absl::CivilDay monday, absl::TimeZone zone) {
  return absl::ToUnixMillis(absl::FromCivil(absl::CivilHour(monday) + kReportHour, zone));
}

std::string WaitWords(const v1::GetReportResponse::Acknowledgements& waits) {
  if (waits.count() == 0) return "none acknowledged";
  return fmt::format("{} acknowledged, after a median of {}", waits.count(),
                     FormatDuration(waits.median_ms() / kSecond * kSecond));
}

std::string ReportMailText(const v1::GetReportResponse& report, absl::TimeZone zone) {
  constexpr int kMostRules = 10;
  std::string text = fmt::format(
      "From {} to {}\n\nPages: {}, {} at night\nAlerts: {}, {}\n"
      "Paged and not acknowledged: {}\nPaged no one: {}\n",
      FormatRotaTime(report.start_ms(), zone), FormatRotaTime(report.end_ms(), zone),
      report.pages(), report.night_pages(), report.times_fired(), WaitWords(report.acknowledged()),
      report.unacknowledged(), report.paged_no_one());
  const auto out = std::back_inserter(text);
  if (report.has_history_starts_ms()) {
    fmt::format_to(out, "History from before {} is no longer kept, and is not counted.\n",
                   FormatRotaTime(report.history_starts_ms(), zone));
  }
  if (!report.rules().empty()) text += "\nNoisiest rules\n";
  for (int i = 0; i < std::min(report.rules_size(), kMostRules); ++i) {
    const v1::GetReportResponse::Rule& rule = report.rules(i);
    fmt::format_to(out, "  {}: pages {}, at night {}, fired {}, {}\n", Quote(rule.name()),
                   rule.pages(), rule.night_pages(), rule.times_fired(),
                   WaitWords(rule.acknowledged()));
  }
  if (!report.people().empty()) text += "\nPeople (night is from 22:00 to 07:00 in their zone)\n";
  for (const v1::GetReportResponse::Person& person : report.people()) {
    fmt::format_to(out, "  {} in {}: pages {}, at night {}, {}\n", Quote(person.name()),
                   person.zone(), person.pages(), person.night_pages(),
                   WaitWords(person.acknowledged()));
  }
  return text;
}

}  // namespace

absl::Status WeeklyMail::SendDue() {
  const AlertingEnvironment& outside = live_.environment();
  if (live_.options().shadow) return absl::OkStatus();
  if (!failure_.ok() && std::abs(outside.clock.Now() - failed_at_) < kReportRetryPause) {
    return failure_;
  }
  failure_ = absl::OkStatus();
  const std::shared_ptr<const NotifyConfig> config = live_.notify().config();
  for (const Contact& contact : config->contacts) {
    if (!contact.weekly_report || contact.disabled) continue;
    const absl::TimeZone zone = ContactZones(*config, contact.workspace)[contact.name];
    for (const Destination& to : contact.destinations) {
      if (cancelled_ || !outside.may_act()) return absl::OkStatus();
      failure_.Update(WithContext(SendIfDue(contact, to, zone), Quote(contact.name)));
    }
  }
  failed_at_ = outside.clock.Now();
  return failure_;
}

absl::Status WeeklyMail::SendIfDue(const Contact& contact, const Destination& to,
                                   absl::TimeZone zone) {
  const auto* sender = dynamic_cast<const EmailSender*>(to.sender.get());
  if (sender == nullptr) return absl::OkStatus();
  KeyValueStore& state = live_.environment().state;
  const Millis now = live_.environment().clock.Now();
  const absl::CivilDay day(absl::ToCivilHour(absl::FromUnixMillis(now), zone) - kReportHour);
  const absl::CivilDay monday = absl::PrevWeekday(day + 1, absl::Weekday::monday);
  const std::string key = ReportKeyPrefix(monday) + to.id;
  ASSIGN_OR_RETURN(const auto done, state.Get(key));
  if (done) return absl::OkStatus();

  ASSIGN_OR_RETURN(
      const v1::GetReportResponse report,
      ReportPages(live_, {.workspace = contact.workspace,
                          .start = WeekEnd(monday - 7, zone),
                          .end = WeekEnd(monday, zone) - 1,
                          .read = {.cancelled = [this] { return cancelled_.load(); }}}));
  const std::string subject = fmt::format("Tocsin's report on {} for the week to {}",
                                          contact.workspace, absl::FormatCivilTime(monday));
  const SendResult result =
      sender->SendText(subject, ReportMailText(report, zone), StableKey(key), {now, &cancelled_});
  if (result.verdict == SendResult::Verdict::kRetry) return Unavailable("{}", result.answer);
  if (result.verdict == SendResult::Verdict::kRejected) {
    LogWarning("the weekly report for {} was refused: {}", Quote(contact.name), result.answer);
  }
  KeyValueBatch batch;
  batch.DeleteRange("report/", ReportKeyPrefix(monday - 14));
  batch.Put(key, "");
  return state.Commit(batch);
}

}  // namespace tocsin::rules
