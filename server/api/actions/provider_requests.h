// Reads what Slack and Twilio post, and checks their signatures.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/api/actions/act.h"
#include "server/net/http/request.h"

namespace tocsin::server {

inline constexpr std::string_view kSlackSignatureHeader = "X-Slack-Signature";
inline constexpr std::string_view kTwilioSignatureHeader = "X-Twilio-Signature";

struct SlackPress {
  NoticeAction action;
  std::string token;  // the button's value
  Actor actor;
};

// From the form of a `block_actions` request. Nothing in it can be trusted before
// CheckSlackSignature.
absl::StatusOr<SlackPress> ParseSlackPress(std::string_view body);

// PermissionDenied unless it was signed with `secret` within five minutes of `now`.
absl::Status CheckSlackSignature(const HttpRequest& request, std::string_view secret, Millis now);

// `url` is the one that Twilio was given, with its query. `form` is the body's fields.
absl::Status CheckTwilioSignature(std::string_view signature, const std::string& url,
                                  HttpFields form, std::string_view secret);

struct SmsCommand {
  NoticeAction action;
  std::string code;
  bool all = false;  // also the alerts that the text only counted
};

// Such as "ack 4711" or "Silence 4711 all 4h". A text that only quotes a command is none.
absl::StatusOr<SmsCommand> ParseSmsCommand(std::string_view text);

}  // namespace tocsin::server
