#include "rules/model/lookup_parameter.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"

namespace tocsin::rules {
namespace {

constexpr size_t kMaxLookupEntries = 100;

using LookupPairs = std::vector<std::pair<std::string, std::string>>;

struct LookupEntry {
  std::set<std::string> words;
  double number = 0;
};

absl::StatusOr<LookupPairs> ReadLookupPairs(const YamlNode& node) {
  if (node.is_map()) return node.StringPairs();
  ASSIGN_OR_RETURN(const std::string text, node.String());
  LookupPairs pairs;
  for (const std::string_view piece : Split(text, ',')) {
    if (Trim(piece).empty()) continue;
    const std::vector<std::string_view> sides = Split(piece, '=');
    if (sides.size() != 2) {
      return node.Error("{} in {} is not like NAME=1.5", Quote(Trim(piece)), Quote(node.key()));
    }
    pairs.emplace_back(Trim(sides[0]), Trim(sides[1]));
  }
  return pairs;
}

// Its runs of ASCII letters and digits, in lower case.
std::set<std::string> LookupWords(std::string_view name) {
  const std::string lower = ToLower(name);
  std::set<std::string> words;
  for (std::string_view rest = lower; !rest.empty();) {
    const std::string_view word = TakeLeading(rest, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (word.empty()) {
      rest.remove_prefix(1);
    } else {
      words.emplace(word);
    }
  }
  return words;
}

absl::StatusOr<std::vector<LookupEntry>> ReadLookupEntries(const YamlNode& node) {
  ASSIGN_OR_RETURN(const LookupPairs pairs, ReadLookupPairs(node));
  if (pairs.size() > kMaxLookupEntries) {
    return node.Error("{} has {} entries; the limit is {}", Quote(node.key()), pairs.size(),
                      kMaxLookupEntries);
  }
  std::vector<LookupEntry> entries;
  for (const auto& [name, text] : pairs) {
    const std::optional<double> number = ParseDouble(text);
    if (!number || !std::isfinite(*number) || *number < 0) {
      return node.Error("{} in {} needs a number from 0 on, without a unit, not {}", Quote(name),
                        Quote(node.key()), Quote(text));
    }
    LookupEntry entry{LookupWords(name), *number};
    if (entry.words.empty()) {
      return node.Error(R"({} in {} has no letter or digit; for all others, write "default")",
                        Quote(name), Quote(node.key()));
    }
    entry.words.erase("default");
    if (std::ranges::count(entries, entry.words, &LookupEntry::words) > 0) {
      return node.Error("{} is in {} twice", Quote(name), Quote(node.key()));
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

absl::StatusOr<std::string> ReadLookup(const YamlNode& node, std::string_view metric,
                                       std::string_view label) {
  ASSIGN_OR_RETURN(std::vector<LookupEntry> entries, ReadLookupEntries(node));
  if (entries.empty()) return std::string("(vector(0) > 0)");
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.words.size() > b.words.size(); });
  std::vector<std::string> terms;
  for (const LookupEntry& entry : entries) {
    std::vector<std::string> matchers;
    matchers.reserve(entry.words.size());
    for (const std::string& word : entry.words) {
      matchers.push_back(fmt::format(R"x({}=~"(?i)(.*[^a-z0-9])?{}([^a-z0-9].*)?")x", label, word));
    }
    terms.push_back(
        fmt::format("{} * {}{{{}}}", FormatDouble(entry.number), metric, Join(matchers, ", ")));
  }
  return "(" + Join(terms, " or ") + ")";
}

}  // namespace tocsin::rules
