#include "server/cluster/cluster_reader.h"

#include <algorithm>
#include <iterator>

#include "base/bytes.h"
#include "base/status.h"
#include "query/parser.h"
#include "server/cluster/chunk_bytes.h"
#include "server/cluster/local_reads.h"
#include "server/cluster/record_builder.h"
#include "storage/exemplars/encoding.h"
#include "storage/mixed_columns.h"

namespace tocsin::server::cluster {
namespace {

using ReadRequest = wire::PeerRequest::Read;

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

std::string TakeData(PartitionAnswer& answer) {
  std::string data;
  for (wire::Piece& piece : std::exchange(answer.pieces, {})) {
    data.empty() ? data = std::move(*piece.mutable_data()) : data += piece.data();
  }
  return data;
}

ReadRequest ReadOfSamples(std::span<const Selection> selections) {
  ReadRequest read;
  read.set_kind(ReadRequest::SAMPLES);
  for (const Selection& selection : selections) *read.add_selections() = ToWire(selection);
  return read;
}

// Those of each of `count` selections.
absl::StatusOr<std::vector<std::string>> TakeChunks(PartitionAnswer& answer, size_t count) {
  const std::string data = TakeData(answer);
  ByteReader in(data);
  std::vector<std::string> all(count);
  for (std::string& chunks : all) {
    for (std::string_view some = in.String(); !some.empty(); some = in.String()) chunks += some;
  }
  if (!in.ok() || !in.empty()) return DataLoss("a node sent samples that cannot be read");
  return all;
}

}  // namespace

absl::StatusOr<uint64_t> ClusterReader::Position() const {
  const std::lock_guard lock(mutex_);
  if (!position_) position_ = find_position_ ? find_position_() : context_.read_position.Find();
  return *position_;
}

absl::StatusOr<std::vector<PartitionAnswer>> ClusterReader::Ask(ReadRequest read,
                                                                ReadBudget& budget,
                                                                const Selection* only) const {
  ASSIGN_OR_RETURN(const uint64_t position, Position());
  read.set_position(position);
  return FanOut(context_, read, budget, only);
}

absl::StatusOr<std::vector<std::string>> ClusterReader::GatherTexts(ReadRequest read,
                                                                    ReadBudget& budget) const {
  ASSIGN_OR_RETURN(std::vector<PartitionAnswer> answers, Ask(std::move(read), budget));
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

absl::StatusOr<std::unique_ptr<SeriesSet>> ClusterReader::Select(const Selection& selection,
                                                                 ReadBudget& budget) const {
  return Select(selection, {}, {}, budget);
}

absl::StatusOr<std::vector<RemoteChunks>> ClusterReader::FetchRemote(
    std::span<const Selection> selections, ReadBudget& budget) const {
  ReadRequest read = ReadOfSamples(selections);
  for (int partition = 0; partition < context_.partitions; ++partition) {
    if (!ServesHere(context_, partition)) read.add_partitions(partition);
  }
  std::vector<RemoteChunks> fetched(selections.size());
  if (read.partitions().empty()) return fetched;
  ASSIGN_OR_RETURN(std::vector<PartitionAnswer> answers, Ask(read, budget));
  for (int i = 0; i < read.partitions_size(); ++i) {
    ASSIGN_OR_RETURN(std::vector<std::string> chunks, TakeChunks(answers[i], fetched.size()));
    for (size_t one = 0; one < fetched.size(); ++one) {
      fetched[one].by_partition[read.partitions(i)] = std::move(chunks[one]);
    }
  }
  return fetched;
}

absl::StatusOr<std::unique_ptr<SeriesSet>> ClusterReader::Select(
    const Selection& selection, const RemoteChunks& fetched, const HeldSamples::ByPartition& held,
    ReadBudget& budget) const {
  ReadRequest read = ReadOfSamples({&selection, 1});
  for (int partition = 0; partition < context_.partitions; ++partition) {
    if (!fetched.by_partition.contains(partition)) read.add_partitions(partition);
  }
  std::vector<PartitionAnswer> answers;
  if (!read.partitions().empty()) {
    ASSIGN_OR_RETURN(answers, Ask(std::move(read), budget, &selection));
  }
  std::vector<PartitionSeries> parts;
  auto next = answers.begin();
  for (int partition = 0; partition < context_.partitions; ++partition) {
    PartitionSeries part;
    const auto read_chunks = [&](std::string_view bytes) -> absl::Status {
      ASSIGN_OR_RETURN(part.set, ReadChunks(bytes, selection.min_time, selection.max_time));
      return absl::OkStatus();
    };
    if (fetched.by_partition.contains(partition)) {
      RETURN_IF_ERROR(read_chunks(fetched.by_partition.at(partition)));
    } else if (PartitionAnswer& answer = *next++; answer.series.set == nullptr) {
      ASSIGN_OR_RETURN(const std::vector<std::string> chunks, TakeChunks(answer, 1));
      RETURN_IF_ERROR(read_chunks(chunks.front()));
    } else {
      part = std::move(answer.series);
    }
    auto& set = dynamic_cast<ChunkSet&>(*part.set);
    if (held.contains(partition)) AddLaterWrites(held.at(partition), set);
    RETURN_IF_ERROR(set.ChargeTo(budget));
    if (set.size() > 0) parts.push_back(std::move(part));
  }
  return JoinSets(std::move(parts), budget);
}

absl::StatusOr<std::vector<Labels>> ClusterReader::Series(const Selection& selection,
                                                          ReadBudget& budget) const {
  ASSIGN_OR_RETURN(const auto packed, GatherTexts(ReadOf(ReadRequest::SERIES, selection), budget));
  std::vector<Labels> series;
  for (const std::string& bytes : packed) {
    ASSIGN_OR_RETURN(series.emplace_back(), LabelsFromWire(bytes));
  }
  std::ranges::sort(series);
  return series;
}

absl::StatusOr<std::vector<std::string>> ClusterReader::LabelNames(const Selection& selection,
                                                                   ReadBudget& budget) const {
  return GatherTexts(ReadOf(ReadRequest::LABEL_NAMES, selection), budget);
}

absl::StatusOr<std::vector<std::string>> ClusterReader::LabelValues(std::string_view name,
                                                                    const Selection& selection,
                                                                    ReadBudget& budget) const {
  return GatherTexts(ReadOf(ReadRequest::LABEL_VALUES, selection, name), budget);
}

absl::StatusOr<std::vector<SeriesExemplars>> ClusterReader::Exemplars(const Selection& selection,
                                                                      ReadBudget& budget) const {
  ASSIGN_OR_RETURN(std::vector<PartitionAnswer> answers,
                   Ask(ReadOf(ReadRequest::EXEMPLARS, selection), budget));
  std::vector<SeriesExemplars> all;
  for (PartitionAnswer& answer : answers) {
    ASSIGN_OR_RETURN(std::vector<SeriesExemplars> some, DecodeExemplars(TakeData(answer)));
    std::ranges::move(some, std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &SeriesExemplars::series);
  return all;
}

absl::StatusOr<std::vector<std::string>> ClusterReader::Workspaces() const {
  UnlimitedBudget budget;
  return GatherTexts(ReadOf(ReadRequest::WORKSPACES), budget);
}

absl::StatusOr<std::vector<MetricMetadata>> ClusterReader::Metadata(
    std::string_view workspace) const {
  ReadRequest read = ReadOf(ReadRequest::METADATA, {std::string(workspace)});
  read.add_partitions(kMetadataPartition);
  UnlimitedBudget budget;
  ASSIGN_OR_RETURN(const std::vector<PartitionAnswer> answers, Ask(std::move(read), budget));
  std::vector<MetricMetadata> all;
  for (const wire::Piece& piece : answers.front().pieces) {
    for (const wire::Metadata& metadata : piece.metadata()) all.push_back(FromWire(metadata));
  }
  return all;
}

absl::StatusOr<std::vector<query::PartialAggregate>> ClusterReader::AggregateParts(
    const query::PartRequest& request, ReadBudget& budget) const {
  ReadRequest read = ReadOf(ReadRequest::AGGREGATE);
  *read.mutable_aggregation() = ToWire(request);
  ASSIGN_OR_RETURN(std::vector<PartitionAnswer> answers, Ask(std::move(read), budget));
  std::vector<query::PartialAggregate> aggregates;
  for (PartitionAnswer& answer : answers) {
    query::PartialAggregate& part =
        aggregates.emplace_back(std::move(answer.aggregate).value_or(query::PartialAggregate()));
    for (const wire::Piece& piece : answer.pieces) {
      for (const wire::Totals& totals : piece.totals()) {
        ASSIGN_OR_RETURN(part.groups.emplace_back(), FromWire(totals));
      }
      CopyNotes(piece, part);
    }
  }
  return aggregates;
}

std::optional<absl::StatusOr<query::Result>> ClusterReader::Delegate(
    const query::Expr& expr, const query::Request& request) const {
  if (request.timing.step || expr.type == query::ValueType::kString) return std::nullopt;
  const std::string node =
      context_.membership.view()->AssignedNode(request.workspace + "/" + request.origin);
  if (node.empty() || node == context_.membership.self() || context_.peers.IsSuspect(node)) {
    return std::nullopt;
  }
  const absl::StatusOr<uint64_t> position = Position();
  if (!position.ok()) return std::nullopt;  // it may read no samples
  wire::PeerRequest peer_request;
  *peer_request.mutable_query() = ToWire(query::PartRequest{query::Format(expr), request});
  peer_request.mutable_query()->set_position(*position);
  const std::function cancelled = [&] {
    return request.read.cancelled && request.read.cancelled();
  };
  // The other node's limit on a query's memory bounds this.
  std::vector<wire::Piece> pieces;
  const auto keep = [&](wire::Piece&& piece) {
    pieces.push_back(std::move(piece));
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
