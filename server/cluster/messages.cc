#include "server/cluster/messages.h"

#include <algorithm>

#include "base/status.h"
#include "server/ingest/write_session.h"
#include "storage/codec/chunk.h"
#include "storage/codec/histogram_chunk.h"

namespace tocsin::server::cluster {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr uint32_t kTotalsVersion = 1;

}  // namespace

wire::Selection ToWire(const Selection& selection) {
  wire::Selection out;
  out.set_workspace(selection.workspace);
  for (const Matcher& matcher : selection.matchers) {
    wire::Matcher& added = *out.add_matchers();
    added.set_name(matcher.name());
    added.set_op(static_cast<int>(matcher.op()));
    added.set_value(matcher.value());
  }
  out.set_min_time(selection.min_time);
  out.set_max_time(selection.max_time);
  return out;
}

absl::StatusOr<Selection> FromWire(const wire::Selection& selection) {
  Selection out = {selection.workspace(), {}, selection.min_time(), selection.max_time()};
  for (const wire::Matcher& given : selection.matchers()) {
    if (given.op() < 0 || given.op() > static_cast<int>(MatchOp::kNotRegex)) {
      return Unimplemented("this node does not know the matcher {}", given.op());
    }
    ASSIGN_OR_RETURN(
        Matcher matcher,
        Matcher::Create(given.name(), static_cast<MatchOp>(given.op()), given.value()));
    out.matchers.push_back(std::move(matcher));
  }
  return out;
}

wire::Metadata ToWire(const MetricMetadata& metadata) {
  wire::Metadata out;
  out.set_family(metadata.family);
  out.set_type(static_cast<int>(metadata.type));
  out.set_help(metadata.help);
  out.set_unit(metadata.unit);
  return out;
}

MetricMetadata FromWire(const wire::Metadata& metadata) {
  return {metadata.family(), MetricTypeOf(metadata.type()), metadata.help(), metadata.unit()};
}

wire::Evaluation ToWire(const query::PartRequest& request) {
  const query::Request& whole = request.request;
  wire::Evaluation out;
  out.set_text(request.text);
  out.set_workspace(whole.workspace);
  out.set_for_rule(whole.read.priority == query::Priority::kRule);
  out.set_rule_group(whole.read.requester.rule_group);
  out.set_requester_workspace(whole.read.requester.workspace);
  out.set_start(whole.timing.start);
  out.set_end(whole.timing.end);
  out.set_step(request.interval);
  out.set_lookback(whole.lookback.value_or(0));
  out.set_subquery_step(whole.subquery_step.value_or(0));
  out.set_max_steps(whole.max_steps.value_or(0));
  out.set_first_step(request.first_step);
  out.set_step_count(static_cast<int64_t>(request.step_count));
  return out;
}

query::PartRequest FromWire(const wire::Evaluation& evaluation) {
  const auto positive = [](int64_t number) {
    return number > 0 ? std::optional(number) : std::nullopt;
  };
  const auto priority =
      evaluation.for_rule() ? query::Priority::kRule : query::Priority::kInteractive;
  return {.text = evaluation.text(),
          .request = {.workspace = evaluation.workspace(),
                      .timing = {evaluation.start(), evaluation.end(), positive(evaluation.step())},
                      .read = {.priority = priority,
                               .requester = {.workspace = evaluation.requester_workspace(),
                                             .rule_group = evaluation.rule_group()}},
                      .lookback = positive(evaluation.lookback()),
                      .max_steps = positive(evaluation.max_steps()),
                      .subquery_step = positive(evaluation.subquery_step())},
          .first_step = evaluation.first_step(),
          .interval = evaluation.step(),
          .step_count = static_cast<size_t>(evaluation.step_count())};
}

wire::Totals ToWire(const query::PartialGroup& group) {
  wire::Totals out;
  out.set_version(kTotalsVersion);
  out.set_labels(group.labels.packed());
  out.set_first_step(group.first_step);
  out.set_present(group.present);
  out.mutable_values()->Assign(group.values.begin(), group.values.end());
  out.mutable_errors()->Assign(group.errors.begin(), group.errors.end());
  out.mutable_counts()->Assign(group.counts.begin(), group.counts.end());
  out.mutable_huge_values()->Assign(group.huge_values.begin(), group.huge_values.end());
  out.mutable_huge_errors()->Assign(group.huge_errors.begin(), group.huge_errors.end());
  out.set_histograms(group.histograms);
  out.set_metric(group.metric);
  return out;
}

