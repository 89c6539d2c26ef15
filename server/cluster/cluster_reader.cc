// ClusterStore's reads.

#include <algorithm>
#include <iterator>

#include "base/status.h"
#include "query/parser.h"
#include "server/cluster/cluster_store.h"
#include "server/cluster/partition.h"
#include "storage/exemplars/encoding.h"
#include "storage/mixed_columns.h"

namespace tocsin::server::cluster {
namespace {

using ReadRequest = wire::PeerRequest::Read;

// The partitions' sets, one after the other.
class JoinedSet final : public SeriesSet {
 public:
  explicit JoinedSet(std::vector<PartitionAnswer> answers) : answers_(std::move(answers)) {
    for (const PartitionAnswer& part : answers_) starts_.push_back(size() + part.series->size());
  }

  size_t size() const override { return starts_.back(); }
  const Labels& labels(size_t series) const override {
    const size_t part = PartOf(series);
    return answers_[part].series->labels(series - starts_[part]);
  }
  bool may_have_histograms() const override {
    return std::ranges::any_of(
        answers_, [](const PartitionAnswer& part) { return part.series->may_have_histograms(); });
  }
  size_t reader_bytes() const override {
    size_t most = 0;
    for (const PartitionAnswer& part : answers_) most = std::max(most, part.series->reader_bytes());
    return most;
  }
  std::unique_ptr<SeriesReader> NewReader() const override {
    return std::make_unique<Reader>(*this);
  }

 private:
  class Reader final : public SeriesReader {
   public:
    explicit Reader(const JoinedSet& set) : set_(set), readers_(set.answers_.size()) {}

    absl::StatusOr<SampleSpan> Read(size_t series) override {
      const size_t part = set_.PartOf(series);
      // One reader of histograms at a time, since each keeps the memory of a whole series.
      if (const size_t last = std::exchange(last_part_, part);
          last != part && set_.answers_[last].series->may_have_histograms()) {
        readers_[last] = nullptr;
      }
      if (readers_[part] == nullptr) readers_[part] = set_.answers_[part].series->NewReader();
      return readers_[part]->Read(series - set_.starts_[part]);
    }

   private:
    const JoinedSet& set_;
    std::vector<std::unique_ptr<SeriesReader>> readers_;
    size_t last_part_ = 0;
  };

  size_t PartOf(size_t series) const {
    return std::ranges::upper_bound(starts_, series) - starts_.begin() - 1;
  }

