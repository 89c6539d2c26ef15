// Entropy coding of mostly small unsigned numbers, in whichever of three ways is shortest.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tocsin {

// Appends at least one byte. The count is not stored.
void EncodeResiduals(std::span<const uint64_t> residuals, std::string& out);

// `residuals` must have the encoded length. False if the bytes are damaged.
[[nodiscard]] bool DecodeResiduals(std::string_view bytes, std::span<uint64_t> residuals);

}  // namespace tocsin
