// Runs a parsed template.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "rules/template/escape.h"
#include "rules/template/function.h"
#include "rules/template/program.h"

namespace tocsin::rules::tmpl {

// `variables` holds the dot, then the values of the variables that were given to the parser.
// The text is valid UTF-8. Errors name the line. Blocks, parentheses and calls may be 150 deep.
absl::StatusOr<std::string> Execute(const Program& program, std::vector<Value> variables,
                                    Escape escape, Environment& environment);

}  // namespace tocsin::rules::tmpl
