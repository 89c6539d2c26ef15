#include "query/eval/group_totals.h"

namespace tocsin::query {

size_t CountStripes(const Partition& groups, size_t steps, bool of_histograms) {
  constexpr size_t kMostStripes = 32;
  const size_t most_cells = of_histograms ? 1 << 14 : 1 << 19;
  size_t rows = 0;
  size_t runs = 0;
  for (size_t group = 0; group < groups.size(); ++group) {
    const std::span<const RowIndex> members = groups[group];
    rows += members.size();
    for (size_t i = 0; i < members.size(); ++i) {
      if (i == 0 || members[i] != members[i - 1] + 1) ++runs;
    }
  }
  if (rows == 0 || (groups.size() >= kMostStripes && rows >= 4 * runs)) return 0;
  // Adding up the stripes must stay cheap beside filling them.
  const size_t stripes =
      std::min({kMostStripes, most_cells / (groups.size() * steps), rows / (4 * groups.size()),
                rows * steps / (of_histograms ? 32 : 512)});
  return stripes < 2 ? 0 : stripes;
}

}  // namespace tocsin::query
