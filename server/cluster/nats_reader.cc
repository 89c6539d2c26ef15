#include "server/cluster/nats_reader.h"

#include <absl/cleanup/cleanup.h>
#include <simdjson.h>

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/wakeup.h"
#include "server/cluster/identity.h"

namespace tocsin::server::cluster {
namespace {

// A pull ends after a second or 1 MiB, with a status that shows that the consumer lives. The bytes
// bound what a backlog can put between a lease's renewal and its reply.
constexpr std::string_view kPull = R"({"batch":1000000,"max_bytes":1048576,"expires":1000000000})";
constexpr std::string_view kPullBurst = R"({"batch":1000000,"max_bytes":1048576,"no_wait":true})";
// One that ends exactly at its bytes has no status, so the first silence only leads to another.
constexpr Millis kLongestSilence = 1300;
constexpr Millis kCreateTimeout = kSecond;

std::string_view HeaderOf(natsMsg* message, const char* name) {
  const char* value = nullptr;
  return natsMsgHeader_Get(message, name, &value) == NATS_OK ? value : "";
}

// libnats has pull subscriptions, but they give records only once a whole batch has come.
class PullConsumer final : public StreamReader {
 public:
  PullConsumer(Nats& nats, natsConnection* connection, const std::string& stream, uint64_t first,
               RetireSubscription retire)
      : nats_(nats),
        connection_(connection),
        retire_(std::move(retire)),
        path_(stream + "." + name_),
        next_(first) {}
  PullConsumer(const PullConsumer&) = delete;
  ~PullConsumer() override {
    if (subscription_ != nullptr) retire_(subscription_);
  }

  absl::Status Create(const std::string& stream) {
    const NatsRequest request = {
        "$JS.API.CONSUMER.CREATE." + path_,
        fmt::format(R"({{"stream_name":"{}","config":{{"name":"{}","opt_start_seq":{},)"
                    R"("deliver_policy":"by_start_sequence","ack_policy":"none","num_replicas":1,)"
                    R"("mem_storage":true,"inactive_threshold":10000000000}}}})",
                    stream, name_, next_)};
    ASSIGN_OR_RETURN(const std::string reply, nats_.RequestAll({&request, 1}, kCreateTimeout)[0]);
    simdjson::dom::parser parser;
    if (std::string_view cause;
        parser.parse(reply)["error"]["description"].get(cause) == simdjson::SUCCESS) {
      return Unavailable("JetStream makes no consumer: {}", cause);
    }
    return Check(natsConnection_SubscribeSync(&subscription_, connection_, inbox_.c_str()));
  }

  absl::StatusOr<std::optional<StreamRecord>> Next(Millis timeout, bool in_bursts) override {
    for (Millis now = SteadyNow(), deadline = now + timeout; now < deadline; now = SteadyNow()) {
      if (!is_pulling_) RETURN_IF_ERROR(Pull(in_bursts));
      natsMsg* message = nullptr;
      const natsStatus status = natsSubscription_NextMsg(&message, subscription_, deadline - now);
      if (status == NATS_TIMEOUT) {
        RETURN_IF_ERROR(CheckSilence());
        continue;
      }
      RETURN_IF_ERROR(Check(status));
      const absl::Cleanup destroy = [message] { natsMsg_Destroy(message); };
      heard_at_ = SteadyNow();
      silent_ = false;
      ASSIGN_OR_RETURN(std::optional<StreamRecord> record, Take(message));
      if (record || (in_bursts && is_drained_)) return record;
    }
    return std::nullopt;
  }

 private:
  static absl::Status Check(natsStatus status) {
    if (status == NATS_OK) return absl::OkStatus();
    return Unavailable("cannot read from NATS: {}", natsStatus_GetText(status));
  }

  absl::Status Pull(bool in_bursts) {
    RETURN_IF_ERROR(nats_.Health());
    heard_at_ = SteadyNow();
    is_pulling_ = true;
    is_drained_ = false;
    const std::string_view pull = in_bursts ? kPullBurst : kPull;
    return Check(
        natsConnection_PublishRequest(connection_, ("$JS.API.CONSUMER.MSG.NEXT." + path_).c_str(),
                                      inbox_.c_str(), pull.data(), static_cast<int>(pull.size())));
  }

  absl::Status CheckSilence() {
    if (SteadyNow() - heard_at_ < kLongestSilence) return absl::OkStatus();
    is_pulling_ = false;
    return std::exchange(silent_, true) ? Unavailable("its broker has gone silent")
                                        : absl::OkStatus();
  }

  absl::StatusOr<std::optional<StreamRecord>> Take(natsMsg* message) {
    const char* reply = natsMsg_GetReply(message);
    if (reply == nullptr) {
      const std::string_view status = HeaderOf(message, "Status");
      const std::string_view description = HeaderOf(message, "Description");
      is_drained_ = status == "404" || status == "408";
      if (!is_drained_ && description != "Message Size Exceeds MaxBytes") {
        return Unavailable("its consumer has ended (NATS status {} {})", status, description);
      }
      is_pulling_ = false;
      return std::nullopt;
    }
    // "$JS.ACK", in the long form a domain and an account, then the stream, the consumer, the count
    // of deliveries, the number in the stream, that in the consumer, and more.
    const std::vector<std::string_view> tokens = Split(reply, '.');
    const size_t at = tokens.size() > 9 ? 7 : 5;
    if (tokens.size() < 9 || ParseInt(tokens[at + 1]) != ++delivered_) {
      return Unavailable("its consumer has lost its place");
    }
    const auto number = static_cast<uint64_t>(ParseInt(tokens[at]).value_or(0));
    // A broker that is behind starts at its own end.
    if (number < next_) return std::nullopt;
    if (number > next_) return NotFound("record {} is trimmed", next_);
    return StreamRecord{next_++, std::string(std::string_view(natsMsg_GetData(message),
                                                              natsMsg_GetDataLength(message)))};
  }

  Nats& nats_;
  natsConnection* const connection_;
  const RetireSubscription retire_;
  const std::string name_ = RandomId();
  const std::string path_;
  const std::string inbox_ = "_INBOX." + name_;
  natsSubscription* subscription_ = nullptr;
  uint64_t next_;
  int64_t delivered_ = 0;
  Millis heard_at_ = 0;
  bool is_pulling_ = false;
  bool is_drained_ = false;  // whether the last pull has ended for want of records
  bool silent_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StreamReader>> OpenConsumer(Nats& nats, natsConnection* connection,
                                                           const std::string& stream,
                                                           uint64_t first,
                                                           RetireSubscription retire) {
  auto consumer =
      std::make_unique<PullConsumer>(nats, connection, stream, first, std::move(retire));
  RETURN_IF_ERROR(consumer->Create(stream));
  return consumer;
}

}  // namespace tocsin::server::cluster
