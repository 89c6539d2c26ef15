#include "query/eval/grouping.h"

#include <xxhash.h>

#include <numeric>
#include <string>

#include "base/bytes.h"

namespace tocsin::query {
namespace {

struct KeyText {
  explicit KeyText(Context&) {}

  std::string bytes;
};

// The packed form of the labels that count. Neighbours are copied in one piece.
void WriteKey(std::string& key, LabelsView view, const NameFilter& filter) {
  key.clear();
  const std::string_view packed = view.stored->packed();
  size_t run_start = 0;
  for (ByteReader reader(packed); !reader.empty();) {
    const size_t label_start = packed.size() - reader.rest().size();
    const std::string_view name = reader.String();
    reader.String();
    if (filter.Keeps(name) && !view.Hides(name)) continue;
    if (run_start < label_start) key.append(packed, run_start, label_start - run_start);
    run_start = packed.size() - reader.rest().size();
  }
  key.append(packed, run_start);
}

}  // namespace

NameFilter::NameFilter(bool only, std::vector<std::string_view> names)
    : only_(only), names_(std::move(names)) {
  Index();
}

NameFilter::NameFilter(const Grouping& grouping)
    : only_(grouping.only), names_(grouping.names.begin(), grouping.names.end()) {
  if (!only_) names_.push_back(kMetricNameLabel);
  Index();
}

void NameFilter::Index() {
  std::ranges::sort(names_);
  for (const std::string_view name : names_) lengths_ |= LengthBit(name);
}

Labels NameFilter::Apply(LabelsView view) const {
  return view.stored->Filter(
      [&](std::string_view name) { return Keeps(name) && !view.Hides(name); });
}

absl::StatusOr<std::vector<RowIndex>> Grouper::Assign(const RowLabels& labels) {
  std::vector<Key> keys(labels.size());
  if (!filter_.KeepsNothing()) {
    PerWorker<KeyText> texts(context_);
    RETURN_IF_ERROR(context_.ForEach(labels.size(), [&](size_t row, size_t worker) {
      std::string& text = texts[worker].bytes;
      WriteKey(text, labels[row], filter_);
      const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
      keys[row] = {hash.low64, hash.high64};
      return context_.Spend(worker, text.size() / 16);
    }));
  }
  std::vector<RowIndex> assigned(labels.size());
  for (size_t row = 0; row < keys.size(); ++row) {
    const bool as_before = row > 0 && keys[row] == keys[row - 1];
    assigned[row] = as_before ? assigned[row - 1]
                              : groups_.try_emplace(keys[row], groups_.size()).first->second;
  }
  return assigned;
}

Partition::Partition(std::span<const RowIndex> group_of_row, size_t groups) : starts_(groups + 1) {
  // A counting sort: `starts_` first holds each group's end, and moves down as it is filled.
  for (const RowIndex group : group_of_row) {
    if (group < groups && ++starts_[group] > 1) shared_ = true;
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  for (size_t row = group_of_row.size(); row-- > 0;) {
    if (group_of_row[row] < groups) rows_[--starts_[group_of_row[row]]] = row;
  }
}

std::vector<RowIndex> Partition::GroupOfEachRow(size_t rows) const {
  std::vector<RowIndex> groups(rows, size());
  for (RowIndex group = 0; group < size(); ++group) {
    for (const RowIndex row : (*this)[group]) groups[row] = group;
  }
  return groups;
}

absl::StatusOr<Partition> Partition::By(Context& context, const RowLabels& labels,
                                        NameFilter filter) {
  Grouper grouper(context, std::move(filter));
  ASSIGN_OR_RETURN(const std::vector<RowIndex> groups, grouper.Assign(labels));
  return Partition(groups, grouper.groups());
}

absl::StatusOr<RowLabels> GroupLabels(Context& context, const RowLabels& labels,
                                      const Partition& groups, const NameFilter& filter) {
  RowLabels kept;
  for (size_t group = 0; group < groups.size(); ++group) {
    RETURN_IF_ERROR(kept.Add(context, filter.Apply(labels[groups[group][0]])));
  }
  return kept;
}

}  // namespace tocsin::query
