#include "rules/model/substitution.h"

#include "base/json_writer.h"
#include "base/strings.h"
#include "rules/model/fields.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxFilledBytes = size_t{4} << 20;

enum class Language { kPlain, kPromql, kGoTemplate };

// Follows a text far enough to know whether its next character is prose, code or inside a string.
class Place {
 public:
  explicit Place(Language language)
      : language_(language), in_code_(language == Language::kPromql) {}

  // Steps over the first token of `rest`, and returns its length.
  size_t Advance(std::string_view rest) {
    const char c = rest.front();
    if (closer_ != 0) {
      if (c == '\\' && (closer_ == '"' || closer_ == '\'')) return rest.size() > 1 ? 2 : 1;
      if (c == closer_) closer_ = 0;
    } else if (language_ == Language::kGoTemplate && rest.starts_with("{{/*")) {
      return std::min(rest.size(), rest.find("*/"));
    } else if (language_ == Language::kGoTemplate && rest.starts_with(in_code_ ? "}}" : "{{")) {
      in_code_ = !in_code_;
      return 2;
    } else if (in_code_ && (c == '"' || c == '\'' || c == '`')) {
      closer_ = c;
    } else if (language_ == Language::kPromql && c == '#') {
      return std::min(rest.size(), rest.find('\n'));
    }
    return 1;
  }

  // How to write `text` here so that it stays text.
  absl::StatusOr<std::string> Spell(std::string_view text) const {
    if (language_ == Language::kPlain) return std::string(text);
    if (!in_code_) return LiteralTemplate(text);
    if (closer_ == 0) return Quote(text);
    if (closer_ == '`') {
      if (text.find('`') == std::string_view::npos) return std::string(text);
      return InvalidArgument("{} cannot stand between backquotes", Quote(text));
    }
    std::string escaped;
    for (const char c : text) {
      if (c == '"' || c == '\'' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
        escaped += fmt::format("\\x{:02x}", static_cast<int>(c));
      } else {
        escaped += c;
      }
    }
    return escaped;
  }

 private:
  Language language_;
  bool in_code_;
  char closer_ = 0;  // of the string that is open
};

// The name in the `<<name>>` that starts `rest`, or "".
std::string_view PlaceholderName(std::string_view rest) {
  if (!rest.starts_with("<<")) return {};
  const size_t end = rest.find_first_of("<>", 2);
  if (end == std::string_view::npos || !rest.substr(end).starts_with(">>")) return {};
  const std::string_view name = rest.substr(2, end - 2);
  return IsPlainLabelName(Trim(name)) ? name : std::string_view();
}

// Nodes are immutable and come only from the parser, so the copy is written as JSON and parsed.
// Padding it with line ends keeps the line numbers of errors true.
class Rewriter {
 public:
  explicit Rewriter(const ParameterValues& values) : values_(values) {}

  const std::string& json() const { return json_; }

  absl::Status Write(const YamlNode& node, Language language) {
    if (node.is_map() || node.is_list()) return WriteChildren(node, language);
    if (!node.present()) {
      json_ += "null";
      return absl::OkStatus();
    }
    const absl::StatusOr<std::string> text = Fill(*node.String(), language);
    if (!text.ok()) return node.Locate(text.status());
    AppendJsonString(json_, *text);
    return absl::OkStatus();
  }

 private:
  static Language LanguageOf(const YamlNode& map, std::string_view key) {
    for (const std::string_view query :
         {"expr", "metric", "total", "good", "bad", "histogram", "reporting"}) {
      if (key == query) return Language::kPromql;
    }
    if (key == "annotations" || (key == "labels" && !map["record"].present())) {
      return Language::kGoTemplate;
    }
    return Language::kPlain;
  }

  absl::Status WriteChildren(const YamlNode& node, Language language) {
    // The keys inside these are the user's own names, which say nothing about their values.
    const bool holds_labels =
        node.key() == "labels" || node.key() == "annotations" || node.key() == "tags";
    ASSIGN_OR_RETURN(const auto children, node.is_map() ? node.Entries() : node.Items());
    json_ += node.is_map() ? '{' : '[';
    for (const YamlNode& child : children) {
      if (&child != children.data()) json_ += ',';
      for (; line_ < child.line(); ++line_) json_ += '\n';
      Language inner = Language::kPlain;
      if (node.is_map()) {
        AppendJsonString(json_, child.key());
        json_ += ": ";
        inner = holds_labels ? language : LanguageOf(node, child.key());
      }
      RETURN_IF_ERROR(Write(child, inner));
    }
    json_ += node.is_map() ? '}' : ']';
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Fill(std::string_view rest, Language language) const {
    std::string filled;
    Place place(language);
    while (!rest.empty()) {
      const std::string_view name = PlaceholderName(rest);
      const size_t length = name.empty() ? place.Advance(rest) : name.size() + 4;
      if (name.empty()) {
        filled += rest.substr(0, length);
      } else {
        ASSIGN_OR_RETURN(const std::string text, Spell(Trim(name), place));
        filled += text;
        if (json_.size() + filled.size() > kMaxFilledBytes) {
          return ResourceExhausted("with these values the rules pass {} bytes", kMaxFilledBytes);
        }
      }
      rest.remove_prefix(length);
    }
    return filled;
  }

  absl::StatusOr<std::string> Spell(std::string_view name, const Place& place) const {
    const auto found = values_.find(name);
    if (found == values_.end()) {
      return InvalidArgument(R"(<<{}>> is not among the template's "params")", name);
    }
    const ParameterValue& value = found->second;
    return value.is_free_text ? place.Spell(value.text) : value.text;
  }

  const ParameterValues& values_;
  std::string json_;
  int line_ = 1;
};

}  // namespace

absl::StatusOr<YamlNode> Substitute(const YamlNode& rules, const ParameterValues& values) {
  Rewriter rewriter(values);
  RETURN_IF_ERROR(rewriter.Write(rules, Language::kPlain));
  ASSIGN_OR_RETURN(const YamlNode copy,
                   ParseYaml(R"({"rules": )" + rewriter.json() + "}", rules.file()));
  return copy["rules"];
}

}  // namespace tocsin::rules
