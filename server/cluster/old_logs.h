// Release 0.2.0 had a log for each partition. After an upgrade they are closed to writes, each
// owner applies what is left in them before it follows the log of samples, and they are emptied.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <memory>

#include "server/cluster/logs.h"
#include "server/cluster/replica.h"
#include "server/cluster/view.h"
#include "storage/store.h"

namespace tocsin::server::cluster {

inline bool HasOldLogs(const View& view) { return view.layout.first_format() == 0; }

// Unavailable while a node of 0.2.0 holds its lease.
absl::Status CheckNoOldNodes(const View& view);

absl::Status CloseOldLogs(Logs& logs, const View& view);

// As ReplicaSetup::apply_old_log. The log must be closed.
absl::StatusOr<bool> ApplyOldLog(Logs& logs, int partition, const LogPosition& position,
                                 absl::FunctionRef<absl::StatusOr<std::unique_ptr<Store>>()> open,
                                 KeepWaiting keep_waiting);

// Every owner must have stored a position in the log of samples.
absl::Status EmptyOldLogs(Logs& logs, const View& view);

}  // namespace tocsin::server::cluster
