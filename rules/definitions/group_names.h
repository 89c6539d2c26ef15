// Keeps apart rule groups that have the same name in different files or Kubernetes objects.
#pragma once

#include <set>
#include <string>

#include "rules/definitions/definition.h"
#include "rules/definitions/loaded_definition.h"

namespace tocsin::rules {

struct GroupPlace {
  std::string name;
  GroupSource source;  // to be stored with it
};

// Where to store `body`, which comes from `source`. It replaces the group that came from there
// before. Otherwise it gets its own name if that is free, and else one like "NAME (SOURCE)".
//
// A group's source may be unknown, and a file may have moved or be an export. Then the group counts
// as the same if `body` has a rule of each of its rules' names, unless it is in `written`.
GroupPlace PlaceGroup(const YamlValue& body, const GroupSource& source, const LoadedMap& stored,
                      const std::set<DefinitionId>& written);

// For comparing, since a form writes keys in another order than a file.
YamlValue WithSortedKeys(YamlValue value);

// The names of the rules in `before` that `after` lacks.
std::set<std::string> RemovedRules(const YamlValue& before, const YamlValue& after);
// The names of the rules that only one of the two has, or that differ.
std::set<std::string> ChangedRules(const YamlValue& before, const YamlValue& after);

}  // namespace tocsin::rules
