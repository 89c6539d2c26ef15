// Reading history past the end of a page.
#pragma once

#include <absl/functional/function_ref.h>

#include <limits>
#include <string>

#include "base/status.h"
#include "rules/notify/history.h"

namespace tocsin::rules {

inline constexpr int kAllPages = std::numeric_limits<int>::max();

// Visits the events of up to `max_pages` pages, for as long as `visit` returns true.
inline absl::Status ScanHistory(const History& history, HistoryQuery query, int max_pages,
                                absl::FunctionRef<bool(const HistoryEvent&)> visit) {
  query.limit = 1000;
  for (int pages = 0; pages < max_pages; ++pages) {
    ASSIGN_OR_RETURN(HistoryPage page, history.Query(query));
    for (const HistoryEvent& event : page.events) {
      if (!visit(event)) return absl::OkStatus();
    }
    if (page.next_page_token.empty()) break;
    query.page_token = std::move(page.next_page_token);
  }
  return absl::OkStatus();
}

// For a simulation's scratch history: visits the events before `time`, oldest first, and drops
// them.
inline absl::Status DrainHistory(History& history, const std::string& workspace, Millis start,
                                 Millis time, absl::FunctionRef<void(const HistoryEvent&)> visit) {
  const HistoryQuery query = {
      .workspace = workspace, .start = start, .end = time - 1, .newest_first = false};
  RETURN_IF_ERROR(ScanHistory(history, query, kAllPages, [&](const HistoryEvent& event) {
    visit(event);
    return true;
  }));
  return history.DropBefore(time).status();
}

}  // namespace tocsin::rules
