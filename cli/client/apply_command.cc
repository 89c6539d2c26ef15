// `tocsin apply`: makes a workspace equal to a folder, or shows what that would do.

#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/strings.h"
#include "base/time_text.h"
#include "cli/client/definition_folder.h"
#include "cli/client/document.h"
#include "cli/client/flags.h"
#include "cli/client/line_diff.h"
#include "cli/commands.h"
#include "rules/notify/rota/rotas.h"
#include "tocsin/v1/review_service.pb.h"

namespace tocsin::cli::client {
namespace {

struct ApplyFolderFlags : ClientFlags {
  const std::string& folder =
      Argument("FOLDER", "Its YAML files, at any depth", {.required = true});
  const bool& prune = Switch("--prune", "Delete what the files lack");
  const bool& diff = Switch("--diff", "Change nothing; show the changes and backtest them");
  const bool& markdown = Switch("--markdown", "Print Markdown", {.excludes = "--json"});
  const std::string& expect =
      String("--expect", "PLAN", "Refuse unless this is still the plan that --diff printed");
  const RangeOptions& range = Range("7d");
};

// Only variables with this prefix are read, so that a file cannot send any other to a receiver.
absl::Status AddSecretsFromEnvironment(v1::ApplyRequest& request) {
  static const RE2 kNamed(R"(<secret:(\w+)>)");
  re2::StringPiece rest(request.yaml());
  for (std::string name; RE2::FindAndConsume(&rest, kNamed, &name);) {
    const std::string variable = "TOCSIN_SECRET_" + name;
    const char* const value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe)
    // A CI job without access to a secret gets an empty variable.
    if (value == nullptr || Trim(value).empty()) continue;
    if (!IsValidUtf8(value)) return InvalidArgument("{} is not UTF-8 text", variable);
    (*request.mutable_secrets())[name] = std::string(Trim(value));
  }
  return absl::OkStatus();
}

std::string ChangeTitle(const Document& out, const v1::ApplyResponse::Change& change, bool done) {
  const std::string& action = change.action();
  const char* const verb = action == "create" ? "Create" : action == "delete" ? "Delete" : "Update";
  return fmt::format("{}{} {} {}", verb, done ? "d" : "", ReplaceAll(change.kind(), {{"_", " "}}),
                     out.Name(change.name()));
}

std::string CountChanges(const v1::ApplyResponse& plan, bool done) {
  if (plan.changes().empty()) {
    return fmt::format("No change: {} as in the files.", Counted(plan.unchanged(), "definition"));
  }
  const auto count = [&](std::string_view action) {
    return std::ranges::count(plan.changes(), action, &v1::ApplyResponse::Change::action);
  };
  return fmt::format("{1} {0}create{4}, {2} {0}update{4}, {3} {0}delete{4}, {5} unchanged.",
                     done ? "" : "to ", count("create"), count("update"), count("delete"),
                     done ? "d" : "", plan.unchanged());
}

void AddSection(Document& out, std::string_view heading, const std::vector<std::string>& items) {
  if (items.empty()) return;
  out.Heading(heading);
  out.AddList(items);
}

void AddRemarks(Document& out, const v1::ApplyResponse& plan, const DefinitionFolder& folder) {
  AddSection(out, "Warnings", {plan.warnings().begin(), plan.warnings().end()});
  AddSection(out, "Not in the files, and kept", {plan.kept().begin(), plan.kept().end()});
  AddSection(out, "Files without definitions", folder.left_out);
  if (plan.from_server_files() == 0) return;
  out.Paragraph(fmt::format("Not touched: {} from the server's own files.",
                            Counted(plan.from_server_files(), "definition")));
}

std::string BeforeAndAfter(int before, int after) {
  if (before == after) return WithCommas(before);
  return fmt::format("{} -> {} ({:+})", WithCommas(before), WithCommas(after), after - before);
}

// A row for each name whose two numbers are not both the same, the greatest change first.
template <typename List, typename Numbers>
std::vector<std::vector<std::string>> RowsThatDiffer(const List& before, const List& after,
                                                     const Numbers& numbers) {
  using Pair = std::pair<int, int>;
  std::map<std::string, std::pair<Pair, Pair>> both;
  for (const auto& item : before) both[item.name()].first = numbers(item);
  for (const auto& item : after) both[item.name()].second = numbers(item);
  std::multimap<int, std::vector<std::string>> by_change;
  for (const auto& [name, sides] : both) {
    const auto& [was, is] = sides;
    if (was == is) continue;
    by_change.insert(
        {-std::abs(is.first - was.first),
         {name, BeforeAndAfter(was.first, is.first), BeforeAndAfter(was.second, is.second)}});
  }
  std::vector<std::vector<std::string>> rows;
  rows.reserve(by_change.size());
  for (auto& entry : by_change) rows.push_back(std::move(entry.second));
  return rows;
}

void AddPages(Document& out, const v1::DiffResponse& diff, const WallClock& clock) {
  const v1::GetReportResponse& before = diff.before();
  const v1::GetReportResponse& after = diff.after();
  out.Heading("Who would have been paged");
  out.Paragraph(fmt::format(
      "From {} to {}. Pages: {}. At night: {}. Alerts that paged no one: {}.{}",
      rules::FormatRotaTime(before.start_ms(), clock.zone()),
      rules::FormatRotaTime(before.end_ms(), clock.zone()),
      BeforeAndAfter(before.pages(), after.pages()),
      BeforeAndAfter(before.night_pages(), after.night_pages()),
      BeforeAndAfter(before.paged_no_one(), after.paged_no_one()),
      diff.not_backtested().empty() ? "" : " This leaves out what is listed as not backtested."));
  const auto people = RowsThatDiffer(before.people(), after.people(), [](const auto& person) {
    return std::pair(person.pages(), person.night_pages());
  });
  if (people.empty()) {
    out.Paragraph("No one would have been paged more or less.");
  } else {
    out.AddTable({{"WHO"}, {"PAGES", kRight}, {"AT NIGHT", kRight}}, people);
  }
  const auto rules = RowsThatDiffer(before.rules(), after.rules(), [](const auto& rule) {
    return std::pair(rule.pages(), rule.times_fired());
  });
  if (!rules.empty()) out.AddTable({{"RULE"}, {"PAGES", kRight}, {"FIRED", kRight}}, rules);
}

void AddChanges(Document& out, const v1::ApplyResponse& plan, bool markdown) {
  // GitHub refuses a comment of over 65,536 characters.
  constexpr size_t kMarkdownRoom = 50'000;
  size_t left_out = 0;
  for (const v1::ApplyResponse::Change& change : plan.changes()) {
    if (markdown && out.text().size() > kMarkdownRoom) {
      ++left_out;
      continue;
    }
    out.Heading(ChangeTitle(out, change, /*done=*/false));
    const std::vector<std::string> lines = DiffLines(change.before(), change.after());
    if ((change.before().empty() && change.after().empty()) ||
        (markdown && out.text().size() + Join(lines, "\n").size() > kMarkdownRoom)) {
      out.Paragraph("Too long to show here.");
    } else if (lines.empty()) {
      out.Paragraph("Only the value of a secret changes.");
    } else {
      out.AddDiff(lines);
    }
  }
  if (left_out > 0) out.Paragraph(fmt::format("And {}.", Counted(left_out, "more change")));
}

absl::Status ShowDiff(Session& session, const ApplyFolderFlags& flags,
                      const DefinitionFolder& folder, v1::ApplyRequest apply) {
  ASSIGN_OR_RETURN(const TimeRange range, session.ReadRange(flags.range, 7 * kDay));
  v1::DiffRequest request;
  *request.mutable_apply() = std::move(apply);
  request.set_start(FormatRfc3339(range.start));
  request.set_end(FormatRfc3339(range.end));
  ASSIGN_OR_RETURN(*request.mutable_zone(), session.clock().ZoneName());
  const auto diff = session.Call<v1::DiffResponse>("ReviewService/Diff", request);
  RETURN_IF_ERROR(folder.text.Locate(diff.status()));
  if (session.json()) return PrintJson(*diff);

  const v1::ApplyResponse& plan = diff->plan();
  Document out(session.terminal(), flags.markdown);
  out.Paragraph(CountChanges(plan, /*done=*/false));
  if (diff->has_before()) AddPages(out, *diff, session.clock());
  std::vector<std::string> gaps;
  for (const v1::DiffResponse::Gap& gap : diff->not_backtested()) {
    gaps.push_back(fmt::format("{}: {}", gap.subject(), gap.reason()));
  }
  AddSection(out, "Not backtested", gaps);
  AddRemarks(out, plan, folder);
  AddChanges(out, plan, flags.markdown);
  if (!plan.changes().empty()) {
    out.Paragraph(fmt::format(
        "Nothing was changed. To make just these changes, apply with {}",
        out.Name(fmt::format("{}--expect {}", flags.prune ? "--prune " : "", plan.id()))));
  }
  Print(out.text());
  return absl::OkStatus();
}

absl::Status ApplyFolder(Session& session, const ApplyFolderFlags& flags) {
  if (!flags.diff && !(flags.range.since.empty() && flags.range.until.empty())) {
    return InvalidArgument("--since and --until are for --diff");
  }
  ASSIGN_OR_RETURN(const DefinitionFolder folder, ReadFolder(flags.folder));
  v1::ApplyRequest request;
  request.set_yaml(folder.text.yaml());
  request.mutable_files()->insert(folder.text.paths().begin(), folder.text.paths().end());
  request.set_prune(flags.prune);
  request.set_expect(flags.expect);
  RETURN_IF_ERROR(AddSecretsFromEnvironment(request));
  if (flags.diff) return ShowDiff(session, flags, folder, std::move(request));

  const auto plan = session.Call<v1::ApplyResponse>("ReviewService/Apply", request);
  RETURN_IF_ERROR(folder.text.Locate(plan.status()));
  if (session.json()) return PrintJson(*plan);
  Document out(session.terminal(), flags.markdown);
  out.Paragraph(CountChanges(*plan, /*done=*/true));
  const Document plain({}, /*markdown=*/false);
  std::vector<std::string> changes;
  for (const v1::ApplyResponse::Change& change : plan->changes()) {
    changes.push_back(ChangeTitle(plain, change, /*done=*/true));
  }
  if (!changes.empty()) out.AddList(changes);
  AddRemarks(out, *plan, folder);
  Print(out.text());
  return absl::OkStatus();
}

}  // namespace

void AddApplyCommand(const Command& app) {
  AddCommand(app, "apply", "Make rules, contacts, rotas and routes equal to a folder", ApplyFolder,
             {"tocsin apply alerting --prune --diff --markdown", "tocsin apply alerting --prune"});
}

}  // namespace tocsin::cli::client
