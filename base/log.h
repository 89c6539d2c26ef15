// The process's log, on standard error: `LogWarning("cannot seal: {}", Message(status))`.
#pragma once

#include <fmt/core.h>

namespace tocsin {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// Messages below `level` are dropped. The initial level is kInfo.
void SetLogLevel(LogLevel level);

void WriteLog(LogLevel level, fmt::string_view format, fmt::format_args args);

struct LogWriter {
  LogLevel level;

  template <typename... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    WriteLog(level, format, fmt::make_format_args(args...));
  }
};

inline constexpr LogWriter LogDebug{LogLevel::kDebug};
inline constexpr LogWriter LogInfo{LogLevel::kInfo};
inline constexpr LogWriter LogWarning{LogLevel::kWarning};
inline constexpr LogWriter LogError{LogLevel::kError};

}  // namespace tocsin
