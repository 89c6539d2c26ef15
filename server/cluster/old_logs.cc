#include "server/cluster/old_logs.h"

#include <snappy.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/log.h"
#include "base/status.h"
#include "server/cluster/messages.h"

namespace tocsin::server::cluster {
namespace {

absl::Status ApplyOldRecord(std::string_view compressed, Store& store) {
  const auto damaged = [] { return DataLoss("a record of the log of 0.2.0 cannot be read"); };
  std::string plain;
  wire::OldLogRecord record;
  if (!snappy::Uncompress(compressed.data(), compressed.size(), &plain) ||
      !record.ParseFromString(plain)) {
    return damaged();
  }
  WriteBatch batch;
  batch.Reset(store.hash_seed(), record.workspace(), Dialect::kPacked);
  std::vector<std::string_view> series;
  ByteReader in(record.samples());
  while (!in.empty()) {
    batch.AddSeries(series.emplace_back(in.String()));
    uint64_t time = 0;
    for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
      time += in.SignedVarint();
      batch.AddSample({static_cast<Millis>(time), std::bit_cast<double>(in.Fixed64())});
    }
  }
  if (!in.ok()) return damaged();
  const auto resolve = [&](size_t index, std::vector<Label>& labels) {
    labels.assign(Labels::Iterator(series[index]), Labels::Iterator());
    return absl::OkStatus();
  };
  if (!series.empty()) RETURN_IF_ERROR(store.Write(batch, resolve).status());

  std::vector<MetricMetadata> metadata;
  for (const wire::Metadata& one : record.metadata()) metadata.push_back(FromWire(one));
  if (!metadata.empty()) RETURN_IF_ERROR(store.PutMetadata(record.workspace(), metadata));
  std::vector<Selection> deletions;
  for (const wire::Selection& one : record.deletions()) {
    ASSIGN_OR_RETURN(deletions.emplace_back(), FromWire(one));
  }
  return deletions.empty() ? absl::OkStatus() : store.Delete(deletions);
}

}  // namespace

absl::Status CheckNoOldNodes(const View& view) {
  for (const auto& [name, node] : view.nodes) {
    if (!node.live || node.heartbeat.secret_of_0_2().empty()) continue;
    return Unavailable("the node {} still runs Tocsin {}; stop it, or upgrade it too", name,
                       node.heartbeat.version());
  }
  return absl::OkStatus();
}

absl::Status CloseOldLogs(Logs& logs, const View& view) {
  RETURN_IF_ERROR(CheckNoOldNodes(view));
  for (int partition = 0; partition < view.layout.partitions_size(); ++partition) {
    RETURN_IF_ERROR(logs.Close(partition));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> ApplyOldLog(Logs& logs, int partition, const LogPosition& position,
                                 absl::FunctionRef<absl::StatusOr<std::unique_ptr<Store>>()> open,
                                 KeepWaiting keep_waiting) {
  constexpr Millis kLongestWait = 3 * kSecond;
  ASSIGN_OR_RETURN(const LogExtent extent, logs.Extent(partition));
  if (extent.first > position.record + 1) return false;
  if (extent.last < position.mark) {
    return DataLoss("the brokers have lost records that this node has applied; restore a backup");
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, open());
  // From the mark, as in Replica::CheckHistory.
  const uint64_t first = std::max(position.mark + 1, extent.first);
  if (first > extent.last) return true;
  ASSIGN_OR_RETURN(const std::unique_ptr<StreamReader> reader, logs.OpenReader(partition, first));
  for (uint64_t number = first; number <= extent.last; ++number) {
    RETURN_IF_ERROR(keep_waiting());
    ASSIGN_OR_RETURN(const std::optional<StreamRecord> record,
                     reader->Next(kLongestWait, /*in_bursts=*/false));
    if (!record) return Unavailable("its broker does not deliver record {}", number);
    if (record->data.empty()) continue;
    RETURN_IF_ERROR(ApplyOldRecord(record->data, *store));
    // A long backlog needs seals, and no one else maintains the store yet.
    if (!store->Health().ok()) RETURN_IF_ERROR(store->Flush());
  }
  RETURN_IF_ERROR(store->Sync());
  LogInfo("applied what 0.2.0 left in the log of {}", LogName(partition));
  return true;
}

absl::Status EmptyOldLogs(Logs& logs, const View& view) {
  for (int partition = 0; partition < view.layout.partitions_size(); ++partition) {
    ASSIGN_OR_RETURN(const LogExtent extent, logs.Extent(partition));
    RETURN_IF_ERROR(logs.TrimBefore(partition, extent, extent.last));
  }
  return absl::OkStatus();
}

}  // namespace tocsin::server::cluster
