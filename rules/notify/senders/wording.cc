#include "rules/notify/senders/wording.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/senders/encoding.h"
#include "rules/notify/senders/links.h"
#include "storage/workspace.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxHeadlineBytes = 200;
constexpr size_t kNamesInHeadline = 3;

std::string ReadableNumber(double value) {
  if (!std::isfinite(value)) return FormatDouble(value);
  const bool large = std::abs(value) >= 1e6 && std::abs(value) < 1e15;
  return large ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value);
}

// The word for the state, and the words that go before the value.
std::pair<std::string_view, std::string_view> StateWords(NoticeAlert::State state) {
  using enum NoticeAlert::State;
  switch (state) {
    case kFiring:
      return {"FIRING", "value"};
    case kRecovered:
      return {"RESOLVED", "now"};
    case kDataStopped:
      return {"DATA STOPPED", "last value"};
    case kRuleRemoved:
      return {"RULE REMOVED OR CHANGED", "last value"};
    case kEndedLastFiring:
      break;
  }
  return {"RESOLVED", "last firing value"};
}

std::string LabelWords(const Labels& labels) {
  std::vector<std::string> pairs;
  for (const auto [name, value] : labels) {
    if (name == "alertname" || name == "severity") continue;
    pairs.push_back(fmt::format("{}={}", name, value));
  }
  return OnOneLine(Join(pairs, " "));
}

std::string AlertName(const NoticeAlert& alert) {
  return alert.labels.Has("alertname") ? OnOneLine(alert.labels.Get("alertname")) : "alert";
}

std::string SummaryOf(const NoticeAlert& alert) {
  for (const std::string_view name : {"summary", "message", "description"}) {
    if (alert.annotations.Has(name)) return OnOneLine(alert.annotations.Get(name));
  }
  return "";
}

AlertWords Describe(const Notice& notice, const NoticeAlert& alert) {
  const auto [state, value] = StateWords(alert.state);
  const auto utc = [](Millis time) { return FormatUtc("%Y-%m-%d %H:%M:%S UTC", time); };
  AlertWords words{
      .alert = &alert,
      .superseded = alert.firing() && !notice.StillFires(alert),
      .state = std::string(state),
      .name = AlertName(alert),
      .labels = LabelWords(alert.labels),
      .summary = SummaryOf(alert),
      .time = alert.firing()
                  ? "since " + utc(alert.starts_at)
                  : fmt::format("from {} to {}", utc(alert.starts_at), utc(alert.ends_at)),
  };
  if (alert.firing()) {
    words.state = fmt::format("{} {}", words.superseded ? "WAS FIRING" : state, Name(alert.level));
  }
  if (alert.value) words.value = fmt::format("{} {}", value, ReadableNumber(*alert.value));
  return words;
}

std::string Paragraph(const Notice& notice, const AlertWords& words) {
  std::string text = fmt::format("{}: {}\n", words.state, words.name);
  if (!words.labels.empty()) text += words.labels + "\n";
  text += fmt::format("{}{}{}\n", words.value, words.value.empty() ? "" : ", ", words.time);
  for (const auto [name, value] : words.alert->annotations) {
    text += ValidUtf8(fmt::format("{}: {}\n", name, value));
  }
  if (HasOutsideSource(notice, *words.alert)) {
    text += fmt::format("Source: {}\n", OnOneLine(words.alert->generator_url));
  }
  return text;
}

// "FIRING:2, RESOLVED:1", in the order of first appearance.
std::string StateCounts(const std::vector<AlertWords>& alerts) {
  std::vector<std::pair<std::string_view, int>> counts;
  for (const AlertWords& words : alerts) {
    if (words.superseded) continue;
    const std::string_view state = StateWords(words.alert->state).first;
    auto count = std::ranges::find(counts, state, &decltype(counts)::value_type::first);
    if (count == counts.end()) count = counts.emplace(count, state, 0);
    ++count->second;
  }
  std::vector<std::string> pieces;
  pieces.reserve(counts.size());
  for (const auto& [state, count] : counts) pieces.push_back(fmt::format("{}:{}", state, count));
  return Join(pieces, ", ");
}

Labels Guarded(const Labels& labels, TextGuard guard) {
  if (guard == nullptr) return labels;
  Labels guarded;
  for (const auto [name, value] : labels) guarded.AppendInOrder({name, guard(value)});
  return guarded;
}

}  // namespace

std::vector<AlertWords> DescribeAlerts(const Notice& notice) {
  std::vector<AlertWords> alerts;
  alerts.reserve(notice.alerts.size());
  for (const NoticeAlert& alert : notice.alerts) alerts.push_back(Describe(notice, alert));
  // Other notices keep their order, which has a meaning: a digest is in the order of events, new
  // alerts precede known ones, and an incident's likely cause precedes its symptoms.
  if ((notice.reason != Notice::Reason::kFirst && notice.reason != Notice::Reason::kRepeat) ||
      notice.group_key.find("/{incident}") != std::string::npos) {
    return alerts;
  }
  std::ranges::stable_sort(alerts, std::greater(), [](const AlertWords& words) {
    return std::pair(words.alert->firing(), words.alert->level);
  });
  return alerts;
}

const AlertWords& LeadingAlert(const std::vector<AlertWords>& alerts) {
  return *std::ranges::find(alerts, false, &AlertWords::superseded);
}

