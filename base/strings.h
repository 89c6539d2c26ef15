// Text helpers over std::string_view, which in Debian's Abseil differs from absl::string_view.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/string_view.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tocsin {

inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view FromAbsl(absl::string_view text) { return {text.data(), text.size()}; }

struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const {
    return absl::Hash<absl::string_view>()(ToAbsl(text));
  }
};

// Hash containers that can be searched with a std::string_view.
template <typename Value>
using StringMap = absl::flat_hash_map<std::string, Value, StringHash, std::equal_to<>>;
using StringSet = absl::flat_hash_set<std::string, StringHash, std::equal_to<>>;

// Without ASCII white space at either end.
std::string_view Trim(std::string_view text);

// Changes ASCII letters only.
std::string ToLower(std::string_view text);

// Keeps empty pieces: "a,,b" has three, and "" has one.
std::vector<std::string_view> Split(std::string_view text, char separator);

template <typename Range>
std::string Join(const Range& pieces, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& piece : pieces) {
    joined.append(before).append(piece);
    before = separator;
  }
  return joined;
}

// The length of the well-formed UTF-8 character that starts `text`, or 0 if there is none.
size_t Utf8CharLength(std::string_view text);

bool IsValidUtf8(std::string_view text);

// The longest prefix of at most `max_bytes` that splits no character.
std::string_view TruncateUtf8(std::string_view text, size_t max_bytes);

// In double quotes, escaped as a PromQL string. The result is valid UTF-8 on one line.
std::string Quote(std::string_view text);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> Nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace tocsin
