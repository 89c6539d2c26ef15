// One stored definition, put through the parser that files use.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "rules/alerting_config.h"
#include "rules/definitions/definition_store.h"

namespace tocsin::rules {

struct LoadedDefinition {
  DefinitionId id;
  StoredDefinition stored;
  // What the parser read. Its "file" is `id.ToString()`.
  YamlNode source;

  // Why it did not load, or not in full.
  absl::Status status;
  // Nothing if it did not load, or is a disabled routing. A contact keeps the channels that load.
  std::variant<std::monostate, Contact, ContactGroup, RotaOverride, RuleTemplate, RuleGroup,
               TemplateUse, Routing>
      item;
  std::vector<std::string> warnings;

  // Nobody sees the lines of `source`, so this turns each "<id>:<line>: " in a parser's message
  // into "<id>, at rules[0].levels: ".
  std::string WithPaths(std::string_view message) const;
};

using LoadedPtr = std::shared_ptr<const LoadedDefinition>;
using LoadedMap = std::map<DefinitionId, LoadedPtr>;

// Contacts and receivers are read as Trust::kApi, with the providers of `channels`.
LoadedPtr LoadDefinition(std::string_view workspace, DefinitionId id, StoredDefinition stored,
                         const Channels& channels);

}  // namespace tocsin::rules
