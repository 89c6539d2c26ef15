#include "server/reads/lookups.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "query/parser.h"

namespace tocsin::server {
namespace {

template <typename Item, typename Read>
absl::StatusOr<Found<Item>> FindInAll(const ReadContext& context, const Call& call,
                                      const Lookup& lookup, const Read& read) {
  Found<Item> found;
  if (lookup.range.end < lookup.range.start) return found;
  ASSIGN_OR_RETURN(const auto ticket, context.engine.Admit(ReadOptionsOf(call)));
  std::vector<Item>& items = found.items;
  for (const Selection& selection : lookup.Selections(call.workspace)) {
    ASSIGN_OR_RETURN(std::vector<Item> more, read(selection, *ticket));
    const auto added = items.insert(items.end(), std::make_move_iterator(more.begin()),
                                    std::make_move_iterator(more.end()));
    std::inplace_merge(items.begin(), added, items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
    if (lookup.limit > 0 && items.size() > lookup.limit) {
      items.resize(lookup.limit);
      found.truncated = true;
    }
  }
  found.reservation = ticket->account();
  return found;
}

}  // namespace

absl::Status Lookup::AddSelector(const ReadContext& context, std::string_view text) {
  if (selectors.size() == kMaxSelectors) {
    return InvalidArgument("a request may have at most {} selectors", kMaxSelectors);
  }
  ASSIGN_OR_RETURN(std::vector<Matcher> matchers,
                   query::ParseSelector(text, context.engine.options().parse));
  selectors.push_back(std::move(matchers));
  return absl::OkStatus();
}

std::vector<Selection> Lookup::Selections(std::string_view workspace) const {
  std::vector<Selection> selections(std::max<size_t>(selectors.size(), 1),
                                    {std::string(workspace), {}, range.start, range.end});
  for (size_t i = 0; i < selectors.size(); ++i) selections[i].matchers = selectors[i];
  return selections;
}

absl::StatusOr<Found<Labels>> FindSeries(const ReadContext& context, const Call& call,
                                         const Lookup& lookup) {
  return FindInAll<Labels>(context, call, lookup,
                           [&](const Selection& selection, ReadBudget& budget) {
                             return context.source.Series(selection, budget);
                           });
}

absl::StatusOr<Found<std::string>> FindLabelNames(const ReadContext& context, const Call& call,
                                                  const Lookup& lookup) {
  return FindInAll<std::string>(context, call, lookup,
                                [&](const Selection& selection, ReadBudget& budget) {
                                  return context.source.LabelNames(selection, budget);
                                });
}

absl::StatusOr<Found<std::string>> FindLabelValues(const ReadContext& context, const Call& call,
                                                   const Lookup& lookup, std::string_view name) {
  if (name.empty() || !IsValidUtf8(name)) {
    return InvalidArgument("invalid label name: {}", Quote(TruncateUtf8(name, 100)));
  }
  return FindInAll<std::string>(context, call, lookup,
                                [&](const Selection& selection, ReadBudget& budget) {
                                  return context.source.LabelValues(name, selection, budget);
                                });
}

}  // namespace tocsin::server
