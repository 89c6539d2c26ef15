#include "server/cluster/partition.h"

#include "base/bytes.h"
#include "base/status.h"
#include "server/cluster/messages.h"
#include "storage/exemplars/encoding.h"

namespace tocsin::server::cluster {
namespace {

constexpr size_t kMostBatchedSamples = 16'384;
constexpr size_t kMostBatchedHistograms = 256;

absl::Status DamagedRecord() { return DataLoss("a record of the log cannot be read"); }

}  // namespace

absl::StatusOr<std::shared_ptr<PartitionDatabase>> PartitionDatabase::Open(
    int partition, const std::filesystem::path& folder, const StoreOptions& options,
    const Clock& clock) {
  ASSIGN_OR_RETURN(auto store, Store::Open(folder, options, clock));
  ASSIGN_OR_RETURN(auto dictionaries, OwnerDictionaries::Open(folder, store->hash_seed()));
  return std::make_shared<PartitionDatabase>(partition, std::move(store), std::move(dictionaries));
}

std::shared_ptr<Store> PartitionDatabase::StoreOf(
    const std::shared_ptr<ReplicaDatabase>& database) {
  if (database == nullptr) return nullptr;
  return {database, static_cast<PartitionDatabase&>(*database).store_.get()};
}

absl::StatusOr<bool> PartitionDatabase::Apply(const StreamRecord& record) {
  for (ByteReader in(record.data); !in.empty();) {
    const uint64_t partition = in.Varint();
    const std::string_view part = in.String();
    if (!in.ok()) return DamagedRecord();
    if (partition != static_cast<uint64_t>(partition_)) continue;
    if (!part_.ParseFromArray(part.data(), static_cast<int>(part.size()))) return DamagedRecord();
    RETURN_IF_ERROR(ApplyPart(record.number, part_));
  }
  return !deletions_.IsPending();
}

absl::Status PartitionDatabase::ApplyPart(uint64_t record, const wire::LogPart& part) {
  if (!part.samples().empty()) {
    if (record > part.last_record()) return absl::OkStatus();  // its writer sends it again
    RETURN_IF_ERROR(AddSamples(part));
  }
  if (!part.exemplars().empty()) RETURN_IF_ERROR(WriteExemplars(part));
  std::vector<MetricMetadata> metadata;
  for (const wire::Metadata& one : part.metadata()) metadata.push_back(FromWire(one));
  if (!metadata.empty()) RETURN_IF_ERROR(store_->PutMetadata(part.workspace(), metadata));

  if (!part.deletions().empty()) {
    std::vector<Selection> selections;
    for (const wire::Selection& one : part.deletions()) {
      ASSIGN_OR_RETURN(selections.emplace_back(), FromWire(one));
    }
    RETURN_IF_ERROR(Flush());
    deletions_.Start(record, std::move(selections));
  }
  if (part.deleted_through() == 0 || !deletions_.IsPending(part.deleted_through())) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(deletions_.failure());
  return FailedPrecondition("it is making up for a deletion that it has missed");
}

absl::Status PartitionDatabase::AddSamples(const wire::LogPart& part) {
  if (batch_.sample_count() >= kMostBatchedSamples ||
      batch_.histograms().size() >= kMostBatchedHistograms ||
      batch_.workspace() != part.workspace()) {
    RETURN_IF_ERROR(Flush());
  }
  if (batch_series_.empty()) batch_.Reset(store_->hash_seed(), part.workspace(), Dialect::kHashed);
  if (!decoded_.Decode(part.samples())) return DamagedRecord();
  ASSIGN_OR_RETURN(const OwnerDictionaries::Dictionary* dictionary, dictionaries_->Define(part));
  const OwnerDictionaries::Definition* definition = nullptr;
  for (size_t i = 0; i < decoded_.samples.size(); ++i) {
    const auto& [number, sample] = decoded_.samples[i];
    if (i == 0 || number != decoded_.samples[i - 1].slot) {
      const bool follows = i > 0 && number == decoded_.samples[i - 1].slot + 1;
      definition = dictionary->Find(number, follows ? definition : nullptr);
      if (definition == nullptr) {
        return DataLoss("a record names a series whose definition this node or the brokers lost");
      }
      batch_.AddSeries(definition->hash);
      batch_series_.push_back(definition);
    }
    if (decoded_.histograms.empty() || decoded_.histograms[i] == nullptr) {
      batch_.AddSample(sample);
    } else {
      batch_.AddHistogram(sample.time, *decoded_.histograms[i]);
    }
  }
  // The store parses the labels of a new series for each time that a batch has it.
  return part.definitions().empty() ? absl::OkStatus() : Flush();
}

absl::Status PartitionDatabase::Flush() {
  RETURN_IF_ERROR(deletions_.failure());
  if (batch_series_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(deletions_.Write(batch_, [this](size_t index, std::vector<Label>& labels) {
    dictionaries_->AppendLabels(*batch_series_[index], labels);
    return absl::OkStatus();
  }));
  batch_series_.clear();
  return absl::OkStatus();
}

absl::Status PartitionDatabase::WriteExemplars(const wire::LogPart& part) {
  RETURN_IF_ERROR(Flush());  // the store drops those whose series it lacks
  ASSIGN_OR_RETURN(std::vector<SeriesExemplars> all, DecodeExemplars(part.exemplars()));
  batch_.Reset(store_->hash_seed(), part.workspace(), Dialect::kPacked);
  for (auto& [series, exemplars] : all) {
    batch_.AddSeries(series.packed());
    for (Exemplar& exemplar : exemplars) batch_.AddExemplar(std::move(exemplar));
  }
  const auto resolve = [&](size_t index, std::vector<Label>& labels) {
    labels.assign(all[index].series.begin(), all[index].series.end());
    return absl::OkStatus();
  };
  return store_->Write(batch_, resolve).status();
}

absl::Status PartitionDatabase::Sync() {
  RETURN_IF_ERROR(dictionaries_->Sync());
  return store_->Sync();
}

absl::Status PartitionDatabase::Checkpoint(const std::filesystem::path& folder) {
  RETURN_IF_ERROR(store_->Checkpoint(folder));
  return dictionaries_->CopyTo(folder);
}

}  // namespace tocsin::server::cluster
