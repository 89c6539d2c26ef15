// The little that templates need to know about characters.
#pragma once

#include <string>
#include <string_view>

namespace tocsin::rules::tmpl {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

// Removes the first character of a non-empty `text`. A stray byte counts as one U+FFFD.
char32_t TakeCharacter(std::string_view& text);

// Appends U+FFFD for a surrogate or a number beyond Unicode.
void AppendCharacter(std::string& out, char32_t character);

size_t CountCharacters(std::string_view text);

// Each byte that is not UTF-8 becomes U+FFFD.
std::string ReplaceStrayBytes(std::string text);

// These cover all of Unicode, whatever the process's locale.
char32_t UpperCharacter(char32_t character);
char32_t LowerCharacter(char32_t character);
bool IsSpaceCharacter(char32_t character);

}  // namespace tocsin::rules::tmpl
