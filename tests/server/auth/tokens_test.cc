#include "server/auth/tokens.h"

#include <absl/strings/escaping.h>

#include "server/auth/token_record.h"
#include "server/auth/token_store.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kReading = "GET /api/v1/query";

class TokensTest : public testing::Test {
 protected:
  absl::StatusOr<std::string> Make(const std::string& name, const std::vector<Grant>& grants,
                                   const std::string& expires_in = "") {
    v1::CreateTokenRequest request;
    request.set_name(name);
    request.set_expires_in(expires_in);
    CopyGrants(grants, *request.mutable_grants());
    ASSIGN_OR_RETURN(const v1::CreateTokenResponse made, store_.Create(call_, request));
    RETURN_IF_ERROR(authorizer_.Load(*state_));
    return made.secret();
  }

  // Later calls are made with it.
  std::string MakeRoot() {
    std::string secret = Make("root", {{Role::kAdmin, "*"}}).value();
    call_.caller = Show(secret).value();
    return secret;
  }

  absl::StatusOr<CallerPtr> Show(const std::string& secret, std::string_view operation = kReading) {
    ASSIGN_OR_RETURN(const Admitted admitted,
                     authorizer_.Admit(operation, "team", {"Bearer " + secret}));
    return admitted.caller;
  }

  ManualClock clock_{1000 * kDay};
  std::unique_ptr<KeyValueStore> state_ = NewMemoryKeyValueStore();
  TokenStore store_{*state_, clock_};
  Tokens authorizer_{clock_, /*open_beyond_loopback=*/false};
  Call call_;
};

TEST_F(TokensTest, LetsNoOneInBeforeItHasLoaded) {
  EXPECT_TRUE(absl::IsUnavailable(authorizer_.Admit(kReading, "team", {"", true}).status()));
  EXPECT_OK(authorizer_.Admit("GET /-/ready", "team", {}));
}

TEST_F(TokensTest, WithoutTokensServesOnlyLoopbackUnlessToldOtherwise) {
  Tokens open(clock_, /*open_beyond_loopback=*/true);
  ASSERT_OK(authorizer_.Load(*state_));
  ASSERT_OK(open.Load(*state_));
  EXPECT_THAT(authorizer_.Admit(kReading, "team", {"", false}), FailsWith("only its own machine"));
  EXPECT_OK(open.Admit(kReading, "team", {"", false}));
  ASSERT_OK_AND_ASSIGN(const Admitted early, authorizer_.Admit(kReading, "team", {"", true}));
  EXPECT_FALSE(early.caller->withdrawn());

  MakeRoot();
  ASSERT_OK(open.Load(*state_));
  EXPECT_TRUE(early.caller->withdrawn());
  EXPECT_THAT(open.Admit(kReading, "team", {"", true}), FailsWith("needs a token"));
  call_.caller = early.caller;
  EXPECT_THAT(Make("rival", {{Role::kAdmin, "*"}}), FailsWith("made meanwhile"));
}

TEST_F(TokensTest, ReadsBearerAndBasic) {
  const std::string secret = MakeRoot();
  const auto basic = [](const std::string& pair) { return "Basic " + absl::Base64Escape(pair); };
  const struct {
    std::string header;
    bool admitted;
  } kCases[] = {
      {"Bearer " + secret, true},
      {"bearer   " + secret + " ", true},
      {basic("anyone:" + secret), true},
      {basic(":" + secret + "\n"), true},
      {basic(secret + ":"), false},
      {"Bearer " + secret + "0", false},
      {"Bearer " + secret.substr(0, secret.size() - 1), false},
      {"Token " + secret, false},
      {secret, false},
      {"Bearer", false},
      {"Basic !", false},
  };
  for (const auto& c : kCases) {
    EXPECT_EQ(authorizer_.Admit(kReading, "team", {c.header, true}).status().code(),
              c.admitted ? absl::StatusCode::kOk : absl::StatusCode::kUnauthenticated)
        << c.header;
  }
}

TEST_F(TokensTest, AWriteThatNamesNoWorkspaceGoesToTheOnlyOneOfItsToken) {
  constexpr std::string_view kWriting = "POST /api/v1/write";
  const std::string root = "Bearer " + MakeRoot();
  const std::string one = "Bearer " + Make("one", {{Role::kAdmin, "a"}}).value();
  const std::string two =
      "Bearer " + Make("two", {{Role::kWrite, "a"}, {Role::kWrite, "b"}}).value();
  EXPECT_EQ(authorizer_.Admit(kWriting, std::nullopt, {one}).value().workspace, "a");
  EXPECT_EQ(authorizer_.Admit(kWriting, std::nullopt, {root}).value().workspace, "default");
  EXPECT_EQ(authorizer_.Admit(kWriting, "b", {two}).value().workspace, "b");
  EXPECT_THAT(authorizer_.Admit(kWriting, std::nullopt, {two}),
              FailsWith(R"(workspace "default")"));
  EXPECT_THAT(authorizer_.Admit(kReading, std::nullopt, {one}),
              FailsWith(R"(workspace "default")"));
}

