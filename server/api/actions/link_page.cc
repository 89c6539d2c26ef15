// The page that a link in a notice opens. The link's token follows a "#", so a GET does not even
// carry it. A script posts it for the question, and only a button's post changes anything.
#include <algorithm>
#include <string>
#include <vector>

#include "base/sha256.h"
#include "base/status.h"
#include "base/strings.h"
#include "rules/alerting.h"
#include "rules/notify/senders/encoding.h"
#include "server/api/actions/act.h"
#include "server/api/actions/action_routes.h"

namespace tocsin::server {
namespace {

using rules::MarkupEscape;

constexpr size_t kMaxAlertsOnPage = 200;

constexpr std::string_view kActStyle =
    ":root{color-scheme:light dark;font:17px/1.4 system-ui,sans-serif}"
    "body{max-width:34rem;margin:0 auto;padding:1rem;overflow-wrap:anywhere}"
    "h1{font-size:1.4rem}p{margin:.5rem 0}small{opacity:.75}"
    "section{border-left:4px solid #888;padding:.1rem .75rem;margin:1rem 0}"
    "form{position:sticky;bottom:0;background:Canvas;padding:.5rem 0;display:flex;flex-wrap:wrap;"
    "gap:.5rem}form[hidden]{display:none}"
    "button{flex:auto;font:inherit;min-height:3rem;border:1px solid #888;border-radius:.5rem;"
    "background:none;color:inherit}"
    "button[value=acknowledge]{flex-basis:100%;background:#1d4ed8;border:0;color:#fff}";

// A second link in the same tab changes only what follows the "#", and loads no page.
constexpr std::string_view kActScript =
    "function ask(){const form=document.getElementById('open');"
    "form.token.value=location.hash.slice(1);history.replaceState(null,'','act');form.submit()}"
    "addEventListener('hashchange',ask);"
    "if(location.hash||document.getElementById('opening'))ask()";

HttpResponse ActPage(int status, std::string_view title, std::string_view html) {
  static const std::string kActPolicy = fmt::format(
      "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; "
      "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
      Base64(Sha256(kActScript)), Base64(Sha256(kActStyle)));
  return {.status = status,
          .content_type = "text/html; charset=utf-8",
          // With no-referrer, a browser would hide the Origin of the page's own posts.
          .headers = {{"Content-Security-Policy", kActPolicy},
                      {"Referrer-Policy", "same-origin"},
                      {"Cache-Control", "no-store"},
                      {"X-Robots-Tag", "noindex"}},
          .body = fmt::format(
              R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<link rel="icon" href="data:,"><title>{0} · Tocsin</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}<form id="open" method="post" action="act" hidden><input type="hidden" name="token"></form>
<script>{3}</script></body></html>
)",
              title, kActStyle, html, kActScript)};
}

HttpResponse ActErrorPage(const absl::Status& status) {
  const bool is_dead = absl::IsNotFound(status);
  return ActPage(HttpStatusOf(status.code()),
                 is_dead ? "This link does not work" : "That did not work",
                 fmt::format("<p>The reason: {}.</p>\n<p>{}</p>\n", MarkupEscape(Message(status)),
                             is_dead ? "Use the link in a newer notice, or the console."
                                     : "Open the link again, or use the console."));
}

std::string OutcomesHtml(const std::vector<AlertOutcome>& outcomes) {
  std::string html;
  size_t shown = 0;
  size_t ended = 0;
  for (const AlertOutcome& outcome : outcomes) {
    if (outcome.labels.empty()) ++ended;
    if (outcome.labels.empty() || shown == kMaxAlertsOnPage) continue;
    ++shown;
    html += fmt::format(
        "<section><p><b>{}</b> <small>{}</small></p><p>{}</p><p><i>{}</i></p></section>\n",
        MarkupEscape(rules::Shorten(AlertTitle(outcome.labels), 1000)),
        Name(rules::LevelOf(outcome.labels)),
        MarkupEscape(rules::Shorten(outcome.annotations.Get("summary"), 1000)),
        MarkupEscape(outcome.words));
  }
  if (const size_t more = outcomes.size() - shown - ended; more > 0) {
    html += fmt::format("<p>And {} more.</p>\n", more);
  }
  if (ended == 0) return html;
  return html + fmt::format("<p>{} ended. An alert that fires again has a new notice.</p>\n",
                            ended > 1              ? fmt::format("{} alerts have", ended)
                            : outcomes.size() == 1 ? "The alert has"
                                                   : "One alert has");
}

