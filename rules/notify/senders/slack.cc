// Slack's incoming webhooks, and its apps' chat.postMessage and chat.update.
#include <algorithm>
#include <optional>
#include <utility>

#include "base/strings.h"
#include "rules/notify/senders/http_channel.h"
#include "rules/notify/senders/message_field.h"
#include "rules/notify/senders/notifiers.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/settings.h"
#include "rules/notify/senders/wording.h"

namespace tocsin::rules {
namespace {

// Slack cuts a text at 40,000 characters.
constexpr size_t kSlackMaxBytes = 39'000;
constexpr size_t kSlackOwnTextBytes = 7'000;
constexpr std::string_view kSlackPostMethod = "/chat.postMessage";

// Keeps "<!channel>" from notifying everyone, and "<url|text>" from being a link.
std::string SlackEscape(std::string_view text) {
  return ReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

bool HasAnyKey(const Settings& settings, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(keys, [&](std::string_view key) { return settings.Has(key); });
}

struct SlackAction {
  explicit SlackAction(Settings& settings)
      : texts(ReadFields(settings, {"type", "text", "url", "style"})) {
    // A button is a link, or else it calls the app.
    if (!settings.Text("url").empty()) {
      settings.WithoutEffect({"name", "value", "confirm"}, R"(the action has a "url")");
      return;
    }
    texts.emplace_back(settings, "name");
    texts.emplace_back(settings, "value");
    if (Settings confirm = settings.Child("confirm"); confirm.present()) {
      question = ReadFields(confirm, {"text", "title", "ok_text", "dismiss_text"});
    }
  }

  Fields texts;
  Fields question;
};

// Slack reads no markup or mention in it.
JsonWriter& WriteSlackPlainText(JsonWriter& json, std::string_view text) {
  json.BeginObject().Key("type").String("plain_text").Key("text").String(text);
  return json.Key("emoji").Bool(false).EndObject();
}

// An attachment that says who has acted, and has the buttons.
void WriteSlackControls(JsonWriter& json, const Notice& notice) {
  const NoticeActions& actions = notice.actions;
  json.BeginObject().Key("fallback").String(SlackEscape(Headline(notice)));
  json.Key("blocks").BeginArray();
  if (!actions.status.empty()) {
    json.BeginObject().Key("type").String("section");
    WriteSlackPlainText(json.Key("text"), SlackEscape(actions.status)).EndObject();
  }
  if (!actions.button.empty()) {
    const auto firing = std::ranges::count_if(
        notice.alerts, [&](const NoticeAlert& alert) { return notice.StillFires(alert); });
    const std::string all = firing > 1 ? fmt::format(" all {}", firing) : "";
    json.BeginObject().Key("type").String("actions").Key("elements").BeginArray();
    for (const auto& [id, label] : TextPairs{{"acknowledge", "Acknowledge" + all},
                                             {"silence", "Silence" + all + " for 1h"}}) {
      json.BeginObject().Key("type").String("button").Key("action_id").String(id);
      WriteSlackPlainText(json.Key("value").String(actions.button).Key("text"), label).EndObject();
    }
    json.EndArray().EndObject();
  }
  json.EndArray().EndObject();
}

class SlackMessage {
 public:
  explicit SlackMessage(Settings& settings)
      : channel_(Field(settings, "channel").Address()),
        sender_{Field(settings, "icon_emoji").Default("slack.default.iconemoji").Address(),
                Field(settings, "icon_url").Default("slack.default.iconurl")},
        message_text_(Field(settings, "message_text").As("text").MaxBytes(kSlackMaxBytes)),
        link_names_(settings.Flag("link_names", false)),
        markup_in_(settings.Texts("mrkdwn_in")),
        table_(settings, settings.Flag("short_fields", false)) {
    const bool is_receiver = settings.scope().is_receiver;
    Field user = Field(settings, "username").Address();
    sender_.push_back(is_receiver
                          ? std::move(user).Default("slack.default.username")
                          : std::move(user).Default("slack.default.username", Wording::kNothing));
    if (markup_in_.empty()) markup_in_ = {"fallback", "pretext", "text"};
    for (const YamlNode& node : settings.Items("actions")) {
      Settings action(node, settings.scope());
      actions_.emplace_back(action);
    }
    ReadAttachment(settings);
    has_attachment_ = is_receiver || !table_.empty() || !actions_.empty() ||
                      HasAnyKey(settings, {"title_link", "color"}) ||
                      std::ranges::any_of(attachment_, &Field::has_template);
    attachment_.push_back(Field(settings, "title_link").Default("slack.default.titlelink"));
    attachment_.push_back(Field(settings, "color").Default("slack.default.color"));
  }

  const Field& channel() const { return channel_; }

  // All but the channel.
  void Write(JsonWriter& json, const MessageData& data) const {
    const NoticeActions& actions = data.notice.actions;
    message_text_.Write(WriteFields(json, sender_, data), data);
    if (link_names_) json.Key("link_names").Bool(true);
    // Of a reply in a thread, the channel shows only this text.
    if (!message_text_.has_template() && (!has_attachment_ || !actions.follows.empty())) {
      const Wording wording = has_attachment_ ? Wording::kHeadline : Wording::kHeadlineAndAlerts;
      json.Key("text").String(OwnText(wording, data, {kSlackOwnTextBytes}));
      json.Key("mrkdwn").Bool(false);
    }
    const bool has_controls = !actions.status.empty() || !actions.button.empty();
    // An edit without this key would keep the old buttons.
    if (!has_attachment_ && !has_controls && actions.edits.empty()) return;
    json.Key("attachments").BeginArray();
    if (has_attachment_) {
      WriteAttachment(json.BeginObject(), data);
      json.EndObject();
    }
    if (has_controls) WriteSlackControls(json, data.notice);
    json.EndArray();
  }

 private:
  void ReadAttachment(Settings& settings) {
    const auto optional = [&](std::string_view key, std::string_view template_name) {
      return Field(settings, key)
          .Default(template_name, Wording::kNothing)
          .MaxBytes(kSlackMaxBytes);
    };
    // The alerts are listed unless the user has chosen what to show.
    const bool lists = !HasAnyKey(settings, {"title", "pretext", "fields", "message_text"});
    Field text = Field(settings, "text")
                     .Default("slack.default.text", lists ? Wording::kAlerts : Wording::kNothing);
    const size_t text_bytes = text.has_template() ? kSlackMaxBytes : kSlackOwnTextBytes;
    attachment_ = {
        Field(settings, "title").Default("slack.default.title", Wording::kHeadline).Max(1024),
        Field(settings, "fallback").Default("slack.default.fallback", Wording::kHeadline).Always(),
        std::move(text).MaxBytes(text_bytes).Always(),
        optional("pretext", "slack.default.pretext"),
        optional("footer", "slack.default.footer").Always(),
        optional("callback_id", "slack.default.callbackid").Always(),
        Field(settings, "image_url"),
        Field(settings, "thumb_url")};
  }

  void WriteAttachment(JsonWriter& json, const MessageData& data) const {
    table_.Write(WriteFields(json, attachment_, data).Key("mrkdwn_in").StringArray(markup_in_),
                 data);
    if (actions_.empty()) return;
    json.Key("actions").BeginArray();
    for (const SlackAction& action : actions_) {
      WriteFields(json.BeginObject(), action.texts, data);
      if (!action.question.empty()) {
        WriteFields(json.Key("confirm").BeginObject(), action.question, data).EndObject();
      }
      json.EndObject();
    }
    json.EndArray();
  }

  Field channel_;
  Fields sender_;
  Field message_text_;
  bool link_names_;
  std::vector<std::string> markup_in_;
  AttachmentTable table_;
  std::vector<SlackAction> actions_;
  Fields attachment_;
  // A contact that asks for none gets plain text.
  bool has_attachment_ = false;
};

// A webhook answers in plain text, and the bot API in JSON.
SendResult ClassifySlack(const http::Reply& reply) {
  const bool ok = Trim(reply.body) == "ok" || JsonField(reply.body, "ok") == "true";
  if (ok) {
    SendResult result = ClassifyStatus(reply);
    const std::optional<std::string> channel = JsonField(reply.body, "channel");
    const std::optional<std::string> time = JsonField(reply.body, "ts");
    if (channel && time) result.message_id = *channel + " " + *time;
    return result;
  }
  // The Web API reports these errors with the status 200.
  const std::optional<std::string> error = JsonField(reply.body, "error");
  if (IsOneOf(error, {"internal_error", "fatal_error", "request_timeout", "service_unavailable"})) {
    return RetryAfter(reply);
  }
  if (IsOneOf(error, {"invalid_auth", "not_authed", "token_revoked", "token_expired",
                      "account_inactive"})) {
    return AccountRejection(reply);
  }
  return ClassifyFailure(reply);
}

struct SlackEndpoint {
  http::Request Build(const Notice& notice, Millis now) const {
    const MessageData data(notice, now, {SlackEscape});
    const bool edits = !notice.actions.edits.empty();
    const std::string& earlier = edits ? notice.actions.edits : notice.actions.follows;
    const std::string target =
        edits ? url.substr(0, url.size() - kSlackPostMethod.size()) + "/chat.update" : url;
    http::Request request = JsonObjectRequest(target, [&](JsonWriter& json) {
      if (earlier.empty()) {
        message.channel().Write(json, data);
      } else {
        const std::vector<std::string_view> id = Split(earlier, ' ');
        json.Key("channel").String(id.front()).Key(edits ? "ts" : "thread_ts").String(id.back());
        if (!edits) json.Key("reply_broadcast").Bool(true);
      }
      message.Write(json, data);
    });
    if (!token.empty()) request.headers.emplace_back("Authorization", "Bearer " + token);
    return request;
  }

  std::string url;
  std::string token;  // an app's
  SlackMessage message;
};

// Whether it posts with an app's token, and not to a webhook or with credentials of its own.
bool IsSlackApp(Settings& settings, std::string_view webhook_key) {
  const bool has_token = !settings.Secret("app_token").empty();
  const bool has_webhook = !settings.TextOrFile(webhook_key).empty();
  if (has_token && has_webhook) {
    settings.Fail("app_token", R"(give {} or "app_token", not both)", Quote(webhook_key));
  }
  return has_token || (!has_webhook && !settings.Get("http_config")["authorization"].present() &&
                       !settings.notifiers().Global("slack_app_token").empty());
}

// Buttons need a message that can be edited, or a press would show nothing.
void ReadSlackUpdates(Settings& settings, HttpChannel& channel) {
  const bool can_edit = channel.url().ends_with(kSlackPostMethod);
  const bool announces = !settings.scope().is_receiver || AllowsActions(settings);
  // The global secret is that of the global token's app.
  const std::string secret = settings.Secret(
      "signing_secret",
      settings.Has("app_token") ? "" : settings.notifiers().Global("slack_signing_secret"));
  if (!settings.Flag("update_message", can_edit && announces)) {
    settings.WithoutEffect({"signing_secret", "signing_secret_file"},
                           R"(buttons need an "app_token" and "update_message")");
    return;
  }
  if (!can_edit) {
    settings.Fail("update_message", R"("update_message" needs an app's token, not a webhook)");
  }
  channel.destination().updates = announces ? MessageUpdates::kAnnounced : MessageUpdates::kSilent;
  channel.client().signing_secret = secret;
  if (!secret.empty()) channel.destination().actions = ActionKind::kButton;
}

}  // namespace

std::vector<Destination> ReadSlack(Settings& settings) {
  const std::string_view webhook_key = settings.scope().is_receiver ? "api_url" : "url";
  const bool is_app = IsSlackApp(settings, webhook_key);
  if (!is_app) settings.WithoutEffect({"app_url"}, R"(there is no "app_token")");
  HttpChannel channel(settings, "slack", is_app ? "app_url" : webhook_key,
                      settings.notifiers().Global(is_app ? "slack_app_url" : "slack_api_url"));
  const SlackEndpoint endpoint = {channel.url(),
                                  is_app ? channel.Credential("app_token", "slack_app_token") : "",
                                  SlackMessage(settings)};
  channel.destination().send_resolved = !settings.scope().is_receiver;
  channel.LimitRate(5, kSecond, endpoint.token + settings.Text("channel"));
  ReadSlackUpdates(settings, channel);
  if (channel.destination().updates != MessageUpdates::kSilent) {
    channel.ForPeople({endpoint.message.channel()});
  }
  return channel.Sending(
      [endpoint](const Notice& notice, Millis now) { return endpoint.Build(notice, now); },
      ClassifySlack);
}

}  // namespace tocsin::rules
