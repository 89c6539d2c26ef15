#include "rules/notify/alert.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace tocsin::rules {

std::string_view Name(EndReason reason) {
  constexpr std::array<std::string_view, 5> kNames = {"recovered", "no_data", "rule_removed",
                                                      "rule_changed", "expired"};
  return kNames.at(static_cast<size_t>(reason));
}

AlertId MakeAlertId(std::string_view rule, const Labels& identity) {
  // FNV-1a, with a byte that UTF-8 never holds after each piece.
  constexpr uint64_t kPrime = 0x100000001B3;
  uint64_t hash = 0xCBF29CE484222325;
  const auto mix = [&hash](std::string_view piece) {
    for (const char byte : piece) hash = (hash ^ static_cast<uint8_t>(byte)) * kPrime;
    hash = (hash ^ 0xFF) * kPrime;
  };
  if (!rule.empty()) mix(rule);
  for (const auto [name, value] : identity) {
    mix(name);
    mix(value);
  }
  return hash;
}

std::string FormatAlertId(AlertId id) { return fmt::format("{:016x}", id); }

std::optional<AlertId> ParseAlertId(std::string_view text) {
  AlertId id = 0;
  const char* const end = text.data() + text.size();
  if (text.size() != 16 || std::from_chars(text.data(), end, id, 16).ptr != end)
    return std::nullopt;
  return id;
}

}  // namespace tocsin::rules
