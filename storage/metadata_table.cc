#include "storage/metadata_table.h"

#include "base/bytes.h"
#include "base/status.h"
#include "storage/store_options.h"

namespace tocsin {
namespace {

constexpr size_t kMaxKnownMetadataBytes = size_t{16} << 20;

std::string MetadataPrefix(std::string_view workspace) {
  return fmt::format("metadata/{}/", workspace);
}

}  // namespace

absl::Status MetadataTable::Put(std::string_view workspace,
                                std::span<const MetricMetadata> metadata) {
  const std::string prefix = MetadataPrefix(workspace);
  KeyValueBatch batch;
  std::string key;
  std::string value;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [family, type, help, unit] : metadata) {
    // No series can have such a name.
    if (family.empty() || family.size() > kMaxLabelValueBytes || !IsValidUtf8(family)) continue;
    key.assign(prefix).append(family);
    value.assign(1, static_cast<char>(type));
    PutString(value, TruncateUtf8(help, kMaxTextBytes));
    PutString(value, TruncateUtf8(unit, kMaxTextBytes));
    std::string& known = known_[key];
    if (known == value) continue;
    known = value;
    known_bytes_ += key.size() + value.size();
    batch.Put(key, value);
  }
  absl::Status status = records_.Commit(batch);
  if (!status.ok() || known_bytes_ > kMaxKnownMetadataBytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  return status;
}

absl::StatusOr<std::vector<MetricMetadata>> MetadataTable::List(std::string_view workspace) const {
  const std::string prefix = MetadataPrefix(workspace);
  std::vector<MetricMetadata> metadata;
  bool intact = true;
  const auto add = [&](std::string_view key, std::string_view value) {
    ByteReader in(value);
    const uint8_t type = in.Byte();
    metadata.push_back(
        {.family = std::string(key.substr(prefix.size())),
         .type = type < kMetricTypeNames.size() ? MetricType{type} : MetricType::kUnknown,
         .help = std::string(in.String()),
         .unit = std::string(in.String())});
    return intact = in.ok();
  };
  RETURN_IF_ERROR(
      records_.Scan(KeyRange::WithPrefix(prefix), KeyValueStore::Order::kAscending, add));
  if (!intact) return DataLoss("the description of {} is damaged", Quote(metadata.back().family));
  return metadata;
}

}  // namespace tocsin
