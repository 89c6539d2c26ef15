#include "server/cluster/nats.h"

#include <absl/cleanup/cleanup.h>
#include <nats/nats.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "base/file.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "base/wakeup.h"
#include "server/cluster/broker_failover.h"
#include "server/cluster/broker_info.h"
#include "server/cluster/identity.h"
#include "server/cluster/jetstream_reply.h"
#include "server/cluster/nats_reader.h"

namespace tocsin::server::cluster {
namespace {

constexpr Millis kApiTimeout = 1500;

// The library's account of this thread's last error, without its place in the source.
std::string NatsCause(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* text = nats_GetLastError(&last);
  std::string_view cause = last == status && text != nullptr ? text : natsStatus_GetText(status);
  if (const size_t end = cause.find("): "); end != std::string_view::npos) {
    cause.remove_prefix(end + 3);
  }
  return std::string(cause.empty() ? natsStatus_GetText(status) : cause);
}

absl::Status FromNats(natsStatus status, std::string_view action) {
  if (status == NATS_OK) return absl::OkStatus();
  return Unavailable("cannot {}: {}", action, NatsCause(status));
}

absl::Status CheckSetting(natsStatus status, std::string_view flag) {
  if (status == NATS_OK) return absl::OkStatus();
  return InvalidArgument("{}: {}", flag, NatsCause(status));
}

absl::StatusOr<std::string> ReadSecret(const std::string& path, std::string_view flag) {
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return InvalidArgument("{}: {}", flag, Message(text.status()));
  return std::string(Trim(*text));
}

absl::Status SetCredentials(const NatsOptions& given, natsOptions* options) {
  if (!given.user.empty() || !given.password_file.empty()) {
    if (given.user.empty() || given.password_file.empty()) {
      return InvalidArgument("--cluster.nats-user and --cluster.nats-password-file go together");
    }
    ASSIGN_OR_RETURN(const auto word,
                     ReadSecret(given.password_file, "--cluster.nats-password-file"));
    natsOptions_SetUserInfo(options, given.user.c_str(), word.c_str());
  }
  if (!given.token_file.empty()) {
    ASSIGN_OR_RETURN(const auto token, ReadSecret(given.token_file, "--cluster.nats-token-file"));
    natsOptions_SetToken(options, token.c_str());
  }
  if (!given.credentials_file.empty()) {
    RETURN_IF_ERROR(ReadSecret(given.credentials_file, "--cluster.nats-credentials-file").status());
    natsOptions_SetUserCredentialsFromFiles(options, given.credentials_file.c_str(), nullptr);
  }
  if (!given.ca_file.empty()) {
    natsOptions_SetSecure(options, true);
    RETURN_IF_ERROR(
        CheckSetting(natsOptions_LoadCATrustedCertificates(options, given.ca_file.c_str()),
                     "--cluster.nats-ca-file"));
  }
  if (given.cert_file.empty() && given.key_file.empty()) return absl::OkStatus();
  natsOptions_SetSecure(options, true);
  return CheckSetting(
      natsOptions_LoadCertificatesChain(options, given.cert_file.c_str(), given.key_file.c_str()),
      "--cluster.nats-cert-file and --cluster.nats-key-file");
}

std::string SubjectOfKey(const BucketKey& key) { return "$KV." + key.bucket + "." + key.name; }

std::string DataOf(natsMsg* message) {
  return std::string(std::string_view(natsMsg_GetData(message), natsMsg_GetDataLength(message)));
}

// The library waits for one reply at a time, so requests that go together have an inbox here.
class NatsConnection final : public Nats {
 public:
  NatsConnection(NatsOptions given, std::string client_name)
      : given_(std::move(given)), client_name_(std::move(client_name)) {}
  ~NatsConnection() override {
    if (replies_ != nullptr) {
      natsSubscription_Unsubscribe(replies_);
      natsConnection_Close(connection_);
      last_reply_.get_future().wait();
    }
    FreeRetired(next_number_);
    natsSubscription_Destroy(replies_);
    jsCtx_Destroy(jetstream_);
    natsConnection_Destroy(connection_);
  }

