// The stored descriptions of metrics.
#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <span>
#include <string>
#include <vector>

#include "base/strings.h"
#include "storage/key_value_store.h"
#include "storage/metadata.h"

namespace tocsin {

// Thread-safe.
class MetadataTable {
 public:
  // Longer help and units are cut.
  static constexpr size_t kMaxTextBytes = 4096;

  // `records` must outlive it.
  explicit MetadataTable(KeyValueStore& records) : records_(records) {}

  absl::Status Put(std::string_view workspace, std::span<const MetricMetadata> metadata);
  absl::StatusOr<std::vector<MetricMetadata>> List(std::string_view workspace) const;

 private:
  KeyValueStore& records_;
  absl::Mutex mutex_;
  // Some of the stored records, so that repeating one costs no write.
  StringMap<std::string> known_ ABSL_GUARDED_BY(mutex_);
  size_t known_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tocsin
