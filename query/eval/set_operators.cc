// ApplySetOperator of matching.h.
#include <utility>
#include <vector>

#include "query/eval/aggregate.h"
#include "query/eval/matching.h"

namespace tocsin::query {
namespace {

// The values of `subject` at the steps where `other` has a match for them, or where it has none.
absl::StatusOr<Vector> KeepByMatch(Context& context, const Grouping& matching,
                                   const Vector& subject, const Vector& other, bool keep_matched) {
  Grouper grouper(context, NameFilter(matching));
  ASSIGN_OR_RETURN(std::vector<RowIndex> groups, grouper.Assign(subject.labels));
  const size_t wanted = grouper.groups();
  ASSIGN_OR_RETURN(const std::vector<RowIndex> other_groups, grouper.Assign(other.labels));
  ASSIGN_OR_RETURN(auto matches, GroupPresence(context, other, Partition(other_groups, wanted)));

  // With `and`, a row that never has a match need not be read at all.
  std::vector<RowIndex> rows = AllRows(subject.size());
  std::erase_if(
      rows, [&](RowIndex row) { return keep_matched && (*matches)[groups[row]].values.empty(); });
  Vector kept{subject.steps, subject.labels.Pick(rows), nullptr, subject.ordered};
  kept.rows = MakeRows([&context, keep_matched, input = subject.rows, rows = std::move(rows),
                        groups = std::move(groups), matches = std::move(matches)](
                           size_t row, size_t worker, std::span<double> out) {
    RETURN_IF_ERROR(input->Read(rows[row], worker, out));
    const Table::Row& match = (*matches)[groups[rows[row]]];
    for (size_t step = 0; step < out.size(); ++step) {
      if (IsPresent(match.At(step)) != keep_matched) out[step] = Absent();
    }
    return context.Spend(worker, out.size());
  });
  return kept;
}

Vector Concatenate(Vector first, const Vector& second) {
  first.rows = MakeRows([count = first.size(), head = std::move(first.rows), tail = second.rows](
                            size_t row, size_t worker, std::span<double> out) {
    return row < count ? head->Read(row, worker, out) : tail->Read(row - count, worker, out);
  });
  first.labels.Append(second.labels);
  first.ordered = first.ordered || second.ordered;
  return first;
}

}  // namespace

absl::StatusOr<Vector> ApplySetOperator(Context& context, const Binary& binary, Vector left,
                                        Vector right) {
  const Grouping& matching = binary.matching.labels;
  if (binary.op != BinaryOp::kOr) {
    return KeepByMatch(context, matching, left, right, binary.op == BinaryOp::kAnd);
  }
  if (left.size() == 0) return right;
  if (right.size() == 0) return left;
  // The left side is read twice: as a mask, and for itself.
  RETURN_IF_ERROR(Materialize(context, left).status());
  ASSIGN_OR_RETURN(const Vector added, KeepByMatch(context, matching, right, left, false));
  return MergeEqualLabels(context, Concatenate(std::move(left), added));
}

}  // namespace tocsin::query
