// Regular expressions as Go reads them, for an RE2 that is older than Go's.
#pragma once

#include <string>
#include <string_view>

namespace tocsin {

// The same pattern with each named group `(?<name>` spelt `(?P<name>`.
std::string ToRe2Syntax(std::string_view pattern);

}  // namespace tocsin
