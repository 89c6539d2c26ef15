// Keeps the secrets of contacts and receivers apart from the definitions that are shown.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "rules/definitions/definition.h"

namespace tocsin::rules {

// Secrets by their placeholders, such as "<secret:4.1>": the first that version 4 brought. One
// names its secret, not a place, so channels can be reordered or removed around it.
using SecretTable = std::map<std::string, std::string, std::less<>>;

// Puts a placeholder in the place of each secret, and returns those that `body` then has.
// Adds each placeholder that is not in `known` to `missing`, after its key: "url: <secret:4.1>".
SecretTable TakeSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& known,
                        uint64_t version, std::vector<std::string>& missing);

// The reverse. A placeholder where no secret belongs stays as it is, or it could be read there.
void PutBackSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& secrets);

// Writes "<secret>" over each secret, for good. Placeholders stay.
void HideSecrets(DefinitionKind kind, YamlValue& body);

}  // namespace tocsin::rules
