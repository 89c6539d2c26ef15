// `main`: runs a subcommand, or explains what is wrong with the arguments.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/strings.h"
#include "base/version.h"
#include "cli/commands.h"

namespace tocsin::cli {
namespace {

// The flag or subcommand that an unknown argument most resembles, as a sentence; or "".
std::string Suggest(const CLI::App& command) {
  if (const auto chosen = command.get_subcommands(); !chosen.empty()) return Suggest(*chosen[0]);
  std::vector<std::string> names;
  for (const CLI::Option* flag : command.get_options()) names.push_back(flag->get_name());
  for (const CLI::App* child : command.get_subcommands({})) names.push_back(child->get_name());
  const std::vector<std::string_view> known(names.begin(), names.end());
  for (const std::string& unknown : command.remaining()) {
    if (const auto nearest = Nearest(unknown.substr(0, unknown.find('=')), known)) {
      return fmt::format("Did you mean {}? ", *nearest);
    }
  }
  return "";
}

// Last first, as CLI11 wants them. It would give `--flag=` the next argument, so the empty value
// becomes an argument of its own.
std::vector<std::string> ArgumentsToParse(std::span<char*> given) {
  std::vector<std::string> arguments;
  bool takes_flags = true;
  for (std::string_view argument : given) {
    takes_flags &= argument != "--";
    const bool has_empty_value =
        takes_flags && argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    if (has_empty_value) argument.remove_suffix(1);
    arguments.emplace_back(argument);
    if (has_empty_value) arguments.emplace_back();
  }
  std::ranges::reverse(arguments);
  return arguments;
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Tocsin stores metrics, answers PromQL, and tells the right person when something "
      "is wrong.",
      "tocsin");
  app.set_version_flag("--version", fmt::format("tocsin {}", Version()));
  app.require_subcommand(1);
  app.get_formatter()->column_width(48);
  app.failure_message([](const CLI::App* command, const CLI::Error& error) {
    return fmt::format("tocsin: {}\n{}--help lists the commands and their flags.\n", error.what(),
                       Suggest(*command));
  });
  // In the order of the help.
  for (const auto add : {AddServeCommand,
                         AddCheckCommands,
                         AddTestCommand,
                         client::AddStatusCommand,
                         client::AddAlertCommands,
                         client::AddSilenceCommands,
                         client::AddRotaCommands,
                         client::AddHistoryCommands,
                         client::AddRulesCommands,
                         client::AddApplyCommand,
                         client::AddReportCommand,
                         client::AddQueryCommand,
                         client::AddQueriesCommands,
                         client::AddGpuHoursCommand,
                         client::AddExportCommand,
                         AddImportCommand,
                         compare::AddCompareCommand,
                         client::AddTokenCommands,
                         client::AddChangesCommand,
                         client::AddDeleteCommand,
                         client::AddBackupCommands,
                         client::AddVerifyCommand,
                         client::AddClusterCommands}) {
    add(Command(app));
  }
  if (argc == 1) {
    fmt::print(stderr, "{}", app.help());
    return kFailure;
  }
  try {
    app.parse(ArgumentsToParse({argv + 1, argv + argc}));
  } catch (const CLI::RuntimeError& ran) {
    return ran.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kFailure;
  }
  return 0;
}

}  // namespace
}  // namespace tocsin::cli

int main(int argc, char** argv) {
  try {
    return tocsin::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tocsin: %s\n", error.what());
    return tocsin::cli::kFailure;
  }
}