  absl::Status Open(natsOptions* options) {
    RETURN_IF_ERROR(FromNats(natsConnection_Connect(&connection_, options), "connect to NATS"));
    jsOptions settings;
    jsOptions_Init(&settings);
    settings.Wait = kApiTimeout;
    RETURN_IF_ERROR(
        FromNats(natsConnection_JetStream(&jetstream_, connection_, &settings), "use JetStream"));

    const auto on_reply = [](natsConnection*, natsSubscription*, natsMsg* reply, void* self) {
      static_cast<NatsConnection*>(self)->TakeReply(reply);
      natsMsg_Destroy(reply);
    };
    natsSubscription* replies = nullptr;
    natsStatus status =
        natsConnection_Subscribe(&replies, connection_, (inbox_ + "*").c_str(), on_reply, this);
    if (status == NATS_OK) {
      status = natsSubscription_SetOnCompleteCB(
          replies, [](void* self) { static_cast<NatsConnection*>(self)->last_reply_.set_value(); },
          this);
    }
    if (status != NATS_OK) {
      natsSubscription_Destroy(replies);
      return FromNats(status, "subscribe in NATS");
    }
    replies_ = replies;
    // No limit is needed: only replies to this node's requests arrive.
    natsSubscription_SetPendingLimits(replies_, -1, -1);
    return absl::OkStatus();
  }

  absl::Status Health() const override {
    const natsConnStatus status = natsConnection_Status(connection_);
    if (status == NATS_CONN_STATUS_CONNECTED) return CheckConnectedBroker();
    return Unavailable("{}",
                       status == NATS_CONN_STATUS_CLOSED
                           ? "NATS has ended the connection; check the credentials and restart"
                           : "no NATS broker can be reached");
  }

  absl::StatusOr<std::unique_ptr<Nats>> ConnectTo(const std::string& broker) const override;

  std::vector<absl::StatusOr<std::string>> RequestAll(std::span<const NatsRequest> requests,
                                                      Millis timeout) override {
    std::vector<std::future<Reply>> futures;
    futures.reserve(requests.size());
    const uint64_t first = next_number_.fetch_add(requests.size());
    // While it reconnects, the library would keep the messages and send them long after.
    absl::Status sent = requests.empty() ? absl::OkStatus() : Health();
    for (size_t i = 0; i < requests.size(); ++i) {
      futures.push_back(Expect(first + i));
      if (sent.ok()) sent = Send(requests[i], first + i);
      if (!sent.ok()) Answer(first + i, sent);
    }

    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout);
    std::vector<Reply> replies(requests.size());
    // From the last, so that this thread is seldom woken twice.
    for (size_t i = requests.size(); i-- > 0;) {
      if (futures[i].wait_until(deadline) == std::future_status::timeout) {
        Answer(first + i,
               Unavailable("JetStream did not answer within {}", FormatDuration(timeout)));
      }
      replies[i] = futures[i].get();
    }
    return replies;
  }

  absl::StatusOr<std::unique_ptr<StreamReader>> OpenReader(const std::string& stream,
                                                           uint64_t first) override {
    return OpenConsumer(*this, connection_, stream, first,
                        std::bind_front(&NatsConnection::Retire, this));
  }

  absl::Status CloseStream(const std::string& stream) override {
    RETURN_IF_ERROR(Health());
    const std::string subject = "closed." + stream;
    jsStreamInfo* info = nullptr;
    natsStatus status = js_GetStreamInfo(&info, jetstream_, stream.c_str(), nullptr, nullptr);
    if (status == NATS_OK &&
        (info->Config->SubjectsLen != 1 || info->Config->Subjects[0] != subject)) {
      const char* subjects = subject.c_str();
      jsStreamConfig config = *info->Config;
      config.Subjects = &subjects;
      config.SubjectsLen = 1;
      config.MaxBytes = -1;
      status = js_UpdateStream(nullptr, jetstream_, &config, nullptr, nullptr);
    }
    jsStreamInfo_Destroy(info);
    return FromNats(status, fmt::format("close the stream {}", stream));
  }

