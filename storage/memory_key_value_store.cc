#include <absl/synchronization/mutex.h>

#include <map>
#include <utility>

#include "base/status.h"
#include "storage/key_value_store.h"

namespace tocsin {
namespace {

class MemoryKeyValueStore final : public KeyValueStore {
 public:
  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const override {
    const absl::ReaderMutexLock lock(&mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    return found->second;
  }

  absl::Status Scan(const KeyRange& range, Order order, Visitor visit) const override {
    // One entry at a time, so that the visitor runs without the lock.
    KeyRange rest = range;
    while (const auto entry = FirstOf(rest, order)) {
      if (!visit(entry->first, entry->second)) break;
      if (order == Order::kAscending) {
        rest.begin = entry->first + '\0';
      } else {
        rest.end = entry->first;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Commit(const KeyValueBatch& batch) override {
    const absl::MutexLock lock(&mutex_);
    for (const auto& [kind, key, value] : batch.changes()) {
      if (kind == KeyValueBatch::Kind::kPut) {
        entries_[key] = value;
      } else if (kind == KeyValueBatch::Kind::kDelete) {
        entries_.erase(key);
      } else if (key < value) {
        entries_.erase(entries_.lower_bound(key), entries_.lower_bound(value));
      }
    }
    return absl::OkStatus();
  }

 private:
  std::optional<std::pair<std::string, std::string>> FirstOf(const KeyRange& range,
                                                             Order order) const {
    if (range.begin >= range.end) return std::nullopt;
    const absl::ReaderMutexLock lock(&mutex_);
    const auto begin = entries_.lower_bound(range.begin);
    const auto end = entries_.lower_bound(range.end);
    if (begin == end) return std::nullopt;
    return order == Order::kAscending ? *begin : *std::prev(end);
  }

  mutable absl::Mutex mutex_;
  std::map<std::string, std::string, std::less<>> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

KeyRange KeyRange::WithPrefix(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  TOCSIN_CHECK(!end.empty());
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return {std::string(prefix), std::move(end)};
}

std::unique_ptr<KeyValueStore> NewMemoryKeyValueStore() {
  return std::make_unique<MemoryKeyValueStore>();
}

}  // namespace tocsin
