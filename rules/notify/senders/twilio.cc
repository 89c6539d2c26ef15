// Text messages and calls through Twilio.
#include "base/strings.h"
#include "rules/notify/senders/http_settings.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/settings.h"
#include "rules/notify/senders/wording.h"

namespace tocsin::rules {
namespace {

struct TwilioAccount {
  HttpSettings client;
  std::string url;
  std::string authorization;
  TextPairs fields;  // the same in every request

  http::Request Request(TextPairs own) const {
    own.insert(own.end(), fields.begin(), fields.end());
    return {.method = "POST",
            .url = url,
            .headers = {{"Content-Type", std::string(kFormContentType)},
                        {"Authorization", authorization}},
            .body = FormEncode(own)};
  }
};

TwilioAccount ReadTwilioAccount(Settings& settings, std::string_view resource) {
  const std::string sid = settings.RequiredText("account_sid");
  // An API key replaces the account's id as the user name, but not in the path.
  const std::string user = settings.Text("api_key_sid", sid);
  const std::string authorization =
      http::BasicAuthorization(user, settings.RequiredSecret("auth_token"));
  settings.scope().secrets->Add(authorization.substr(authorization.find(' ') + 1));
  return {.client = ReadProviderClient(settings),
          .url = fmt::format("{}/2010-04-01/Accounts/{}/{}.json",
                             settings.BaseUrl("base_url", "https://api.twilio.com"),
                             PercentEncode(sid), resource),
          .authorization = authorization};
}

SendResult ClassifyTwilio(const http::Reply& reply) {
  if (reply.status / 100 == 2) {
    return Acceptance(reply, "queued " + JsonField(reply.body, "sid").value_or(""));
  }
  // Too many messages between two numbers, which are then held for 30 seconds; a full queue.
  if (IsOneOf(JsonField(reply.body, "code"), {"14107", "21611"})) {
    return Throttled(reply, 30 * kSecond);
  }
  return ClassifyFailure(reply);
}

std::string Speech(const Notice& notice) {
  const std::vector<AlertWords> alerts = DescribeAlerts(notice);
  const AlertWords& first = LeadingAlert(alerts);
  std::string speech = fmt::format("This is Tocsin. {}: {}.", ToLower(first.state), first.name);
  if (!first.summary.empty()) speech += " " + Shorten(first.summary, 300);
  if (alerts.size() > 1) speech += fmt::format(" And {} more.", alerts.size() - 1);
  return speech;
}

}  // namespace

PhoneProvider ReadTwilioSms(Settings& settings) {
  // Twilio's own default would let a message wait in its queue for ten hours.
  constexpr int kValiditySeconds = 3600;
  TwilioAccount account = ReadTwilioAccount(settings, "Messages");
  const std::string service = settings.Text("messaging_service_sid");
  const std::string from = service.empty() ? settings.RequiredText("from") : settings.Text("from");
  // The sender may also be a name.
  if (!from.empty()) account.fields.emplace_back("From", NormalizePhoneNumber(from).value_or(from));
  if (!service.empty()) account.fields.emplace_back("MessagingServiceSid", service);
  account.fields.emplace_back("ValidityPeriod", std::to_string(kValiditySeconds));
  const SmsStyle style = ReadSmsStyle(settings, "text");
  const auto build = [=](const std::string& number, const Notice& notice, Millis now) {
    return account.Request({{"To", number}, {"Body", SmsText(notice, style, now)}});
  };
  PhoneProvider provider = {account.client, build, ClassifyTwilio,
                            ReadRateLimit(settings, account.url, 100, kSecond)};
  if (!settings.Flag("replies", false)) {
    settings.WithoutEffect({"account_auth_token", "account_auth_token_file"},
                           R"("replies" is off)");
    return provider;
  }
  // Twilio signs with the account's own token, never with an API key.
  provider.client.signing_secret =
      settings.Has("api_key_sid")
          ? settings.RequiredSecret("account_auth_token")
          : settings.Secret("account_auth_token", settings.Secret("auth_token"));
  provider.listed = [style](const Notice& notice) { return AlertsInSms(notice, style); };
  return provider;
}

PhoneProvider ReadTwilioVoice(Settings& settings) {
  TwilioAccount account = ReadTwilioAccount(settings, "Calls");
  account.fields.emplace_back("From", ReadPhoneNumber(settings, "from", true));
  const NoticeTemplate text = settings.Template("text");
  const std::string language = settings.Text("language", "en-US");
  const auto build = [=](const std::string& number, const Notice& notice, Millis now) {
    // Even if every character needs an entity, the document stays within Twilio's 4,000.
    constexpr size_t kMaxSpeechBytes = 600;
    const std::string speech = RenderOr(text, TemplateDataFor(notice, now), Speech(notice));
    const std::string twiml =
        fmt::format(R"(<Response><Say loop="3" language="{}">{}</Say></Response>)",
                    MarkupEscape(language), MarkupEscape(Shorten(speech, kMaxSpeechBytes)));
    return account.Request({{"To", number}, {"Twiml", twiml}});
  };
  return {account.client, build, ClassifyTwilio, ReadRateLimit(settings, account.url, 10, kSecond)};
}

}  // namespace tocsin::rules
