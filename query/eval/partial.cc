#include "query/eval/partial.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "query/accumulators.h"
#include "query/eval/aggregate.h"
#include "query/eval/group_totals.h"
#include "query/eval/histogram_total.h"
#include "query/eval/histogram_values.h"
#include "query/eval/pointwise.h"
#include "query/eval/window_functions.h"

namespace tocsin::query {
namespace {

bool IsPerSeries(const Expr& expr) {
  const Expr& bare = SkipParens(expr);
  if (bare.As<VectorSelector>() != nullptr || bare.As<MatrixSelector>() != nullptr) return true;
  if (const auto* call = bare.As<Call>()) {
    const std::string& name = call->function;
    if (!FindWindowFunction(name) && FindMathFunction(name) == nullptr && name != "round" &&
        name != "timestamp" && !name.starts_with("clamp") && !IsHistogramStatistic(name)) {
      return false;
    }
  } else if (bare.As<Unary>() == nullptr && bare.As<Binary>() == nullptr &&
             bare.As<Subquery>() == nullptr) {
    return false;
  }
  // One operand brings the series, and all others are constants.
  size_t inputs = 0;
  bool per_series = true;
  ForEachChild(bare, [&](const Expr& child) {
    if (ConstantValue(child)) return;
    ++inputs;
    per_series = per_series && IsPerSeries(child);
  });
  return inputs == 1 && per_series;
}

// Each Save appends a total to the group's columns, and the Load of its type adds the one at
// `index`. That returns false if a column lacks it.
void Save(const CompensatedSum& sum, PartialGroup& group) {
  group.values.push_back(sum.total().sum);
  group.errors.push_back(sum.total().error);
}
bool Load(const PartialGroup& group, size_t index, CompensatedSum& sum) {
  if (index >= std::min(group.values.size(), group.errors.size())) return false;
  sum.Add(SumWithError{group.values[index], group.errors[index]});
  return true;
}

void Save(const RunningCount& count, PartialGroup& group) { group.counts.push_back(count.count); }
bool Load(const PartialGroup& group, size_t index, RunningCount& count) {
  if (index >= group.counts.size()) return false;
  count.Add(RunningCount{group.counts[index]});
  return true;
}

template <bool kLargest>
void Save(const RunningExtreme<kLargest>& extreme, PartialGroup& group) {
  group.values.push_back(extreme.value());
}
template <bool kLargest>
bool Load(const PartialGroup& group, size_t index, RunningExtreme<kLargest>& extreme) {
  if (index >= group.values.size()) return false;
  extreme.Add(group.values[index]);
  return true;
}

void Save(const RunningMean& mean, PartialGroup& group) {
  if (mean.huge().sum != 0 || mean.huge().error != 0 || !group.huge_values.empty()) {
    group.huge_values.resize(group.counts.size());
    group.huge_errors.resize(group.counts.size());
    group.huge_values.push_back(mean.huge().sum);
    group.huge_errors.push_back(mean.huge().error);
  }
  group.values.push_back(mean.ordinary().sum);
  group.errors.push_back(mean.ordinary().error);
  group.counts.push_back(mean.count());
}
bool Load(const PartialGroup& group, size_t index, RunningMean& mean) {
  if (index >= std::min({group.values.size(), group.errors.size(), group.counts.size()})) {
    return false;
  }
  SumWithError huge;
  if (!group.huge_values.empty()) {
    if (index >= std::min(group.huge_values.size(), group.huge_errors.size())) return false;
    huge = {group.huge_values[index], group.huge_errors[index]};
  }
  mean.Add(RunningMean(group.counts[index], {group.values[index], group.errors[index]}, huge));
  return true;
}

template <typename Accumulator>
void SaveTotals(std::span<const StepTotal<Accumulator>> steps, PartialGroup& group) {
  while (!steps.empty() && !steps.back().used) steps = steps.first(steps.size() - 1);
  group.first_step = std::ranges::find(steps, true, &StepTotal<Accumulator>::used) - steps.begin();
  steps = steps.subspan(group.first_step);
  group.present.resize(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].used) continue;
    group.present[i] = 1;
    Save(steps[i].total, group);
    if (i > 0) continue;
    for (std::vector<double>* column : {&group.values, &group.errors, &group.counts}) {
      if (!column->empty()) column->reserve(steps.size());
    }
  }
}

template <typename Accumulator>
absl::Status AddTotals(const PartialGroup& group, std::span<StepTotal<Accumulator>> steps) {
  size_t index = 0;
  for (size_t i = 0, step = group.first_step; i < group.present.size(); ++i, ++step) {
    if (group.present[i] == 0) continue;
    if (step >= steps.size() || !Load(group, index++, steps[step].total)) {
      return Internal("a node's totals cannot be read");
    }
    steps[step].used = true;
  }
  return absl::OkStatus();
}

// One group's totals from each part that has any.
using GroupParts = std::vector<const PartialGroup*>;

