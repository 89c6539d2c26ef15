// The built-in HTML of a mail: see NoticeHtml in wording.h.
#include <fmt/core.h>

#include "rules/model/trace_url.h"
#include "rules/notify/senders/encoding.h"
#include "rules/notify/senders/links.h"
#include "rules/notify/senders/wording.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxHtmlAlerts = 200;
constexpr size_t kMaxHtmlBytes = 1 << 20;

std::string HtmlLink(std::string_view url, std::string_view text) {
  if (!url.starts_with("http://") && !url.starts_with("https://")) return "";
  return fmt::format("<a href=\"{}\">{}</a>", MarkupEscape(url), text);
}

std::string HtmlRows(const Labels& pairs) {
  std::string html;
  for (const auto [name, value] : pairs) {
    html += fmt::format(
        "<tr><td style=\"color:#666;padding-right:12px;vertical-align:top\">{}</td>"
        "<td style=\"white-space:pre-wrap\">{}</td></tr>\n",
        MarkupEscape(name), MarkupEscape(value));
  }
  return html;
}

std::string HtmlAlert(const Notice& notice, const AlertWords& words) {
  const NoticeAlert& alert = *words.alert;
  const bool recovered = alert.state == NoticeAlert::State::kRecovered ||
                         alert.state == NoticeAlert::State::kEndedLastFiring;
  const char* colour = recovered                             ? "#2e7d32"
                       : !alert.firing() || words.superseded ? "#757575"
                       : alert.level == Level::kCritical     ? "#c62828"
                                                             : "#ef6c00";
  const std::string trace = HtmlLink(alert.annotations.Get(kTraceAnnotation), "Open the trace");
  return fmt::format(
      "<div style=\"border-left:4px solid {};padding-left:12px;margin:16px 0\">\n"
      "<b>{}: {}</b>\n<p>{}{}{}</p>\n<table>\n{}{}</table>\n<p>{} {}{}</p>\n</div>\n",
      colour, words.state, MarkupEscape(words.name), words.value, words.value.empty() ? "" : ", ",
      words.time, HtmlRows(alert.annotations), HtmlRows(alert.labels.Without("alertname")),
      HtmlLink(AlertPageUrl(notice, alert), "Open the alert"), trace.empty() ? "" : trace + " ",
      HasOutsideSource(notice, alert) ? HtmlLink(alert.generator_url, "Source") : "");
}

}  // namespace

std::string NoticeHtml(const Notice& notice) {
  std::string html =
      fmt::format("<!DOCTYPE html>\n<html><body style=\"font-family:sans-serif\">\n<h3>{}</h3>\n",
                  MarkupEscape(Headline(notice)));
  if (const std::string preamble = Preamble(notice); !preamble.empty()) {
    html += fmt::format("<p>{}</p>\n", MarkupEscape(preamble));
  }
  if (!notice.actions.link.empty()) {
    html +=
        fmt::format("<p><b>{}</b></p>\n", HtmlLink(notice.actions.link, "Acknowledge or silence"));
  }
  size_t shown = 0;
  for (const AlertWords& words : DescribeAlerts(notice)) {
    if (shown == kMaxHtmlAlerts || html.size() > kMaxHtmlBytes) break;
    html += HtmlAlert(notice, words);
    ++shown;
  }
  if (shown < notice.alerts.size()) {
    html += fmt::format("<p>... and {} more</p>\n", notice.alerts.size() - shown);
  }
  return html + fmt::format("<p>{}</p>\n</body></html>\n",
                            HtmlLink(NoticePageUrl(notice), "Open in Tocsin"));
}

}  // namespace tocsin::rules
