#include "server/net/compression.h"

#include <snappy.h>
#include <zstd.h>

#include "tests/support/scratch.h"
#include "tests/support/status_matchers.h"

namespace tocsin::server {
namespace {

constexpr Compression kFormats[] = {Compression::kSnappy, Compression::kZstd, Compression::kGzip};

std::string Compress(Compression format, std::string_view plain) {
  if (format == Compression::kGzip) return GzipWriter().Last(plain);
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  if (format == Compression::kSnappy) {
    snappy::Compress(plain.data(), plain.size(), &packed);
  } else {
    packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  }
  return packed;
}

TEST(CompressionTest, RoundTripsUpToTheLimitAndNoFurther) {
  std::mt19937_64 random = SeededRandom();
  for (const Compression format : kFormats) {
    Decompressor reused;
    for (const size_t size : {0, 65'536, 1, 300'000, 65'535}) {
      for (const int alphabet : {1, 256}) {
        SCOPED_TRACE(fmt::format("format {}, {} bytes", static_cast<int>(format), size));
        std::string plain(size, '\0');
        for (char& byte : plain) byte = static_cast<char>(random() % alphabet);
        const std::string packed = Compress(format, plain);
        EXPECT_TRUE(reused.Run(format, packed, size).value_or("failed") == plain);
        EXPECT_THAT(reused.Run(format, packed.substr(0, packed.size() - 1), 1 << 20),
                    FailsWith("is not valid"));
        if (size > 0) {
          EXPECT_THAT(reused.Run(format, packed, size - 1), FailsWith("over the limit"));
          EXPECT_THAT(Decompressor().Run(format, packed, size - 1), FailsWith("over the limit"));
        }
      }
    }
  }
}

TEST(CompressionTest, ReadsConcatenatedFrames) {
  for (const Compression format : {Compression::kZstd, Compression::kGzip}) {
    EXPECT_EQ(
        Decompressor().Run(format, Compress(format, "a") + Compress(format, "b"), 2).value_or(""),
        "ab");
  }
}

TEST(CompressionTest, NamesFramedSnappy) {
  EXPECT_THAT(Decompressor().Run(Compression::kSnappy, {"\xff\x06\0\0sNaPpY", 10}, 100),
              FailsWith("framed"));
}

}  // namespace
}  // namespace tocsin::server