TEST_F(TokensTest, ExpiryEndsCallsUnderWay) {
  MakeRoot();
  ASSERT_OK_AND_ASSIGN(const std::string secret, Make("brief", {{Role::kRead, "team"}}, "1h"));
  clock_.Advance(kHour - 1);
  ASSERT_OK_AND_ASSIGN(const CallerPtr caller, Show(secret));
  EXPECT_OK(caller->CheckTokenValid());
  clock_.Advance(1);
  EXPECT_THAT(caller->CheckTokenValid(), FailsWith("expired"));
  EXPECT_THAT(Show(secret), FailsWith(R"("brief" expired at 1972-09-27T01:00:00Z)"));
}

TEST_F(TokensTest, RevocationReachesCallersOfEarlierLoadsAndNoOthers) {
  MakeRoot();
  ASSERT_OK_AND_ASSIGN(const CallerPtr caller, Show(Make("a", {{Role::kRead, "team"}}).value()));
  ASSERT_OK(Make("b", {{Role::kRead, "team"}}));
  EXPECT_FALSE(caller->withdrawn());
  const CallerPtr forwarded = authorizer_.Find(caller->credential_id);
  EXPECT_FALSE(forwarded->withdrawn());
  v1::RevokeTokenRequest request;
  request.set_name("a");
  ASSERT_OK(store_.Revoke(call_, request));
  ASSERT_OK(authorizer_.Load(*state_));
  EXPECT_TRUE(caller->withdrawn());
  EXPECT_TRUE(forwarded->withdrawn());
  EXPECT_FALSE(call_.caller->withdrawn());
}

TEST_F(TokensTest, OnlyATokenFromAFileHoldsOnceTheStoredOnesAreNotTrusted) {
  const std::string root = MakeRoot();
  Tokens node(clock_, false, {{"file:f", Role::kRead, HashSecret("word")}});
  ASSERT_OK(node.Load(*state_));
  const auto show = [&](const std::string& secret) {
    return node.Admit(kReading, "team", {"Bearer " + secret}).status();
  };
  node.TrustFor(-1);
  EXPECT_TRUE(absl::IsUnavailable(show(root)));
  EXPECT_OK(show("word"));
  node.TrustFor(kHour);
  EXPECT_OK(show(root));
}

TEST_F(TokensTest, ADamagedRecordKeepsTheServerClosed) {
  const std::string secret = MakeRoot();
  KeyValueBatch batch;
  batch.Put("token/root", "\x01rubbish");
  ASSERT_OK(state_->Commit(batch));
  ASSERT_OK(authorizer_.Load(*state_));
  EXPECT_TRUE(call_.caller->withdrawn());
  EXPECT_THAT(Show(secret), FailsWith("no such token"));
  EXPECT_THAT(authorizer_.Admit(kReading, "team", {"", true}), FailsWith("needs a token"));
}

TEST_F(TokensTest, AnUnlistedOperationNeedsTheServersAdmin) {
  const std::string root = MakeRoot();
  ASSERT_OK_AND_ASSIGN(const std::string strong,
                       Make("strong", {{Role::kAdmin, "team"}, {Role::kAlerting, "*"}}));
  for (const char* operation : {"GET /new", "/tocsin.v1.QueryService/New", "PUT /api/v2/alerts"}) {
    EXPECT_THAT(Show(strong, operation), FailsWith("admin in every workspace"));
    EXPECT_OK(Show(root, operation));
  }
}

TEST_F(TokensTest, AnyoneMayPostToTheDemosInboxButNotReadIt) {
  MakeRoot();
  EXPECT_OK(Show("", "POST /api/v1/demo/inbox"));
  EXPECT_THAT(Show(Make("a", {{Role::kAdmin, "team"}}).value(), "GET /api/v1/demo/inbox"),
              FailsWith("read in every workspace"));
}

TEST_F(TokensTest, RefusesBadRequests) {
  MakeRoot();
  const Grant read = {Role::kRead, "team"};
  EXPECT_THAT(Make("", {read}), FailsWith("1 to 100 letters"));
  EXPECT_THAT(Make("two words", {read}), FailsWith("1 to 100 letters"));
  EXPECT_THAT(Make("a", {}), FailsWith("1 to 100 grants"));
  EXPECT_THAT(Make("a", std::vector(101, read)), FailsWith("1 to 100 grants"));
  EXPECT_THAT(Make("a", {{Role::kRead, "team-*"}}), FailsWith("team-*"));
  EXPECT_THAT(Make("a", {read}, "-1h"), FailsWith("expires_in"));
  EXPECT_THAT(Make("a", {read}, "0"), FailsWith("expires_in"));
}

TEST(CallerTest, SurvivesEncodingAndRefusesAnyPartOfIt) {
  const Caller caller = {.name = "ana", .grants = {{Role::kAlerting, "a"}, {Role::kWrite, "*"}}};
  const std::string bytes = EncodeCaller(caller);
  ASSERT_OK_AND_ASSIGN(const CallerPtr decoded, DecodeCaller(bytes));
  EXPECT_EQ(decoded->name, caller.name);
  EXPECT_EQ(decoded->grants, caller.grants);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(DecodeCaller(bytes.substr(0, size)).ok()) << size;
  }
}

TEST(FolderHasTokensTest, CreatesNothing) {
  const ScratchFolder folder;
  EXPECT_FALSE(FolderHasTokens(folder.path()).value());
  EXPECT_FALSE(FolderHasTokens(folder.path() / "missing").value());
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace tocsin::server
