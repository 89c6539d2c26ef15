#include "cli/client/definition_folder.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "base/file.h"
#include "base/strings.h"
#include "base/unicode.h"
#include "base/yaml.h"
#include "rules/definitions/definition_text.h"
#include "tocsin/v1/definition_service.pb.h"

namespace tocsin::cli::client {
namespace {

using Path = std::filesystem::path;

bool HasYamlName(const Path& file) {
  const std::string ending = ToLower(file.extension().string());
  return ending == ".yml" || ending == ".yaml";
}

// Adds the files at or below `path`, each once however many links lead to it.
absl::Status FindFiles(const Path& path, std::set<Path>& seen, std::vector<Path>& files) {
  std::error_code error;
  const Path real = std::filesystem::canonical(path, error);
  if (error) return InvalidArgument("cannot read {}: {}", path.string(), error.message());
  if (!std::filesystem::is_directory(real, error)) {
    if (!HasYamlName(path) || seen.insert(real).second) files.push_back(path);
    return absl::OkStatus();
  }
  if (!seen.insert(real).second) return absl::OkStatus();
  const absl::StatusOr<std::vector<std::string>> names = NamesInFolder(path);
  if (!names.ok()) return InvalidArgument("{}", Message(names.status()));
  for (const std::string& name : *names) {
    if (!name.starts_with('.')) RETURN_IF_ERROR(FindFiles(path / name, seen, files));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Path>> FilesBelow(const Path& folder) {
  std::set<Path> seen;
  std::vector<Path> files;
  RETURN_IF_ERROR(FindFiles(folder, seen, files));
  return files;
}

bool HoldsNoDefinitions(const Path& file, const std::vector<YamlNode>& documents) {
  return file.stem() == "kustomization" ||
         std::ranges::all_of(documents, [](const YamlNode& document) {
           return !document.present() ||
                  (document["tests"].present() && document["rule_files"].present());
         });
}

}  // namespace

absl::StatusOr<DefinitionFolder> ReadFolder(const std::string& folder) {
  ASSIGN_OR_RETURN(const std::vector<Path> files, FilesBelow(folder));
  DefinitionFolder found;
  for (const Path& file : files) {
    const Path inside = file == folder ? file.filename() : file.lexically_relative(folder);
    if (!HasYamlName(file)) {
      found.left_out.push_back(inside.string());
      continue;
    }
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, RuleText::kMaxFileBytes));
    ASSIGN_OR_RETURN(const std::vector<YamlNode> documents,
                     ParseYamlDocuments(bytes, file.string()));
    if (HoldsNoDefinitions(file, documents)) {
      found.left_out.push_back(inside.string());
    } else {
      RETURN_IF_ERROR(found.text.AddBytes(file.string(), ValidUtf8(inside.string()), bytes));
    }
  }
  if (!found.text.yaml().empty()) return found;
  return InvalidArgument("{} has no .yml or .yaml file with definitions", folder);
}

absl::Status WriteFolder(Session& session, const std::string& folder) {
  v1::ListDefinitionsRequest request;
  request.set_as_yaml(true);
  ASSIGN_OR_RETURN(const auto listed,
                   session.List<v1::ListDefinitionsResponse>("DefinitionService/List", request));
  std::map<rules::DefinitionKind, std::vector<rules::Definition>> kinds;
  for (const v1::Definition& each : listed.definitions()) {
    ASSIGN_OR_RETURN(const rules::DefinitionKind kind, rules::ParseDefinitionKind(each.kind()));
    if (!each.file().empty() || kind == rules::DefinitionKind::kRotaOverride) continue;
    ASSIGN_OR_RETURN(YamlValue body, rules::ParseDefinitionBody(each.yaml(), {}));
    kinds[kind].push_back({.id = {kind, each.name()}, .body = std::move(body)});
  }
  if (kinds.empty()) {
    return NotFound("the workspace has no definitions other than those of the server's own files");
  }
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return InvalidArgument("cannot create {}: {}", folder, error.message());
  ASSIGN_OR_RETURN(const std::vector<Path> files, FilesBelow(folder));
  if (const auto old = std::ranges::find_if(files, HasYamlName); old != files.end()) {
    return AlreadyExists("{} exists; export into a folder without YAML files", old->string());
  }
  for (const auto& [kind, definitions] : kinds) {
    const Path file = Path(folder) / fmt::format("{}.yml", InfoOf(kind).list_key);
    RETURN_IF_ERROR(WriteFileDurably(file, rules::FormatDefinitions(definitions)));
    PrintNote(
        fmt::format("wrote {} to {}", Counted(definitions.size(), "definition"), file.string()));
  }
  return absl::OkStatus();
}

}  // namespace tocsin::cli::client
