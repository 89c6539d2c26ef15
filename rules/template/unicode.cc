#include "rules/template/unicode.h"

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "base/strings.h"

namespace tocsin::rules::tmpl {
namespace {

// The C library holds the case tables. Where it lacks this locale, only ASCII changes case.
locale_t UnicodeLocale() {
  static const locale_t kLocale = [] {
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return unicode != nullptr ? unicode : newlocale(LC_CTYPE_MASK, "C", nullptr);
  }();
  return kLocale;
}

}  // namespace

char32_t TakeCharacter(std::string_view& text) {
  const size_t length = Utf8CharLength(text);
  char32_t character = static_cast<unsigned char>(text[0]);
  if (length > 1) character &= 0x7F >> length;
  for (size_t i = 1; i < length; ++i) character = character << 6 | (text[i] & 0x3F);
  text.remove_prefix(std::max<size_t>(length, 1));
  return length == 0 ? kReplacementCharacter : character;
}

void AppendCharacter(std::string& out, char32_t character) {
  if (character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF)) {
    character = kReplacementCharacter;
  }
  constexpr unsigned kLeads[] = {0x00, 0xC0, 0xE0, 0xF0};
  int tail = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  out += static_cast<char>(kLeads[tail] | character >> (6 * tail));
  while (tail-- > 0) out += static_cast<char>(0x80 | (character >> (6 * tail) & 0x3F));
}

size_t CountCharacters(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) TakeCharacter(text);
  return count;
}

std::string ReplaceStrayBytes(std::string text) {
  if (IsValidUtf8(text)) return text;
  std::string valid;
  for (std::string_view rest = text; !rest.empty();) AppendCharacter(valid, TakeCharacter(rest));
  return valid;
}

char32_t UpperCharacter(char32_t character) { return towupper_l(character, UnicodeLocale()); }

char32_t LowerCharacter(char32_t character) { return towlower_l(character, UnicodeLocale()); }

bool IsSpaceCharacter(char32_t character) {
  // The C library leaves out the spaces that do not break a line.
  return character == 0x85 || character == 0xA0 || character == 0x2007 || character == 0x202F ||
         iswspace_l(character, UnicodeLocale()) != 0;
}

}  // namespace tocsin::rules::tmpl
