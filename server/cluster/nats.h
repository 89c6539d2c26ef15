// The connection to the brokers. Only nats.cc and nats_reader.cc know libnats.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "server/cluster/options.h"

namespace tocsin::server::cluster {

struct NatsRequest {
  std::string subject;
  std::string data;
  // JetStream takes the message only if its stream ends at this number.
  std::optional<uint64_t> expected_last;
};

struct StreamSettings {
  std::string name;
  std::string subjects;
  int replicas = 1;
  int64_t max_bytes = -1;  // past it, new messages are refused
  Millis max_age = 0;      // 0 keeps messages for ever
};

struct BucketKey {
  std::string bucket;
  std::string name;
};

struct BucketEntry {
  std::string value;
  uint64_t revision = 0;  // 0 if there is no such key
};

struct BucketKeys {
  std::vector<std::string> names;
  uint64_t revision = 0;  // the list is no older than this change to the bucket
};

struct StreamRecord {
  uint64_t number = 0;
  std::string data;
};

// Gives a stream's records in order, with none left out. Not thread-safe.
class StreamReader {
 public:
  virtual ~StreamReader() = default;
  // Nothing if none has come within `timeout`. NotFound if the next one is trimmed. After any
  // error it is of no more use. `in_bursts`, it may also give nothing as soon as the brokers have
  // no more, and they then keep new records until the next call.
  virtual absl::StatusOr<std::optional<StreamRecord>> Next(Millis timeout, bool in_bursts) = 0;
};

// Reconnects by itself. Thread-safe.
class Nats {
 public:
  // Unavailable if trying again may help. FailedPrecondition if a broker is too old.
  static absl::StatusOr<std::unique_ptr<Nats>> Connect(const NatsOptions& given,
                                                       const std::string& client_name);
  virtual ~Nats() = default;

  // Unavailable while no broker is connected, or one that is too old. All other calls then fail
  // too.
  virtual absl::Status Health() const = 0;

  // Another connection, to the broker of that name. NotFound if no given address leads to it.
  virtual absl::StatusOr<std::unique_ptr<Nats>> ConnectTo(const std::string& broker) const = 0;

  // Sends all at once, in order, and gives each one's reply. Errors are Unavailable.
  virtual std::vector<absl::StatusOr<std::string>> RequestAll(std::span<const NatsRequest> requests,
                                                              Millis timeout) = 0;

  // It must not outlive this.
  virtual absl::StatusOr<std::unique_ptr<StreamReader>> OpenReader(const std::string& stream,
                                                                   uint64_t first) = 0;

  // Gives a stream a subject on which no one publishes, and frees the disk that it has reserved.
  virtual absl::Status CloseStream(const std::string& stream) = 0;
  // One that exists is left as it is.
  virtual absl::Status EnsureStream(const StreamSettings& settings) = 0;
  // A key-value bucket is a stream that keeps the last message of each subject.
  absl::Status EnsureBucket(const std::string& name, int replicas, Millis key_lifetime = 0) {
    return EnsureStream({"KV_" + name, "$KV." + name + ".>", replicas, -1, key_lifetime});
  }

  // May be stale.
  virtual absl::StatusOr<std::vector<BucketEntry>> GetAll(std::span<const BucketKey> keys) = 0;
  absl::StatusOr<BucketEntry> Get(const BucketKey& key) {
    ASSIGN_OR_RETURN(std::vector<BucketEntry> entries, GetAll({&key, 1}));
    return std::move(entries.front());
  }
  virtual absl::StatusOr<BucketKeys> ListKeys(const std::string& bucket) = 0;
  // Writes only if the key is at `revision`, and returns the new one. After an error, it may have
  // been written all the same.
  virtual absl::StatusOr<uint64_t> Swap(const BucketKey& key, uint64_t revision,
                                        std::string_view value) = 0;
};

}  // namespace tocsin::server::cluster
