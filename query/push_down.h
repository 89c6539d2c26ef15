// Push-down: a source whose series lie in parts, perhaps on other machines, does some of a query's
// work where the series are.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "query/check_session.h"
#include "query/engine.h"

namespace tocsin::query {

// An aggregation, to be evaluated over one part.
struct PartRequest {
  std::string text;
  // Every option is set. The timing is that of the whole query, for `@ start()` and `@ end()`.
  Request request;
  // The aggregation's own steps, which differ from those inside a subquery.
  Millis first_step = 0;
  Millis interval = 0;
  size_t step_count = 1;
};

// The running totals of one group.
struct PartialGroup {
  Labels labels;
  size_t first_step = 0;
  std::string present;  // a byte for each step from the first on: 1 if it has a total of floats
  // These have a number for each such step, or are empty if the operator does not need them.
  std::vector<double> values;  // the sum, the minimum or the maximum
  std::vector<double> errors;  // the rounding errors of sums, so that adding later loses nothing
  std::vector<double> counts;
  // Of an avg, and empty if all are 0: the sum of the values from 2^960 up, divided by 2^64.
  std::vector<double> huge_values;
  std::vector<double> huge_errors;

  // For each total of native histograms: var step, var number of histograms, a byte of flags, the
  // count and the sum with their rounding errors as four doubles, and the buckets as a row of
  // storage/codec/histogram_rows.h.
  std::string histograms;
  std::string metric;  // for notes about those

  size_t bytes() const {
    return present.size() + histograms.size() +
           sizeof(double) *
               (values.size() + errors.size() + counts.size() + 2 * huge_values.size());
  }
};

struct PartialAggregate {
  std::vector<PartialGroup> groups;
  // Their positions are in PartRequest::text.
  std::vector<std::string> warnings;
  std::vector<std::string> infos;
  bool read_histograms = false;  // as in Result
};

// See SeriesSource::push_down. Series that differ only in their metric name must be in the same
// part, so that duplicates are detected when a function drops the name. Thread-safe.
class PushDown {
 public:
  virtual ~PushDown() = default;

  // The source for one query to read, if asking once for the newest writes is cheaper than asking
  // for each selector; or null. It sees every write acknowledged before this call.
  virtual std::unique_ptr<SeriesSource> SourceFor(const Request& /*request*/) const {
    return nullptr;
  }

  // What Engine::AggregatePart gives for each part. How the series are divided may change from
  // call to call.
  virtual absl::StatusOr<std::vector<PartialAggregate>> AggregateParts(
      const PartRequest& request, ReadBudget& budget) const = 0;

  // Offers a rule's query, one with an `origin`, to another node. Nothing if it is to run here.
  virtual std::optional<absl::StatusOr<Result>> Delegate(const Expr& expr,
                                                         const Request& request) const = 0;

  // For the check of a rule group that is about to ask with `request`; or null. `write` must store
  // in this source.
  virtual std::unique_ptr<CheckSession> BeginCheck(const Request& /*request*/,
                                                   const CheckSession::Writer& /*write*/) const {
    return nullptr;
  }
};

// Each of `notes` ends with a position in Format(expr). Replaces it with the position in the text
// that `expr` was parsed from.
void RestorePositions(const Expr& expr, std::vector<std::string>& notes);

}  // namespace tocsin::query
