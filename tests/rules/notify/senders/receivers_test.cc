// What a comparison with Alertmanager (tests/e2e/test_receivers.py) cannot show: failures, awkward
// text and storms. Nothing is sent.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/unicode.h"
#include "rules/notify/senders/email.h"
#include "tests/rules/notify/senders/sender_rig.h"
#include "tests/support/scratch.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

// The least that each kind needs.
const TextPairs kLeastReceiverKeys = {
    {"discord", "webhook_url: 'http://mock.test/s3cr3t'"},
    {"incidentio", "url: 'http://mock.test', alert_source_token: s3cr3t"},
    {"jira", "api_url: 'http://mock.test/rest/api/2', project: P, issue_type: Bug"},
    {"mattermost", "webhook_url: 'http://mock.test/s3cr3t'"},
    {"msteams", "webhook_url: 'http://mock.test/s3cr3t'"},
    {"msteamsv2", "webhook_url: 'http://mock.test/s3cr3t'"},
    {"opsgenie", "api_url: 'http://mock.test', api_key: s3cr3t"},
    {"pagerduty", "url: 'http://mock.test', routing_key: s3cr3t"},
    {"pushover", "api_url: 'http://mock.test/1', token: s3cr3t-app, user_key: s3cr3t-user"},
    {"rocketchat", "api_url: 'http://mock.test', token: s3cr3t, token_id: i"},
    {"slack", "app_url: 'http://mock.test/chat.postMessage', app_token: s3cr3t, channel: c"},
    {"telegram", "api_url: 'http://mock.test', bot_token: '1:s3cr3t', chat_id: 1"},
    {"victorops", "api_url: 'http://mock.test', api_key: s3cr3t, routing_key: r"},
    {"webex", "api_url: 'http://mock.test', room_id: r, http_config: {bearer_token: s3cr3t}"},
    {"webhook", "url: 'http://mock.test'"},
    {"wechat", "api_url: 'http://mock.test', api_secret: s3cr3t, corp_id: c"},
};

std::string ReceiverYaml(std::string_view kind, std::string_view more = "") {
  const auto keys = std::ranges::find(kLeastReceiverKeys, kind, &TextPairs::value_type::first);
  return fmt::format("receiver: {{name: r, {}_configs: [{{{}, {}}}]}}", kind, keys->second, more);
}

// One sender, and the requests of its latest attempt.
struct ScriptedProvider {
  explicit ScriptedProvider(std::string_view kind, std::string_view more = "")
      : sender(SenderFrom<HttpStepsSender>(ReceiverYaml(kind, more))) {}

  // Once `replies` are used up, every provider's success follows.
  SendResult Send(const Notice& notice, const std::vector<http::Reply>& replies = {},
                  Millis now = kSendTime) {
    requests.clear();
    return sender->SendThrough(notice, now, [&](http::Request request) {
      requests.push_back(std::move(request));
      if (requests.size() <= replies.size()) return replies[requests.size() - 1];
      return http::Reply{.status = 200,
                         .body = R"({"ok":true,"success":true,"access_token":"s3cr3t-access",)"
                                 R"("channel":"C1","ts":"1.5"})"};
    });
  }

  // Of the last request.
  std::string Sent(std::string_view path) const {
    return JsonField(requests.back().body, path).value_or("absent");
  }

  std::shared_ptr<const HttpStepsSender> sender;
  std::vector<http::Request> requests;
};

http::Reply ReplyOf(int status, std::string_view body) {
  return {.status = status, .body = std::string(body)};
}