  absl::Status EnsureStream(const StreamSettings& settings) override {
    RETURN_IF_ERROR(Health());
    jsStreamInfo* info = nullptr;
    natsStatus status =
        js_GetStreamInfo(&info, jetstream_, settings.name.c_str(), nullptr, nullptr);
    if (status == NATS_NOT_FOUND) {
      const char* subjects = settings.subjects.c_str();
      jsStreamConfig config;
      jsStreamConfig_Init(&config);
      config.Name = settings.name.c_str();
      config.Subjects = &subjects;
      config.SubjectsLen = 1;
      config.Replicas = settings.replicas;
      config.MaxBytes = settings.max_bytes;
      config.Discard = js_DiscardNew;
      // Read keys only from the stream's leader: a restarted broker can lack them for a long time.
      config.AllowDirect = false;
      if (settings.name.starts_with("KV_")) config.MaxMsgsPerSubject = 1;
      config.MaxAge = settings.max_age * 1'000'000;
      status = js_AddStream(&info, jetstream_, &config, nullptr, nullptr);
    }
    jsStreamInfo_Destroy(info);
    return FromNats(status, fmt::format("open the stream {}", settings.name));
  }

  absl::StatusOr<std::vector<BucketEntry>> GetAll(std::span<const BucketKey> keys) override {
    std::vector<NatsRequest> requests;
    for (const BucketKey& key : keys) {
      requests.push_back({"$JS.API.STREAM.MSG.GET.KV_" + key.bucket,
                          fmt::format(R"({{"last_by_subj":"{}"}})", SubjectOfKey(key))});
    }
    std::vector<BucketEntry> entries;
    for (const Reply& reply : RequestAll(requests, kApiTimeout)) {
      absl::StatusOr<StreamRecord> record = ParseRecord(reply);
      if (absl::IsNotFound(record.status())) record = StreamRecord();
      if (!record.ok()) {
        return Unavailable("cannot read the key {} in NATS: {}", keys[entries.size()].name,
                           Message(record.status()));
      }
      entries.push_back({std::move(record->data), record->number});
    }
    return entries;
  }

  absl::StatusOr<BucketKeys> ListKeys(const std::string& bucket) override {
    RETURN_IF_ERROR(Health());
    const std::string prefix = SubjectOfKey({bucket, ""});
    jsOptions options;
    jsOptions_Init(&options);
    options.Stream.Info.SubjectsFilter = ">";
    jsStreamInfo* info = nullptr;
    RETURN_IF_ERROR(
        FromNats(js_GetStreamInfo(&info, jetstream_, ("KV_" + bucket).c_str(), &options, nullptr),
                 fmt::format("list the bucket {} in NATS", bucket)));
    const absl::Cleanup destroy = [info] { jsStreamInfo_Destroy(info); };
    BucketKeys keys = {.revision = info->State.LastSeq};
    const jsStreamStateSubjects* subjects = info->State.Subjects;
    for (int i = 0; subjects != nullptr && i < subjects->Count; ++i) {
      keys.names.push_back(std::string(subjects->List[i].Subject).substr(prefix.size()));
    }
    return keys;
  }

  absl::StatusOr<uint64_t> Swap(const BucketKey& key, uint64_t revision,
                                std::string_view value) override {
    RETURN_IF_ERROR(Health());
    jsPubOptions options = {.ExpectLastSubjectSeq = revision, .ExpectNoMessage = revision == 0};
    jsPubAck* ack = nullptr;
    const natsStatus status = js_Publish(&ack, jetstream_, SubjectOfKey(key).c_str(), value.data(),
                                         static_cast<int>(value.size()), &options, nullptr);
    RETURN_IF_ERROR(FromNats(status, fmt::format("write the key {} in NATS", key.name)));
    const absl::Cleanup destroy = [ack] { jsPubAck_Destroy(ack); };
    return ack->Sequence;
  }

  // A broker has a new one at every start.
  absl::StatusOr<std::string> BrokerId() const {
    return AboutBroker(natsConnection_GetConnectedServerId);
  }

