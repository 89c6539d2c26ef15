#include "query/eval/aggregate.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "query/accumulators.h"

namespace tocsin::query {
namespace {

struct RunningCount {
  void Add(double) { count += 1; }
  void Add(const RunningCount& other) { count += other.count; }
  double value() const { return count; }

  double count = 0;
};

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

// A large group is folded in pieces, on several threads, and those are then added in order. The
// cuts depend on the data alone, so the result does not depend on the threads.
struct FoldPlan {
  struct Piece {
    size_t group = 0;
    std::span<const RowIndex> rows;
    std::optional<size_t> partial;  // Where its totals wait, unless it is the whole group.
  };
  struct SplitGroup {
    size_t group = 0;
    size_t first_partial = 0;
    size_t partials = 0;
  };

  FoldPlan(const Partition& groups, size_t rows, size_t steps) {
    // Enough pieces to balance the threads, but not so many that their totals fill the memory or
    // that adding them up costs much.
    const size_t most_pieces = std::clamp<size_t>((1 << 18) / steps, 1, 64);
    const size_t piece_size = std::max({rows / most_pieces, 1024 / steps, size_t{8}});
    for (size_t group = 0; group < groups.size(); ++group) {
      const std::span<const RowIndex> members = groups[group];
      if (members.size() <= piece_size) {
        pieces.push_back({group, members});
        continue;
      }
      const size_t first_partial = partials;
      for (size_t i = 0; i < members.size(); i += piece_size) {
        pieces.push_back(
            {group, members.subspan(i, std::min(piece_size, members.size() - i)), partials++});
      }
      split_groups.push_back({group, first_partial, partials - first_partial});
    }
  }

  std::vector<Piece> pieces;
  std::vector<SplitGroup> split_groups;
  size_t partials = 0;
};

template <typename Accumulator>
class Folder {
 public:
  Folder(Context& context, const Vector& input, const Partition& groups)
      : context_(context),
        rows_(*input.rows),
        steps_(input.steps.count),
        plan_(groups, input.size(), steps_),
        table_(std::make_shared<Table>(context, groups.size())),
        scratch_(context),
        own_cells_(context),
        partials_(context) {}

  absl::StatusOr<std::shared_ptr<Table>> Run() {
    RETURN_IF_ERROR(partials_.Resize(plan_.partials * steps_));
    RETURN_IF_ERROR(context_.ForEach(plan_.pieces.size(), [&](size_t i, size_t worker) {
      return FoldPiece(plan_.pieces[i], worker);
    }));
    RETURN_IF_ERROR(context_.ForEach(plan_.split_groups.size(), [&](size_t i, size_t worker) {
      return JoinPieces(plan_.split_groups[i], worker);
    }));
    return table_;
  }

 private:
  struct Cell {
    Accumulator total;
    bool used = false;
  };

  std::span<Cell> Partial(size_t index) { return partials_.span().subspan(index * steps_, steps_); }

  absl::Status FoldPiece(const FoldPlan::Piece& piece, size_t worker) {
    RETURN_IF_ERROR(own_cells_[worker].Resize(steps_));
    const std::span<Cell> cells = own_cells_[worker].span();
    std::ranges::fill(cells, Cell());
    ASSIGN_OR_RETURN(const std::span<double> values, scratch_.Get(worker, steps_));
    for (const RowIndex row : piece.rows) {
      RETURN_IF_ERROR(rows_.Read(row, worker, values));
      for (size_t step = 0; step < cells.size(); ++step) {
        if (!IsPresent(values[step])) continue;
        cells[step].total.Add(values[step]);
        cells[step].used = true;
      }
      RETURN_IF_ERROR(context_.Spend(worker, steps_));
    }
    if (!piece.partial) return Store(piece.group, worker, cells);
    std::ranges::copy(cells, Partial(*piece.partial).begin());
    return absl::OkStatus();
  }

