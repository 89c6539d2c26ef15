// The storage and query layers' types to and from those of peer.proto.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "query/push_down.h"
#include "storage/chunk_set.h"
#include "storage/metadata.h"
#include "tocsin/cluster/peer.pb.h"

namespace tocsin::server::cluster {

wire::Selection ToWire(const Selection& selection);
absl::StatusOr<Selection> FromWire(const wire::Selection& selection);

wire::Metadata ToWire(const MetricMetadata& metadata);
MetricMetadata FromWire(const wire::Metadata& metadata);

wire::Evaluation ToWire(const query::PartRequest& request);
query::PartRequest FromWire(const wire::Evaluation& evaluation);

wire::Totals ToWire(const query::PartialGroup& group);
// Unimplemented for another version.
absl::StatusOr<query::PartialGroup> FromWire(const wire::Totals& totals);

absl::StatusOr<Labels> LabelsFromWire(std::string_view packed);

using PieceSink = absl::FunctionRef<absl::Status(wire::Piece&&)>;

// Gathers items into pieces of about 1 MiB.
class PieceWriter {
 public:
  // What `send` refers to must outlive this.
  PieceWriter(int partition, PieceSink send) : send_(send) { piece_.set_partition(partition); }

  int partition() const { return piece_.partition(); }

  // `samples` must not be empty.
  absl::Status AddSeries(const Labels& labels, SampleSpan samples);
  absl::Status AddGroup(const query::PartialGroup& group);
  absl::Status AddText(std::string text);
  absl::Status AddMetadata(const MetricMetadata& metadata);
  absl::Status AddTarget(wire::Target target);
  absl::Status AddData(std::string_view bytes);
  void AddNotes(std::span<const std::string> warnings, std::span<const std::string> infos,
                bool read_histograms);
  // Just before Finish.
  void SetAlsoFor(std::span<const int> partitions);
  // Sends the rest and `last_data`, marked as the end.
  absl::Status Finish(std::string_view last_data = "");

 private:
  absl::Status Grow(size_t bytes);

  PieceSink send_;
  wire::Piece piece_;
  size_t bytes_ = 0;
  std::vector<Millis> previous_times_;
};

// The series that AddSeries wrote.
absl::StatusOr<std::unique_ptr<ChunkSet>> SeriesFromWire(std::span<const wire::Piece> pieces);

}  // namespace tocsin::server::cluster
