#include "server/api/actions/provider_requests.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/senders/encoding.h"
#include "rules/notify/senders/http_sender.h"

namespace tocsin::server {
namespace {

// Twilio may sign the URL with its port or without, so its own libraries try both.
std::string WithOtherPortForm(const std::string& url) {
  static const RE2 kParts(R"((?s)(https?)(://(?:\[[^\]]*\]|[^:/?]*))(:\d+)?(.*))");
  std::string scheme;
  std::string host;
  std::string port;
  std::string rest;
  if (!RE2::FullMatch(url, kParts, &scheme, &host, &port, &rest)) return url;
  const std::string_view usual = scheme == "https" ? ":443" : ":80";
  return fmt::format("{}{}{}{}", scheme, host, port.empty() ? usual : "", rest);
}

}  // namespace

absl::StatusOr<SlackPress> ParseSlackPress(std::string_view body) {
  ASSIGN_OR_RETURN(const HttpParams form, HttpParams::FromQuery(body));
  const std::string payload(form.Get("payload"));
  const auto field = [&](std::string_view path) {
    return rules::JsonField(payload, path).value_or("");
  };
  const auto word = [&](std::string_view path) {
    return rules::Shorten(rules::OnOneLine(field(path)), 80);
  };
  const absl::StatusOr<NoticeAction> action = ParseNoticeAction(field("actions/0/action_id"), "");
  if (field("type") != "block_actions" || !action.ok()) {
    return InvalidArgument("the payload is not the press of one of Tocsin's buttons");
  }
  Actor actor = {word("user/username"), "Slack button", word("user/id")};
  if (actor.name.empty()) actor.name = actor.account;
  return SlackPress{*action, field("actions/0/value"), actor};
}

absl::Status CheckSlackSignature(const HttpRequest& request, std::string_view secret, Millis now) {
  constexpr int64_t kMaxAgeSeconds = 300;
  const std::string_view time = request.Header("X-Slack-Request-Timestamp");
  const std::string expected =
      "v0=" + LowerHex(rules::HmacSha256(secret, fmt::format("v0:{}:{}", time, request.body)));
  if (secret.empty() || !rules::IsSameSecret(request.Header(kSlackSignatureHeader), expected)) {
    return PermissionDenied(R"(the signature does not fit the channel's "signing_secret")");
  }
  const int64_t seconds = ParseInt(time).value_or(0);
  if (seconds < now / kSecond - kMaxAgeSeconds || seconds > now / kSecond + kMaxAgeSeconds) {
    return PermissionDenied("the request's time is over five minutes from this server's");
  }
  return absl::OkStatus();
}

absl::Status CheckTwilioSignature(std::string_view signature, const std::string& url,
                                  HttpFields form, std::string_view secret) {
  std::ranges::sort(form);
  std::string fields;
  for (const auto& [name, value] : form) fields.append(name).append(value);
  const auto fits = [&](const std::string& signed_url) {
    return rules::IsSameSecret(signature, Base64(rules::HmacSha1(secret, signed_url + fields)));
  };
  if (!secret.empty() && (fits(url) || fits(WithOtherPortForm(url)))) return absl::OkStatus();
  return PermissionDenied(
      "the signature does not fit the account's auth token, or the webhook's URL does not start "
      "with --web.external-url");
}

absl::StatusOr<SmsCommand> ParseSmsCommand(std::string_view text) {
  static const RE2 kCommand(R"([\s\pZ]*(ack|acknowledge|silence)[\s\pZ]*(\d{4,6})([\s\pZ]+all)?)"
                            R"((?:[\s\pZ]+(?:for )?(\d\w*))?[\s\pZ.!]*)");
  std::string verb;
  std::string all;
  std::string duration;
  SmsCommand command;
  if (!RE2::FullMatch(ToLower(text), kCommand, &verb, &command.code, &all, &duration)) {
    return InvalidArgument("reply ACK or SILENCE with the code of a text");
  }
  command.all = !all.empty();
  ASSIGN_OR_RETURN(command.action,
                   ParseNoticeAction(verb == "ack" ? "acknowledge" : verb, duration));
  return command;
}

}  // namespace tocsin::server
