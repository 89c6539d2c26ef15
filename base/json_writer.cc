#include "base/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/strings.h"

namespace tocsin {

void AppendJsonString(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  constexpr std::string_view kEscapes = "\"\\nrt";
  const auto is_plain = [](unsigned char c) {
    return c >= 0x20 && c < 0x80 && c != '"' && c != '\\';
  };
  out += '"';
  while (true) {
    const size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const size_t length = Utf8CharLength(text);
    if (const size_t at = kEscaped.find(text[0]); at != std::string_view::npos) {
      out += {'\\', kEscapes[at]};
    } else if (length == 1) {
      out += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
    } else {
      out += length == 0 ? "\\ufffd" : text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  out += '"';
}

JsonWriter& JsonWriter::Key(std::string_view name) {
  AppendJsonString(BeginValue(), name);
  out_ += ':';
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::String(std::string_view text) {
  AppendJsonString(BeginValue(), text);
  return *this;
}

JsonWriter& JsonWriter::Int(int64_t number) { return Raw(std::to_string(number)); }

JsonWriter& JsonWriter::Double(double number) {
  if (!std::isfinite(number)) return Null();
  AppendDouble(BeginValue(), number);
  return *this;
}

JsonWriter& JsonWriter::Raw(std::string_view json) {
  BeginValue() += json;
  return *this;
}

JsonWriter& JsonWriter::Open(char bracket) {
  BeginValue() += bracket;
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  out_ += bracket;
  after_value_ = true;
  return *this;
}

}  // namespace tocsin
