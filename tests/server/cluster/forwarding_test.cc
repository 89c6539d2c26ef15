#include "server/cluster/forwarding.h"

#include "server/cluster/peer_targets.h"
#include "tests/server/cluster/test_node.h"
#include "tocsin/v1/access_service.pb.h"

namespace tocsin::server::cluster {
namespace {

// "a" leads, and "b" forwards to it.
class ForwardingTest : public TwoNodesTest {
 protected:
  void SetUp() override {
    TwoNodesTest::SetUp();
    a_.Renew(true);
    b_.Renew(false);
    a_.leader_apis = std::make_shared<LeaderApis>();
    b_.peers.handlers["a"] = [this](const wire::PeerRequest& request, PieceSink send) {
      return AnswerForwarded(request.to_leader(), {}, &tokens_, a_.leader_apis->http,
                             a_.leader_apis->rpc, send);
    };
  }

  const Tokens tokens_{a_.clock, /*open_beyond_loopback=*/false};
  const CallerPtr caller_ = std::make_shared<Caller>(Caller{"ops", {{Role::kAdmin, "*"}}});
};

TEST_F(ForwardingTest, PassesOnARequestAndItsCallerButNotItsToken) {
  const std::string body(size_t{3} << 20, 'x');
  a_.leader_apis->http.Add("POST", "/echo", [](const HttpRequest& request) {
    EXPECT_EQ(request.Header("Authorization"), "");
    EXPECT_EQ(request.workspace, "team");
    HttpResponse response = TextResponse(201, request.body);
    response.headers.emplace_back("X-Caller", request.caller->name);
    return response;
  });
  HttpRequest request = {.method = "POST",
                         .path = "/echo",
                         .headers = {{"Authorization", "Bearer secret"}, {"X-Scope-OrgID", "team"}},
                         .body = body};
  request.workspace = "team";
  request.caller = caller_;
  ASSERT_OK_AND_ASSIGN(const HttpResponse response, ForwardToLeader(b_.context, request));
  EXPECT_EQ(response.status, 201);
  EXPECT_TRUE(response.body == body);
  EXPECT_THAT(response.headers, testing::Contains(testing::Pair("X-Caller", "ops")));
}

TEST_F(ForwardingTest, TheLeaderRefusesASessionThatItNoLongerHas) {
  a_.leader_apis->http.Add("GET", "/here",
                           [](const HttpRequest&) { return TextResponse(200, "yes"); });
  HttpRequest request = {.method = "GET", .path = "/here"};
  request.caller = std::make_shared<Caller>(Caller{.name = "on-call", .credential_id = "ended"});
  EXPECT_TRUE(absl::IsUnauthenticated(ForwardToLeader(b_.context, request).status()));
}

TEST_F(ForwardingTest, TheLeaderAnswersItselfAndWithoutOneRequestsFail) {
  a_.leader_apis->http.Add("GET", "/here",
                           [](const HttpRequest&) { return TextResponse(200, "yes"); });
  const HttpRequest request = {.method = "GET", .path = "/here"};
  EXPECT_EQ(ForwardToLeader(a_.context, request).value().body, "yes");
  a_.membership->Leave();
  b_.Renew(false, 1);
  EXPECT_THAT(ForwardToLeader(b_.context, request), FailsWith("no node runs alerting"));
}

TEST_F(ForwardingTest, ForwardsTheMethodsOfAServiceThatTheNodeLacks) {
  a_.leader_apis->rpc.Add(
      "tocsin.v1.AccessService/RevokeToken",
      [](const Call& call, const v1::RevokeTokenRequest& request) -> absl::StatusOr<v1::Token> {
        if (request.name() != "old") return NotFound("there is no such token");
        v1::Token token;
        token.set_name(call.caller->name + " in " + call.workspace);
        return token;
      });
  RpcRegistry rpc;
  rpc.Add({.path = "/tocsin.v1.AccessService/WhoAmI"});
  AddForwardedService(b_.context, "tocsin.v1.AccessService", RequestKind::kGeneral, rpc);
  EXPECT_EQ(std::ranges::count(rpc.methods(), "/tocsin.v1.AccessService/WhoAmI", &RpcMethod::path),
            1);

  const auto revoke =
      std::ranges::find(rpc.methods(), "/tocsin.v1.AccessService/RevokeToken", &RpcMethod::path);
  ASSERT_NE(revoke, rpc.methods().end());
  v1::Token answer;
  const auto keep = [&](const ProtoMessage& message) {
    answer.CopyFrom(message);
    return absl::OkStatus();
  };
  const Call call = {.workspace = "team", .caller = caller_};
  v1::RevokeTokenRequest request;
  EXPECT_THAT(rpc.Invoke(*revoke, call, request, keep), FailsWith("no such token"));
  request.set_name("old");
  ASSERT_OK(rpc.Invoke(*revoke, call, request, keep));
  EXPECT_EQ(answer.name(), "ops in team");
}

scrape::TargetStatus ScrapedTarget(const std::string& instance) {
  const scrape::Target target = {.labels = Labels{{"instance", instance}},
                                 .url = "http://user:password@" + instance,
                                 .interval = kMinute};
  return {.assignment = std::make_shared<scrape::Assignment>(scrape::Assignment{.target = target}),
          .time = kDay,
          .outcome = {Unavailable("connection refused"), "", 7},
          .metadata = std::make_shared<std::vector<MetricMetadata>>(
              std::vector<MetricMetadata>{{.family = "first"}, {.family = "second"}})};
}

TEST_F(ForwardingTest, MergesTheTargetsOfOtherNodesByJob) {
  const std::vector<scrape::PoolStatus> theirs = {{"gpu", {ScrapedTarget("g")}},
                                                  {"node", {ScrapedTarget("n1")}}};
  b_.peers.handlers["a"] = [&](const wire::PeerRequest& request, PieceSink send) {
    return SendTargets(request.targets(), theirs, send);
  };
  std::vector<scrape::PoolStatus> pools = {{"node", {ScrapedTarget("n2")}}};
  AddPeerTargets(b_.context, {.with_metadata = true, .metric = "second"}, pools);

  ASSERT_EQ(pools.size(), 2);
  EXPECT_EQ(pools[0].job, "gpu");
  ASSERT_EQ(pools[1].active.size(), 2);
  const scrape::TargetStatus& sent = pools[1].active[0];
  EXPECT_EQ(sent.assignment->target.labels, (Labels{{"instance", "n1"}}));
  EXPECT_EQ(sent.assignment->target.url, "http://<secret>@n1");
  EXPECT_EQ(scrape::HideSecrets(sent.assignment->target.url), sent.assignment->target.url);
  EXPECT_EQ(sent.assignment->target.interval, kMinute);
  EXPECT_EQ(sent.time, kDay);
  EXPECT_THAT(sent.outcome.error, FailsWith("connection refused"));
  EXPECT_EQ(sent.outcome.samples, 7);
  EXPECT_THAT(*sent.metadata,
              testing::ElementsAre(testing::Field(&MetricMetadata::family, "second")));
}

}  // namespace
}  // namespace tocsin::server::cluster
