#include "cli/client/line_diff.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "base/strings.h"

namespace tocsin::cli::client {
namespace {

using LineSpan = std::span<const std::string_view>;
using MarkedLines = std::vector<std::pair<char, std::string_view>>;

std::vector<std::string_view> LinesOfText(std::string_view text) {
  std::vector<std::string_view> lines = Split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

void Mark(char sign, LineSpan lines, MarkedLines& marked) {
  for (const std::string_view line : lines) marked.emplace_back(sign, line);
}

// By their longest common subsequence. If that would take too long, all lines count as changed.
void MarkChanges(LineSpan before, LineSpan after, MarkedLines& marked) {
  constexpr size_t kMaxCells = 16'000'000;
  const size_t width = after.size() + 1;
  size_t row = 0;
  size_t column = 0;
  if (before.size() * after.size() <= kMaxCells) {
    // How many lines the two have in common from each pair of places on.
    std::vector<uint16_t> common((before.size() + 1) * width);
    for (size_t i = before.size(); i-- > 0;) {
      for (size_t j = after.size(); j-- > 0;) {
        const size_t cell = i * width + j;
        common[cell] = before[i] == after[j] ? common[cell + width + 1] + 1
                                             : std::max(common[cell + width], common[cell + 1]);
      }
    }
    while (row < before.size() && column < after.size()) {
      const size_t cell = row * width + column;
      if (before[row] == after[column]) {
        marked.emplace_back(' ', before[row++]);
        ++column;
      } else if (common[cell + width] >= common[cell + 1]) {
        marked.emplace_back('-', before[row++]);
      } else {
        marked.emplace_back('+', after[column++]);
      }
    }
  }
  Mark('-', before.subspan(row), marked);
  Mark('+', after.subspan(column), marked);
}

}  // namespace

std::vector<std::string> DiffLines(std::string_view before, std::string_view after) {
  constexpr size_t kContext = 3;
  const std::vector<std::string_view> old_lines = LinesOfText(before);
  const std::vector<std::string_view> new_lines = LinesOfText(after);
  const size_t head = std::ranges::mismatch(old_lines, new_lines).in1 - old_lines.begin();
  const LineSpan old_rest = LineSpan(old_lines).subspan(head);
  const LineSpan new_rest = LineSpan(new_lines).subspan(head);
  const size_t tail =
      std::mismatch(old_rest.rbegin(), old_rest.rend(), new_rest.rbegin(), new_rest.rend()).first -
      old_rest.rbegin();
  MarkedLines marked;
  Mark(' ', LineSpan(old_lines).first(head), marked);
  MarkChanges(old_rest.first(old_rest.size() - tail), new_rest.first(new_rest.size() - tail),
              marked);
  Mark(' ', old_rest.last(tail), marked);

  std::vector<std::string> lines;
  bool skipped = false;
  for (size_t i = 0; i < marked.size(); ++i) {
    const bool near_change = std::any_of(marked.begin() + (i - std::min(i, kContext)),
                                         marked.begin() + std::min(i + kContext + 1, marked.size()),
                                         [](const auto& line) { return line.first != ' '; });
    if (std::exchange(skipped, !near_change) && near_change) lines.emplace_back("  ...");
    if (near_change) lines.push_back(std::string{marked[i].first, ' '}.append(marked[i].second));
  }
  return lines;
}

}  // namespace tocsin::cli::client
