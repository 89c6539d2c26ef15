#include "cli/client/document.h"

#include <algorithm>
#include <utility>

#include "base/encoding.h"
#include "base/status.h"

namespace tocsin::cli::client {
namespace {

constexpr size_t kMaxMarkdownRows = 50;

// More backticks than `text` has in a row, and at least `least`.
std::string FenceFor(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

}  // namespace

void Document::Heading(std::string_view words) {
  AddBlock(markdown_ ? fmt::format("### {}\n", words)
                     : terminal_.Paint(Style::kBold, words) + "\n");
}

void Document::Paragraph(std::string_view words) {
  AddBlock(markdown_ ? fmt::format("{}\n", words) : Wrap(words, 0, terminal_));
}

std::string Document::Name(std::string_view text) const {
  std::string line = Printable(text);
  if (!markdown_ || line.empty()) return line;
  // A reader takes one space off each end.
  const bool pad = line.find('`') != std::string::npos;
  return fmt::format("{0}{1}{2}{1}{0}", FenceFor(line, 1), pad ? " " : "", line);
}

void Document::AddTable(const std::vector<Table::Column>& columns,
                        const std::vector<std::vector<std::string>>& rows) {
  if (!markdown_) {
    Table table(columns);
    for (const std::vector<std::string>& row : rows) {
      std::vector<Table::Cell> cells;
      cells.reserve(row.size());
      for (const std::string& cell : row) cells.push_back({cell});
      table.Add(std::move(cells));
    }
    AddBlock(table.Render(terminal_));
    return;
  }
  std::string block;
  for (const Table::Column& column : columns) block += fmt::format("| {} ", column.heading);
  block += "|\n";
  for (const Table::Column& column : columns) block += column.fit == kRight ? "|--:" : "|---";
  block += "|\n";
  for (size_t row = 0; row < std::min(rows.size(), kMaxMarkdownRows); ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string& cell = rows[row][i];
      block += fmt::format(
          "| {} ", columns[i].fit == kRight ? cell : ReplaceAll(Name(cell), {{"|", "\\|"}}));
    }
    block += "|\n";
  }
  AddBlock(block);
  NoteLeftOut(rows.size());
}

void Document::AddList(const std::vector<std::string>& items) {
  std::string block;
  for (size_t i = 0; i < items.size() && (!markdown_ || i < kMaxMarkdownRows); ++i) {
    block += markdown_ ? fmt::format("- {}\n", Name(items[i])) : Wrap(items[i], 2, terminal_);
  }
  AddBlock(block);
  NoteLeftOut(items.size());
}

void Document::AddDiff(const std::vector<std::string>& lines) {
  std::string block;
  for (const std::string& line : lines) {
    const Style style = line[0] == '+'   ? Style::kGreen
                        : line[0] == '-' ? Style::kRed
                                         : Style::kPlain;
    block += (markdown_ ? Printable(line) : terminal_.Paint(style, line)) + "\n";
  }
  AddBlock(markdown_ ? fmt::format("{0}diff\n{1}{0}\n", FenceFor(block, 3), block) : block);
}

void Document::AddBlock(std::string_view block) {
  text_.append(text_.empty() ? "" : "\n").append(block);
}

void Document::NoteLeftOut(size_t count) {
  if (!markdown_ || count <= kMaxMarkdownRows) return;
  Paragraph(fmt::format("And {} more.", WithCommas(count - kMaxMarkdownRows)));
}

}  // namespace tocsin::cli::client
