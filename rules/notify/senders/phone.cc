// Text messages and calls: the choice of a provider, and a contact's phone.
#include <functional>

#include "base/strings.h"
#include "rules/notify/senders/notifiers.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/settings.h"
#include "rules/notify/senders/wording.h"

namespace tocsin::rules {

std::shared_ptr<const Sender> PhoneProvider::SenderFor(const std::string& number) const {
  return std::make_shared<HttpSender>(client, std::bind_front(build, number), classify);
}

PhoneProvider ReadSmsProvider(Settings& settings) {
  const std::string provider = settings.Text("provider", "twilio");
  if (provider == "twilio") return ReadTwilioSms(settings);
  if (provider == "alibaba") return ReadAlibabaSms(settings);
  if (provider == "sns") return ReadSnsSms(settings);
  if (provider == "http") return ReadSmsGateway(settings);
  settings.Fail("provider", "the provider is {}; it must be twilio, alibaba, sns or http",
                Quote(provider));
  settings.TakeKnownKeys();  // The other keys cannot be understood, so they are not checked.
  return {};
}

PhoneProvider ReadVoiceProvider(Settings& settings) {
  const std::string provider = settings.Text("provider", "twilio");
  if (provider == "twilio") return ReadTwilioVoice(settings);
  settings.Fail("provider", "the provider is {}; it must be twilio", Quote(provider));
  settings.TakeKnownKeys();
  return {};
}

std::vector<Destination> ReadPhone(Settings& settings) {
  const std::optional<PhoneProvider>& sms = settings.notifiers().sms;
  const std::optional<PhoneProvider>& voice = settings.notifiers().voice;
  const bool texts = settings.Flag("sms", true) && sms;
  const bool calls = settings.Flag("voice", true) && voice;
  const std::string number =
      ReadPhoneNumber(settings, "number", calls || (texts && sms->needs_country_code));
  std::vector<Destination> destinations;
  // Beyond each phone's own limit, a storm arrives as digests.
  if (texts) {
    destinations.push_back({.channel = "sms",
                            .address = number,
                            .min_level = Level::kWarning,
                            .digest_from = kPersonDigestFrom,
                            .rate_limits = {sms->rate_limit, {"sms " + number, 10, 10 * kSecond}},
                            .sender = sms->SenderFor(number),
                            .listed = sms->listed});
    if (sms->listed) destinations.back().actions = ActionKind::kReply;
  }
  if (calls) {
    destinations.push_back({.channel = "voice",
                            .address = number,
                            .min_level = Level::kCritical,
                            .send_resolved = false,
                            .digest_from = 2,
                            .rate_limits = {voice->rate_limit, {"voice " + number, 1, kMinute}},
                            .sender = voice->SenderFor(number)});
  }
  if (!sms && !voice) settings.Warn("number", "no text message is sent: notifiers.sms is not set");
  return destinations;
}

SmsStyle ReadSmsStyle(Settings& settings, std::string_view text_key) {
  return {settings.Int("max_segments", SmsStyle().max_segments, 1, 10),
          settings.Template(text_key)};
}

std::string ReadPhoneNumber(Settings& settings, std::string_view key, bool needs_country_code) {
  const std::string text = settings.RequiredText(key);
  const std::optional<std::string> number = NormalizePhoneNumber(text);
  if (!number || (needs_country_code && !number->starts_with('+'))) {
    settings.Fail(key, "{} is not a phone number such as +15555550123", Quote(text));
  }
  return number.value_or("");
}

}  // namespace tocsin::rules
