// A workspace's definitions as a folder of files, such as one in a repository.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "cli/client/rule_text.h"
#include "cli/client/session.h"

namespace tocsin::cli::client {

struct DefinitionFolder {
  RuleText text;
  // The files that hold no definitions, other than hidden ones, by their paths in the folder.
  std::vector<std::string> left_out;
};

// Every .yml and .yaml file at any depth, in the order of their names. It follows links, and passes
// over hidden files and folders, empty files, rule tests and Kustomize's files. Anything that
// cannot be read is an error, and so is finding nothing.
absl::StatusOr<DefinitionFolder> ReadFolder(const std::string& folder);

// A file for each kind, with placeholders for secrets. It leaves out rota overrides and what the
// server's own files define, and refuses a folder that has YAML files already.
absl::Status WriteFolder(Session& session, const std::string& folder);

}  // namespace tocsin::cli::client
