// Splits a template into text and the words of its actions.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "rules/template/value.h"

namespace tocsin::rules::tmpl {

struct Token {
  enum class Kind {
    kText,      // outside actions, with trim markers applied
    kOpen,      // {{
    kClose,     // }}
    kWord,      // a keyword or a function
    kField,     // .Name
    kVariable,  // $name or $
    kConstant,
    kSymbol,  // . | ( ) , = :=
    kEnd,
  };

  Kind kind = Kind::kEnd;
  std::string_view text;  // a view of the source
  Value constant;
  int line = 0;
  bool after_space = false;
};

// "<file>:<line>", or "template line <line>" for a template that is not a file.
std::string DescribePlace(std::string_view file, int line);

// Drops comments. The last token is kEnd.
absl::StatusOr<std::vector<Token>> Tokenize(std::string_view source, std::string_view file);

}  // namespace tocsin::rules::tmpl
