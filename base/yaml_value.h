// A YAML document that can be built, changed and written as text.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/yaml.h"

namespace tocsin {

// As in a YamlNode, every scalar is text.
struct YamlValue {
  enum class Type { kNull, kScalar, kList, kMap };

  static YamlValue Scalar(std::string_view text);
  static YamlValue List() { return {.type = Type::kList}; }
  static YamlValue Map() { return {.type = Type::kMap}; }
  // With aliases written out. ResourceExhausted if bytes() would pass `max_bytes`.
  static absl::StatusOr<YamlValue> From(const YamlNode& node, size_t max_bytes = SIZE_MAX);

  // These are for maps. Find gives null, and TextOf "", if there is no such key.
  const YamlValue* Find(std::string_view name) const;
  YamlValue* Find(std::string_view name);
  std::string_view TextOf(std::string_view name) const;
  // A new key goes last.
  YamlValue& Set(std::string_view name, YamlValue value);
  void Erase(std::string_view name);

  // For lists.
  YamlValue& Append(YamlValue value);

  // Roughly the length of its text, without the indentation.
  size_t bytes() const;
  // 0 for a scalar.
  size_t depth() const;

  // In block style, ending in a line end. ParseYaml reads it back unchanged.
  std::string ToYaml() const;

  bool operator==(const YamlValue&) const = default;

  Type type = Type::kNull;
  std::string key;   // if it is a value of a map
  std::string text;  // of a scalar
  std::vector<YamlValue> children;
};

}  // namespace tocsin
