#include "rules/notify/senders/notifiers.h"

#include <algorithm>
#include <iterator>
#include <system_error>
#include <utility>

#include "base/file.h"
#include "base/strings.h"
#include "base/yaml_fields.h"
#include "rules/notify/outbox/records.h"
#include "rules/notify/senders/http_settings.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/settings.h"

namespace tocsin::rules {
namespace {

// The keys of `global` for receivers, and their defaults.
constexpr std::pair<std::string_view, std::string_view> kReceiverDefaults[] = {
    {"jira_api_url", ""},
    {"mattermost_webhook_url", ""},
    {"opsgenie_api_key", ""},
    {"opsgenie_api_url", "https://api.opsgenie.com/"},
    {"pagerduty_url", "https://events.pagerduty.com/v2/enqueue"},
    {"rocketchat_api_url", "https://open.rocket.chat/"},
    {"rocketchat_token", ""},
    {"rocketchat_token_id", ""},
    {"slack_api_url", ""},
    {"slack_app_token", ""},
    {"slack_app_url", "https://slack.com/api/chat.postMessage"},
    {"slack_signing_secret", ""},
    {"telegram_api_url", "https://api.telegram.org"},
    {"telegram_bot_token", ""},
    {"victorops_api_key", ""},
    {"victorops_api_url", "https://alert.victorops.com/integrations/generic/20131114/alert/"},
    {"webex_api_url", "https://webexapis.com/v1/messages"},
    {"wechat_api_corp_id", ""},
    {"wechat_api_secret", ""},
    {"wechat_api_url", "https://qyapi.weixin.qq.com/cgi-bin/"},
};

absl::Status ReadTemplateFiles(const YamlNode& node, SettingsScope& scope, Notifiers& notifiers) {
  ASSIGN_OR_RETURN(const std::vector<NamedFile> files,
                   ReadFilePatterns(node, notifiers.folder, scope.warnings));
  for (const NamedFile& file : files) {
    if (std::error_code error; !std::filesystem::exists(file.path, error)) {
      AddWarning(file.pattern, "no file matches " + Quote(file.path.string()), scope.warnings);
      continue;
    }
    const absl::StatusOr<std::string> text = ReadFile(file.path);
    RETURN_IF_ERROR(node.Locate(text.status()));
    RETURN_IF_ERROR(notifiers.templates.Add(*text, file.path.string()));
    scope.all_read += *text;
  }
  return absl::OkStatus();
}

std::string ReadReceiverDefault(Settings& global, std::string_view key, std::string_view fallback) {
  if (!key.ends_with("_url")) return IsSecretKey(key) ? global.Secret(key) : global.Text(key);
  return global.TextOrFile(key).empty() ? std::string(fallback) : global.Url(key);
}

void ReadGlobal(const YamlNode& node, SettingsScope& scope, Notifiers& notifiers) {
  Settings global(node, scope);
  notifiers.http = ReadHttpConfig(global, {});
  notifiers.mail.server = ReadMailServer(global, "smtp_", {});
  notifiers.mail.from = global.Template("smtp_from");
  for (const auto& [key, fallback] : kReceiverDefaults) {
    notifiers.receiver_defaults[std::string(key)] = ReadReceiverDefault(global, key, fallback);
  }
  notifiers.global_keys = global.TakeKnownKeys();
}

std::vector<http::IpNetwork> ReadNetworks(Settings& settings, std::string_view key) {
  std::vector<http::IpNetwork> networks;
  for (const std::string& text : settings.Texts(key)) {
    if (const std::optional<http::IpNetwork> network = http::IpNetwork::Parse(text)) {
      networks.push_back(*network);
    } else {
      settings.Fail(key, "{} is not a network such as 10.0.0.0/8", Quote(text));
    }
  }
  return networks;
}

void ReadProviders(const YamlNode& node, SettingsScope& scope, Notifiers& notifiers) {
  Settings providers(node, scope);
  if (Settings email = providers.Child("email"); email.present()) {
    notifiers.mail = ReadMailSettings(email);
    if (notifiers.mail.server.smarthost.empty()) email.RequiredText("smarthost");
    if (notifiers.mail.from.empty()) email.RequiredText("from");
  }
  if (Settings sms = providers.Child("sms"); sms.present()) notifiers.sms = ReadSmsProvider(sms);
  if (Settings voice = providers.Child("voice"); voice.present()) {
    notifiers.voice = ReadVoiceProvider(voice);
  }
  Settings api = providers.Child("api_receivers");
  notifiers.api_policy = {ReadNetworks(api, "allow_networks"), ReadNetworks(api, "deny_networks")};
}

void ReadHeartbeat(const YamlNode& node, SettingsScope& scope, Notifiers& notifiers) {
  if (!node.present()) return;
  Settings heartbeat(node, scope, "url");
  notifiers.heartbeat = {ReadWebhook(heartbeat)[0].sender, heartbeat.Duration("interval", kMinute)};
}

// All but the template files.
absl::Status ReadNotifierSettings(SettingsScope& scope, Notifiers& notifiers) {
  ReadGlobal(notifiers.config["global"], scope, notifiers);
  ReadProviders(notifiers.config["notifiers"], scope, notifiers);
  notifiers.secrets = *scope.secrets;
  notifiers.revision = StableHash(scope.all_read);
  ReadHeartbeat(notifiers.config["heartbeat"], scope, notifiers);
  notifiers.files = scope.files;
  return scope.first_error;
}

}  // namespace

std::string_view Notifiers::Global(std::string_view key) const {
  if (const auto given = receiver_defaults.find(key); given != receiver_defaults.end()) {
    return given->second;
  }
  const auto* known = std::ranges::find(kReceiverDefaults, key, [](auto row) { return row.first; });
  TOCSIN_CHECK(known != std::end(kReceiverDefaults));
  return known->second;
}

absl::StatusOr<std::shared_ptr<const Notifiers>> ReadNotifiers(const YamlNode& config,
                                                               const std::filesystem::path& folder,
                                                               std::vector<std::string>& warnings) {
  auto notifiers = std::make_shared<Notifiers>();
  notifiers->config = config;
  notifiers->folder = folder;
  SettingsScope scope{*notifiers, Trust::kFile, false, warnings, std::make_shared<Secrets>()};
  RETURN_IF_ERROR(ReadTemplateFiles(config["templates"], scope, *notifiers));
  RETURN_IF_ERROR(ReadNotifierSettings(scope, *notifiers));
  return notifiers;
}

absl::StatusOr<std::shared_ptr<const Notifiers>> WithSecretFiles(const Notifiers& notifiers,
                                                                 SecretFiles files) {
  auto rebuilt = std::make_shared<Notifiers>();
  rebuilt->config = notifiers.config;
  rebuilt->folder = notifiers.folder;
  rebuilt->templates = notifiers.templates;
  std::vector<std::string> repeated_warnings;
  SettingsScope scope{*rebuilt, Trust::kFile, false, repeated_warnings,
                      std::make_shared<Secrets>()};
  scope.files = std::move(files);
  RETURN_IF_ERROR(ReadNotifierSettings(scope, *rebuilt));
  return rebuilt;
}

}  // namespace tocsin::rules
