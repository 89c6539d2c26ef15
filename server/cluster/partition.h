// Applying the log of samples to one partition's store.
#pragma once

#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "server/cluster/deletions.h"
#include "server/cluster/owner_dictionaries.h"
#include "server/cluster/replica.h"
#include "storage/journal_record.h"
#include "storage/store.h"

namespace tocsin::server::cluster {

class PartitionDatabase final : public ReplicaDatabase {
 public:
  // `clock` must outlive it.
  static absl::StatusOr<std::shared_ptr<PartitionDatabase>> Open(
      int partition, const std::filesystem::path& folder, const StoreOptions& options,
      const Clock& clock);

  PartitionDatabase(int partition, std::unique_ptr<Store> store,
                    std::unique_ptr<OwnerDictionaries> dictionaries)
      : partition_(partition), store_(std::move(store)), dictionaries_(std::move(dictionaries)) {}

  // The store of such contents, which it keeps open. Null for null.
  static std::shared_ptr<Store> StoreOf(const std::shared_ptr<ReplicaDatabase>& database);
  static const Deletions& DeletionsOf(const ReplicaDatabase& database) {
    return static_cast<const PartitionDatabase&>(database).deletions_;
  }

  absl::StatusOr<bool> Apply(const StreamRecord& record) override;
  absl::Status Flush() override;
  absl::Status Sync() override;
  absl::Status NoteStored(uint64_t record) override { return dictionaries_->Forget(record); }
  absl::Status Checkpoint(const std::filesystem::path& folder) override;

 private:
  absl::Status ApplyPart(uint64_t record, const wire::LogPart& part);
  absl::Status AddSamples(const wire::LogPart& part);
  absl::Status WriteExemplars(const wire::LogPart& part);

  const int partition_;
  const std::unique_ptr<Store> store_;
  const std::unique_ptr<OwnerDictionaries> dictionaries_;
  Deletions deletions_{*store_};

  // The samples of several records, until Flush.
  WriteBatch batch_;
  std::vector<const OwnerDictionaries::Definition*> batch_series_;  // by entry
  // Reused from part to part.
  wire::LogPart part_;
  JournalRecord decoded_;
};

}  // namespace tocsin::server::cluster
