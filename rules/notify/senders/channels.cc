#include "rules/notify/senders/channels.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/strings.h"
#include "rules/notify/outbox/records.h"
#include "rules/notify/senders/notifiers.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/secret_files.h"
#include "rules/notify/senders/settings.h"

namespace tocsin::rules {
namespace {

struct ChannelKind {
  std::vector<Destination> (*read)(Settings&);
  // Its keys in an Alertmanager receiver and in a contact; empty where it has none.
  std::string_view receiver_key;
  std::string_view contact_key;
  // The key whose value it is if a contact gives a text in place of a map. If that is a secret, the
  // contact may name a file instead, as in `webhook_file`.
  std::string_view shorthand;
};

constexpr ChannelKind kChannelKinds[] = {
    {ReadEmail, "email_configs", "email", "to"},
    {ReadPhone, "", "phone", "number"},
    {ReadWebhook, "webhook_configs", "webhook", "url"},
    {ReadSlack, "slack_configs", "slack", "url"},
    {ReadDingTalk, "dingtalk_configs", "dingtalk", "url"},
    {ReadFeishu, "feishu_configs", "feishu", "url"},
    {ReadTeams, "msteamsv2_configs", "teams", "url"},
    {ReadPagerDuty, "pagerduty_configs", "pagerduty", "routing_key"},
    {ReadSnsReceiver, "sns_configs"},
    {ReadDiscord, "discord_configs"},
    {ReadIncidentIo, "incidentio_configs"},
    {ReadJira, "jira_configs"},
    {ReadMattermost, "mattermost_configs"},
    {ReadTeamsConnector, "msteams_configs"},
    {ReadOpsgenie, "opsgenie_configs"},
    {ReadPushover, "pushover_configs"},
    {ReadRocketChat, "rocketchat_configs"},
    {ReadTelegram, "telegram_configs"},
    {ReadVictorOps, "victorops_configs"},
    {ReadWebex, "webex_configs"},
    {ReadWeChat, "wechat_configs"},
};

// One key under which a contact or a receiver may have channels.
struct ChannelKey {
  std::string name;
  std::vector<Destination> (*read)(Settings&);
  std::string shorthand;
};

std::vector<ChannelKey> ChannelKeys(bool is_receiver) {
  std::vector<ChannelKey> keys;
  for (const ChannelKind& kind : kChannelKinds) {
    const std::string name(is_receiver ? kind.receiver_key : kind.contact_key);
    const std::string shorthand(is_receiver ? "" : kind.shorthand);
    if (!name.empty()) keys.push_back({name, kind.read, shorthand});
    if (IsSecretKey(shorthand)) keys.push_back({name + "_file", kind.read, shorthand + "_file"});
  }
  return keys;
}

// People read these. Other channels lead to programs and trackers, which must not get a link.
bool CanCarryActionLink(std::string_view channel) {
  static constexpr std::string_view kChannels[] = {
      "dingtalk",   "discord", "email", "feishu",   "mattermost", "msteams",
      "rocketchat", "slack",   "teams", "telegram", "webex",      "wechat"};
  return std::ranges::find(kChannels, channel) != std::end(kChannels);
}

void ReadAllowActions(Settings& settings, std::vector<Destination>& destinations) {
  const bool allowed = AllowsActions(settings);
  const bool asked_for = allowed && settings.Has("allow_actions");
  for (Destination& destination : destinations) {
    // An alert's labels could choose who gets the link.
    const bool is_templated = destination.address.find("{{") != std::string::npos;
    if (!allowed || (is_templated && !asked_for)) {
      destination.actions = ActionKind::kNone;
    } else if (destination.actions == ActionKind::kNone &&
               CanCarryActionLink(destination.channel)) {
      destination.actions = ActionKind::kLink;
    }
  }
  if (asked_for && !destinations.empty() && destinations[0].actions == ActionKind::kNone) {
    settings.WithoutEffect({"allow_actions"}, "it is for mail, chat, and texts with \"replies\"");
  }
}

void ReadCommonKeys(Settings& settings, std::vector<Destination>& destinations) {
  const std::string level = ToLower(settings.Text("min_level"));
  if (!level.empty() && !ParseLevel(level)) {
    settings.Fail("min_level", "{} is not info, warning or critical", Quote(level));
  }
  const bool send_resolved = settings.Flag("send_resolved", true);
  const bool digest = settings.Flag("digest", true);
  for (Destination& destination : destinations) {
    if (!digest) destination.digest_from = 0;
    // A phone's keys are for its text messages: calls stay for critical alerts that fire.
    if (destination.channel == "voice") continue;
    destination.min_level = ParseLevel(level).value_or(destination.min_level);
    if (settings.Has("send_resolved")) destination.send_resolved = send_resolved;
  }
}

// One item under a channel's key. It is read again when one of its secret files changes.
struct ChannelItem {
  YamlNode node;
  ChannelKey key;
  Trust trust;
  bool is_receiver;

