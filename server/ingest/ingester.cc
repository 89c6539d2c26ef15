#include "server/ingest/ingester.h"

#include <utility>

#include "base/log.h"
#include "base/status.h"

namespace tocsin::server {

Ingester::Ingester(Store& store, const Clock& clock, std::function<void()> on_push_back)
    : store_(store), clock_(clock), on_push_back_(std::move(on_push_back)) {}

IngestOutcome Ingester::Ingest(Protocol protocol, std::string_view workspace,
                               absl::FunctionRef<absl::Status(WriteSession&)> decode) {
  thread_local WriteSession session;  // for its buffers
  session.Reset(store_, workspace);
  IngestOutcome outcome;
  outcome.status = decode(session);
  outcome.report = session.report();

  const IngestReport& report = outcome.report;
  IngestTotals& totals = totals_[static_cast<size_t>(protocol)];
  totals.written += report.written;
  totals.refused += report.refused;
  totals.unreadable += report.unreadable;
  totals.histograms += report.histograms;
  totals.exemplars += report.exemplars;
  if (report.lost_data()) LogDebug("write to workspace {}: {}", workspace, report.Describe());

  if (!outcome.status.ok() && !absl::IsInvalidArgument(outcome.status) &&
      !absl::IsUnimplemented(outcome.status)) {
    // The one answer after which every sender keeps its samples.
    outcome.status = Unavailable("{}", Message(outcome.status));
    NotePushBack();
  }
  return outcome;
}

void Ingester::NotePushBack() {
  ++push_backs_;
  on_push_back_();
}

}  // namespace tocsin::server
