// The command line: the only place that reads flags and picks the real clock.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_size.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "server/commands/check.h"
#include "server/commands/test_rules.h"
#include "server/serve/serve.h"
#include "server/version.h"

namespace tocsin::server {
namespace {

constexpr int kFailure = 1;

// Adds the flags of one heading of the help. Each shows its variable's value as the default.
class FlagGroup {
 public:
  FlagGroup(CLI::App& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  // `set` returns an error to refuse the text.
  CLI::Option* Add(const std::string& name, const std::string& type, const std::string& shown,
                   const std::string& help, std::function<absl::Status(const std::string&)> set) {
    const auto apply = [name, set = std::move(set)](const std::string& text) {
      const absl::Status status = set(text);
      if (!status.ok()) throw CLI::ValidationError(name, std::string(Message(status)));
    };
    return command_.add_option_function<std::string>(name, apply, help)
        ->type_name(type)
        ->default_str(shown)
        ->group(heading_)
        ->take_last();
  }

  template <typename Target>
  void Text(const std::string& name, const std::string& type, Target& target,
            const std::string& shown, const std::string& help) {
    Add(name, type, shown, help, [&target](const std::string& text) {
      target = text;
      return absl::OkStatus();
    });
  }

  void Duration(const std::string& name, Millis& target, Millis least, const std::string& help) {
    Add(name, "DURATION", FormatDuration(target), help, [&target, least](const std::string& text) {
      ASSIGN_OR_RETURN(target, ParseDuration(text));
      return target >= least ? absl::OkStatus() : InvalidArgument("it must be longer than 0");
    });
  }

  template <typename Number>
  void Count(const std::string& name, Number& target, int64_t most, const std::string& help) {
    Add(name, "N", std::to_string(target), help, [&target, most](const std::string& text) {
      const int64_t number = ParseInt(text).value_or(0);
      target = number;
      if (number >= 1 && number <= most) return absl::OkStatus();
      return InvalidArgument("{} is not a whole number from 1 to {}", Quote(text), most);
    });
  }

  void Size(const std::string& name, size_t& target, const std::string& help) {
    Add(name, "SIZE", FormatByteSize(target), help, [&target](const std::string& text) {
      ASSIGN_OR_RETURN(target, ParseByteSize(text));
      return absl::OkStatus();
    });
  }

  // `choose` gets the index of the name that was given.
  void Choice(const std::string& name, const std::vector<std::string>& names, size_t preset,
              const std::string& help, const std::function<void(size_t)>& choose) {
    Add(name, Join(names, "|"), names[preset], help, [names, choose](const std::string& text) {
      const auto found = std::ranges::find(names, text);
      if (found == names.end()) {
        return InvalidArgument("{} is not one of {}", Quote(text), Join(names, ", "));
      }
      choose(found - names.begin());
      return absl::OkStatus();
    });
  }

 private:
  CLI::App& command_;
  const std::string heading_;
};

void AddStorageFlags(CLI::App& serve, ServeOptions& options) {
  FlagGroup flags(serve, "Storage");
  flags.Text("--storage.tsdb.path", "FOLDER", options.data_folder, options.data_folder,
             "Where samples and alert state are kept");
  flags.Duration("--storage.tsdb.retention.time", options.store.retention, 1,
                 "How long samples are kept, such as 12h, 31d or 1y");
  flags.Choice("--storage.fsync", {"periodic", "always"}, 0,
               "Whether a write reaches the disk within a second, or before it is acknowledged",
               [&options](size_t index) { options.store.sync_every_write = index == 1; });
}

void AddNetworkFlags(CLI::App& serve, NetworkOptions& options) {
  FlagGroup flags(serve, "Network");
  flags.Text("--web.listen-address", "HOST:PORT", options.web_address, options.web_address,
             "Where HTTP is served");
  flags.Text("--grpc.listen-address", "HOST:PORT", options.grpc_address, options.grpc_address,
             "Where gRPC is served");
  serve
      .add_flag("--allow-remote-access", options.allow_remote_access,
                "Allow listening beyond loopback, although there is no sign-in")
      ->group("Network");
  flags.Text("--web.external-url", "URL", options.guard.external_url, "",
             "The base of every link; its host name is allowed in requests");
  serve
      .add_option("--web.allowed-host", options.guard.allowed_hosts,
                  "Further names that a request's Host may have; * for any")
      ->type_name("NAME")
      ->delimiter(',')
      ->group("Network");
  flags.Text("--web.cors.origin", "REGEX", options.guard.cors_origin, "",
             "The origins whose pages may call the API");
  flags.Count("--web.max-connections", options.http.max_connections, INT_MAX,
              "Open HTTP connections");
  flags.Duration("--web.read-timeout", options.http.read_timeout, 1,
                 "For a request to arrive, and for a connection to stay idle");
}

void AddQueryFlags(CLI::App& serve, query::EngineOptions& options) {
  FlagGroup flags(serve, "Queries");
  flags.Duration("--query.timeout", options.timeout, 1, "For a query, waiting included");
  flags.Duration("--query.lookback-delta", options.lookback, 1,
                 "How far back a selector looks for a sample");
  flags.Count("--query.max-concurrency", options.max_concurrency, 10'000,
              "Queries running at once");
  flags.Size("--query.max-memory", options.max_memory, "Memory of one query, such as 512MB");
  flags.Size("--query.max-total-memory", options.max_total_memory,
             "Memory of all queries together");
  flags.Count("--query.max-steps", options.max_steps, INT_MAX, "Steps of a query or a subquery");
  flags.Size("--query.max-length", options.parse.max_length, "Length of a query's text");
  flags.Count("--query.max-depth", options.parse.max_depth, query::ParseLimits::kDeepest,
              "Nesting of a query");
}

void AddServeCommand(CLI::App& app, int& exit_code) {
  const auto options = std::make_shared<ServeOptions>();
  CLI::App& serve = *app.add_subcommand("serve", "Run the server");
  FlagGroup flags(serve, "General");
  flags.Text("--config.file", "FILE", options->config_file, std::string(kDefaultConfigFile),
             "Rules, contacts and notifiers; the default file need not exist");
  flags.Duration("--rules.grace", options->rules_grace, 0,
                 "How long after a start, or refused writes, missing data changes no alert");
  serve
      .add_option("--rules.cross-workspace", options->cross_workspace,
                  "Workspaces whose rules made through the API may see other workspaces")
      ->type_name("NAME")
      ->delimiter(',')
      ->group("General");
  flags.Choice("--log.level", {"debug", "info", "warn", "error"}, 1, "The least that is logged",
               [](size_t index) { SetLogLevel(static_cast<LogLevel>(index)); });
  AddStorageFlags(serve, *options);
  AddNetworkFlags(serve, options->network);
  AddQueryFlags(serve, options->query);
  serve.footer("SIGHUP reloads the configuration. SIGTERM and SIGINT stop cleanly.");
  serve.callback([options, &exit_code] {
    const absl::Status status = Serve(*options, SystemClock());
    if (status.ok()) return;
    LogError("{}", Message(status));
    exit_code = kFailure;
  });
}

void AddCheckCommand(CLI::App& app, int& exit_code) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App& check = *app.add_subcommand("check", "Check files without starting the server");
  check.require_subcommand(1);
  const auto add = [&](const char* name, const char* help, bool (*run)(const CheckOptions&)) {
    CLI::App& command = *check.add_subcommand(name, help);
    command.add_flag("--lint-fatal", options->warnings_fail, "Fail on warnings too");
    command.callback([options, run, &exit_code] { exit_code = run(*options) ? 0 : kFailure; });
    return command.add_option("FILE", options->files, "The files to check");
  };
  add("rules", "Check rule files, or standard input", CheckRuleFiles);
  add("config", "Check a configuration and the files that it names", CheckConfigFiles)->required();
}

void AddTestCommand(CLI::App& app, int& exit_code) {
  const auto options = std::make_shared<TestRulesOptions>();
  CLI::App& test = *app.add_subcommand("test", "Run unit tests of rules")->require_subcommand(1);
  CLI::App& command = *test.add_subcommand("rules", "Run test files in promtool's format");
  command.add_option("FILE", options->files, "The test files")->required();
  command.add_option("--run", options->names, "Run only the tests whose name this is found in")
      ->type_name("REGEX")
      ->allow_extra_args(false);
  command.add_flag("--diff")->description("As in promtool; differences are always shown");
  command.callback([options, &exit_code] {
    // The report already says which rules fail.
    SetLogLevel(LogLevel::kError);
    exit_code = TestRuleFiles(*options) ? 0 : kFailure;
  });
}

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
  int exit_code = 0;
  AddServeCommand(app, exit_code);
  AddCheckCommand(app, exit_code);
  AddTestCommand(app, exit_code);
  if (argc == 1) {
    fmt::print(stderr, "{}", app.help());
    return kFailure;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kFailure;
  }
  return exit_code;
}

}  // namespace
}  // namespace tocsin::server

int main(int argc, char** argv) {
  try {
    return tocsin::server::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tocsin: %s\n", error.what());
    return tocsin::server::kFailure;
  }
}
