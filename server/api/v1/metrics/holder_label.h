// The value that a label, such as `team`, had for a holder of cards at a given time.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "query/ticket.h"
#include "server/api/sample_scan.h"
#include "storage/labels.h"
#include "storage/series_source.h"

namespace tocsin::server {

// It looks on the gpu pack's own series, then on the pod, the GPU exporter's series, the namespace
// and the node. The source and the ticket must outlive it.
class HolderLabel {
 public:
  struct Value {
    std::string_view text;  // empty if nothing has the label
    Millis until = 0;       // from when it may be another
  };

  HolderLabel(std::string name, const SeriesSource& source, query::Ticket& ticket)
      : name_(std::move(name)), source_(source), ticket_(ticket), budget_(ticket) {}

  const std::string& name() const { return name_; }

  // Reads the values in the workspace and the time of `range`, whose matchers must be empty.
  absl::Status Load(const Selection& range);

  // `holder` has the labels of a `pod:` series. The text lasts as long as it and this object.
  Value At(const Labels& holder, Millis time) const;

 private:
  // In the order in which they win.
  enum class Place { kCard, kPod, kExporter, kNamespace, kNode };
  // A label's value from each time on. The first also holds before its time.
  using Changes = std::map<Millis, std::string>;
  using Owner = std::pair<Place, Labels>;

  // What a holder, or a series of that place, belongs to there.
  static Labels OwnerAt(Place place, const Labels& series);

  absl::Status LoadPlace(Place place, Selection selection, std::string_view metrics,
                         const std::string& label);
  absl::Status FindChanges(const Selection& on_day, const std::vector<Labels>& series,
                           const std::string& label, Changes& changes);

  const std::string name_;
  const SeriesSource& source_;
  query::Ticket& ticket_;
  ScopedBudget budget_;
  std::map<int64_t, std::map<Owner, Changes>> days_;
};

}  // namespace tocsin::server
