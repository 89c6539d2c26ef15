#include "server/cluster/broker_failover.h"

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/status.h"

namespace tocsin::server::cluster {
namespace {

class FailoverNats final : public Nats {
 public:
  FailoverNats(std::unique_ptr<Nats> first, ConnectElsewhere connect, std::function<Millis()> now)
      : connect_(std::move(connect)), now_(std::move(now)), current_(std::move(first)) {}

  absl::Status Health() const override { return Current()->Health(); }

  absl::StatusOr<std::unique_ptr<Nats>> ConnectTo(const std::string& broker) const override {
    return Current()->ConnectTo(broker);
  }

  std::vector<absl::StatusOr<std::string>> RequestAll(std::span<const NatsRequest> requests,
                                                      Millis timeout) override {
    return Current()->RequestAll(requests, timeout);
  }

  absl::StatusOr<std::unique_ptr<StreamReader>> OpenReader(const std::string& stream,
                                                           uint64_t first) override {
    std::shared_ptr<Nats> connection = Current();
    ASSIGN_OR_RETURN(std::unique_ptr<StreamReader> reader, connection->OpenReader(stream, first));
    return std::make_unique<Reader>(*this, std::move(connection), std::move(reader));
  }

  absl::Status CloseStream(const std::string& stream) override {
    return Current()->CloseStream(stream);
  }

  absl::Status EnsureStream(const StreamSettings& settings) override {
    absl::Status status = Current()->EnsureStream(settings);
    if (!status.ok()) NoteFailure();
    return status;
  }

  // A read proves nothing: a broker that is cut off answers them for a while.
  absl::StatusOr<std::vector<BucketEntry>> GetAll(std::span<const BucketKey> keys) override {
    absl::StatusOr<std::vector<BucketEntry>> entries = Current()->GetAll(keys);
    if (!entries.ok()) NoteFailure();
    return entries;
  }

  absl::StatusOr<BucketKeys> ListKeys(const std::string& bucket) override {
    return Current()->ListKeys(bucket);
  }

  absl::StatusOr<uint64_t> Swap(const BucketKey& key, uint64_t revision,
                                std::string_view value) override {
    absl::StatusOr<uint64_t> written = Current()->Swap(key, revision, value);
    written.ok() ? ForgetFailures() : NoteFailure();
    return written;
  }

 private:
  class Reader final : public StreamReader {
   public:
    Reader(const FailoverNats& owner, std::shared_ptr<Nats> connection,
           std::unique_ptr<StreamReader> reader)
        : owner_(owner), connection_(std::move(connection)), reader_(std::move(reader)) {}

    absl::StatusOr<std::optional<StreamRecord>> Next(Millis timeout, bool in_bursts) override {
      if (owner_.Current() != connection_) return Unavailable("this node has changed its broker");
      return reader_->Next(timeout, in_bursts);
    }

   private:
    const FailoverNats& owner_;
    const std::shared_ptr<Nats> connection_;
    const std::unique_ptr<StreamReader> reader_;
  };

  std::shared_ptr<Nats> Current() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  void ForgetFailures() {
    const std::lock_guard lock(mutex_);
    failing_since_.reset();
  }

  void NoteFailure() {
    const std::shared_ptr<Nats> old = Current();
    if (!old->Health().ok()) return ForgetFailures();  // libnats is looking for another
    std::unique_lock lock(mutex_);
    if (!failing_since_) failing_since_ = now_();
    if (now_() - *failing_since_ < kChangeBrokerAfter) return;
    failing_since_.reset();
    lock.unlock();

    absl::StatusOr<std::unique_ptr<Nats>> other = connect_(*old);
    if (!other.ok()) return;
    LogWarning("changed to another NATS broker, since JetStream kept failing on the last one");
    lock.lock();
    current_ = *std::move(other);
  }

  const ConnectElsewhere connect_;
  const std::function<Millis()> now_;
  mutable std::mutex mutex_;
  std::shared_ptr<Nats> current_;
  std::optional<Millis> failing_since_;
};

}  // namespace

std::unique_ptr<Nats> WithFailover(std::unique_ptr<Nats> first, ConnectElsewhere connect,
                                   std::function<Millis()> now) {
  return std::make_unique<FailoverNats>(std::move(first), std::move(connect), std::move(now));
}

}  // namespace tocsin::server::cluster
