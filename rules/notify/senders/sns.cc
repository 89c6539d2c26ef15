// Messages to phones and topics through AWS SNS.
#include <absl/strings/ascii.h>
#include <pugixml.hpp>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/strings.h"
#include "rules/notify/senders/http_settings.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/settings.h"
#include "rules/notify/senders/wording.h"
#include "storage/backup/aws_credentials.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxTopicMessageBytes = 250'000;
constexpr size_t kMaxSubjectBytes = 99;

struct SnsAccount {
  HttpSettings client;
  std::string url;
  http::AwsSigning key;
  std::string session_token;  // for temporary keys
  // "PhoneNumber", "TopicArn" or "TargetArn".
  std::string target_field = "PhoneNumber";
  SmsStyle style;
  NoticeTemplate subject_template;
  NamedTemplates attributes;

  void AddTopicFields(const std::string& target, const Notice& notice, const NoticeData& data,
                      TextPairs& fields) const {
    const std::string text = RenderOr(style.text, data, LongText(notice, kMaxTopicMessageBytes));
    fields.emplace_back("Message", Shorten(ValidUtf8(text), kMaxTopicMessageBytes));
    const std::string subject = OnOneLine(RenderOr(subject_template, data, Headline(notice)));
    if (!subject.empty()) fields.emplace_back("Subject", Shorten(subject, kMaxSubjectBytes));
    if (!target.ends_with(".fifo")) return;
    fields.emplace_back("MessageGroupId", IncidentKey(notice));
    fields.emplace_back("MessageDeduplicationId", notice.idempotency_key);
  }

  http::Request Build(const std::string& target, const Notice& notice, Millis now) const {
    const NoticeData data = TemplateDataFor(notice, now);
    TextPairs fields = {{"Action", "Publish"}, {"Version", "2010-03-31"}, {target_field, target}};
    if (target_field == "PhoneNumber") {
      fields.emplace_back("Message", SmsText(notice, style, now));
    } else {
      AddTopicFields(target, notice, data, fields);
    }
    int number = 0;
    for (const auto& [name, text] : attributes) {
      std::string value = RenderOr(text, data);
      if (value.empty()) continue;
      const std::string entry = fmt::format("MessageAttributes.entry.{}.", ++number);
      fields.emplace_back(entry + "Name", name);
      fields.emplace_back(entry + "Value.DataType", "String");
      fields.emplace_back(entry + "Value.StringValue", std::move(value));
    }
    http::Request request{
        .method = "POST",
        .url = url + "/",
        .headers = {{"content-type", fmt::format("{}; charset=utf-8", kFormContentType)}},
        .body = FormEncode(fields),
        .aws_signing = key};
    if (!session_token.empty()) request.headers.emplace_back("x-amz-security-token", session_token);
    return request;
  }
};

SendResult ClassifySns(const http::Reply& reply) {
  pugi::xml_document answer;
  answer.load_buffer(reply.body.data(), reply.body.size());
  const auto text_of = [&](std::string_view name) -> std::string {
    return answer.find_node([&](const pugi::xml_node& node) { return node.name() == name; })
        .child_value();
  };
  const std::string id = text_of("MessageId");
  if (reply.status / 100 == 2 && !id.empty()) return Acceptance(reply, id);
  // ClassifyFailure knows the codes with "Throttl" in them.
  if (text_of("Code") == "RequestLimitExceeded") return Throttled(reply);
  return ClassifyFailure(reply);
}

void ReadAwsKey(Settings& settings, std::string_view default_region, SnsAccount& account) {
  const std::string region = settings.Text("region", default_region);
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-'; };
  if (!std::ranges::all_of(region, allowed)) {
    settings.Fail("region", "{} is not a region", Quote(region));
  }
  account.key = {OnOneLine(settings.Text("access_key")), settings.Secret("secret_key"), region,
                 "sns"};
  account.session_token = OnOneLine(settings.Secret("session_token"));
}

std::string ReadSnsUrl(Settings& settings, std::string_view key, std::string_view region) {
  if (region.empty()) settings.Fail("region", "\"region\" is missing");
  return settings.BaseUrl(key, "https://" + AwsHost("sns", region));
}

