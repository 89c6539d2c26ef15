#include "server/api/actions/provider_requests.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>

namespace tocsin::server {
namespace {

// The example in Slack's "Verifying requests from Slack".
TEST(SlackSignatureTest, TakesSlacksOwnExampleForFiveMinutes) {
  constexpr std::string_view kSecret = "8f742231b10e8888abcd99yyyzzz85a5";
  constexpr Millis kSent = 1'531'420'618 * kSecond;
  HttpRequest request = {
      .headers = {{"x-slack-request-timestamp", "1531420618"},
                  {"x-slack-signature",
                   "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"}},
      .body =
          "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id="
          "G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-"
          "collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%"
          "2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121."
          "803a0bc887a14d10d2c447fce8b6703c"};
  EXPECT_EQ(CheckSlackSignature(request, kSecret, kSent + 5 * kMinute), absl::OkStatus());
  EXPECT_FALSE(CheckSlackSignature(request, kSecret, kSent + 6 * kMinute).ok());
  EXPECT_FALSE(CheckSlackSignature(request, kSecret, kSent - 6 * kMinute).ok());
  EXPECT_FALSE(CheckSlackSignature(request, "", kSent).ok());
  request.body += "&";
  EXPECT_FALSE(CheckSlackSignature(request, kSecret, kSent).ok());
}

// The example in Twilio's "Validating requests".
TEST(TwilioSignatureTest, TakesTwiliosOwnExampleWithThePortOrWithout) {
  const HttpFields form = {{"To", "+18005551212"},
                           {"From", "+12349013030"},
                           {"Digits", "1234"},
                           {"Caller", "+12349013030"},
                           {"CallSid", "CA1234567890ABCDE"}};
  const auto fits = [&](const std::string& url) {
    return CheckTwilioSignature("0/KCTR6DLpKmkAf8muzZqo1nDgQ=", url, form, "12345").ok();
  };
  EXPECT_TRUE(fits("https://mycompany.com/myapp.php?foo=1&bar=2"));
  EXPECT_TRUE(fits("https://mycompany.com:8443/myapp.php?foo=1&bar=2"));
  EXPECT_FALSE(fits("http://mycompany.com/myapp.php?foo=1&bar=2"));
  EXPECT_FALSE(fits("https://mycompany.com/myapp.php"));
}

TEST(SmsCommandTest, ReadsWhatPhonesType) {
  const struct {
    const char* text;
    std::optional<Millis> silence_for;
    bool all;
  } kCases[] = {{"ACK 0471", std::nullopt, false},
                {" Ack0471. \n", std::nullopt, false},
                {"acknowledge\u00A00471 All", std::nullopt, true},
                {"Silence 0471", kHour, false},
                {"silence 0471 all for 1H30M!", 90 * kMinute, true}};
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.text);
    const absl::StatusOr<SmsCommand> command = ParseSmsCommand(c.text);
    ASSERT_TRUE(command.ok()) << command.status();
    EXPECT_EQ(command->code, "0471");
    EXPECT_EQ(command->action.silence_for, c.silence_for);
    EXPECT_EQ(command->all, c.all);
  }
  for (const char* text : {"", "ack", "0471", "do not ack 0471", "ack 0471 1h", "ack 0471 0472",
                           "silence 0471 2d", "silence 0471 5", "Reply ACK 0471 or SILENCE 0471"}) {
    EXPECT_FALSE(ParseSmsCommand(text).ok()) << text;
  }
}

}  // namespace
}  // namespace tocsin::server