std::string Headline(const Notice& notice) {
  const std::vector<AlertWords> alerts = DescribeAlerts(notice);
  std::vector<std::string_view> names;
  for (const AlertWords& words : alerts) {
    if (std::ranges::find(names, words.name) != names.end()) continue;
    names.push_back(names.size() < kNamesInHeadline ? std::string_view(words.name) : "...");
    if (names.size() > kNamesInHeadline) break;
  }
  std::string text = fmt::format("[{}] ", StateCounts(alerts));
  if (notice.firing()) text += fmt::format("{}: ", Name(notice.level()));
  text += Join(names, ", ");
  if (const std::string common = LabelWords(notice.CommonLabels()); !common.empty()) {
    text += fmt::format(" ({})", common);
  }
  return Shorten(text, kMaxHeadlineBytes);
}

std::string Preamble(const Notice& notice) {
  if (notice.digest_of > 0) return fmt::format("Digest of {} delayed notices.", notice.digest_of);
  if (!notice.fallback_for.empty()) {
    return fmt::format("Sent here in place of {}.", OnOneLine(notice.fallback_for));
  }
  if (notice.reason == Notice::Reason::kEscalated) return "Escalated: not acknowledged.";
  if (notice.reason == Notice::Reason::kFlapping) return "Flapping.";
  return "";
}

bool HasOutsideSource(const Notice& notice, const NoticeAlert& alert) {
  return alert.reference.empty() && !alert.generator_url.empty() &&
         alert.generator_url != notice.external_url;
}

std::string LongText(const Notice& notice, size_t max_bytes) {
  constexpr size_t kRoomForCount = 32;
  const std::string page = NoticePageUrl(notice);
  // A link is whole or absent, and never crowds out the first alert.
  std::string last_line;
  for (const std::string& line :
       {notice.actions.link.empty() ? "" : "Acknowledge or silence: " + notice.actions.link,
        page}) {
    if (!line.empty() && last_line.size() + line.size() <= max_bytes / 3) last_line += line + "\n";
  }
  std::string text = Shorten(Preamble(notice), 200);
  if (!text.empty()) text += "\n";
  size_t left = notice.alerts.size();
  for (const AlertWords& words : DescribeAlerts(notice)) {
    const std::string paragraph = (text.empty() ? "" : "\n") + Paragraph(notice, words);
    const std::string own_page = AlertPageUrl(notice, *words.alert);
    const std::string link = own_page == page ? "" : own_page + "\n";
    const size_t room = max_bytes - kRoomForCount - last_line.size() - text.size();
    const bool fits = paragraph.size() + link.size() <= room;
    if (!fits && left < notice.alerts.size()) break;
    text += fits ? paragraph + link : Shorten(paragraph, room);
    --left;
  }
  if (left > 0) text += fmt::format("\n... and {} more\n", left);
  return last_line.empty() ? text : text + "\n" + last_line;
}

std::string HeadedText(const Notice& notice, size_t max_bytes) {
  const std::string headline = Headline(notice) + "\n\n";
  return headline + LongText(notice, max_bytes - headline.size());
}

std::string_view KnownEnding(const NoticeAlert& alert) {
  const bool plain_end = !alert.value && (alert.state == NoticeAlert::State::kRecovered ||
                                          alert.state == NoticeAlert::State::kEndedLastFiring);
  return plain_end ? "" : EndingName(alert.state);
}

std::string IncidentKey(const Notice& notice) {
  const bool plain = notice.workspace == kDefaultWorkspace;
  return LowerHex(Sha256(plain ? notice.group_key : notice.workspace + "\n" + notice.group_key));
}

NoticeData TemplateDataFor(const Notice& notice, Millis now, TextGuard guard) {
  const std::string headline = Headline(notice);
  NoticeData data{
      .receiver = notice.receiver,
      .group_labels = Guarded(notice.group_labels, guard),
      .route_labels = Guarded(notice.route_labels, guard),
      .external_url = notice.external_url,
      .console_url = NoticePageUrl(notice),
      .now = now,
      .extra_fields = {{"Workspace", notice.workspace},
                       {"ActionURL", notice.actions.link},
                       {"Level", std::string(Name(notice.level()))},
                       {"Reason", std::string(ReasonText(notice.reason))},
                       {"NotificationReason", std::string(ReasonText(notice.reason))},
                       {"Headline", guard == nullptr ? headline : guard(headline)}},
  };
  for (const NoticeAlert& alert : notice.alerts) {
    // A template would take an event that is over for an alert that fires.
    if (alert.firing() && !notice.StillFires(alert)) continue;
    data.alerts.push_back({
        .firing = alert.firing(),
        .labels = Guarded(alert.labels, guard),
        .annotations = Guarded(alert.annotations, guard),
        .starts_at = alert.starts_at,
        .ends_at = alert.firing() ? std::nullopt : std::optional(alert.ends_at),
        .generator_url = alert.generator_url,
        .fingerprint = alert.fingerprint,
        .value = alert.value,
        .console_url = AlertPageUrl(notice, alert),
        .ending = std::string(KnownEnding(alert)),
        .is_posted = alert.reference.empty(),
    });
  }
  return data;
}

std::string TemplateFailureNote(const absl::Status& error) {
  return fmt::format(" (the template failed: {})", Message(error));
}

std::string RenderOr(const NoticeTemplate& text, const NoticeData& data, std::string fallback) {
  if (text.empty()) return fallback;
  absl::StatusOr<std::string> rendered = text.Render(data);
  if (rendered.ok()) return *std::move(rendered);
  return fallback + TemplateFailureNote(rendered.status());
}

}  // namespace tocsin::rules
