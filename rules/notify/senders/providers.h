// The services that notices are sent to over HTTP. Each function reads the keys of one channel or
// provider, and is defined in the file that its comment names. Mail is in email.h.
//
// To add a notifier: write its reader, which gives an HttpChannel the function that builds its
// request. Declare it here, and list it in channels.cc (an SMS provider, in phone.cc). Add any key
// that holds a secret to IsSecretKey.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rules/notify/outbox/destination.h"
#include "rules/notify/senders/http_sender.h"
#include "rules/notify/senders/sms_text.h"

namespace tocsin::rules {

class Settings;

// An account that sends text messages or makes calls.
struct PhoneProvider {
  HttpSettings client;
  // A RequestBuilder that also takes a number from NormalizePhoneNumber.
  std::function<absl::StatusOr<http::Request>(const std::string&, const Notice&, Millis)> build;
  ReplyClassifier classify;
  RateLimit rate_limit;
  bool needs_country_code = true;
  // A Destination's `listed`. Empty unless texts can be answered.
  std::function<AlertIndexes(const Notice&)> listed;

  std::shared_ptr<const Sender> SenderFor(const std::string& number) const;
};

// channels.cc. Whether a channel's readers may acknowledge and silence from its notices.
bool AllowsActions(Settings& settings);

// phone.cc. The first two read `notifiers.sms` and `notifiers.voice`.
PhoneProvider ReadSmsProvider(Settings& settings);
PhoneProvider ReadVoiceProvider(Settings& settings);
// A contact's `phone`: a text destination and a voice destination, as far as those are set up.
std::vector<Destination> ReadPhone(Settings& settings);
SmsStyle ReadSmsStyle(Settings& settings, std::string_view text_key);
std::string ReadPhoneNumber(Settings& settings, std::string_view key, bool needs_country_code);

// webhook.cc
std::vector<Destination> ReadWebhook(Settings& settings);
PhoneProvider ReadSmsGateway(Settings& settings);

// Each in the file of its name.
std::vector<Destination> ReadDiscord(Settings& settings);
std::vector<Destination> ReadIncidentIo(Settings& settings);
std::vector<Destination> ReadJira(Settings& settings);
std::vector<Destination> ReadMattermost(Settings& settings);
std::vector<Destination> ReadOpsgenie(Settings& settings);
std::vector<Destination> ReadPagerDuty(Settings& settings);
std::vector<Destination> ReadPushover(Settings& settings);
std::vector<Destination> ReadRocketChat(Settings& settings);
std::vector<Destination> ReadSlack(Settings& settings);
std::vector<Destination> ReadTelegram(Settings& settings);
std::vector<Destination> ReadVictorOps(Settings& settings);
std::vector<Destination> ReadWebex(Settings& settings);
std::vector<Destination> ReadWeChat(Settings& settings);

// chat_bots.cc
std::vector<Destination> ReadDingTalk(Settings& settings);
std::vector<Destination> ReadFeishu(Settings& settings);

// teams.cc
std::vector<Destination> ReadTeams(Settings& settings);
std::vector<Destination> ReadTeamsConnector(Settings& settings);

// twilio.cc
PhoneProvider ReadTwilioSms(Settings& settings);
PhoneProvider ReadTwilioVoice(Settings& settings);

// alibaba_sms.cc
PhoneProvider ReadAlibabaSms(Settings& settings);
struct AlibabaKey {
  std::string id;
  std::string secret;
  std::string session_token;  // for temporary keys
};
// Adds the headers of ACS3-HMAC-SHA256, and signs all the headers that the request has. Its URL
// must be valid, with its query, if any, sorted and made by FormEncode. The nonce must be new for
// each attempt.
void SignForAlibaba(http::Request& request, const AlibabaKey& key, std::string_view nonce,
                    Millis now);

// sns.cc
PhoneProvider ReadSnsSms(Settings& settings);
// An item of Alertmanager's `sns_configs`.
std::vector<Destination> ReadSnsReceiver(Settings& settings);

}  // namespace tocsin::rules
