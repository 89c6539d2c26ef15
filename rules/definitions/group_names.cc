#include "rules/definitions/group_names.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

std::map<std::string, std::vector<YamlValue>> RulesByName(const YamlValue& group) {
  std::map<std::string, std::vector<YamlValue>> found;
  const YamlValue* rules = group.Find("rules");
  if (rules == nullptr) return found;
  for (const YamlValue& rule : rules->children) {
    const std::string name(rule.TextOf(rule.Find("alert") != nullptr ? "alert" : "record"));
    found[name].push_back(WithSortedKeys(rule));
  }
  return found;
}

// The stored group of that name, and those that got another because it was taken.
std::vector<const LoadedDefinition*> NamesakeGroups(const std::string& name,
                                                    const LoadedMap& stored) {
  constexpr DefinitionKind kKind = DefinitionKind::kRuleGroup;
  std::vector<const LoadedDefinition*> found;
  if (const auto plain = stored.find({kKind, name}); plain != stored.end()) {
    found.push_back(plain->second.get());
  }
  const auto end = stored.lower_bound({kKind, name + " )"});
  for (auto next = stored.lower_bound({kKind, name + " ("}); next != end; ++next) {
    if (next->second->stored.source.group == name) found.push_back(next->second.get());
  }
  return found;
}

std::string FreeGroupName(const GroupSource& source, const LoadedMap& stored) {
  const std::filesystem::path file = source.file;
  const std::string place = source.object.empty()
                                ? (file.parent_path().filename() / file.filename()).string()
                                : source.object;
  std::string name = source.group;
  for (int count = 1; stored.contains({DefinitionKind::kRuleGroup, name}); ++count) {
    name = fmt::format("{} ({}{})", source.group, TruncateUtf8(place, 120),
                       count > 1 ? fmt::format(" {}", count) : "");
  }
  return name;
}

}  // namespace

YamlValue WithSortedKeys(YamlValue value) {
  for (YamlValue& child : value.children) child = WithSortedKeys(std::move(child));
  std::ranges::stable_sort(value.children, {}, &YamlValue::key);
  return value;
}

GroupPlace PlaceGroup(const YamlValue& body, const GroupSource& source, const LoadedMap& stored,
                      const std::set<DefinitionId>& written) {
  const std::vector<const LoadedDefinition*> namesakes = NamesakeGroups(source.group, stored);
  for (const LoadedDefinition* other : namesakes) {
    if (other->stored.source == source) return {other->id.name, source};
  }
  const LoadedDefinition* likeliest = nullptr;
  size_t most_shared = 0;
  for (const LoadedDefinition* other : namesakes) {
    const StoredDefinition& old = other->stored;
    // An object has one identity, and an export has the name under which its group is stored.
    const bool may_be_same = source.object.empty()
                                 ? old.source.object.empty() || other->id.name == source.group
                                 : old.source.empty();
    if (!may_be_same || written.contains(other->id)) continue;
    if (!RemovedRules(old.body, body).empty()) continue;
    const size_t shared = std::max<size_t>(RulesByName(old.body).size(), 1);
    if (shared <= most_shared) continue;
    likeliest = other;
    most_shared = shared;
  }
  if (likeliest == nullptr) return {FreeGroupName(source, stored), source};
  const GroupSource& old_source = likeliest->stored.source;
  return {likeliest->id.name, old_source.object.empty() ? source : old_source};
}

std::set<std::string> RemovedRules(const YamlValue& before, const YamlValue& after) {
  std::set<std::string> names;
  const auto kept = RulesByName(after);
  for (const auto& [name, rules] : RulesByName(before)) {
    if (!kept.contains(name)) names.insert(name);
  }
  return names;
}

std::set<std::string> ChangedRules(const YamlValue& before, const YamlValue& after) {
  std::set<std::string> names = RemovedRules(before, after);
  auto old = RulesByName(before);
  for (const auto& [name, rules] : RulesByName(after)) {
    if (old[name] != rules) names.insert(name);
  }
  return names;
}

}  // namespace tocsin::rules
