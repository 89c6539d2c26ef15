#include <rocksdb/write_batch.h>

#include <utility>

#include "base/status.h"
#include "storage/disk/rocks.h"
#include "storage/key_value_store.h"

namespace tocsin {
namespace {

class RocksKeyValueStore final : public KeyValueStore {
 public:
  RocksKeyValueStore(GuardedWriter& writer, bool sync_commits)
      : writer_(writer), sync_commits_(sync_commits) {}
  explicit RocksKeyValueStore(std::unique_ptr<rocksdb::DB> db)
      : owned_(std::move(db)),
        owned_writer_(*owned_),
        writer_(*owned_writer_),
        sync_commits_(true) {}
  // Leaves no journal behind. If that fails, the journal is replayed at the next start.
  ~RocksKeyValueStore() override {
    if (owned_ != nullptr) owned_->Flush({}).PermitUncheckedError();
  }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const override {
    std::string value;
    const rocksdb::Status status = db_.Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    RETURN_IF_ERROR(FromRocks(status, "read stored state"));
    return value;
  }

  absl::Status Scan(const KeyRange& range, Order order, Visitor visit) const override {
    if (range.begin >= range.end) return absl::OkStatus();
    const rocksdb::Slice begin(range.begin);
    const rocksdb::Slice end(range.end);
    rocksdb::ReadOptions options;
    options.iterate_lower_bound = &begin;
    options.iterate_upper_bound = &end;
    const std::unique_ptr<rocksdb::Iterator> entry(db_.NewIterator(options));
    const bool ascending = order == Order::kAscending;
    ascending ? entry->Seek(begin) : entry->SeekToLast();
    while (entry->Valid() && visit(entry->key().ToStringView(), entry->value().ToStringView())) {
      ascending ? entry->Next() : entry->Prev();
    }
    return FromRocks(entry->status(), "read stored state");
  }

  absl::Status Commit(const KeyValueBatch& batch) override {
    if (batch.empty()) return absl::OkStatus();
    rocksdb::WriteBatch changes;
    for (const auto& [kind, key, value] : batch.changes()) {
      rocksdb::Status status;
      if (kind == KeyValueBatch::Kind::kPut) {
        status = changes.Put(key, value);
      } else if (kind == KeyValueBatch::Kind::kDelete) {
        status = changes.Delete(key);
      } else if (key < value) {
        status = changes.DeleteRange(key, value);
      }
      RETURN_IF_ERROR(FromRocks(status, "store state"));
    }
    return writer_.Write(changes, {.sync = sync_commits_}, "store state");
  }

 private:
  std::unique_ptr<rocksdb::DB> owned_;
  std::optional<GuardedWriter> owned_writer_;
  GuardedWriter& writer_;
  rocksdb::DB& db_ = writer_.db();
  bool sync_commits_;
};

}  // namespace

std::unique_ptr<KeyValueStore> ViewAsKeyValueStore(GuardedWriter& writer, bool sync_commits) {
  return std::make_unique<RocksKeyValueStore>(writer, sync_commits);
}

absl::StatusOr<std::unique_ptr<KeyValueStore>> OpenKeyValueStore(
    const std::filesystem::path& folder) {
  PrepareRocksFolder(folder);
  rocksdb::DB* db = nullptr;
  RETURN_IF_ERROR(
      FromRocks(rocksdb::DB::Open(CommonRocksOptions(), folder, &db), "open " + folder.string()));
  return std::make_unique<RocksKeyValueStore>(std::unique_ptr<rocksdb::DB>(db));
}

}  // namespace tocsin
