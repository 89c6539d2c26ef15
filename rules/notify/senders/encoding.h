// The encodings and digests that providers ask for.
#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/unicode.h"

namespace tocsin::rules {

// For the text and the quoted attributes of HTML and XML. Control characters become spaces.
std::string MarkupEscape(std::string_view text);

// These give raw bytes.
std::string HmacSha256(std::string_view key, std::string_view bytes);
std::string HmacSha1(std::string_view key, std::string_view bytes);

// In a time that does not depend on where they differ.
bool IsSameSecret(std::string_view a, std::string_view b);

// Valid UTF-8 in which each run of white space and control characters is one space.
std::string OnOneLine(std::string_view text);
// `text`, or as much of it as fits in `max_bytes` with "..." after it. `max_bytes` is at least 3.
std::string Shorten(std::string_view text, size_t max_bytes);

// `format` is strftime's.
std::string FormatUtc(const char* format, Millis time);

}  // namespace tocsin::rules
