#include "cli/client/rule_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/file.h"
#include "base/json_writer.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "base/yaml.h"

namespace tocsin::cli::client {

const PackOptions& AddPackFlags(Flags& flags) {
  auto& pack = flags.New<PackOptions>();
  flags.String("--pack", "NAME", pack.name, "A built-in pack, or a template");
  flags.List("--param", "NAME=VALUE", pack.params, "A parameter of the pack", {.needs = "--pack"});
  flags.List("--notify", "GROUP", pack.notify, "A contact group for the pack", {.needs = "--pack"});
  return pack;
}

absl::Status RuleText::AddFile(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadFile(path == "-" ? "/dev/stdin" : path, kMaxFileBytes));
  ASSIGN_OR_RETURN(const std::vector<YamlNode> documents, ParseYamlDocuments(bytes, name));
  if (std::ranges::none_of(documents, &YamlNode::present))
    return InvalidArgument("{} is empty", name);
  std::error_code unknown;
  std::string whole_path;
  if (path != "-" && std::filesystem::is_regular_file(path, unknown)) {
    whole_path = std::filesystem::absolute(path, unknown).lexically_normal().string();
    if (!IsValidUtf8(whole_path)) whole_path.clear();
  }
  return AddBytes(name, whole_path, bytes);
}

absl::Status RuleText::AddBytes(const std::string& name, const std::string& path,
                                std::string_view bytes) {
  ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  // The API takes only UTF-8. The parser has checked the values, so this can only change comments.
  Append(name, path, ValidUtf8(text));
  return absl::OkStatus();
}

absl::Status RuleText::AddPack(const PackOptions& pack) {
  ASSIGN_OR_RETURN(const std::string use, PackJson(pack));
  Append("--pack", "", fmt::format("apply_templates: [{}]", use));
  return absl::OkStatus();
}

void RuleText::Append(const std::string& name, const std::string& path, std::string_view text) {
  if (!yaml_.empty()) yaml_ += "\n---\n";
  const int line = static_cast<int>(std::ranges::count(yaml_, '\n')) + 1;
  names_[line] = name;
  paths_[line] = path;
  yaml_ += text;
}

std::string RuleText::Locate(std::string_view message) const {
  static const RE2 kPlace(R"re((?s)(|.*?[\s(])yaml:([1-9]\d{0,8}))re");
  re2::StringPiece rest(message.data(), message.size());
  std::string out;
  int line = 0;
  for (std::string before; !names_.empty() && RE2::Consume(&rest, kPlace, &before, &line);) {
    const auto& [first, name] = *std::prev(names_.upper_bound(line));
    out += before + (name == "--pack" ? name : fmt::format("{}:{}", name, line - first + 1));
  }
  return out.append(rest.data(), rest.size());
}

absl::Status RuleText::Locate(const absl::Status& status) const {
  return status.ok() ? status : absl::Status(status.code(), Locate(Message(status)));
}

absl::StatusOr<std::string> PackJson(const PackOptions& pack) {
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("template").String(pack.name).Key("params").BeginObject();
  for (const std::string_view param : pack.params) {
    const size_t equals = param.find('=');
    if (equals == std::string_view::npos) {
      return InvalidArgument("--param {} is not like NAME=VALUE", Quote(param));
    }
    json.Key(param.substr(0, equals)).String(param.substr(equals + 1));
  }
  json.EndObject();
  if (!pack.notify.empty()) json.Key("notify").StringArray(pack.notify);
  json.EndObject();
  return text;
}

}  // namespace tocsin::cli::client