  absl::Status JoinPieces(const FoldPlan::SplitGroup& split, size_t worker) {
    const std::span<Cell> cells = Partial(split.first_partial);
    for (size_t i = 1; i < split.partials; ++i) {
      const std::span<Cell> more = Partial(split.first_partial + i);
      for (size_t step = 0; step < cells.size(); ++step) {
        if (!more[step].used) continue;
        cells[step].total.Add(more[step].total);
        cells[step].used = true;
      }
    }
    return Store(split.group, worker, cells);
  }

  absl::Status Store(size_t group, size_t worker, std::span<const Cell> cells) {
    ASSIGN_OR_RETURN(const std::span<double> values, scratch_.Get(worker, steps_));
    for (size_t step = 0; step < cells.size(); ++step) {
      values[step] = cells[step].used ? cells[step].total.value() : Absent();
    }
    RETURN_IF_ERROR(table_->Set(group, worker, values));
    return context_.Spend(worker, steps_);
  }

  Context& context_;
  Rows& rows_;
  const size_t steps_;
  const FoldPlan plan_;
  const std::shared_ptr<Table> table_;
  Scratch scratch_;
  PerWorker<Buffer<Cell>> own_cells_;
  Buffer<Cell> partials_;
};

absl::StatusOr<std::shared_ptr<Table>> Fold(Context& context, AggregateOp op, const Vector& input,
                                            const Partition& groups) {
  switch (op) {
    case AggregateOp::kSum:
      return Folder<CompensatedSum>(context, input, groups).Run();
    case AggregateOp::kAvg:
      return Folder<RunningMean>(context, input, groups).Run();
    case AggregateOp::kCount:
      return Folder<RunningCount>(context, input, groups).Run();
    case AggregateOp::kMin:
      return Folder<RunningMin>(context, input, groups).Run();
    case AggregateOp::kMax:
      return Folder<RunningMax>(context, input, groups).Run();
    case AggregateOp::kStddev:
      return Folder<RunningDeviation>(context, input, groups).Run();
    case AggregateOp::kStdvar:
      return Folder<RunningVariance>(context, input, groups).Run();
    default:
      TOCSIN_CHECK(op == AggregateOp::kGroup);
      return GroupPresence(context, input, groups);
  }
}

}  // namespace

absl::StatusOr<Vector> Aggregate(Context& context, AggregateOp op, const Grouping& grouping,
                                 const Vector& input) {
  const NameFilter filter(grouping);
  ASSIGN_OR_RETURN(const Partition groups, Partition::By(context, input.labels, filter));
  Vector output{.steps = input.steps, .ordered = input.ordered};
  ASSIGN_OR_RETURN(output.labels, GroupLabels(context, input.labels, groups, filter));
  ASSIGN_OR_RETURN(output.rows, Fold(context, op, input, groups));
  return output;
}

absl::StatusOr<std::shared_ptr<Table>> GroupPresence(Context& context, const Vector& input,
                                                     const Partition& groups) {
  return Folder<RunningPresence>(context, input, groups).Run();
}

absl::StatusOr<Scalar> OnlyValue(Context& context, const Vector& input) {
  const Partition all = Partition::OneGroup(input.size());
  ASSIGN_OR_RETURN(const auto table, Folder<RunningOnly>(context, input, all).Run());
  ASSIGN_OR_RETURN(Scalar scalar, MakeScalar(context, input.steps, kNaN));
  for (size_t step = 0; step < input.steps.count; ++step) {
    if (const double value = (*table)[0].At(step); IsPresent(value)) (*scalar)[step] = value;
  }
  return scalar;
}

absl::StatusOr<Vector> Absence(Context& context, const Vector& input, Labels labels) {
  Vector found{.steps = input.steps};
  RETURN_IF_ERROR(found.labels.Add(context, std::move(labels)));
  ASSIGN_OR_RETURN(found.rows, GroupPresence(context, input, Partition::OneGroup(input.size())));
  return Transform(context, std::move(found), [](std::span<double> values) {
    for (double& value : values) value = IsPresent(value) ? Absent() : 1;
  });
}

}  // namespace tocsin::query
