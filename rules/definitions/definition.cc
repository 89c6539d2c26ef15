#include "rules/definitions/definition.h"

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {

absl::StatusOr<DefinitionKind> ParseDefinitionKind(std::string_view name) {
  std::vector<std::string_view> names;
  for (const DefinitionKindInfo& info : kDefinitionKinds) {
    if (info.name == name) return info.kind;
    names.push_back(info.name);
  }
  return InvalidArgument("the kind is {}; it must be one of {}",
                         name.empty() ? "missing" : Quote(TruncateUtf8(name, 60)),
                         Join(names, ", "));
}

DefinitionId DefinitionId::Of(DefinitionKind kind, const YamlValue& body,
                              std::string_view workspace) {
  std::string_view name = kind == DefinitionKind::kRouting ? workspace : body.TextOf("name");
  if (name.empty() && kind == DefinitionKind::kTemplateUse) name = body.TextOf("template");
  return {kind, std::string(name)};
}

std::string DefinitionId::ToString() const {
  return fmt::format("{} {}", InfoOf(kind).words, Quote(TruncateUtf8(name, 250)));
}

}  // namespace tocsin::rules
