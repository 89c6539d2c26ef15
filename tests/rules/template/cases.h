// Reads the template cases that are kept as data beside this file.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/yaml.h"

namespace tocsin::rules {

inline YamlNode LoadTemplateCases(const std::string& name) {
  return LoadYaml("tests/rules/template/" + name).value();
}

// Each template of those sections, with its text.
inline std::vector<std::pair<std::string, std::string>> TemplateCases(
    const YamlNode& file, std::initializer_list<std::string_view> sections) {
  std::vector<std::pair<std::string, std::string>> cases;
  for (const std::string_view section : sections) {
    const std::vector<YamlNode> items = file[section].Items().value();
    TOCSIN_CHECK(!items.empty());
    for (const YamlNode& item : items) {
      const std::vector<std::string> pair = item.Strings().value();
      cases.emplace_back(pair.at(0), pair.at(1));
    }
  }
  return cases;
}

}  // namespace tocsin::rules