TEST(ReceiversTest, EachKnowsItsProvidersFailuresAndHidesItsSecrets) {
  using enum SendResult::Verdict;
  const struct {
    std::string_view kind;
    int status;
    std::string_view body;
    SendResult::Verdict want;
  } kCases[] = {
      {"discord", 204, "", kDelivered},
      {"discord", 404, "no /s3cr3t", kRejected},
      {"incidentio", 429, "s3cr3t", kRetry},
      {"jira", 200, "<html>Sign in", kRejected},
      {"jira", 503, "", kRetry},
      {"mattermost", 400, "s3cr3t", kRejected},
      {"msteams", 200, "Microsoft Teams endpoint returned HTTP error 429", kRetry},
      {"opsgenie", 202, "{}", kDelivered},
      {"opsgenie", 422, "s3cr3t", kRejected},
      {"pushover", 200, R"({"status":1})", kDelivered},
      {"pushover", 200, R"({"status":0,"errors":["s3cr3t-user"]})", kRejected},
      {"pushover", 429, R"({"status":0})", kRetry},
      {"rocketchat", 200, R"({"success":false,"error":"s3cr3t"})", kRejected},
      {"rocketchat", 400, R"({"success":false,"error":"error-too-many-requests"})", kRetry},
      {"slack", 200, R"({"ok":false,"error":"invalid_auth s3cr3t"})", kRejected},
      {"telegram", 200, R"({"ok":false})", kRejected},
      {"telegram", 404, "/bot1:s3cr3t/sendMessage", kRejected},
      {"telegram", 502, "<html>", kRetry},
      {"victorops", 200, R"({"result":"failure","message":"s3cr3t"})", kRejected},
      {"webex", 401, "s3cr3t", kRejected},
      {"wechat", 200, R"({"errcode":40001,"errmsg":"s3cr3t"})", kRejected},
      {"wechat", 200, R"({"errcode":0})", kRejected},
      {"wechat", 200, R"({"errcode":-1})", kRetry},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(fmt::format("{} {}", c.kind, c.body));
    const SendResult result =
        ScriptedProvider(c.kind).Send(HotCardNotice(), {ReplyOf(c.status, c.body)});
    EXPECT_EQ(result.verdict, c.want);
    EXPECT_THAT(result.answer, testing::Not(testing::HasSubstr("s3cr3t")));
  }
}

