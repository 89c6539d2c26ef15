// The user's rule files and packs, as the one YAML text that the API takes.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>

#include "cli/flags/command.h"

namespace tocsin::cli::client {

// A built-in pack or a rule template.
struct PackOptions {
  std::string name;
  Words params;  // NAME=VALUE
  Words notify;
};
const PackOptions& AddPackFlags(Flags& flags);

class RuleText {
 public:
  static constexpr size_t kMaxFileBytes = size_t{16} << 20;

  // "-" is standard input. A fault of syntax is found here.
  absl::Status AddFile(const std::string& path);
  // The bytes of a file that messages call `name`, and that the server knows by `path`.
  absl::Status AddBytes(const std::string& name, const std::string& path, std::string_view bytes);
  absl::Status AddPack(const PackOptions& pack);

  const std::string& yaml() const { return yaml_; }
  // By the first line of each part, its file's path; "" for a pipe or a pack.
  const std::map<int, std::string>& paths() const { return paths_; }

  // The server's message, with the files' own names and lines in place of the text's.
  std::string Locate(std::string_view message) const;
  absl::Status Locate(const absl::Status& status) const;

 private:
  void Append(const std::string& name, const std::string& path, std::string_view text);

  std::string yaml_;
  // By the first line of each part.
  std::map<int, std::string> names_;
  std::map<int, std::string> paths_;
};

// A TemplateUse message as JSON, which is also how a file has it.
absl::StatusOr<std::string> PackJson(const PackOptions& pack);

}  // namespace tocsin::cli::client
