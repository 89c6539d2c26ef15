// The parts of the grammar that hold no expression: selectors, label lists, times and modifiers.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "query/ast.h"
#include "query/syntax/lexer.h"

namespace tocsin::query {

class TokenStream {
 public:
  // `tokens` is what Tokenize gave.
  explicit TokenStream(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  // Past the end there is only the end token.
  const Token& Peek(size_t ahead = 0) const;
  const Token& Take();
  // Takes the next token if it is this symbol or keyword.
  bool Accept(std::string_view text);
  absl::Status Expect(std::string_view text);
  absl::Status Unexpected(std::string_view expected) const;

  // Fails once the query's regular expressions together compile to too much.
  absl::Status CountPattern(const Token& pattern);

 private:
  std::vector<Token> tokens_;
  int pattern_instructions_ = 0;
  size_t next_ = 0;
};

// A metric name, matchers in braces, or both.
absl::StatusOr<VectorSelector> ParseSelectorClause(TokenStream& tokens);

// Reads `by (...)` or `without (...)` if one is next, and says whether it was.
absl::StatusOr<bool> ParseGroupingClause(TokenStream& tokens, Grouping& grouping);

// Reads what may follow a binary operator: bool, on or ignoring, group_left or group_right.
absl::Status ParseOperatorModifiers(TokenStream& tokens, Binary& binary);

// Reads any `offset` and `@`, in either order.
absl::Status ParseTimeShift(TokenStream& tokens, TimeShift& shift);

// A range or a step: a duration or a number of seconds, of at least a millisecond.
absl::StatusOr<Millis> ParsePositiveDuration(TokenStream& tokens);

}  // namespace tocsin::query