template <typename Accumulator>
absl::Status FoldPart(Context& context, const Vector& input, const Partition& groups, bool mixed,
                      std::span<PartialGroup> out) {
  const size_t steps = input.steps.count;
  GroupTotals<Accumulator> all(context, input, groups, mixed);
  RETURN_IF_ERROR(all.Prepare());
  Scratch scratch(context);
  return context.ForEach(groups.size(), [&](size_t group, size_t worker) -> absl::Status {
    ASSIGN_OR_RETURN(const std::span<double> buffer, scratch.Get(worker, steps));
    ASSIGN_OR_RETURN(const auto totals, all.Of(group, worker, buffer));
    SaveTotals<Accumulator>(totals.floats, out[group]);
    if (mixed) {
      out[group].histograms = totals.histograms->Encode(totals.first_histogram, steps);
      out[group].metric = input.labels[groups[group][0]].Get(kMetricNameLabel);
    }
    return context.ticket().Charge(out[group].bytes());
  });
}

template <typename Accumulator>
absl::StatusOr<std::shared_ptr<Table>> FoldParts(Context& context, size_t steps,
                                                 std::span<const GroupParts> groups,
                                                 const std::optional<HistogramNotes>& blank_notes) {
  PerWorker<HistogramCells> histograms(context);
  PerWorker<Buffer<StepTotal<Accumulator>>> buffers(context);
  const auto fill = [&](size_t group, size_t worker, std::span<double> out) -> absl::Status {
    RETURN_IF_ERROR(buffers[worker].Resize(steps));
    const std::span<StepTotal<Accumulator>> totals = buffers[worker].span();
    std::ranges::fill(totals, StepTotal<Accumulator>());
    for (const PartialGroup* part : groups[group]) RETURN_IF_ERROR(AddTotals(*part, totals));
    for (size_t step = 0; step < steps; ++step) {
      out[step] = totals[step].used ? totals[step].total.value() : Absent();
    }
    if (!blank_notes) return absl::OkStatus();

    HistogramCells& cells = histograms[worker];
    RETURN_IF_ERROR(cells.Reset(steps));
    std::string_view metric;
    for (const PartialGroup* part : groups[group]) {
      RETURN_IF_ERROR(cells.AddEncoded(part->histograms));
      RETURN_IF_ERROR(context.Spend(worker, part->histograms.size()));
      if (metric.empty() && !part->histograms.empty()) metric = part->metric;
    }
    HistogramNotes notes = *blank_notes;
    RETURN_IF_ERROR(cells.Finish(0, worker, std::is_same_v<Accumulator, RunningMean>, notes, out));
    notes.Flush(metric);
    return absl::OkStatus();
  };
  return Table::Build(context, groups.size(), steps, fill, blank_notes.has_value());
}

// Calls `use` with the operator's accumulator.
template <typename Use>
auto WithAccumulator(AggregateOp op, const Use& use) {
  if (op == AggregateOp::kSum) return use(CompensatedSum());
  if (op == AggregateOp::kAvg) return use(RunningMean());
  if (op == AggregateOp::kCount) return use(RunningCount());
  return op == AggregateOp::kMin ? use(RunningMin()) : use(RunningMax());
}

}  // namespace

bool CanAggregateInParts(const Aggregation& aggregation) {
  return aggregation.op <= AggregateOp::kMax && IsPerSeries(*aggregation.inner);
}

absl::StatusOr<std::vector<PartialGroup>> AggregatePartly(Context& context,
                                                          const Aggregation& aggregation,
                                                          Vector input) {
  input = InputOf(context, aggregation, std::move(input));
  const bool mixed = input.may_have_histograms && AddsHistograms(aggregation.op);
  const NameFilter filter(aggregation.grouping);
  ASSIGN_OR_RETURN(const Partition groups, Partition::By(context, input.labels, filter));
  ASSIGN_OR_RETURN(const RowLabels labels, GroupLabels(context, input.labels, groups, filter));
  std::vector<PartialGroup> out(groups.size());
  for (size_t group = 0; group < out.size(); ++group) out[group].labels = labels[group].Copy();
  RETURN_IF_ERROR(WithAccumulator(aggregation.op, [&](auto accumulator) {
    return FoldPart<decltype(accumulator)>(context, input, groups, mixed, out);
  }));
  return out;
}

absl::StatusOr<Vector> JoinParts(Context& context, const Aggregation& aggregation,
                                 const Steps& steps, std::span<const PartialAggregate> parts) {
  Vector output{.steps = steps};
  // Sorted, so that the order does not depend on how the series are divided.
  absl::btree_map<std::string_view, GroupParts> by_labels;
  std::optional<HistogramNotes> notes;
  for (const PartialAggregate& part : parts) {
    for (const PartialGroup& group : part.groups) {
      by_labels[group.labels.packed()].push_back(&group);
      if (!group.histograms.empty() && AddsHistograms(aggregation.op)) {
        notes.emplace(context, aggregation.inner->position);
      }
    }
  }
  std::vector<GroupParts> groups;
  for (auto& [labels, group] : by_labels) {
    RETURN_IF_ERROR(output.labels.Add(context, labels));
    groups.push_back(std::move(group));
  }
  output.may_have_histograms = notes.has_value();
  ASSIGN_OR_RETURN(output.rows, WithAccumulator(aggregation.op, [&](auto accumulator) {
                     return FoldParts<decltype(accumulator)>(context, steps.count, groups, notes);
                   }));
  return output;
}

}  // namespace tocsin::query
