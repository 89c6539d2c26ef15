// Selected series on their way to another node, in the chunks in which they are stored:
//
//   | var n | n x str time chunk | series ... |
//   series: | str labels | chunk ... | 0 |
//   chunk:  | 1 if sealed, 2 if of the head | traits | var time chunk | var first | var count |
//           | var the highest time - newest | str values |
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <memory>
#include <string_view>

#include "storage/chunk_set.h"

namespace tocsin::server::cluster {

// Gives `write` about 1 MiB at a time.
absl::Status WriteChunks(const ChunkSet& set,
                         absl::FunctionRef<absl::Status(std::string_view)> write);

// The times are those of the set that was written.
absl::StatusOr<std::unique_ptr<ChunkSet>> ReadChunks(std::string_view bytes, Millis min_time,
                                                     Millis max_time);

}  // namespace tocsin::server::cluster
