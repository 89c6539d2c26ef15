#include "server/cluster/logs.h"

#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "server/cluster/jetstream_reply.h"

namespace tocsin::server::cluster {
namespace {

constexpr Millis kAppendTimeout = 3 * kSecond;
constexpr Millis kReadTimeout = 2 * kSecond;

absl::StatusOr<LogExtent> ParseExtent(const absl::StatusOr<std::string>& reply) {
  ASSIGN_OR_RETURN(const simdjson::dom::element root, ParseReply(reply));
  LogExtent extent;
  ASSIGN_OR_RETURN(extent.first, NumberAt(root, "/state/first_seq"));
  ASSIGN_OR_RETURN(extent.last, NumberAt(root, "/state/last_seq"));
  ASSIGN_OR_RETURN(extent.bytes, NumberAt(root, "/state/bytes"));
  if (std::string_view broker; root["cluster"]["leader"].get(broker) == simdjson::SUCCESS)
    extent.broker = broker;
  return extent;
}

}  // namespace

std::string LogName(int log) {
  if (log >= 0) return fmt::format("partition {}", log);
  return log == kStateLog ? "the state" : "the samples";
}

std::string Logs::StreamOf(int log) const {
  if (log >= 0) return fmt::format("{}_partition_{}", cluster_, log);
  return cluster_ + (log == kStateLog ? "_state" : "_samples");
}

std::string Logs::SubjectOf(int log) const {
  return cluster_ + (log == kStateLog ? ".state" : ".samples");
}

absl::Status Logs::Create(const ClusterOptions& options) {
  RETURN_IF_ERROR(nats_.EnsureStream({StreamOf(kStateLog), SubjectOf(kStateLog), options.replicas,
                                      static_cast<int64_t>(kStateLogBytes)}));
  // LogAppender bounds it. A limit of the brokers' would refuse barriers too, and so every query.
  return nats_.EnsureStream({StreamOf(kSampleLog), SubjectOf(kSampleLog), options.replicas});
}

std::vector<absl::StatusOr<uint64_t>> Logs::Append(std::vector<LogEntry> entries) {
  std::vector<NatsRequest> requests;
  requests.reserve(entries.size());
  for (auto& [log, record, expected_last] : entries) {
    requests.push_back({SubjectOf(log), std::move(record), expected_last});
  }
  const bool of_samples = !entries.empty() && entries.front().log == kSampleLog;
  const std::shared_ptr<Nats> direct = of_samples ? direct_.Get() : nullptr;
  auto replies = (direct ? *direct : nats_).RequestAll(requests, kAppendTimeout);
  if (direct && !std::ranges::all_of(replies, [](const auto& reply) { return reply.ok(); })) {
    direct_.Drop();
    const bool is_barrier = requests.size() == 1 && requests.front().data.empty();
    if (is_barrier) replies = nats_.RequestAll(requests, kAppendTimeout);  // two do no harm
  }
  std::vector<absl::StatusOr<uint64_t>> numbers;
  for (const auto& reply : replies) {
    const absl::StatusOr<simdjson::dom::element> root = ParseReply(reply);
    const int log = entries[numbers.size()].log;
    numbers.push_back(
        root.ok() ? NumberAt(*root, "/seq")
                  : WithContext(root.status(), "cannot append to the log of " + LogName(log)));
  }
  return numbers;
}

absl::StatusOr<std::string> Logs::Ask(std::string_view operation, int log, std::string body) {
  const NatsRequest request = {fmt::format("$JS.API.STREAM.{}.{}", operation, StreamOf(log)),
                               std::move(body)};
  return std::move(nats_.RequestAll({&request, 1}, kReadTimeout).front());
}

absl::StatusOr<std::string> Logs::Get(int log, uint64_t record) {
  ASSIGN_OR_RETURN(StreamRecord found,
                   ParseRecord(Ask("MSG.GET", log, fmt::format(R"({{"seq":{}}})", record))));
  return std::move(found.data);
}

absl::StatusOr<LogExtent> Logs::Extent(int log) {
  ASSIGN_OR_RETURN(LogExtent extent, ParseExtent(Ask("INFO", log, "")));
  if (log == kSampleLog) direct_.Want(extent.broker);
  return extent;
}

absl::Status Logs::TrimBefore(int log, const LogExtent& extent, uint64_t record) {
  // To a purge, 0 and 1 would mean the whole log.
  if (record <= std::max<uint64_t>(extent.first, 1)) return absl::OkStatus();
  return ParseReply(Ask("PURGE", log, fmt::format(R"({{"seq":{}}})", record))).status();
}

}  // namespace tocsin::server::cluster
