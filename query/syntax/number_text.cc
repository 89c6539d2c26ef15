#include "query/syntax/number_text.h"

#include "base/numbers.h"

namespace tocsin::query {

std::string FormatPlainNumber(double value) {
  std::string text = FormatDouble(value);
  const size_t e = text.find('e');
  if (e == std::string::npos) return text;

  const int64_t exponent = ParseInt(text.substr(e + 1)).value_or(0);
  text.resize(e);
  std::erase_if(text, [](char c) { return c == '.' || c == '-'; });
  if (exponent < 0) {
    text.insert(0, "0." + std::string(-exponent - 1, '0'));
  } else {
    text.resize(exponent + 1, '0');
  }
  return value < 0 ? "-" + text : text;
}

}  // namespace tocsin::query
