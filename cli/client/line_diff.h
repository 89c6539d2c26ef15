// The lines in which two texts differ.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tocsin::cli::client {

// Each line starts with "- ", "+ " or, for the three lines around a change, two spaces. "  ..."
// stands for more that are the same.
std::vector<std::string> DiffLines(std::string_view before, std::string_view after);

}  // namespace tocsin::cli::client
