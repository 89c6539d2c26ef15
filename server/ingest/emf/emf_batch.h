// Events of the Embedded Metric Format, gathered and summed up before they are stored.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "server/ingest/emf/emf_event.h"
#include "server/ingest/ingest_api.h"
#include "server/ingest/ingester.h"
#include "server/ingest/push/running_totals.h"

namespace tocsin::server {

// The observations of a series in one second make one delta. In a cluster it keeps the events
// as text, for the leader. Not thread-safe.
class EmfBatch {
 public:
  EmfBatch(PushContext context, std::string workspace)
      : context_(std::move(context)), workspace_(std::move(workspace)) {}

  // On the leader of a cluster.
  static IngestOutcome IngestPassed(const PushContext& context, const RawWrite& write);

  // Events one a line, or one JSON document over several lines. What cannot be read is counted.
  void AddBody(std::string_view text);
  // `place` starts the reason if it cannot be read.
  void AddLine(std::string_view line, std::string_view place);
  void Skip(std::string_view place, const absl::Status& cause);

  bool empty() const { return slots_.empty() && parts_.empty() && skipped_ == 0; }
  // Past kMaxDeltaBytes it takes no more, and Store refuses all of it.
  size_t weight() const { return weight_; }

  // Empties the batch, unless the status is Unavailable. Then store it again, or an equal one.
  IngestOutcome Store();

 private:
  struct Slot {
    Delta delta;
    double latest = 0;
    std::string unit;
  };

  // Bodies that go to the leader together, and count once.
  struct Part {
    std::vector<std::string> bodies;
    size_t weight = 0;
    Millis received_at = 0;
    uint64_t id = 0;  // 0 until it is first sent, after which it takes no more
  };

  void KeepForLeader(std::string_view body);
  // Adds to `outcome`.
  void PassParts(IngestOutcome& outcome);
  absl::Status AddJson(std::string_view json, std::string_view place);
  void Take(EmfMetric metric);
  absl::StatusOr<Labels> GaugeOf(const Labels& metric,
                                 const absl::flat_hash_set<Labels>& arriving) const;
  absl::Status Write(WriteSession& session);

  const PushContext context_;
  const std::string workspace_;
  JsonParser parser_;
  // By series, second and a hash of the bounds.
  absl::flat_hash_map<std::tuple<Labels, int64_t, size_t>, size_t> places_;
  std::vector<Slot> slots_;
  std::deque<Part> parts_;
  uint64_t text_hash_ = 0;  // of all that was read
  // As in RawWrite, if it came as one.
  std::optional<Millis> received_at_;
  uint64_t batch_id_ = 0;
  size_t weight_ = 0;
  size_t skipped_ = 0;
  std::vector<std::string> reasons_;  // of the first few
};

}  // namespace tocsin::server
