// One verb of printf, applied to one number or string.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tocsin::rules::tmpl {

// Such as %-8.2f.
struct Verb {
  char32_t letter = 'v';
  bool left = false;       // -
  bool plus = false;       // +
  bool space = false;      // a blank
  bool zeros = false;      // 0
  bool alternate = false;  // #
  size_t width = 0;
  std::optional<int> precision;
};

// Each gives nothing if the verb does not suit the type.
std::optional<std::string> ApplyVerb(const Verb& verb, int64_t number);
std::optional<std::string> ApplyVerb(const Verb& verb, double number);
std::optional<std::string> ApplyVerb(const Verb& verb, std::string_view text);

// Fills `text` up to the verb's width, counted in characters.
std::string PadToWidth(const Verb& verb, std::string text);

}  // namespace tocsin::rules::tmpl