  std::vector<PartitionAnswer> answers_;
  std::vector<size_t> starts_ = {0};
};

template <typename Noted>
void CopyNotes(const wire::Piece& piece, Noted& to) {
  to.warnings.insert(to.warnings.end(), piece.warnings().begin(), piece.warnings().end());
  to.infos.insert(to.infos.end(), piece.infos().begin(), piece.infos().end());
  to.read_histograms |= piece.read_histograms();
}

absl::StatusOr<query::Result> ResultFromWire(const query::Expr& expr,
                                             std::span<const wire::Piece> pieces) {
  ASSIGN_OR_RETURN(const auto set, SeriesFromWire(pieces));
  const auto columns = std::make_shared<std::vector<MixedColumns>>(set->size());
  query::Result result = {.type = expr.type, .storage = columns};
  const std::unique_ptr<SeriesReader> reader = set->NewReader();
  for (size_t i = 0; i < set->size(); ++i) {
    ASSIGN_OR_RETURN(const SampleSpan samples, reader->Read(i));
    (*columns)[i].Append(samples);
    result.series.push_back({set->labels(i), (*columns)[i].span()});
  }
  for (const wire::Piece& piece : pieces) CopyNotes(piece, result);
  query::RestorePositions(expr, result.warnings);
  query::RestorePositions(expr, result.infos);
  return result;
}

ReadRequest ReadOf(ReadRequest::Kind kind, const Selection& selection = {},
                   std::string_view label = "") {
  ReadRequest read;
  read.set_kind(kind);
  *read.mutable_selection() = ToWire(selection);
  read.set_label(std::string(label));
  return read;
}

// Sorted and distinct.
absl::StatusOr<std::vector<std::string>> GatherTexts(const ClusterContext& context,
                                                     const ReadRequest& read, ReadBudget& budget) {
  ASSIGN_OR_RETURN(std::vector<PartitionAnswer> answers, FanOut(context, read, budget));
  std::vector<std::string> texts;
  for (PartitionAnswer& answer : answers) {
    for (wire::Piece& piece : answer.pieces) {
      for (std::string& text : *piece.mutable_texts()) texts.push_back(std::move(text));
    }
  }
  std::ranges::sort(texts);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  return texts;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SeriesSet>> ClusterStore::Select(const Selection& selection,
                                                                ReadBudget& budget) const {
  const ReadRequest read = ReadOf(ReadRequest::SAMPLES, selection);
  ASSIGN_OR_RETURN(std::vector<PartitionAnswer> answers, FanOut(context_, read, budget));
  for (PartitionAnswer& answer : answers) {
    if (answer.series != nullptr) continue;
    ASSIGN_OR_RETURN(auto set, SeriesFromWire(std::exchange(answer.pieces, {})));
    RETURN_IF_ERROR(budget.Charge(set->reader_bytes()));
    answer.series = std::move(set);
  }
  return std::make_unique<JoinedSet>(std::move(answers));
}

absl::StatusOr<std::vector<Labels>> ClusterStore::Series(const Selection& selection,
                                                         ReadBudget& budget) const {
  ASSIGN_OR_RETURN(const auto packed,
                   GatherTexts(context_, ReadOf(ReadRequest::SERIES, selection), budget));
  std::vector<Labels> series;
  for (const std::string& bytes : packed) {
    ASSIGN_OR_RETURN(series.emplace_back(), LabelsFromWire(bytes));
  }
  std::ranges::sort(series);
  return series;
}

absl::StatusOr<std::vector<std::string>> ClusterStore::LabelNames(const Selection& selection,
                                                                  ReadBudget& budget) const {
  return GatherTexts(context_, ReadOf(ReadRequest::LABEL_NAMES, selection), budget);
}

absl::StatusOr<std::vector<std::string>> ClusterStore::LabelValues(std::string_view name,
                                                                   const Selection& selection,
                                                                   ReadBudget& budget) const {
  return GatherTexts(context_, ReadOf(ReadRequest::LABEL_VALUES, selection, name), budget);
}

absl::StatusOr<std::vector<SeriesExemplars>> ClusterStore::Exemplars(const Selection& selection,
                                                                     ReadBudget& budget) const {
  ASSIGN_OR_RETURN(const std::vector<PartitionAnswer> answers,
                   FanOut(context_, ReadOf(ReadRequest::EXEMPLARS, selection), budget));
  std::vector<SeriesExemplars> all;
  for (const PartitionAnswer& answer : answers) {
    std::string bytes;
    for (const wire::Piece& piece : answer.pieces) bytes += piece.data();
    ASSIGN_OR_RETURN(std::vector<SeriesExemplars> some, DecodeExemplars(bytes));
    std::ranges::move(some, std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &SeriesExemplars::series);
  return all;
}

absl::StatusOr<std::vector<std::string>> ClusterStore::Workspaces() const {
  UnlimitedBudget budget;
  return GatherTexts(context_, ReadOf(ReadRequest::WORKSPACES), budget);
}

absl::StatusOr<std::vector<MetricMetadata>> ClusterStore::Metadata(
    std::string_view workspace) const {
  ReadRequest read = ReadOf(ReadRequest::METADATA, {std::string(workspace)});
  read.add_partitions(kMetadataPartition);
  UnlimitedBudget budget;
  ASSIGN_OR_RETURN(const std::vector<PartitionAnswer> answers, FanOut(context_, read, budget));
  std::vector<MetricMetadata> all;
  for (const wire::Piece& piece : answers.front().pieces) {
    for (const wire::Metadata& metadata : piece.metadata()) all.push_back(FromWire(metadata));
  }
  return all;
}

absl::StatusOr<std::vector<query::PartialAggregate>> ClusterStore::AggregateParts(
    const query::PartRequest& request, ReadBudget& budget) const {
  ReadRequest read = ReadOf(ReadRequest::AGGREGATE);
  *read.mutable_aggregation() = ToWire(request);
  ASSIGN_OR_RETURN(std::vector<PartitionAnswer> answers, FanOut(context_, read, budget));
  std::vector<query::PartialAggregate> aggregates;
  for (PartitionAnswer& answer : answers) {
    query::PartialAggregate& part = aggregates.emplace_back();
    for (wire::Piece& piece : answer.pieces) {
      for (wire::Piece::Series& group : *piece.mutable_series()) {
        ASSIGN_OR_RETURN(Labels labels, LabelsFromWire(group.labels()));
        part.groups.push_back({std::move(labels), std::move(*group.mutable_totals())});
      }
      CopyNotes(piece, part);
    }
  }
  return aggregates;
}

std::optional<absl::StatusOr<query::Result>> ClusterStore::Delegate(
    const query::Expr& expr, const query::Request& request) const {
  if (request.timing.step || expr.type == query::ValueType::kString) return std::nullopt;
  const std::string node =
      context_.membership.view()->AssignedNode(request.workspace + "/" + request.origin);
  if (node.empty() || node == context_.membership.self() || context_.peers.IsSuspect(node)) {
    return std::nullopt;
  }
  wire::PeerRequest peer_request;
  *peer_request.mutable_query() = ToWire(query::PartRequest{query::Format(expr), request});
  const std::function cancelled = [&] {
    return request.read.cancelled && request.read.cancelled();
  };
  // The other node's limit on a query's memory bounds this.
  std::vector<wire::Piece> pieces;
  const auto keep = [&](const wire::Piece& piece) {
    pieces.push_back(piece);
    return absl::OkStatus();
  };
  absl::Status status =
      context_.peers.Ask(node, peer_request, kShortPeerTimeout, WhileWanted(cancelled), keep);
  if (status.ok()) return ResultFromWire(expr, pieces);
  if (absl::IsCancelled(status)) return Cancelled("the query was cancelled");
  if (IsQueryError(status)) return status;
  return std::nullopt;
}

}  // namespace tocsin::server::cluster
