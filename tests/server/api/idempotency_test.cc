#include "server/api/v1/idempotency.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "base/clock.h"
#include "tocsin/v1/alert_service.pb.h"

namespace tocsin::server {
namespace {

TEST(IdempotencyTest, KeepsAReplyForADayAndThenDropsIt) {
  ManualClock clock(10 * kDay - 1);
  const std::unique_ptr<KeyValueStore> state = NewMemoryKeyValueStore();
  int made = 0;
  RpcRegistry plain;
  plain.Add(
      "tocsin.v1.SilenceService/Create",
      [&](const Call& /*call*/, const v1::Silence& /*request*/) -> absl::StatusOr<v1::Silence> {
        v1::Silence reply;
        reply.set_id(std::to_string(++made));
        return reply;
      });
  RpcRegistry rpcs;
  AddIdempotent(plain, *state, clock, rpcs);
  const auto create = [&] {
    std::string id;
    EXPECT_TRUE(DropOldReplies(*state, clock.Now()).ok());
    const absl::Status status = rpcs.Invoke(rpcs.methods().front(), {.idempotency_key = "k"},
                                            v1::Silence(), [&](const ProtoMessage& reply) {
                                              id = static_cast<const v1::Silence&>(reply).id();
                                              return absl::OkStatus();
                                            });
    EXPECT_TRUE(status.ok()) << status;
    return id;
  };
  EXPECT_EQ(create(), "1");
  clock.Advance(kDay);
  EXPECT_EQ(create(), "1");
  clock.Advance(1);
  EXPECT_EQ(create(), "2");
  clock.Advance(-2 * kDay);
  EXPECT_EQ(create(), "3") << "the first reply is still stored";
}

}  // namespace
}  // namespace tocsin::server