TEST(ReceiversTest, AStormFitsEachLimitAndIsCounted) {
  const struct {
    std::string_view kind, path;
    size_t characters;
  } kCases[] = {
      {"discord", "embeds/0/description", 4096},
      {"jira", "fields/description", 32'767},
      {"mattermost", "attachments/0/text", 16'383},
      {"msteams", "text", 28'000},
      {"msteamsv2", "attachments/0/content/body/1/text", 28'000},
      {"opsgenie", "description", 15'000},
      {"rocketchat", "attachments/0/text", 5000},
      {"slack", "attachments/0/text", 7000},
      {"telegram", "text", 4096},
      {"victorops", "state_message", 20'480},
      {"webex", "markdown", 7439},
      {"wechat", "text/content", 2048},
  };
  const Notice storm = StormNotice(300, "<b> @all & " + std::string(200, 'x'));
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.kind);
    ScriptedProvider provider(c.kind);
    provider.Send(storm);
    EXPECT_LE(CountCharacters(provider.Sent(c.path)), c.characters);
    EXPECT_THAT(provider.Sent(c.path), testing::ContainsRegex("and [0-9]+ more"));
  }
  for (const std::string_view kind : {"incidentio", "pagerduty"}) {
    ScriptedProvider provider(kind);
    provider.Send(StormNotice(300, std::string(2000, 'x')));
    EXPECT_LE(provider.requests[0].body.size(), 512 << 10) << kind;
    EXPECT_THAT(provider.requests[0].body, testing::HasSubstr("CardHot")) << kind;
  }
}

TEST(ReceiversTest, AlertsMentionNobodyAndFormNoMarkup) {
  constexpr std::string_view kText = "@all <@1> [a](b) [~c] a@b.c x < 1";
  constexpr std::string_view kBroken = "@\u200Ball <\u200B@\u200B1> [a]\u200B(b) [~c] a@b.c x < 1";
  const struct {
    std::string_view kind, more, path, want;
  } kCases[] = {
      {"discord", "content: '{{ .CommonAnnotations.summary }}'", "content", kBroken},
      {"mattermost", "", "attachments/0/text", kBroken},
      {"rocketchat", "", "attachments/0/text", kBroken},
      {"webex", "", "markdown", "<\u200B@1> [a]\u200B(b)"},
      {"wechat", "", "text/content", "<\u200B@1> [a]\u200B(b)"},
      {"msteams", "", "text", "<\u200B@1> [a]\u200B(b)"},
      {"jira", "", "fields/description", "[\u200B~c]"},
      {"slack", "", "attachments/0/text", "&lt;@1&gt;"},
      {"telegram", "", "text", "&lt;@1&gt;"},
      {"telegram", "message: '<b>{{ .CommonAnnotations.summary }}</b>'", "text", "<b>@all &lt;@1"},
      {"telegram", "parse_mode: MarkdownV2", "text", R"(\[a\]\(b\) \[\~c\] a@b\.c)"},
      {"webhook", "payload: {a: 'it: {{ .CommonAnnotations.summary }}'}", "a", kText},
  };
  for (const auto& c : kCases) {
    ScriptedProvider provider(c.kind, c.more);
    provider.Send(HotCardNotice(kText));
    EXPECT_THAT(provider.Sent(c.path), testing::HasSubstr(std::string(c.want))) << c.kind;
  }
}

TEST(ReceiversTest, APayloadTakesOnlyWholeValuesForJson) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"12", "12"},
      {"007", R"("007")"},
      {"", "null"},
      {"[a, 1,]", R"(["a",1])"},
      {R"({"id": "1"})", R"({"id": "1"})"},
      {"[FIRING:1] a [b]", R"("[FIRING:1] a [b]")"},
      {R"(a", "b": "c)", R"("a\", \"b\": \"c")"},
      {"[&a [x,x,x,x,x,x], &b [*a,*a,*a,*a,*a,*a], [*b,*b,*b,*b,*b,*b]]",
       R"("[&a [x,x,x,x,x,x], &b [*a,*a,*a,*a,*a,*a], [*b,*b,*b,*b,*b,*b]]")"},
  };
  ScriptedProvider webhook("webhook", "payload: ['{{ .CommonAnnotations.summary }}']");
  for (const auto& [text, want] : kCases) {
    webhook.Send(HotCardNotice(text));
    EXPECT_EQ(webhook.requests.at(0).body, fmt::format("[{}]", want));
  }
}

TEST(ReceiversTest, TheApisOwnUrlGetsNoGlobalSecret) {
  constexpr std::string_view kGlobal =
      "global: {opsgenie_api_key: k, rocketchat_token: k, rocketchat_token_id: k, "
      "slack_app_token: k, telegram_bot_token: k, victorops_api_key: k, wechat_api_secret: k}";
  for (const std::string_view item :
       {"opsgenie_configs: [{api_url", "rocketchat_configs: [{api_url", "slack_configs: [{app_url",
        "telegram_configs: [{chat_id: 1, api_url", "victorops_configs: [{routing_key: r, api_url",
        "wechat_configs: [{corp_id: c, api_url"}) {
    const std::string yaml =
        fmt::format("{}\nreceiver: {{name: r, {}: 'http://mock.test'}}]}}", kGlobal, item);
    EXPECT_OK(ParseChannels(yaml).status());
    EXPECT_THAT(ParseChannels(yaml, Trust::kApi), FailsWith("is missing")) << item;
  }
  for (const auto& [kind, keys] : kLeastReceiverKeys) {
    EXPECT_TRUE(
        SenderFrom<HttpStepsSender>(ReceiverYaml(kind), Trust::kApi)->options().connection.policy)
        << kind;
  }
}

TEST(ReceiversTest, NoDigestMixesAlertsThatChooseTheirRecipient) {
  const auto digest_from = [](const std::string& yaml) {
    return ParseChannels(yaml).value().destinations.at(0).digest_from;
  };
  EXPECT_GT(digest_from(ReceiverYaml("mattermost", "channel: ops")), 0);
  EXPECT_EQ(digest_from(ReceiverYaml("mattermost", "channel: '{{ .CommonLabels.team }}'")), 0);
  EXPECT_EQ(digest_from(ReceiverYaml("wechat", "to_user: '{{ .CommonLabels.user }}'")), 0);
  EXPECT_EQ(digest_from(ReceiverYaml("opsgenie")), 0);
}

TEST(ReceiversTest, RouteLabelsReachTemplatesAndWebhooks) {
  Notice notice = HotCardNotice();
  notice.route_labels = {{"team", "lab"}};
  ScriptedProvider webhook("webhook");
  webhook.Send(notice);
  EXPECT_EQ(webhook.Sent("routeLabels/team"), "lab");
  ScriptedProvider discord("discord", R"(content: '{{ routeLabels "team" }} {{ .RouteLabels }}')");
  discord.Send(notice);
  EXPECT_EQ(discord.Sent("content"), "lab team=lab");
}

TEST(ReceiversTest, MailTakesRedefinedTemplatesAndThreads) {
  const ScratchFolder folder;
  ASSERT_OK(WriteFileDurably(folder.path() / "own.tmpl",
                             R"({{ define "__subject" }}Lab: {{ .Status }}{{ end }})"
                             R"({{ define "email.default.html" }}<p>Lab</p>{{ end }})"));
  ASSERT_OK_AND_ASSIGN(const ParsedChannels parsed, ParseChannels(R"(
templates: [own.tmpl]
global: {smtp_smarthost: "mock.test:25", smtp_from: a@example.org}
receiver: {name: r, email_configs: [{to: b@example.org, threading: {enabled: true}}]})",
                                                                  Trust::kFile, folder.path()));
  const auto& sender = dynamic_cast<const EmailSender&>(*parsed.destinations.at(0).sender);
  ASSERT_OK_AND_ASSIGN(const MailRequest mail, sender.Prepare(HotCardNotice(), kSendTime));
  EXPECT_EQ(mail.html, "<p>Lab</p>");
  EXPECT_THAT(mail.headers, testing::Contains("Subject: Lab: firing"));
  EXPECT_THAT(mail.headers,
              testing::Contains("In-Reply-To: <alert-cd0aa9856147b6c5-2023-11-14@alertmanager>"));
}