HttpResponse QuestionPage(const std::vector<AlertOutcome>& outcomes, std::string_view token,
                          std::string_view contact) {
  const auto count = std::ranges::count_if(outcomes, &AlertOutcome::can_act);
  if (count == 0) return ActPage(200, "Nothing to do here", OutcomesHtml(outcomes));
  const bool any_open = std::ranges::any_of(
      outcomes, [](const AlertOutcome& one) { return one.can_act && !one.acknowledged; });
  std::string buttons;
  const auto add = [&buttons](std::string_view value, std::string_view label) {
    buttons += fmt::format(R"(<button name="action" value="{}">{}</button>)", value, label);
  };
  if (any_open)
    add("acknowledge", count > 1 ? fmt::format("Acknowledge all {}", count) : "Acknowledge");
  for (const std::string_view time : {"1h", "4h", "24h"}) {
    add(fmt::format("silence {}", time), fmt::format("Silence {}", time));
  }
  return ActPage(
      200, any_open ? "Acknowledge or silence?" : "Already acknowledged",
      fmt::format(R"({}<p><small>Acknowledging stops repeats and escalation. A silence holds
back notices for a time. You act as <b>{}</b>.</small></p>
<form method="post" action="act"><input type="hidden" name="token" value="{}">{}</form>
)",
                  OutcomesHtml(outcomes), MarkupEscape(contact), MarkupEscape(token), buttons));
}

absl::StatusOr<HttpResponse> ServeOpeningPage(rules::Alerting& /*alerting*/,
                                              const HttpRequest& /*request*/) {
  return ActPage(200, "Opening the notice",
                 R"(<p id="opening"></p><noscript>This page needs JavaScript.</noscript>)");
}

absl::StatusOr<HttpResponse> ServeLinkPost(rules::Alerting& alerting, const HttpRequest& request) {
  rules::NotifyService& notify = alerting.notify();
  ASSIGN_OR_RETURN(const HttpParams form, HttpParams::FromQuery(request.body));
  const std::string_view token = form.Get("token");
  ASSIGN_OR_RETURN(
      const rules::SentNotice sent,
      notify.sent_notices().Find(notify.clock().Now(), rules::ActionKind::kLink, token));
  ASSIGN_OR_RETURN(const auto recipient, RecipientOf(notify, sent));
  if (!form.Find("action")) return QuestionPage(OutcomesOf(notify, sent), token, recipient->owner);

  const std::vector<std::string_view> words = Split(form.Get("action"), ' ');
  ASSIGN_OR_RETURN(const NoticeAction action,
                   ParseNoticeAction(words[0], words.size() > 1 ? words[1] : ""));
  ASSIGN_OR_RETURN(const std::vector<AlertOutcome> outcomes,
                   ActOn(notify, sent, action, {recipient->owner, recipient->channel + " link"}));
  const auto is_done = [](const AlertOutcome& one) { return one.can_act && !one.refused; };
  std::string title = action.silence_for ? "Silenced" : "Acknowledged";
  if (std::ranges::any_of(outcomes, &AlertOutcome::refused)) title += " only in part";
  if (std::ranges::none_of(outcomes, is_done)) title = "Nothing was changed";
  return ActPage(200, title, OutcomesHtml(outcomes));
}

}  // namespace

RouteTable<rules::Alerting> ActionLinkRoutes() {
  const RouteOptions options = {.max_body_bytes = 4096, .render_error = ActErrorPage};
  return {{"GET", "/act", ServeOpeningPage, options}, {"POST", "/act", ServeLinkPost, options}};
}

}  // namespace tocsin::server
