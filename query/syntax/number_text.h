// Numbers as they appear in printed queries and in the labels of count_values.
#pragma once

#include <string>

namespace tocsin::query {

// The shortest digits that read back as `value`, never with an exponent.
std::string FormatPlainNumber(double value);

}  // namespace tocsin::query
