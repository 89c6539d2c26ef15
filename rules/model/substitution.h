// Puts the values of a template's parameters into its rules.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>

#include "base/yaml.h"

namespace tocsin::rules {

struct ParameterValue {
  std::string text;
  // Whether it may hold anything. If not, it is one checked number, duration, name or vector.
  bool is_free_text = false;
};

using ParameterValues = std::map<std::string, ParameterValue, std::less<>>;

// A copy of a list of rules, on the same lines of the same file, with each `<<name>>` replaced.
// Free text is quoted or escaped to suit its place, so it adds nothing to PromQL or to a template.
absl::StatusOr<YamlNode> Substitute(const YamlNode& rules, const ParameterValues& values);

}  // namespace tocsin::rules
