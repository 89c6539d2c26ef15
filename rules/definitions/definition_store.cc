#include "rules/definitions/definition_store.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/log.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

constexpr std::string_view kDefinitionPrefix = "d/";
constexpr uint8_t kDefinitionFormat = 1;

std::string DefinitionKey(std::string_view workspace, const DefinitionId& id) {
  return fmt::format("{}{}/{}/{}", kDefinitionPrefix, workspace, InfoOf(id.kind).name, id.name);
}

StoredDefinition DecodeDefinition(std::string_view record) {
  ByteReader in(record);
  if (in.Byte() != kDefinitionFormat) in.Fail();
  StoredDefinition definition;
  definition.version = std::max<uint64_t>(in.Varint(), 1);
  definition.updated_at = in.SignedVarint();
  const absl::StatusOr<YamlNode> body = ParseYaml(in.String(), "");
  while (!in.empty()) {
    const std::string placeholder(in.String());
    definition.secrets[placeholder] = in.String();
  }
  if (in.ok() && body.ok() && body->is_map()) {
    definition.body = *YamlValue::From(*body);
  } else {
    definition.damage = DataLoss("its stored record cannot be read; replace or delete it");
  }
  return definition;
}

// Removes and returns what comes before the first slash, and removes that too.
std::string_view TakeSegment(std::string_view& rest) {
  const std::string_view segment = rest.substr(0, rest.find('/'));
  rest.remove_prefix(std::min(rest.size(), segment.size() + 1));
  return segment;
}

}  // namespace

size_t StoredDefinition::bytes() const {
  size_t total = body.bytes();
  for (const auto& [placeholder, secret] : secrets) total += secret.size();
  return total;
}

absl::StatusOr<std::map<std::string, StoredWorkspace>> ReadDefinitions(const KeyValueStore& store) {
  std::map<std::string, StoredWorkspace> workspaces;
  const auto read = [&](std::string_view key, std::string_view record) {
    std::string_view rest = key.substr(kDefinitionPrefix.size());
    StoredWorkspace& workspace = workspaces[std::string(TakeSegment(rest))];
    if (rest.empty()) {
      workspace.version = std::max(workspace.version, ByteReader(record).Varint());
    } else if (const auto kind = ParseDefinitionKind(TakeSegment(rest)); kind.ok()) {
      workspace.definitions[{*kind, std::string(rest)}] = DecodeDefinition(record);
    } else {
      LogWarning("the stored definition {} is of a kind that this version lacks", Quote(key));
    }
    return true;
  };
  RETURN_IF_ERROR(
      store.Scan(KeyRange::WithPrefix(kDefinitionPrefix), KeyValueStore::Order::kAscending, read));
  return workspaces;
}

void PutDefinition(std::string_view workspace, const DefinitionId& id,
                   const StoredDefinition& definition, KeyValueBatch& batch) {
  std::string version;
  PutVarint(version, definition.version);
  std::string record = static_cast<char>(kDefinitionFormat) + version;
  PutSignedVarint(record, definition.updated_at);
  PutString(record, definition.body.ToYaml());
  for (const auto& [placeholder, secret] : definition.secrets) {
    PutString(record, placeholder);
    PutString(record, secret);
  }
  batch.Put(DefinitionKey(workspace, id), std::move(record));
  batch.Put(fmt::format("{}{}", kDefinitionPrefix, workspace), std::move(version));
}

void EraseDefinition(std::string_view workspace, const DefinitionId& id, KeyValueBatch& batch) {
  batch.Delete(DefinitionKey(workspace, id));
}

}  // namespace tocsin::rules
