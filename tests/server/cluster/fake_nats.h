// Streams and buckets in memory, behind the few requests of JetStream's that the cluster makes.
#pragma once

#include <absl/strings/escaping.h>
#include <simdjson.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "base/status.h"
#include "base/strings.h"
#include "server/cluster/nats.h"

namespace tocsin::server::cluster {

class FakeNats final : public Nats {
 public:
  struct Stream {
    std::map<uint64_t, std::string> records;
    uint64_t last = 0;
    bool reachable = true;
    int replies_to_lose = 0;  // of appends that succeed
    int barriers = 0;
  };

  // A key expires when a test erases it.
  struct Keys {
    std::map<std::string, BucketEntry> entries;
    uint64_t revision = 0;
    bool reachable = true;
  };

  template <typename Work>
  auto With(const Work& work, const std::string& stream = "test_samples") {
    const std::lock_guard lock(mutex_);
    return work(streams_[stream]);
  }
  // For tests with one thread.
  Keys& bucket(const std::string& name) { return buckets_[name]; }

  std::function<absl::StatusOr<std::unique_ptr<Nats>>(const std::string&)> connect;

  absl::Status Health() const override { return absl::OkStatus(); }
  absl::StatusOr<std::unique_ptr<Nats>> ConnectTo(const std::string& broker) const override {
    if (!connect) return NotFound("no address leads to it");
    return connect(broker);
  }
  absl::StatusOr<std::unique_ptr<StreamReader>> OpenReader(const std::string& stream,
                                                           uint64_t first) override {
    return std::make_unique<Reader>(*this, stream, first);
  }
  absl::Status CloseStream(const std::string&) override { return absl::OkStatus(); }
  absl::Status EnsureStream(const StreamSettings&) override { return absl::OkStatus(); }

  absl::StatusOr<std::vector<BucketEntry>> GetAll(std::span<const BucketKey> wanted) override {
    std::vector<BucketEntry> found;
    for (const BucketKey& key : wanted) {
      const Keys& keys = buckets_[key.bucket];
      if (!keys.reachable) return Unavailable("no NATS broker can be reached");
      found.push_back(keys.entries.contains(key.name) ? keys.entries.at(key.name) : BucketEntry());
    }
    return found;
  }
  absl::StatusOr<BucketKeys> ListKeys(const std::string& bucket) override {
    const Keys& keys = buckets_[bucket];
    BucketKeys listed = {.revision = keys.revision};
    for (const auto& [name, entry] : keys.entries) listed.names.push_back(name);
    return listed;
  }
  absl::StatusOr<uint64_t> Swap(const BucketKey& key, uint64_t revision,
                                std::string_view value) override {
    ASSIGN_OR_RETURN(const BucketEntry current, Get(key));
    if (current.revision != revision) return Aborted("wrong last sequence");
    Keys& keys = buckets_[key.bucket];
    keys.entries[key.name] = {std::string(value), ++keys.revision};
    return keys.revision;
  }

  std::vector<absl::StatusOr<std::string>> RequestAll(std::span<const NatsRequest> requests,
                                                      Millis) override {
    const std::lock_guard lock(mutex_);
    std::vector<absl::StatusOr<std::string>> replies;
    for (const NatsRequest& request : requests) replies.push_back(Answer(request));
    appended_.notify_all();
    return replies;
  }

 private:
  class Reader final : public StreamReader {
   public:
    Reader(FakeNats& nats, std::string stream, uint64_t first)
        : nats_(nats), stream_(std::move(stream)), next_(first) {}

    absl::StatusOr<std::optional<StreamRecord>> Next(Millis timeout, bool) override {
      std::unique_lock lock(nats_.mutex_);
      const Stream& stream = nats_.streams_[stream_];
      nats_.appended_.wait_for(lock, std::chrono::milliseconds(std::min<Millis>(timeout, 20)),
                               [&] { return stream.last >= next_; });
      if (!stream.reachable) return Unavailable("no NATS broker can be reached");
      if (stream.last < next_) return std::nullopt;
      if (!stream.records.contains(next_)) return NotFound("it is trimmed");
      ++next_;
      return StreamRecord{next_ - 1, stream.records.at(next_ - 1)};
    }

   private:
    FakeNats& nats_;
    const std::string stream_;
    uint64_t next_;
  };

  absl::StatusOr<std::string> Answer(const NatsRequest& request) {
    const bool is_append = !request.subject.starts_with("$JS.API.");
    std::string name =
        is_append ? request.subject : request.subject.substr(request.subject.rfind('.') + 1);
    std::ranges::replace(name, '.', '_');
    Stream& stream = streams_[name];
    if (!stream.reachable) return Unavailable("no NATS broker can be reached");
    auto& records = stream.records;
    if (is_append) {
      if (request.expected_last.value_or(stream.last) != stream.last) {
        return R"({"error":{"err_code":10071,"description":"wrong last sequence"}})";
      }
      records[++stream.last] = request.data;
      stream.barriers += request.data.empty() ? 1 : 0;
      if (stream.replies_to_lose > 0) {
        --stream.replies_to_lose;
        return Unavailable("the request timed out");
      }
      return fmt::format(R"({{"seq":{}}})", stream.last);
    }
    if (request.subject.starts_with("$JS.API.STREAM.INFO.")) return Info(stream);
    const uint64_t number = parser_.parse(request.data)["seq"].get_uint64().value();
    if (request.subject.starts_with("$JS.API.STREAM.MSG.GET.")) {
      if (!records.contains(number)) return R"({"error":{"err_code":10037,"description":"none"}})";
      return fmt::format(R"({{"message":{{"seq":{},"data":"{}"}}}})", number,
                         absl::Base64Escape(records.at(number)));
    }
    records.erase(records.begin(), records.lower_bound(number));  // a purge
    return R"({"success":true})";
  }

  static std::string Info(const Stream& stream) {
    const uint64_t first = stream.records.empty() ? 0 : stream.records.begin()->first;
    size_t bytes = 0;
    for (const auto& [number, record] : stream.records) bytes += record.size();
    return fmt::format(R"({{"state":{{"first_seq":{},"last_seq":{},"bytes":{}}}}})", first,
                       stream.last, bytes);
  }

  std::mutex mutex_;
  std::condition_variable appended_;
  std::map<std::string, Stream> streams_;
  std::map<std::string, Keys> buckets_;
  simdjson::dom::parser parser_;
};

}  // namespace tocsin::server::cluster
