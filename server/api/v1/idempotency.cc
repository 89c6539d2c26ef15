#include "server/api/v1/idempotency.h"

#include <absl/cleanup/cleanup.h>
#include <absl/synchronization/mutex.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"
#include "rules/notify/outbox/records.h"
#include "server/auth/policy.h"
#include "storage/record.h"
#include "tocsin/state/records.pb.h"

namespace tocsin::server {
namespace {

constexpr std::string_view kReplyPrefix = "reply/";
constexpr size_t kMaxIdempotencyKeyBytes = 255;

std::string ReplyKey(Millis time, std::string_view scoped_key) {
  std::string key(kReplyPrefix);
  PutBigEndian(key, std::max<Millis>(time, 0) / kDay);
  return key.append(scoped_key);
}

// No caller can get at another's replies.
std::string ScopedKey(const Call& call) {
  std::string key;
  PutString(key, call.workspace);
  PutString(key, call.caller->name);
  return key + call.idempotency_key;
}

uint64_t RequestHash(const Call& call, const ProtoMessage& request) {
  std::string bytes;
  PutString(bytes, call.operation);
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream out(&stream);
    out.SetSerializationDeterministic(true);  // or maps come in any order
    request.SerializeToCodedStream(&out);
  }
  return rules::StableHash(bytes);
}

absl::Status SendAgain(const Call& call, const ProtoMessage& request,
                       const state::SavedReply& saved, const Sink<ProtoMessage>& send) {
  if (saved.request_hash() != RequestHash(call, request)) {
    return FailedPrecondition(
        "the idempotency key {} was used for another request, which succeeded",
        Quote(call.idempotency_key));
  }
  const auto* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(saved.type());
  if (type == nullptr) return DataLoss("the stored reply is of an unknown type");
  const std::unique_ptr<ProtoMessage> reply(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  if (!reply->ParseFromString(saved.reply())) return DataLoss("the stored reply is damaged");
  return send(*reply);
}

class SavedReplies {
 public:
  SavedReplies(KeyValueStore& state, const Clock& clock) : state_(state), clock_(clock) {}

  absl::Status RunOnce(const RpcMethod& method, const Call& call, const ProtoMessage& request,
                       const Sink<ProtoMessage>& send) {
    if (call.idempotency_key.empty()) return method.run(call, request, send);
    if (call.idempotency_key.size() > kMaxIdempotencyKeyBytes) {
      return InvalidArgument("the idempotency key has {} bytes; the limit is {}",
                             call.idempotency_key.size(), kMaxIdempotencyKeyBytes);
    }
    const std::string key = ScopedKey(call);
    Enter(key);
    const absl::Cleanup leave = [&] { Leave(key); };
    const Millis now = clock_.Now();
    // Tomorrow too: the clock of an earlier leader may have been ahead.
    for (const Millis day : {now, now - kDay, now + kDay}) {
      ASSIGN_OR_RETURN(const std::optional<std::string> stored, state_.Get(ReplyKey(day, key)));
      if (!stored) continue;
      const Record<state::SavedReply> saved(*stored);
      RETURN_IF_ERROR(saved.status(ReplyKey(day, key)));
      return SendAgain(call, request, *saved, send);
    }
    return method.run(call, request, [&](const ProtoMessage& reply) {
      Store(ReplyKey(now, key), RequestHash(call, request), reply);
      return send(reply);
    });
  }

 private:
  // Waits while a call with the same key is under way.
  void Enter(const std::string& key) {
    const absl::MutexLock lock(&mutex_);
    while (!running_.insert(key).second) left_.Wait(&mutex_);
  }

  void Leave(const std::string& key) {
    const absl::MutexLock lock(&mutex_);
    running_.erase(key);
    left_.SignalAll();
  }

  void Store(std::string key, uint64_t request_hash, const ProtoMessage& reply) {
    state::SavedReply saved;
    saved.set_request_hash(request_hash);
    saved.set_type(reply.GetTypeName());
    saved.set_reply(reply.SerializeAsString());
    KeyValueBatch batch;
    batch.Put(std::move(key), saved.SerializeAsString());
    // The change is made, so the caller is owed its reply in any case.
    if (const absl::Status stored = state_.Commit(batch); !stored.ok()) {
      LogWarning("cannot store the reply for an idempotency key: {}", Message(stored));
    }
  }

  KeyValueStore& state_;
  const Clock& clock_;
  absl::Mutex mutex_;
  absl::CondVar left_;
  StringSet running_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void AddIdempotent(const RpcRegistry& plain, KeyValueStore& state, const Clock& clock,
                   RpcRegistry& rpcs) {
  const auto replies = std::make_shared<SavedReplies>(state, clock);
  for (const RpcMethod& method : plain.methods()) {
    RpcMethod added = method;
    if (!method.streams && RequirementOf(method.path).role == Role::kAlerting) {
      added.run = [replies, method](const Call& call, const ProtoMessage& request,
                                    const Sink<ProtoMessage>& send) {
        return replies->RunOnce(method, call, request, send);
      };
    }
    rpcs.Add(std::move(added));
  }
}

std::string CallDigest(const Call& call, const ProtoMessage& request) {
  if (call.idempotency_key.empty()) return "";
  std::string digest = ScopedKey(call);
  PutFixed64(digest, RequestHash(call, request));
  return digest;
}

absl::Status DropOldReplies(KeyValueStore& state, Millis now) {
  const KeyRange old = {std::string(kReplyPrefix), ReplyKey(now - kDay, "")};
  ASSIGN_OR_RETURN(const std::optional<std::string> first, FirstKey(state, old));
  if (!first) return absl::OkStatus();
  KeyValueBatch batch;
  batch.DeleteRange(*first, old.end);
  return state.Commit(batch);
}

}  // namespace tocsin::server
