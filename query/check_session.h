// One check of a rule group, on a source where every call is a round over the network.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/series_source.h"
#include "storage/write_batch.h"

namespace tocsin::query {

// Its reads see every write that was acknowledged before it began, and all of its own. So it can
// fetch for several rules at once, and store the output of several at once. Thread-safe.
class CheckSession {
 public:
  // As SampleStore::Write.
  using Writer = std::function<absl::StatusOr<WriteResult>(
      std::string_view workspace, std::span<const LabelledSample> samples)>;

  virtual ~CheckSession() = default;

  virtual const SeriesSource& source() const = 0;
  // As SampleStore's.
  virtual absl::StatusOr<std::vector<std::string>> Workspaces() = 0;
  // Samples that nothing should refuse may reach the Writer as late as Finish. If that
  // write fails earlier, so do all later reads.
  virtual absl::StatusOr<WriteResult> Write(std::string_view workspace,
                                            std::span<const LabelledSample> samples) = 0;
  // Writes the rest. An error says that some samples that Write has taken are not stored.
  virtual absl::Status Finish() = 0;
};

}  // namespace tocsin::query
