#include "server/cluster/broker_info.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/status_matchers.h"

namespace tocsin::server::cluster {
namespace {

absl::Status CheckVersionText(std::string_view version) {
  return CheckBrokerInfo(fmt::format("INFO {{\"version\":\"{}\",\"proto\":1}} \r", version), "a:1");
}

TEST(BrokerInfoTest, ComparesNumbersNotText) {
  for (const char* version : {"2.12.0", "2.12.0-RC.1", "2.15.1", "2.100.0", "3.0.0"}) {
    EXPECT_TRUE(CheckVersionText(version).ok()) << version;
  }
  for (const char* version : {"2.9.10", "2.11.17", "2.2.0", "1.40.0", "2", "", "new"}) {
    EXPECT_TRUE(absl::IsFailedPrecondition(CheckVersionText(version))) << version;
  }
  EXPECT_THAT(CheckVersionText("2.9.10"), FailsWith("at a:1 has version \"2.9.10\""));
}

TEST(BrokerInfoTest, WhatIsNoBrokerIsNotAccepted) {
  for (const char* line : {"", "INFO ", "INFO {}", "INFO {\"version\":3}", "HTTP/1.1 400"}) {
    EXPECT_TRUE(absl::IsUnavailable(CheckBrokerInfo(line, "a:1"))) << line;
  }
}

}  // namespace
}  // namespace tocsin::server::cluster
