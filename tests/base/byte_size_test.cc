#include "base/byte_size.h"

#include "tests/support/status_matchers.h"

namespace tocsin {
namespace {

TEST(ByteSizeTest, ReadsAndWritesPowersOf1024) {
  const struct {
    const char* text;
    size_t bytes;
    const char* formatted;
  } kCases[] = {
      {"1000", 1000, "1000B"},       {"2048B", 2048, "2KB"},
      {"512MB", 512 << 20, "512MB"}, {"1.5gib", 1536 << 20, "1536MB"},
      {"3 K", 3 << 10, "3KB"},       {"1024TB", size_t{1} << 50, "1024TB"},
  };
  for (const auto& c : kCases) {
    EXPECT_EQ(ParseByteSize(c.text).value_or(0), c.bytes) << c.text;
    EXPECT_EQ(FormatByteSize(c.bytes), c.formatted);
  }
}

TEST(ByteSizeTest, RefusesWhatIsNoPositiveSize) {
  for (const char* text : {"", "0", "-1", "MB", "1XB", "1iB", "1.2.3", "99999999TB"}) {
    EXPECT_THAT(ParseByteSize(text), FailsWith("is not a size")) << text;
  }
}

}  // namespace
}  // namespace tocsin
