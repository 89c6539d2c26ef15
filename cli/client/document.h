// Headings, tables and lists, for a terminal or as Markdown.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/client/table.h"
#include "cli/client/terminal.h"

namespace tocsin::cli::client {

// In Markdown, users' text goes into code spans and blocks, where GitHub and GitLab make no link,
// mention, image or HTML of it.
class Document {
 public:
  Document(const Terminal& terminal, bool markdown) : terminal_(terminal), markdown_(markdown) {}

  // These two take the program's own words. Pass anything else through Name.
  void Heading(std::string_view words);
  void Paragraph(std::string_view words);
  std::string Name(std::string_view text) const;

  // These take any text, but a right-aligned column only numbers and durations. Markdown shows the
  // first 50 rows or items, and says how many more there are.
  void AddTable(const std::vector<Table::Column>& columns,
                const std::vector<std::vector<std::string>>& rows);
  void AddList(const std::vector<std::string>& items);
  // As DiffLines gives them.
  void AddDiff(const std::vector<std::string>& lines);

  const std::string& text() const { return text_; }

 private:
  void AddBlock(std::string_view block);
  void NoteLeftOut(size_t count);

  const Terminal terminal_;
  const bool markdown_;
  std::string text_;
};

}  // namespace tocsin::cli::client