  // Sets the revision of each destination. Adds to `files` those that it reads.
  absl::StatusOr<std::vector<Destination>> Read(const Notifiers& notifiers, SecretFiles& files,
                                                std::vector<std::string>& warnings) const {
    SettingsScope scope{notifiers,
                        trust,
                        is_receiver,
                        warnings,
                        std::make_shared<Secrets>(notifiers.secrets),
                        std::to_string(notifiers.revision)};
    scope.files = files;
    std::vector<Destination> destinations;
    {
      Settings settings(node, scope, key.shorthand);
      destinations = key.read(settings);
      ReadCommonKeys(settings, destinations);
      ReadAllowActions(settings, destinations);
    }
    RETURN_IF_ERROR(scope.first_error);
    for (Destination& destination : destinations) destination.revision = StableHash(scope.all_read);
    files = std::move(scope.files);
    return destinations;
  }
};

// Rebuilds the sender of the item's destination number `place`. The number of destinations does not
// depend on any file's contents.
SenderFactory SenderFactoryFor(const std::shared_ptr<const Notifiers>& notifiers,
                               const ChannelItem& item, size_t place) {
  return [=](SecretFiles files) -> absl::StatusOr<std::shared_ptr<const Sender>> {
    ASSIGN_OR_RETURN(const auto rebuilt, WithSecretFiles(*notifiers, files));
    std::vector<std::string> repeated_warnings;
    ASSIGN_OR_RETURN(const auto destinations, item.Read(*rebuilt, files, repeated_warnings));
    return destinations.at(place).sender;
  };
}

// The contact or receiver that a list of channels belongs to.
struct ChannelOwner {
  std::string_view name;
  std::string id_prefix;
  Trust trust;
  bool is_receiver;
};

absl::StatusOr<std::vector<Destination>> ReadDestinations(
    const std::shared_ptr<const Notifiers>& notifiers, const YamlNode& parent,
    const ChannelOwner& owner, std::vector<std::string>& warnings) {
  std::vector<Destination> all;
  StringMap<int> items_by_channel;
  for (const ChannelKey& key : ChannelKeys(owner.is_receiver)) {
    const YamlNode list = parent[key.name];
    if (!list.present()) continue;
    for (const YamlNode& node : list.is_list() ? *list.Items() : std::vector{list}) {
      const ChannelItem item = {node, key, owner.trust, owner.is_receiver};
      SecretFiles files = notifiers->files;
      ASSIGN_OR_RETURN(std::vector<Destination> destinations,
                       item.Read(*notifiers, files, warnings));
      StringMap<int> earlier_items = items_by_channel;
      for (size_t place = 0; place < destinations.size(); ++place) {
        Destination& destination = all.emplace_back(std::move(destinations[place]));
        const int index = earlier_items[destination.channel];
        items_by_channel[destination.channel] = index + 1;
        std::string id = owner.id_prefix + "/" + destination.channel;
        if (owner.is_receiver || index > 0) id += fmt::format("/{}", index);
        destination.id = destination.id.empty() ? id : id + "/" + destination.id;
        destination.owner = owner.name;
        destination.sender =
            FollowSecretFiles(destination.sender, files, SenderFactoryFor(notifiers, item, place));
      }
    }
  }
  return all;
}

// Escapes "/", so that two owners cannot have destinations with the same id.
std::string IdPart(std::string_view name) { return ReplaceAll(name, {{"%", "%25"}, {"/", "%2F"}}); }

}  // namespace

bool AllowsActions(Settings& settings) {
  return settings.Flag("allow_actions", !settings.scope().is_receiver);
}

Channels::Channels() : notifiers_(std::make_shared<Notifiers>()) {}

Channels::Channels(std::shared_ptr<const Notifiers> notifiers)
    : notifiers_(std::move(notifiers)), heartbeat_(notifiers_->heartbeat) {
  if (!heartbeat_) return;
  heartbeat_->sender = FollowSecretFiles(
      heartbeat_->sender, notifiers_->files,
      [first = notifiers_](SecretFiles files) -> absl::StatusOr<std::shared_ptr<const Sender>> {
        ASSIGN_OR_RETURN(const auto rebuilt, WithSecretFiles(*first, std::move(files)));
        return rebuilt->heartbeat->sender;
      });
}

absl::StatusOr<Channels> Channels::Parse(const YamlNode& config,
                                         const std::filesystem::path& folder,
                                         std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(auto notifiers, ReadNotifiers(config, folder, warnings));
  return Channels(std::move(notifiers));
}

std::span<const std::string> Channels::GlobalKeys() const { return notifiers_->global_keys; }

const TemplateLibrary& Channels::templates() const { return notifiers_->templates; }

std::span<const std::string_view> Channels::ContactKeys() {
  static const std::vector<ChannelKey> kChannelKeys = ChannelKeys(/*is_receiver=*/false);
  static const auto kKeys = [] {
    std::vector<std::string_view> names(kChannelKeys.size());
    for (size_t i = 0; i < names.size(); ++i) names[i] = kChannelKeys[i].name;
    return names;
  }();
  return kKeys;
}

absl::StatusOr<std::vector<Destination>> Channels::ParseContact(
    const YamlNode& contact, std::string_view workspace, std::string_view name, Trust trust,
    std::vector<std::string>& warnings) const {
  const std::string id = fmt::format("contact/{}/{}", workspace, IdPart(name));
  return ReadDestinations(notifiers_, contact, {name, id, trust, /*is_receiver=*/false}, warnings);
}

absl::StatusOr<std::vector<Destination>> Channels::ParseReceiver(
    const YamlNode& receiver, Trust trust, std::vector<std::string>& warnings,
    std::span<const std::string_view> other_keys) const {
  const std::string name = receiver["name"].String().value_or("");
  std::vector<std::string_view> known(other_keys.begin(), other_keys.end());
  known.emplace_back("name");
  for (const ChannelKind& kind : kChannelKinds) {
    if (!kind.receiver_key.empty()) known.push_back(kind.receiver_key);
  }
  // A misspelt key is the likelier cause of a missing name.
  RETURN_IF_ERROR(receiver.CheckKeys(known));
  RETURN_IF_ERROR(receiver["name"].String().status());

  const std::string id = "receiver/" + IdPart(name);
  return ReadDestinations(notifiers_, receiver, {name, id, trust, /*is_receiver=*/true}, warnings);
}

bool IsSecretKey(std::string_view key) {
  static constexpr std::string_view kNames[] = {
      "url",          "app_url",        "proxy_url",   "token_url",  "headers",
      "http_headers", "values",         "secrets",     "body",       "payload",
      "key",          "routing_key",    "service_key", "secret_key", "user_key",
      "credentials",  "endpoint_params"};
  // These may have a provider's name before them, as under `global`.
  static constexpr std::string_view kEndings[] = {"password", "secret",  "token",      "token_id",
                                                  "api_key",  "api_url", "webhook_url"};
  for (const ChannelKind& kind : kChannelKinds) {
    if (!key.empty() && key == kind.contact_key) return IsSecretKey(kind.shorthand);
  }
  return std::ranges::find(kNames, key) != std::end(kNames) ||
         std::ranges::any_of(kEndings, [&](std::string_view end) { return key.ends_with(end); });
}

}  // namespace tocsin::rules