  // Any broker may hold the logs, so this asks all that were given or that the connected one has
  // named. One that is down is left out.
  absl::Status CheckKnownBrokers() const {
    char** urls = nullptr;
    int count = 0;
    RETURN_IF_ERROR(
        FromNats(natsConnection_GetServers(connection_, &urls, &count), "list the NATS brokers"));
    absl::Status refusal;
    for (char* url : std::span(urls, static_cast<size_t>(count))) {
      absl::Status checked = CheckBrokerVersion(url, kApiTimeout);
      if (absl::IsFailedPrecondition(checked)) refusal.Update(checked);
      std::free(url);
    }
    std::free(static_cast<void*>(urls));
    return refusal;
  }

 private:
  using Reply = absl::StatusOr<std::string>;

  absl::StatusOr<std::string> AboutBroker(natsStatus (*get)(natsConnection*, char*, size_t)) const {
    std::array<char, 4096> text{};
    RETURN_IF_ERROR(
        FromNats(get(connection_, text.data(), text.size()), "identify the NATS broker"));
    if (text[0] == '\0') return Unavailable("no NATS broker can be reached");
    return text.data();
  }

  // Asks once for each broker that the library connects to.
  absl::Status CheckConnectedBroker() const {
    ASSIGN_OR_RETURN(const std::string id, BrokerId());
    const std::lock_guard lock(version_mutex_);
    if (checked_broker_ == id) return version_status_;

    ASSIGN_OR_RETURN(const std::string url, AboutBroker(natsConnection_GetConnectedUrl));
    absl::Status checked = CheckBrokerVersion(url, kApiTimeout);
    if (absl::IsUnavailable(checked)) return checked;
    if (!checked.ok()) LogError("{}", Message(checked));
    checked_broker_ = id;
    // Unavailable, so that senders keep their samples until the broker has been replaced.
    version_status_ = checked.ok() ? checked : Unavailable("{}", Message(checked));
    return version_status_;
  }

  absl::Status Send(const NatsRequest& request, uint64_t number) {
    natsMsg* message = nullptr;
    natsStatus status = natsMsg_Create(&message, request.subject.c_str(),
                                       fmt::format("{}{}", inbox_, number).c_str(),
                                       request.data.data(), static_cast<int>(request.data.size()));
    if (status == NATS_OK && request.expected_last) {
      status = natsMsgHeader_Set(message, "Nats-Expected-Last-Sequence",
                                 std::to_string(*request.expected_last).c_str());
    }
    if (status == NATS_OK) status = natsConnection_PublishMsg(connection_, message);
    natsMsg_Destroy(message);
    return FromNats(status, "send to NATS");
  }

  std::future<Reply> Expect(uint64_t number) {
    const std::lock_guard lock(mutex_);
    return unanswered_[number].get_future();
  }

  // Only the first answer to a request counts.
  void Answer(uint64_t number, Reply reply) {
    const std::lock_guard lock(mutex_);
    if (auto waiting = unanswered_.extract(number)) waiting.mapped().set_value(std::move(reply));
  }

  void TakeReply(natsMsg* reply) {
    const std::string_view subject = natsMsg_GetSubject(reply);
    const uint64_t number = ParseInt(subject.substr(subject.rfind('.') + 1)).value_or(0);
    if (const char* status = nullptr; natsMsgHeader_Get(reply, "Status", &status) == NATS_OK) {
      Answer(number, Unavailable("no broker serves the stream now (NATS status {})", status));
    } else {
      Answer(number, DataOf(reply));
    }
    FreeRetired(number);
  }

  // Debian 12's libnats aborts if a subscription is freed while its thread handles a message for
  // it. That thread is past all such messages once it has handled the reply to a later request.
  void Retire(natsSubscription* subscription) {
    natsSubscription_Unsubscribe(subscription);
    const std::lock_guard lock(mutex_);
    retired_.emplace(next_number_, subscription);
  }

  void FreeRetired(uint64_t answered) {
    const std::lock_guard lock(mutex_);
    while (!retired_.empty() && retired_.begin()->first <= answered) {
      natsSubscription_Destroy(retired_.extract(retired_.begin()).mapped());
    }
  }

