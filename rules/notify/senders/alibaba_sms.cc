// Text messages through Alibaba Cloud, which sends only templates that it has approved.
#include <re2/re2.h>

#include <algorithm>
#include <vector>

#include "base/http/url.h"
#include "base/json_writer.h"
#include "base/sha256.h"
#include "base/strings.h"
#include "rules/notify/outbox/records.h"
#include "rules/notify/senders/http_settings.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/settings.h"
#include "rules/notify/senders/wording.h"

namespace tocsin::rules {
namespace {

constexpr int kMaxVariableCharacters = 35;
// The phone number has reached its quota of messages, so trying again soon cannot help.
constexpr Millis kFlowControlWait = 10 * kMinute;

// Alibaba refuses a variable that holds a URL, a domain or an IP address, or is too long.
std::string AlibabaVariable(std::string_view text) {
  static const RE2 kScheme("[a-zA-Z]+://");
  static const RE2 kDottedName(R"(([a-zA-Z0-9-])\.([a-zA-Z]))");
  static const RE2 kIpv4(R"((\d+)\.(\d+)\.(\d+)\.(\d+))");
  std::string value = OnOneLine(text);
  RE2::GlobalReplace(&value, kScheme, "");
  RE2::GlobalReplace(&value, kIpv4, R"(\1_\2_\3_\4)");
  while (RE2::GlobalReplace(&value, kDottedName, R"(\1_\2)") > 0) continue;
  size_t end = 0;
  for (int i = 0; i < kMaxVariableCharacters && end < value.size(); ++i) {
    end += Utf8CharLength(std::string_view(value).substr(end));
  }
  return value.empty() ? "-" : value.substr(0, end);
}

TextPairs BuiltInVariables(const Notice& notice) {
  const std::vector<AlertWords> alerts = DescribeAlerts(notice);
  const AlertWords& first = LeadingAlert(alerts);
  return {{"status", first.state},    {"name", first.name},
          {"labels", first.labels},   {"value", first.value},
          {"summary", first.summary}, {"count", std::to_string(alerts.size())}};
}

std::string AlibabaVariables(const NamedTemplates& custom, const Notice& notice, Millis now) {
  TextPairs variables = custom.empty() ? BuiltInVariables(notice) : TextPairs();
  const NoticeData data = TemplateDataFor(notice, now);
  for (const auto& [name, text] : custom) variables.emplace_back(name, RenderOr(text, data));
  for (auto& variable : variables) variable.second = AlibabaVariable(variable.second);
  std::string json;
  JsonWriter(json).StringObject(variables);
  return json;
}

SendResult ClassifyAlibaba(const http::Reply& reply) {
  const std::string code = JsonField(reply.body, "Code").value_or("");
  if (code == "OK") return Acceptance(reply, JsonField(reply.body, "BizId").value_or(""));
  if (IsOneOf(code,
              {"isv.BUSINESS_LIMIT_CONTROL", "isv.DAY_LIMIT_CONTROL", "isv.MONTH_LIMIT_CONTROL"})) {
    return Throttled(reply, kFlowControlWait);
  }
  if (code.starts_with("Throttling")) return Throttled(reply);
  if (code.ends_with(".SYSTEM_ERROR")) return RetryAfter(reply);
  if (IsOneOf(code, {"isv.MOBILE_NUMBER_ILLEGAL", "isv.AMOUNT_NOT_ENOUGH", "isv.OUT_OF_SERVICE",
                     "isv.ACCOUNT_ABNORMAL", "isp.RAM_PERMISSION_DENY", "SignatureDoesNotMatch"})) {
    return AccountRejection(reply);
  }
  return ClassifyFailure(reply);
}

}  // namespace

// It resembles the signature of AWS, but libcurl cannot make it.
void SignForAlibaba(http::Request& request, const AlibabaKey& key, std::string_view nonce,
                    Millis now) {
  request.headers.emplace_back("x-acs-date", FormatUtc("%Y-%m-%dT%H:%M:%SZ", now));
  request.headers.emplace_back("x-acs-signature-nonce", nonce);
  const std::string body_hash = LowerHex(Sha256(request.body));
  request.headers.emplace_back("x-acs-content-sha256", body_hash);
  if (!key.session_token.empty()) {
    request.headers.emplace_back("x-acs-security-token", key.session_token);
  }
  const http::UrlParts url = *http::SplitHttpUrl(request.url);
  request.headers.emplace_back("host", url.host);
  for (auto& header : request.headers) header.first = ToLower(header.first);
  std::ranges::sort(request.headers);
  std::string block;
  std::vector<std::string_view> names;
  for (const auto& [name, value] : request.headers) {
    block += fmt::format("{}:{}\n", name, value);
    names.push_back(name);
  }
  const std::string signed_names = Join(names, ";");
  const std::string canonical = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, url.path,
                                            url.query, block, signed_names, body_hash);
  const std::string signature =
      LowerHex(HmacSha256(key.secret, "ACS3-HMAC-SHA256\n" + LowerHex(Sha256(canonical))));
  request.headers.emplace_back(
      "Authorization", fmt::format("ACS3-HMAC-SHA256 Credential={},SignedHeaders={},Signature={}",
                                   key.id, signed_names, signature));
}

PhoneProvider ReadAlibabaSms(Settings& settings) {
  const HttpSettings client = ReadProviderClient(settings);
  const std::string url = settings.BaseUrl("base_url", "https://dysmsapi.aliyuncs.com");
  const AlibabaKey key = {settings.RequiredText("access_key_id"),
                          settings.RequiredSecret("access_key_secret"),
                          settings.Secret("security_token")};
  const std::string sign_name = settings.RequiredText("sign_name");
  const std::string template_code = settings.RequiredText("template_code");
  const NamedTemplates variables = settings.TemplateMap("template_params");
  const auto build = [=](const std::string& number, const Notice& notice, Millis now) {
    // In the order of their names, as the signature needs.
    const TextPairs query = {{"OutId", notice.idempotency_key},
                             {"PhoneNumbers", number.substr(number.starts_with('+') ? 1 : 0)},
                             {"SignName", sign_name},
                             {"TemplateCode", template_code},
                             {"TemplateParam", AlibabaVariables(variables, notice, now)}};
    http::Request request{.method = "POST",
                          .url = url + "/?" + FormEncode(query),
                          .headers = {{"content-type", std::string(kFormContentType)},
                                      {"x-acs-action", "SendSms"},
                                      {"x-acs-version", "2017-05-25"}}};
    SignForAlibaba(request, key, StableKey(fmt::format("{} {}", request.url, now)), now);
    return request;
  };
  return {client, build, ClassifyAlibaba, ReadRateLimit(settings, key.id, 100, kSecond / 10),
          /*needs_country_code=*/false};
}

}  // namespace tocsin::rules
