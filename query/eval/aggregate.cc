#include "query/eval/aggregate.h"

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "query/accumulators.h"
#include "query/eval/group_totals.h"
#include "query/eval/histogram_total.h"
#include "query/eval/histogram_values.h"

namespace tocsin::query {
namespace {

struct RunningPresence {
  void Add(double) {}
  void Add(const RunningPresence&) {}
  double value() const { return 1; }
};

struct RunningOnly {
  void Add(double value) { Add(RunningOnly{1, value}); }
  void Add(const RunningOnly& other) { *this = {count + other.count, other.last}; }
  double value() const { return count == 1 ? last : kNaN; }

  size_t count = 0;
  double last = 0;
};

template <typename Accumulator>
absl::Status FoldOneRow(Context& context, Rows& rows, size_t row, size_t worker,
                        std::span<double> out) {
  RETURN_IF_ERROR(rows.Read(row, worker, out));
  for (double& value : out) {
    if (!IsPresent(value)) continue;
    Accumulator total = Accumulator();
    total.Add(value);
    value = total.value();
  }
  return context.Spend(worker, out.size());
}

// With `blank_notes` it also adds up native histograms.
template <typename Accumulator>
absl::StatusOr<std::shared_ptr<Table>> FoldGroups(
    Context& context, const Vector& input, const Partition& groups,
    const std::optional<HistogramNotes>& blank_notes = std::nullopt) {
  GroupTotals<Accumulator> all(context, input, groups, blank_notes.has_value());
  RETURN_IF_ERROR(all.Prepare());
  const auto fill = [&](size_t group, size_t worker, std::span<double> out) -> absl::Status {
    if (groups[group].size() == 1 && !blank_notes && !all.is_striped()) {
      return FoldOneRow<Accumulator>(context, *input.rows, groups[group][0], worker, out);
    }
    ASSIGN_OR_RETURN(const auto totals, all.Of(group, worker, out));
    for (size_t step = 0; step < totals.floats.size(); ++step) {
      out[step] = totals.floats[step].used ? totals.floats[step].total.value() : Absent();
    }
    if (!blank_notes) return absl::OkStatus();
    HistogramNotes notes = *blank_notes;
    RETURN_IF_ERROR(totals.histograms->Finish(
        totals.first_histogram, worker, std::is_same_v<Accumulator, RunningMean>, notes, out));
    notes.Flush(input.labels[groups[group][0]].Get(kMetricNameLabel));
    return absl::OkStatus();
  };
  return Table::Build(context, groups.size(), input.steps.count, fill, blank_notes.has_value());
}

absl::StatusOr<std::shared_ptr<Table>> Fold(Context& context, AggregateOp op, const Vector& input,
                                            const Partition& groups, Position position) {
  std::optional<HistogramNotes> notes;
  if (input.may_have_histograms) notes.emplace(context, position);
  switch (op) {
    case AggregateOp::kSum:
      return FoldGroups<CompensatedSum>(context, input, groups, notes);
    case AggregateOp::kAvg:
      return FoldGroups<RunningMean>(context, input, groups, notes);
    case AggregateOp::kCount:
      return FoldGroups<RunningCount>(context, input, groups);
    case AggregateOp::kMin:
      return FoldGroups<RunningMin>(context, input, groups);
    case AggregateOp::kMax:
      return FoldGroups<RunningMax>(context, input, groups);
    case AggregateOp::kStddev:
      return FoldGroups<RunningDeviation>(context, input, groups);
    case AggregateOp::kStdvar:
      return FoldGroups<RunningVariance>(context, input, groups);
    default:
      TOCSIN_CHECK(op == AggregateOp::kGroup);
      return GroupPresence(context, input, groups);
  }
}

}  // namespace

Vector InputOf(Context& context, const Aggregation& aggregation, Vector input) {
  switch (aggregation.op) {
    case AggregateOp::kMin:
    case AggregateOp::kMax:
    case AggregateOp::kStddev:
    case AggregateOp::kStdvar:
    case AggregateOp::kTopk:
    case AggregateOp::kBottomk:
    case AggregateOp::kQuantile:
      return DropHistograms(context, std::move(input), aggregation);
    default:
      return input;
  }
}

absl::StatusOr<Vector> Aggregate(Context& context, AggregateOp op, const Grouping& grouping,
                                 const Vector& input, Position position) {
  const NameFilter filter(grouping);
  ASSIGN_OR_RETURN(const Partition groups, Partition::By(context, input.labels, filter));
  Vector output{.steps = input.steps,
                .ordered = input.ordered,
                .may_have_histograms = input.may_have_histograms && AddsHistograms(op)};
  ASSIGN_OR_RETURN(output.labels, GroupLabels(context, input.labels, groups, filter));
  ASSIGN_OR_RETURN(output.rows, Fold(context, op, input, groups, position));
  return output;
}

absl::StatusOr<std::shared_ptr<Table>> GroupPresence(Context& context, const Vector& input,
                                                     const Partition& groups) {
  return FoldGroups<RunningPresence>(context, input, groups);
}

absl::StatusOr<Scalar> OnlyValue(Context& context, const Vector& input) {
  const Partition all = Partition::OneGroup(input.size());
  const Vector floats = DropHistograms(context, input);
  ASSIGN_OR_RETURN(const auto table, FoldGroups<RunningOnly>(context, floats, all));
  ASSIGN_OR_RETURN(Scalar scalar, MakeScalar(context, input.steps, kNaN));
  for (size_t step = 0; step < input.steps.count; ++step) {
    if (const double value = (*table)[0].At(step); IsPresent(value)) (*scalar)[step] = value;
  }
  return scalar;
}

absl::StatusOr<Vector> Absence(Context& context, const Vector& input, const Labels& labels) {
  Vector found{.steps = input.steps};
  RETURN_IF_ERROR(found.labels.Add(context, labels.packed()));
  ASSIGN_OR_RETURN(found.rows, GroupPresence(context, input, Partition::OneGroup(input.size())));
  return Transform(context, std::move(found), [](std::span<double> values) {
    for (double& value : values) value = IsPresent(value) ? Absent() : 1;
  });
}

}  // namespace tocsin::query
