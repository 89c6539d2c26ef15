// Microsoft Teams: workflows, and the older connectors.
#include <re2/re2.h>

#include "rules/notify/senders/http_channel.h"
#include "rules/notify/senders/links.h"
#include "rules/notify/senders/message_field.h"
#include "rules/notify/senders/providers.h"
#include "rules/notify/senders/settings.h"

namespace tocsin::rules {
namespace {

constexpr size_t kTeamsBodyBytes = 28'000;
constexpr size_t kTeamsTitleBytes = 500;

// Its Markdown joins lines that have no empty one between them.
std::string TeamsLines(std::string_view text) {
  return ReplaceAll(BreakMarkup(text), {{"\n\n", "\n\n"}, {"\n", "\n\n"}});
}

constexpr Markup kTeamsMarkup = {.guard = BreakMarkup, .own_wording = TeamsLines};

// A connector answers 200 even if Teams then refuses the message, and has that status in its
// body.
SendResult ClassifyTeams(const http::Reply& reply) {
  static const RE2 kInnerStatus(R"(endpoint returned HTTP error ([45]\d\d))");
  http::Reply actual = reply;
  if (reply.status / 100 != 2 || RE2::PartialMatch(reply.body, kInnerStatus, &actual.status)) {
    return ClassifyStatus(actual);
  }
  return reply.body.starts_with("Webhook message delivery failed") ? RetryAfter(reply)
                                                                   : Acceptance(reply);
}

// Teams takes 4 messages a second.
std::vector<Destination> SendingToTeams(HttpChannel& channel, const RequestBuilder& build) {
  return channel.ForPeople().LimitRate(3, 600).Sending(build, ClassifyTeams);
}

JsonWriter& BeginTextBlock(JsonWriter& json, std::string_view text) {
  json.BeginObject().Key("type").String("TextBlock").Key("text").String(text);
  return json.Key("wrap").Bool(true);
}

struct AdaptiveCard {
  void Write(JsonWriter& json, const MessageData& data, size_t text_bytes) const {
    json.Key("$schema").String("http://adaptivecards.io/schemas/adaptive-card.json");
    json.Key("type").String("AdaptiveCard").Key("version").String("1.2");
    json.Key("msteams").StringObject(TextPairs{{"width", "full"}}).Key("body").BeginArray();
    BeginTextBlock(json, title.Render(data)).Key("weight").String("Bolder");
    json.Key("size").String("Medium").Key("style").String("heading");
    json.Key("color").String(data.notice.firing() ? "Attention" : "Good").EndObject();
    if (is_for_contact && !text.has_template()) {
      // Unlike a TextBlock, a TextRun is not read as Markdown.
      json.BeginObject().Key("type").String("RichTextBlock").Key("inlines").BeginArray();
      json.StringObject(
          TextPairs{{"type", "TextRun"}, {"text", LongText(data.notice, text_bytes)}});
      json.EndArray().EndObject();
    } else {
      BeginTextBlock(json, text.Render(data, text_bytes)).EndObject();
    }
    json.EndArray();
    if (!is_for_contact) return;
    json.Key("actions").BeginArray();
    if (const std::string& link = data.notice.actions.link; !link.empty()) {
      json.StringObject(TextPairs{
          {"type", "Action.OpenUrl"}, {"title", "Acknowledge or silence"}, {"url", link}});
    }
    json.StringObject(TextPairs{{"type", "Action.OpenUrl"},
                                {"title", "Open in Tocsin"},
                                {"url", NoticePageUrl(data.notice)}});
    json.EndArray();
  }

  Field title;
  Field text;
  bool is_for_contact;
};

}  // namespace

std::vector<Destination> ReadTeams(Settings& settings) {
  const bool is_receiver = settings.scope().is_receiver;
  HttpChannel channel(settings, "teams", is_receiver ? "webhook_url" : "url");
  const AdaptiveCard card = {
      Field(settings, "title")
          .Default("msteamsv2.default.title", Wording::kHeadline)
          .MaxBytes(kTeamsTitleBytes),
      Field(settings, "text").Default("msteamsv2.default.text", Wording::kAlerts), !is_receiver};
  return SendingToTeams(channel, [card, url = channel.url()](const Notice& notice, Millis now) {
    const MessageData data(notice, now, kTeamsMarkup);
    return JsonObjectRequest(url, kTeamsBodyBytes, [&](JsonWriter& json, size_t text_bytes) {
      json.Key("type").String("message").Key("attachments").BeginArray().BeginObject();
      json.Key("contentType").String("application/vnd.microsoft.card.adaptive");
      card.Write(json.Key("contentUrl").Null().Key("content").BeginObject(), data, text_bytes);
      json.EndObject().EndObject().EndArray();
    });
  });
}

std::vector<Destination> ReadTeamsConnector(Settings& settings) {
  HttpChannel channel(settings, "msteams", "webhook_url");
  const auto heading = [&](std::string_view key, std::string_view template_name) {
    return Field(settings, key)
        .Default(template_name, Wording::kHeadline)
        .MaxBytes(kTeamsTitleBytes);
  };
  const Fields headings = {heading("title", "msteams.default.title").Always(),
                           heading("summary", "msteams.default.summary").NeverBlank()};
  const Field text =
      Field(settings, "text").Default("msteams.default.text", Wording::kAlerts).Always();
  return SendingToTeams(channel, [=, url = channel.url()](const Notice& notice, Millis now) {
    const MessageData data(notice, now, kTeamsMarkup);
    return JsonObjectRequest(url, kTeamsBodyBytes, [&](JsonWriter& json, size_t text_bytes) {
      json.Key("@context").String("http://schema.org/extensions").Key("type").String("MessageCard");
      json.Key("themeColor").String(notice.firing() ? "8C1A1A" : "2DC72D");
      text.Write(WriteFields(json, headings, data), data, text_bytes);
    });
  });
}

}  // namespace tocsin::rules
