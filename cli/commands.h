// The `tocsin` program. Start at app.cc, which has `main` and calls the functions below. Each
// subcommand declares its flags beside the code that runs it: in client/ (commands that call a
// server), admin/ (backups, deletion), check/ (rule and configuration files) and compare/ (moving
// from Prometheus and Alertmanager). The flags of `serve` and `import` are beside this file, and
// import/ and demo/ do their work.
#pragma once

#include "cli/flags/command.h"

namespace tocsin::cli {

inline constexpr int kFailure = 1;

void AddServeCommand(const Command& app);
void AddCheckCommands(const Command& app);
void AddTestCommand(const Command& app);
void AddImportCommand(const Command& app);

namespace client {

void AddStatusCommand(const Command& app);
void AddAlertCommands(const Command& app);
void AddSilenceCommands(const Command& app);
void AddRotaCommands(const Command& app);
void AddHistoryCommands(const Command& app);
void AddRulesCommands(const Command& app);
void AddApplyCommand(const Command& app);
void AddReportCommand(const Command& app);
void AddReplayCommands(const Command& rules);
void AddQueryCommand(const Command& app);
void AddQueriesCommands(const Command& app);
void AddGpuHoursCommand(const Command& app);
void AddExportCommand(const Command& app);
void AddTokenCommands(const Command& app);
void AddChangesCommand(const Command& app);
void AddDeleteCommand(const Command& app);
void AddBackupCommands(const Command& app);
void AddVerifyCommand(const Command& app);
void AddClusterCommands(const Command& app);

}  // namespace client

namespace compare {

void AddCompareCommand(const Command& app);
void AddSilenceImportCommand(const Command& silence);

}  // namespace compare
}  // namespace tocsin::cli