absl::StatusOr<query::PartialGroup> FromWire(const wire::Totals& totals) {
  if (totals.version() != kTotalsVersion) {
    return Unimplemented("a node sent totals of version {}, and this one reads version {}",
                         totals.version(), kTotalsVersion);
  }
  ASSIGN_OR_RETURN(Labels labels, LabelsFromWire(totals.labels()));
  const auto column = [](const auto& numbers) {
    return std::vector<double>(numbers.begin(), numbers.end());
  };
  return query::PartialGroup{.labels = std::move(labels),
                             .first_step = totals.first_step(),
                             .present = totals.present(),
                             .values = column(totals.values()),
                             .errors = column(totals.errors()),
                             .counts = column(totals.counts()),
                             .huge_values = column(totals.huge_values()),
                             .huge_errors = column(totals.huge_errors()),
                             .histograms = totals.histograms(),
                             .metric = totals.metric()};
}

absl::StatusOr<Labels> LabelsFromWire(std::string_view packed) {
  std::optional<Labels> labels = Labels::FromPacked(packed);
  if (!labels) return DataLoss("a node sent labels that cannot be read");
  return *std::move(labels);
}

absl::Status PieceWriter::AddSeries(const Labels& labels, SampleSpan samples) {
  wire::Piece::Series& series = *piece_.add_series();
  series.set_labels(labels.packed());
  // Where histograms are cut into chunks depends on more than their times.
  const bool same_times =
      samples.histograms.empty() && std::ranges::equal(samples.times, previous_times_);
  if (!samples.histograms.empty()) {
    previous_times_.clear();
  } else if (!same_times) {
    previous_times_.assign(samples.times.begin(), samples.times.end());
  }
  ForEachChunkOf(samples, [&](SampleSpan some) {
    std::string& times = *series.add_times();
    if (!same_times) EncodeTimes(some.times, times);
    if (some.histograms.empty()) {
      EncodeValues(some.values, *series.add_values());
    } else {
      EncodeHistograms(some.histograms, *series.add_values());
    }
  });
  return Grow(series.ByteSizeLong());
}

absl::Status PieceWriter::AddGroup(const query::PartialGroup& group) {
  return Grow((*piece_.add_totals() = ToWire(group)).ByteSizeLong());
}

absl::Status PieceWriter::AddText(std::string text) {
  const size_t bytes = text.size() + 2;
  piece_.add_texts(std::move(text));
  return Grow(bytes);
}

absl::Status PieceWriter::AddMetadata(const MetricMetadata& metadata) {
  return Grow((*piece_.add_metadata() = ToWire(metadata)).ByteSizeLong());
}

absl::Status PieceWriter::AddTarget(wire::Target target) {
  return Grow((*piece_.add_targets() = std::move(target)).ByteSizeLong());
}

absl::Status PieceWriter::AddData(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    const std::string_view some = bytes.substr(at, kPieceBytes);
    piece_.mutable_data()->append(some);
    RETURN_IF_ERROR(Grow(some.size()));
  }
  return absl::OkStatus();
}

void PieceWriter::AddNotes(std::span<const std::string> warnings,
                           std::span<const std::string> infos, bool read_histograms) {
  piece_.set_read_histograms(read_histograms);
  for (const std::string& note : warnings) piece_.add_warnings(note);
  for (const std::string& note : infos) piece_.add_infos(note);
}

void PieceWriter::SetAlsoFor(std::span<const int> partitions) {
  piece_.mutable_also_for()->Assign(partitions.begin(), partitions.end());
}

absl::Status PieceWriter::Grow(size_t bytes) {
  bytes_ += bytes;
  if (bytes_ < kPieceBytes) return absl::OkStatus();
  wire::Piece full = std::exchange(piece_, {});
  piece_.set_partition(full.partition());
  bytes_ = 0;
  return send_(std::move(full));
}

absl::Status PieceWriter::Finish(std::string_view last_data) {
  RETURN_IF_ERROR(AddData(last_data));
  piece_.set_ends_message(true);
  return send_(std::move(piece_));
}

absl::StatusOr<std::unique_ptr<ChunkSet>> SeriesFromWire(std::span<const wire::Piece> pieces) {
  auto set = std::make_unique<ChunkSet>(std::numeric_limits<Millis>::min(),
                                        std::numeric_limits<Millis>::max());
  std::vector<ChunkSet::TimesNumber> times;  // of the series before
  for (const wire::Piece& piece : pieces) {
    for (const wire::Piece::Series& series : piece.series()) {
      ASSIGN_OR_RETURN(Labels labels, LabelsFromWire(series.labels()));
      const ChunkSet::SeriesNumber number = set->AddSeries(std::move(labels));
      if (series.times_size() > 0 && !series.times(0).empty()) {
        times.clear();
        for (const std::string& chunk : series.times()) times.push_back(set->AddTimes(chunk));
      }
      if (std::ssize(times) != series.values_size()) {
        return DataLoss("a node sent samples that cannot be read");
      }
      for (size_t i = 0; i < times.size(); ++i) {
        set->AddChunk(number, ChunkSet::kSealed, times[i], {}, series.values(static_cast<int>(i)));
      }
    }
  }
  return set;
}

}  // namespace tocsin::server::cluster
