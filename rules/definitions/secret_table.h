// Keeps the secrets of contacts and receivers apart from the definitions that are shown.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "rules/definitions/definition.h"

namespace tocsin::rules {

// Secrets by their placeholders, such as "<secret:4.1>": the first that version 4 brought. One
// names its secret, not a place, so channels can be reordered or removed around it. A file
// may choose the name, as in "<secret:SLACK_URL>".
using SecretTable = std::map<std::string, std::string, std::less<>>;

// Puts a placeholder in the place of each secret, and returns those that `body` then has.
// Adds each placeholder that is not in `known` to `missing`, after its key: "url: <secret:4.1>".
SecretTable TakeSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& known,
                        uint64_t version, std::vector<std::string>& missing);

// The reverse. A placeholder where no secret belongs stays as it is, or it could be read there.
void PutBackSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& secrets);

// How a body from a file gives its secrets.
struct SecretUse {
  std::set<std::string> names;  // of its "<secret:NAME>"
  bool written_out = false;     // it has a secret itself
  bool misplaced = false;       // it has a placeholder that is not the whole of a secret
};

// Puts its placeholder in the place of each secret that is in `known`.
SecretUse ReuseSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& known);

// Writes "<secret>" over each secret, for good. Placeholders stay.
void HideSecrets(DefinitionKind kind, YamlValue& body);

}  // namespace tocsin::rules