TEST(PushoverTest, SendsAnEmergencyWhileFiring) {
  ScriptedProvider pushover(
      "pushover", "html: true, ttl: 1.5h, message: '<i>{{ .CommonAnnotations.summary }}'");
  pushover.Send(HotCardNotice("<"));
  EXPECT_THAT(pushover.requests[0].url,
              testing::AllOf(testing::StartsWith("http://mock.test/1?retry=60&expire=3600&ttl=5400&"
                                                 "html=1&token=s3cr3t-app&user=s3cr3t-user&"
                                                 "message=%3Ci%3E%26lt%3B&title=%5BFIRING"),
                             testing::HasSubstr("&priority=2&")));
  pushover.Send(EndedNotice(NoticeAlert::State::kRecovered));
  EXPECT_THAT(pushover.requests[0].url, testing::HasSubstr("&priority=0&"));
}

TEST(TelegramTest, AMessageThatCannotBeSentGivesWayToTheAlerts) {
  ScriptedProvider broken("telegram", "message: '1 < 2'");
  EXPECT_TRUE(IsDelivered(broken.Send(
      HotCardNotice(), {ReplyOf(400, R"({"ok":false,"description":"can't parse entities"})")})));
  EXPECT_EQ(broken.Sent("parse_mode"), "absent");
  EXPECT_THAT(broken.Sent("text"), testing::HasSubstr("CardHot"));

  ScriptedProvider repeats("telegram", "message: '{{ range .Alerts }}<b>ab</b>{{ end }}'");
  repeats.Send(StormNotice(2048, ""));
  EXPECT_THAT(repeats.Sent("text"), testing::StartsWith("<b>ab"));
  repeats.Send(StormNotice(2049, ""));
  EXPECT_THAT(repeats.Sent("text"), testing::StartsWith("[FIRING:2049]"));

  const http::Reply busy = ReplyOf(429, R"({"ok":false,"parameters":{"retry_after":7}})");
  EXPECT_EQ(repeats.Send(HotCardNotice(), {busy}).retry_after, 7 * kSecond);
}

TEST(WeChatTest, KeepsItsTokenUntilItExpiresOrIsRefused) {
  ScriptedProvider wechat("wechat");
  const auto count_requests = [&](Millis now) {
    EXPECT_TRUE(IsDelivered(wechat.Send(HotCardNotice(), {}, now)));
    return wechat.requests.size();
  };
  EXPECT_EQ(count_requests(0), 2);
  EXPECT_EQ(count_requests(kHour), 1);
  EXPECT_EQ(count_requests(2 * kHour), 2);
  const SendResult refused = wechat.Send(
      HotCardNotice(), {ReplyOf(200, R"({"errcode":42001,"errmsg":"s3cr3t-access"})")}, 2 * kHour);
  EXPECT_EQ(refused.verdict, SendResult::Verdict::kRetry);
  EXPECT_THAT(refused.answer, testing::Not(testing::HasSubstr("access")));
  EXPECT_EQ(count_requests(2 * kHour), 2);
}

TEST(SlackTest, EditsAMessageOrAnswersInItsThread) {
  ScriptedProvider slack("slack", "update_message: true");
  Notice notice = HotCardNotice();
  const std::string message = slack.Send(notice).message_id;
  EXPECT_EQ(slack.Sent("ts"), "absent");
  notice.actions = {.edits = message};
  slack.Send(notice);
  EXPECT_EQ(slack.requests[0].url, "http://mock.test/chat.update");
  EXPECT_EQ(slack.Sent("channel") + " " + slack.Sent("ts"), "C1 1.5");
  notice.actions = {.follows = message};
  slack.Send(notice);
  EXPECT_EQ(slack.requests[0].url, "http://mock.test/chat.postMessage");
  EXPECT_EQ(slack.Sent("thread_ts") + " " + slack.Sent("reply_broadcast"), "1.5 true");
  EXPECT_THAT(slack.Sent("text"), testing::HasSubstr("CardHot"));
}

TEST(JiraTest, ReopensAnIssueAndMakesNoneForAnEnd) {
  ScriptedProvider jira("jira", "reopen_transition: Reopen, reopen_duration: 1d");
  const http::Reply done = ReplyOf(
      200, R"({"issues":[{"key":"P-1","fields":{"status":{"statusCategory":{"key":"done"}}}}]})");
  const http::Reply offered = ReplyOf(200, R"({"transitions":[{"id":"7","name":"Reopen"}]})");
  EXPECT_TRUE(IsDelivered(jira.Send(HotCardNotice(), {done, ReplyOf(204, ""), offered})));
  EXPECT_EQ(jira.requests.back().url, "http://mock.test/rest/api/2/issue/P-1/transitions");
  EXPECT_EQ(jira.Sent("transition/id"), "7");
  EXPECT_EQ(jira.Send(HotCardNotice(), {done}).answer, R"(the issue has no transition "Reopen")");
  EXPECT_TRUE(IsDelivered(jira.Send(EndedNotice(NoticeAlert::State::kRecovered))));
  EXPECT_EQ(jira.requests.size(), 1);
}

}  // namespace
}  // namespace tocsin::rules