void ReadSnsAttributes(Settings& settings, SnsAccount& account) {
  account.attributes = settings.TemplateMap("attributes");
  // Without a type a text message counts as advertising, which carriers may delay or drop.
  constexpr std::string_view kType = "AWS.SNS.SMS.SMSType";
  const auto is_type = [&](const auto& attribute) { return attribute.first == kType; };
  if (account.target_field == "PhoneNumber" && std::ranges::none_of(account.attributes, is_type)) {
    account.attributes.emplace_back(kType, settings.Compile("attributes", "Transactional"));
  }
}

NoticeTemplate ReadSnsTarget(Settings& settings, SnsAccount& account) {
  const std::string topic = settings.Text("topic_arn");
  const std::string endpoint = settings.Text("target_arn");
  const std::string phone = settings.Text("phone_number");
  if (!topic.empty() + !endpoint.empty() + !phone.empty() != 1) {
    settings.Fail("", "give exactly one of topic_arn, target_arn and phone_number");
  }
  if (!phone.empty()) {
    const bool is_plain = phone.find("{{") == std::string::npos;
    return settings.Compile("phone_number",
                            is_plain ? ReadPhoneNumber(settings, "phone_number", true) : phone);
  }
  account.target_field = topic.empty() ? "TargetArn" : "TopicArn";
  return settings.Template(topic.empty() ? "target_arn" : "topic_arn");
}

PhoneProvider SnsProvider(Settings& settings, const SnsAccount& account) {
  return {account.client, std::bind_front(&SnsAccount::Build, account), ClassifySns,
          ReadRateLimit(settings, account.url + account.key.access_key, 10, kSecond / 10)};
}

}  // namespace

PhoneProvider ReadSnsSms(Settings& settings) {
  SnsAccount account{.client = ReadProviderClient(settings)};
  ReadAwsKey(settings, "", account);
  settings.RequiredText("access_key");
  settings.RequiredSecret("secret_key");
  account.url = ReadSnsUrl(settings, "base_url", account.key.region);
  account.style = ReadSmsStyle(settings, "text");
  ReadSnsAttributes(settings, account);
  return SnsProvider(settings, account);
}

std::vector<Destination> ReadSnsReceiver(Settings& settings) {
  SnsAccount account{.client = ReadChannelClient(settings, "api_url")};
  const NoticeTemplate target = ReadSnsTarget(settings, account);
  const std::vector<std::string_view> arn = Split(target.text(), ':');
  {
    Settings sigv4 = settings.Child("sigv4");
    sigv4.WithoutEffect({"profile", "external_id", "use_fips_sts_endpoint"},
                        "Tocsin signs with access_key and secret_key alone");
    sigv4.WithoutEffect({"service_name"}, R"(the service is always "sns")");
    ReadAwsKey(sigv4, arn.size() > 3 ? arn[3] : "", account);
    if (!sigv4.Text("role_arn").empty() || account.key.access_key.empty() ||
        account.key.secret_key.empty()) {
      settings.Fail("sigv4",
                    "SNS needs sigv4.access_key and secret_key of a user that may publish, and no "
                    "role_arn: Tocsin takes no AWS role, profile or key from its surroundings");
    }
  }
  settings.WithoutEffect({"use_aws_http_client"}, "Tocsin has one HTTP client");
  account.url = ReadSnsUrl(settings, "api_url", account.key.region);
  account.style = ReadSmsStyle(settings, "message");
  if (account.style.text.empty()) {
    account.style.text = settings.TemplateOrRedefined("message", "sns.default.message");
  }
  account.subject_template = settings.TemplateOrRedefined("subject", "sns.default.subject");
  ReadSnsAttributes(settings, account);
  const auto build = [=](const Notice& notice, Millis now) -> absl::StatusOr<http::Request> {
    ASSIGN_OR_RETURN(const std::string rendered, target.Render(TemplateDataFor(notice, now)));
    return account.Build(rendered, notice, now);
  };
  // A digest mixes groups, which may have different targets.
  const bool digests = account.target_field == "PhoneNumber" && target.is_plain();
  return {{.channel = "sns",
           .address = target.text(),
           .digest_from = digests ? kPersonDigestFrom : 0,
           .rate_limits = {SnsProvider(settings, account).rate_limit},
           .sender = std::make_shared<HttpSender>(account.client, build, ClassifySns)}};
}

}  // namespace tocsin::rules
