// Keeps the secrets of contacts and receivers apart from the definitions that are shown.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>

#include "rules/definitions/definition.h"

namespace tocsin::rules {

// Secrets by their placeholders, such as "<secret:4.1>": the first that version 4 brought. One
// names its secret, not a place, so channels can be reordered or removed around it.
using SecretTable = std::map<std::string, std::string, std::less<>>;

// Puts a placeholder in the place of each secret, and returns those that `body` then has.
// InvalidArgument for a placeholder that is not in `known`.
absl::StatusOr<SecretTable> TakeSecrets(DefinitionKind kind, YamlValue& body,
                                        const SecretTable& known, uint64_t version);

// The reverse. A placeholder where no secret belongs stays as it is, or it could be read there.
void PutBackSecrets(DefinitionKind kind, YamlValue& body, const SecretTable& secrets);

// Writes "<secret>" over each secret, for good. Placeholders stay.
void HideSecrets(DefinitionKind kind, YamlValue& body);

}  // namespace tocsin::rules
