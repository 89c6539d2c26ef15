// A template's parameter that gives a number to each value of a label, such as a price to each
// model of card.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "base/yaml.h"

namespace tocsin::rules {

// Reads `{H100: 2.5, default: 1}`, or the text "H100=2.5, default=1". Returns PromQL that
// multiplies each series of `metric` by the number of the entry whose words are all in its `label`.
// The entry with the most words wins, and `default` has none. Other series are left out.
absl::StatusOr<std::string> ReadLookup(const YamlNode& node, std::string_view metric,
                                       std::string_view label);

}  // namespace tocsin::rules