  const NatsOptions given_;
  const std::string client_name_;
  natsConnection* connection_ = nullptr;
  jsCtx* jetstream_ = nullptr;
  natsSubscription* replies_ = nullptr;
  std::promise<void> last_reply_;
  const std::string inbox_ = fmt::format("_INBOX.{}.", RandomId());

  mutable std::mutex version_mutex_;
  mutable std::string checked_broker_;  // the id that `version_status_` is about
  mutable absl::Status version_status_;

  std::atomic<uint64_t> next_number_ = 1;  // of a request; it ends the subject of the reply
  std::mutex mutex_;
  std::map<uint64_t, std::promise<Reply>> unanswered_;
  std::multimap<uint64_t, natsSubscription*> retired_;  // by the number of the next request
};

// To one of the given brokers, at random.
absl::StatusOr<std::unique_ptr<NatsConnection>> OpenConnection(const NatsOptions& given,
                                                               const std::string& client_name) {
  natsOptions* options = nullptr;
  RETURN_IF_ERROR(FromNats(natsOptions_Create(&options), "start the NATS client"));
  const absl::Cleanup destroy = [options] { natsOptions_Destroy(options); };

  std::vector<std::string> urls;
  for (const std::string_view url : Split(given.urls, ',')) urls.emplace_back(Trim(url));
  std::vector<const char*> pointers(urls.size());
  std::ranges::transform(urls, pointers.begin(), &std::string::c_str);
  natsOptions_SetServers(options, pointers.data(), static_cast<int>(pointers.size()));
  RETURN_IF_ERROR(SetCredentials(given, options));
  natsOptions_SetName(options, client_name.c_str());
  natsOptions_SetSendAsap(options, true);
  natsOptions_SetMaxReconnect(options, -1);
  natsOptions_SetReconnectWait(options, 250);
  natsOptions_SetReconnectJitter(options, 100, 100);
  // Notice a dead broker and move to another well before a lease expires.
  natsOptions_SetPingInterval(options, kSecond);
  natsOptions_SetMaxPingsOut(options, 2);
  natsOptions_SetTimeout(options, kApiTimeout);
  natsOptions_SetWriteDeadline(options, 3 * kSecond);
  natsOptions_SetErrorHandler(
      options,
      [](natsConnection*, natsSubscription*, natsStatus status, void*) {
        LogWarning("NATS: {}", natsStatus_GetText(status));
      },
      nullptr);

  auto connection = std::make_unique<NatsConnection>(given, client_name);
  RETURN_IF_ERROR(connection->Open(options));
  return connection;
}

absl::StatusOr<std::unique_ptr<Nats>> NatsConnection::ConnectTo(const std::string& broker) const {
  for (const std::string_view url : Split(given_.urls, ',')) {
    if (ReadBrokerName(Trim(url), kApiTimeout).value_or("") != broker) continue;
    NatsOptions only = given_;
    only.urls = url;
    return OpenConnection(only, client_name_);
  }
  return NotFound("no given address leads to the broker {}", Quote(broker));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Nats>> Nats::Connect(const NatsOptions& given,
                                                    const std::string& client_name) {
  ASSIGN_OR_RETURN(std::unique_ptr<NatsConnection> first, OpenConnection(given, client_name));
  RETURN_IF_ERROR(first->CheckKnownBrokers());
  // By trying, since one address may stand for several brokers.
  const auto elsewhere = [given,
                          client_name](const Nats& old) -> absl::StatusOr<std::unique_ptr<Nats>> {
    constexpr int kTries = 8;
    ASSIGN_OR_RETURN(const std::string left, static_cast<const NatsConnection&>(old).BrokerId());
    const Millis deadline = SteadyNow() + kApiTimeout;
    for (int i = 0; i < kTries && SteadyNow() < deadline; ++i) {
      ASSIGN_OR_RETURN(std::unique_ptr<NatsConnection> other, OpenConnection(given, client_name));
      if (other->BrokerId().value_or(left) != left) return other;
    }
    return Unavailable("no other NATS broker can be reached");
  };
  return WithFailover(std::move(first), elsewhere, SteadyNow);
}

}  // namespace tocsin::server::cluster
