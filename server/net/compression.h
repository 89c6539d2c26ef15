// The compression formats of request and response bodies.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;
struct ZSTD_DCtx_s;

namespace tocsin::server {

enum class Compression { kNone, kSnappy, kZstd, kGzip };

// Keeps its buffer from one body to the next. Not thread-safe.
class Decompressor {
 public:
  // The plain bytes, valid until the next call and while `input` is. InvalidArgument if the input
  // is damaged or holds more than `max_bytes`. Snappy means its block format.
  absl::StatusOr<std::string_view> Run(Compression format, std::string_view input,
                                       size_t max_bytes);

  // Gives back memory that only an unusually large body needed.
  void Shrink();

 private:
  struct FreeZstd {
    void operator()(ZSTD_DCtx_s* context) const;
  };

  // Each returns the plain size, or any size over `max_bytes` once it is clear that there is more.
  absl::StatusOr<size_t> RunSnappy(std::string_view input, size_t max_bytes);
  absl::StatusOr<size_t> RunZstd(std::string_view input, size_t max_bytes);
  absl::StatusOr<size_t> RunGzip(std::string_view input, size_t max_bytes);
  void MakeRoom(size_t used, size_t max_bytes);

  std::string buffer_;  // never resized downwards, so that it is zeroed only when it grows
  std::unique_ptr<ZSTD_DCtx_s, FreeZstd> zstd_;
};

// Makes one gzip stream from pieces, favouring speed.
class GzipWriter {
 public:
  GzipWriter();
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  // The next part of the stream, from which a reader can get all of `piece`.
  std::string Next(std::string_view piece);
  // The same, and the end of the stream.
  std::string Last(std::string_view piece);

 private:
  std::string Deflate(std::string_view piece, int flush);

  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace tocsin::server
