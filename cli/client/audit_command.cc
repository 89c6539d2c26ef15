// `tocsin changes`.
#include <ranges>

#include "base/time_text.h"
#include "cli/client/flags.h"
#include "cli/client/table.h"
#include "cli/commands.h"
#include "tocsin/v1/access_service.pb.h"

namespace tocsin::cli::client {
namespace {

struct ChangesFlags : ClientFlags {
  const std::string& name = Argument("NAME", "Only what has this name or id");
  const std::string& kind = String("--kind", "KIND", "Such as rule_group, contact or silence");
  const std::string& who = String("--who", "TOKEN", "Only by the token of this name");
  const RangeOptions& range = Range();
  const int& limit = Count("--limit", New(50), 1'000'000, "How many of the latest changes");
  const bool& with_bodies = Switch("--show", "Print what each became");
};

absl::Status ListChanges(Session& session, const ChangesFlags& flags) {
  v1::ListChangesRequest request;
  request.set_name(flags.name);
  request.set_kind(flags.kind);
  request.set_who(flags.who);
  ASSIGN_OR_RETURN(const TimeRange range, session.ReadRange(flags.range, session.clock().now()));
  request.set_start(FormatRfc3339(range.start));
  if (!flags.range.until.empty()) request.set_end(FormatRfc3339(range.end));
  using Response = v1::ListChangesResponse;
  ASSIGN_OR_RETURN(const auto list, session.List("AccessService/ListChanges", request, flags.limit,
                                                 &Response::changes_size));
  if (session.json()) return PrintJson(list);
  if (list.changes().empty()) PrintNote("no changes");
  if (!list.next_page_token().empty()) PrintNote("there are earlier changes; raise --limit");
  Table table({{"TIME"}, {"WHO"}, {"ACTION"}, {"KIND"}, {"NAME"}, {"ABOUT"}});
  for (const v1::Change& change : std::views::reverse(list.changes())) {
    const std::string time = session.clock().Show(change.time_ms());
    const std::string who = change.who().empty() ? "(no token)" : change.who();
    if (flags.with_bodies) {
      session.Say(fmt::format("# {}  {}  {} {} {}", time, who, change.action(), change.kind(),
                              change.name()),
                  Style::kBold);
      Print(PrintableLines(change.body()) + "\n");
    } else {
      table.Add({{time, Style::kDim},
                 {who},
                 {change.action()},
                 {change.kind()},
                 {change.name()},
                 {change.subject()}});
    }
  }
  session.Show(table);
  return absl::OkStatus();
}

}  // namespace

void AddChangesCommand(const Command& app) {
  AddCommand(app, "changes", "List who changed rules, contacts, silences and tokens", ListChanges,
             {"tocsin changes --since 1d", "tocsin changes gpu --kind rule_group --show"});
}

}  // namespace tocsin::cli::client
