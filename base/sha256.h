// The one hash that outside protocols ask for.
#pragma once

#include <string>
#include <string_view>

namespace tocsin {

// 32 raw bytes.
std::string Sha256(std::string_view bytes);

}  // namespace tocsin
