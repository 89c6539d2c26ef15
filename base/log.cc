#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

namespace tocsin {
namespace {

spdlog::logger& ProcessLogger() {
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("tocsin", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  switch (level) {
    case LogLevel::kDebug:
      return spdlog::level::debug;
    case LogLevel::kInfo:
      return spdlog::level::info;
    case LogLevel::kWarning:
      return spdlog::level::warn;
    case LogLevel::kError:
      break;
  }
  return spdlog::level::err;
}

}  // namespace

void SetLogLevel(LogLevel level) { ProcessLogger().set_level(ToSpdlog(level)); }

void WriteLog(LogLevel level, fmt::string_view format, fmt::format_args args) {
  if (!ProcessLogger().should_log(ToSpdlog(level))) return;
  ProcessLogger().log(ToSpdlog(level), spdlog::string_view_t(fmt::vformat(format, args)));
}

}  // namespace tocsin
