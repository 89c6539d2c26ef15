// Takes the presses of Slack's buttons, and the answers to texts that Twilio passes on.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "rules/alerting.h"
#include "rules/notify/config.h"
#include "rules/notify/senders/encoding.h"
#include "server/api/actions/act.h"
#include "server/api/actions/action_routes.h"
#include "server/api/actions/provider_requests.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kTwilioPath = "/api/v1/actions/twilio";
constexpr size_t kMaxAlertsInAnswer = 3;

absl::StatusOr<std::string_view> SignatureIn(const HttpRequest& request, std::string_view header) {
  if (request.Header(header).empty()) return InvalidArgument("the header {} is missing", header);
  return request.Header(header);
}

absl::StatusOr<HttpResponse> ServeSlackPress(rules::Alerting& alerting,
                                             const HttpRequest& request) {
  rules::NotifyService& notify = alerting.notify();
  const Millis now = notify.clock().Now();
  ASSIGN_OR_RETURN(const std::string_view signature, SignatureIn(request, kSlackSignatureHeader));
  // Each channel may have an app of its own, so the button says whose secret applies.
  ASSIGN_OR_RETURN(const SlackPress press, ParseSlackPress(request.body));
  const auto sent = notify.sent_notices().Find(now, rules::ActionKind::kButton, press.token);
  RETURN_IF_ERROR(WithContext(sent.status(), "the button does not work"));
  ASSIGN_OR_RETURN(const auto recipient, RecipientOf(notify, *sent));
  RETURN_IF_ERROR(CheckSlackSignature(request, recipient->sender->SigningSecret(), now));
  RETURN_IF_ERROR(notify.sent_notices().TakeRequest(now, fmt::format("slack {}", signature)));
  ASSIGN_OR_RETURN(const std::vector<AlertOutcome> outcomes,
                   ActOn(notify, *sent, press.action, press.actor));
  // Slack then marks the button as failed.
  const auto refused = std::ranges::find_if(outcomes, &AlertOutcome::refused);
  if (refused != outcomes.end()) return Aborted("{}", refused->words);
  return TextResponse(200, "");
}

std::string SmsTitle(const AlertOutcome& outcome) {
  return outcome.labels.empty() ? "The alert" : rules::Shorten(AlertTitle(outcome.labels), 60);
}

// The codes of the texts that have something left to acknowledge.
std::string OpenTexts(rules::NotifyService& notify, const std::string& number) {
  const Millis now = notify.clock().Now();
  std::string lines;
  std::set<std::string> listed;
  for (const std::string& code : notify.sent_notices().ReplyCodes(now, number)) {
    const auto sent = notify.sent_notices().FindText(now, number, code);
    if (!sent.ok() || !RecipientOf(notify, *sent).ok()) continue;
    std::vector<AlertOutcome> open = OutcomesOf(notify, *sent);
    std::erase_if(open, [](const AlertOutcome& one) { return !one.can_act || one.acknowledged; });
    if (open.empty()) continue;
    std::string what = SmsTitle(open[0]);
    if (open.size() > 1) what += fmt::format(" and {} more", open.size() - 1);
    if (!listed.insert(what).second) continue;
    if (listed.size() > kMaxAlertsInAnswer) return lines + "\n...";
    lines += fmt::format("\nACK {} for {}", code, what);
  }
  return lines;
}

absl::StatusOr<std::string> ObeySms(rules::NotifyService& notify, const std::string& number,
                                    std::string_view text) {
  ASSIGN_OR_RETURN(const SmsCommand command, ParseSmsCommand(text));
  auto sent = notify.sent_notices().FindText(notify.clock().Now(), number, command.code);
  RETURN_IF_ERROR(WithContext(sent.status(), "the code " + command.code + " does not work"));
  ASSIGN_OR_RETURN(const auto recipient, RecipientOf(notify, *sent));
  if (command.all)
    sent->alerts.insert(sent->alerts.end(), sent->unlisted.begin(), sent->unlisted.end());
  ASSIGN_OR_RETURN(std::vector<AlertOutcome> outcomes,
                   ActOn(notify, *sent, command.action, {recipient->owner, "SMS reply"}));
  std::ranges::stable_partition(outcomes, &AlertOutcome::refused);
  std::vector<std::string> lines;
  for (const AlertOutcome& outcome : outcomes) {
    if (lines.size() == kMaxAlertsInAnswer) {
      lines.push_back(fmt::format("+{} more", outcomes.size() - kMaxAlertsInAnswer));
      break;
    }
    lines.push_back(fmt::format("{}: {}.", SmsTitle(outcome), rules::Shorten(outcome.words, 160)));
  }
  if (!command.all && !sent->unlisted.empty()) {
    lines.push_back(fmt::format("{} more did not fit in that text. For those too, reply {} {} ALL",
                                sent->unlisted.size(),
                                command.action.silence_for ? "SILENCE" : "ACK", command.code));
  }
  return Join(lines, "\n");
}

// Twilio sends `text`, if there is any, back to the phone.
HttpResponse TwimlResponse(std::string_view text) {
  const std::string message =
      text.empty() ? "" : fmt::format("<Message>{}</Message>", rules::MarkupEscape(text));
  return {.content_type = "text/xml; charset=utf-8",
          .body = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?><Response>{}</Response>)",
                              message)};
}

absl::StatusOr<HttpResponse> ServeSmsReply(rules::Alerting& alerting, const HttpRequest& request) {
  rules::NotifyService& notify = alerting.notify();
  ASSIGN_OR_RETURN(const std::string_view signature, SignatureIn(request, kTwilioSignatureHeader));
  ASSIGN_OR_RETURN(const HttpParams form, HttpParams::FromQuery(request.body));
  const std::string number(form.Get("From"));
  // All phones share one account.
  const std::shared_ptr<const rules::NotifyConfig> config = notify.config();
  const rules::Destination* phone = nullptr;
  for (const rules::Contact& contact : config->contacts) {
    for (const rules::Destination& each : contact.destinations) {
      if (each.actions != rules::ActionKind::kReply) continue;
      if (phone == nullptr || each.address == number) phone = &each;
    }
  }
  if (phone == nullptr)
    return NotFound(R"(no phone can answer: "replies" is off in notifiers.sms)");
  const std::string url = fmt::format("{}{}{}{}", alerting.options().external_url, kTwilioPath,
                                      request.query.empty() ? "" : "?", request.query);
  RETURN_IF_ERROR(CheckTwilioSignature(signature, url, form.all(), phone->sender->SigningSecret()));
  // A stranger's text costs no answer, and Twilio itself answers STOP and HELP.
  if (phone->address != number || form.Find("OptOutType")) return TwimlResponse("");
  const std::string_view id = form.Get("MessageSid");
  if (id.empty()) return InvalidArgument("the field MessageSid is missing");
  RETURN_IF_ERROR(
      notify.sent_notices().TakeRequest(notify.clock().Now(), fmt::format("twilio {}", id)));

  const absl::StatusOr<std::string> answer = ObeySms(notify, number, form.Get("Body"));
  if (answer.ok()) return TwimlResponse(*answer);
  return TwimlResponse(
      fmt::format("That did not work: {}.{}", Message(answer.status()), OpenTexts(notify, number)));
}

}  // namespace

RouteTable<rules::Alerting> ProviderRoutes() {
  // Slack's payload repeats the whole message.
  return {{"POST", "/api/v1/actions/slack", ServeSlackPress, {.max_body_bytes = size_t{1} << 20}},
          {"POST", std::string(kTwilioPath), ServeSmsReply, {.max_body_bytes = size_t{64} << 10}}};
}

}  // namespace tocsin::server
