// Values as text, in the forms of Go's fmt and encoding/json packages.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "rules/template/value.h"

namespace tocsin::rules::tmpl {

// A value can stand for far more text than it takes memory. So each function here gives up soon
// after its result has passed `max_bytes`, and the caller refuses a result of that size.

// As %v.
std::string PrintValue(const Value& value, size_t max_bytes);

// A mistake shows in the result, as in Go: "%!d(string=a)", "%!s(MISSING)".
std::string PrintFormatted(std::string_view format, std::span<const Value> values,
                           size_t max_bytes);

// A record's fields start in lower case, as in a webhook's body. NaN and infinities become null.
std::string PrintJson(const Value& value, size_t max_bytes);

}  // namespace tocsin::rules::tmpl
