// A request to write, uncompressed but not decoded.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace tocsin::server {

// The nodes of a cluster send each other the numbers.
enum class Protocol {
  kRemoteWrite1,
  kRemoteWrite2,
  kText,
  kGrpc,
  kScrape,
  kPushgateway,
  kOtlp,
  kEmf
};

// Indexed by Protocol; the values of the `protocol` label in Tocsin's own metrics.
inline constexpr std::array<std::string_view, 8> kProtocolNames = {
    "remote_write_1", "remote_write_2", "text", "grpc", "scrape", "pushgateway", "otlp", "emf"};

// It is only a view.
struct RawWrite {
  Protocol protocol = Protocol::kRemoteWrite1;
  std::string_view workspace;
  std::vector<std::string_view> bodies;  // only EMF may have several
  bool is_open_metrics = false;
  bool is_local = false;   // see WriteBatch::MarkLocal
  Millis received_at = 0;  // the time of samples that have none
  // Of EMF. If it is not 0, the events count once, however often they come with this id.
  uint64_t batch_id = 0;
};

}  // namespace tocsin::server
