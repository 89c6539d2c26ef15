// Puts batches of samples into the log.
#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <memory>
#include <mutex>

#include "server/cluster/context.h"
#include "server/cluster/series_limiter.h"
#include "server/cluster/writer_dictionary.h"
#include "storage/admission.h"
#include "storage/write_batch.h"

namespace tocsin::server::cluster {

// Samples are checked here and not by the owners, which must all store the same samples even if
// their clocks differ. Labels are parsed only if the dictionary lacks them. Thread-safe.
class SampleWriter {
 public:
  struct Outcome {
    WriteResult result;
    size_t exemplars_dropped = 0;
  };

  // Without `limiter`, which must outlive it, there is no limit on series.
  SampleWriter(const ClusterContext& context, SeriesLimiter* limiter);

  // As SampleStore's.
  uint64_t hash_seed() const { return hash_seed_; }
  absl::StatusOr<Outcome> Write(const WriteBatch& batch, LabelResolver resolve,
                                const AcceptedTimes& times, bool with_exemplars);
  // Whether no series of the batch would have to be checked.
  bool KnowsAll(const WriteBatch& batch);

 private:
  std::shared_ptr<WriterDictionary> CurrentDictionary();

  const ClusterContext context_;
  SeriesLimiter* const limiter_;
  const uint64_t hash_seed_;
  std::mutex mutex_;
  std::shared_ptr<WriterDictionary> dictionary_;
};

}  // namespace tocsin::server::cluster
