#include "tests/query/script.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time_text.h"
#include "query/engine.h"
#include "query/parser.h"
#include "storage/memory_source.h"

namespace tocsin::query {
namespace {

struct Command {
  int line = 0;
  std::string head;
  std::vector<std::string> rows;
  std::vector<std::string> expectations;  // Without "expect ".
};

struct ScriptSeries {
  Labels labels;
  SampleColumns samples;
};

std::vector<Command> SplitCommands(std::string_view text) {
  std::vector<Command> commands;
  int number = 0;
  for (const std::string_view untrimmed : Split(text, '\n')) {
    ++number;
    const std::string line(Trim(untrimmed));
    static const RE2 kHead(R"(clear|(load|eval)\w* .*)");
    if (line.empty() || line[0] == '#') continue;
    if (RE2::FullMatch(line, kHead)) {
      commands.push_back({number, line});
    } else if (line.starts_with("expect ")) {
      commands.back().expectations.push_back(line.substr(7));
    } else {
      commands.back().rows.push_back(line);
    }
  }
  return commands;
}

Millis ScriptTime(const std::string& text) {
  const std::optional<double> seconds = ParseDouble(text);
  return seconds ? std::llround(*seconds * kSecond) : ParseDuration(text).value();
}

// `1+2x2 _ stale` is 1, 3, 5, a gap and a stale marker.
SampleColumns ExpandPoints(re2::StringPiece text, Millis time, Millis step) {
  static const RE2 kWord(R"(\s*(\S+))");
  static const RE2 kRun(R"((.*?[^e])([+-].+)?x(\d+))");
  SampleColumns samples;
  for (std::string word; RE2::Consume(&text, kWord, &word);) {
    std::string first = word;
    std::string increment;
    int repeats = 0;
    const bool run = RE2::FullMatch(word, kRun, &first, &increment, &repeats);
    if (first == "_") {
      time += step * (run ? repeats : 1);
      continue;
    }
    double value = first == "stale" ? StaleMarker() : ParseDouble(first).value();
    for (int i = 0; i <= repeats; ++i, time += step) {
      samples.Append(Sample{time, value});
      value += ParseDouble(increment).value_or(0);
    }
  }
  return samples;
}

// The labels of a row, and the text of its points.
std::pair<Labels, std::string> SplitRow(const std::string& row) {
  static const RE2 kRow(R"re(([a-zA-Z_:][\w:]*)?\s*(?:\{((?:"(?:[^"\\]|\\.)*"|[^{}])*)\})?(.*))re");
  if (ParseDouble(row)) return {Labels(), row};
  std::string name, inside, points;
  TOCSIN_CHECK(RE2::FullMatch(row, kRow, &name, &inside, &points));
  // A selector must have a matcher that is not empty, so one is put in front.
  const std::vector<Matcher> matchers = ParseSelector(R"({a="a",)" + inside + "}").value();
  std::vector<Label> labels = {{kMetricNameLabel, name}};
  for (const Matcher& one : std::span(matchers).subspan(1))
    labels.push_back({one.name(), one.value()});
  return {Labels(labels), points};
}

bool IsClose(double expected, double actual) {
  if (std::isnan(expected)) return std::isnan(actual);
  return expected == actual ||
         (std::isfinite(expected) && std::abs(expected - actual) <= 1e-6 * std::abs(expected));
}

std::string SeriesText(const Labels& labels, SampleSpan samples) {
  std::string text = "\n    " + labels.ToString();
  for (size_t i = 0; i < samples.size(); ++i) {
    text += fmt::format(" {}@{}", FormatDouble(samples.values[i]), samples.times[i]);
  }
  return text;
}

std::string CompareSeries(const std::vector<ScriptSeries>& expected,
                          std::vector<ResultSeries> actual, bool ordered) {
  if (!ordered) std::ranges::sort(actual, {}, &ResultSeries::labels);
  const auto same = [](const ScriptSeries& a, const ResultSeries& b) {
    return a.labels == b.labels && std::ranges::equal(a.samples.times, b.samples.times) &&
           std::ranges::equal(a.samples.values, b.samples.values, IsClose);
  };
  if (std::ranges::equal(expected, actual, same)) return "";
  std::string text = "expected";
  for (const ScriptSeries& series : expected)
    text += SeriesText(series.labels, series.samples.span());
  text += "\n  got";
  for (const ResultSeries& series : actual) text += SeriesText(series.labels, series.samples);
  return text;
}

// For "warn", "info msg: ..." and the like: whether one of `messages` is what it describes.
bool HasMessage(std::string_view expectation, const std::vector<std::string>& messages) {
  const size_t colon = expectation.find("msg:");
  const std::string_view part =
      colon == expectation.npos ? "" : Trim(expectation.substr(colon + 4));
  return std::ranges::any_of(messages, [&](const auto& one) { return one.find(part) != one.npos; });
}

// What is wrong, or "".
std::string CheckExpectation(std::string_view expectation, const Result& result) {
  bool met = true;
  if (expectation.starts_with("warn")) met = HasMessage(expectation, result.warnings);
  if (expectation.starts_with("info")) met = HasMessage(expectation, result.infos);
  if (expectation == "no_warn") met = result.warnings.empty();
  if (expectation == "no_info") met = result.infos.empty();
  if (expectation.starts_with("string ")) {
    met = result.text == ParseExpr(expectation.substr(7)).value()->As<StringLiteral>()->value;
  }
  if (met) return "";
  return fmt::format("expected {}, got {} [{}] [{}]", expectation, Quote(result.text),
                     Join(result.warnings, "; "), Join(result.infos, "; "));
}

std::string CheckResult(const Command& command, Timing rows_timing, const Result& result) {
  static const RE2 kRange(R"(range vector from (\S+) to \S+ step (\S+))");
  for (const std::string& expectation : command.expectations) {
    if (std::string fault = CheckExpectation(expectation, result); !fault.empty()) return fault;
    if (std::string start, step; RE2::FullMatch(expectation, kRange, &start, &step)) {
      rows_timing = {.start = ScriptTime(start), .step = ScriptTime(step)};
    }
  }
  std::vector<ScriptSeries> expected;
  for (const std::string& row : command.rows) {
    const auto [labels, points] = SplitRow(row);
    expected.push_back(
        {labels, ExpandPoints(points, rows_timing.start, rows_timing.step.value_or(0))});
  }
  const bool ordered = std::ranges::count(command.expectations, "ordered") > 0;
  if (!ordered) std::ranges::sort(expected, {}, &ScriptSeries::labels);
  return CompareSeries(expected, result.series, ordered);
}

// The commands between one `clear` and the next.
class ScriptBlock {
 public:
  void Load(const Command& command) {
    const Millis step = ScriptTime(command.head.substr(command.head.rfind(' ') + 1));
    std::map<Labels, SampleColumns> loaded;
    for (const std::string& row : command.rows) {
      const auto [labels, points] = SplitRow(row);
      std::string name(labels.MetricName());
      if (points.find("{{") != points.npos) {
        histograms_.insert(name);
        continue;
      }
      if (command.head.starts_with("load_with_nhcb") && name.ends_with("_bucket")) {
        histograms_.insert(name.substr(0, name.rfind('_')));
      }
      loaded[labels] = ExpandPoints(points, 0, step);
    }
    for (const auto& [labels, samples] : loaded) {
      for (size_t i = 0; i < samples.size(); ++i) {
        source_.Add(kDefaultWorkspace, labels, {samples.times[i], samples.values[i]});
      }
    }
  }

  // Nothing if the case is skipped; else what is wrong, or "".
  std::optional<std::string> Evaluate(const Command& command) const {
    static const RE2 kRange(R"(eval\w* range from (\S+) to (\S+) step (\S+)\s+(.*))");
    static const RE2 kInstant(R"(eval\w* instant at (\S+)\s+(.*))");
    std::string start, end, step, query;
    const bool ranged = RE2::FullMatch(command.head, kRange, &start, &end, &step, &query);
    if (!ranged && !RE2::FullMatch(command.head, kInstant, &start, &query)) return "bad command";
    if (NeedsMore(query)) return std::nullopt;
    const Timing timing = ranged
                              ? Timing::Range(ScriptTime(start), ScriptTime(end), ScriptTime(step))
                              : Timing::Instant(ScriptTime(start));
    const absl::StatusOr<Result> result = engine_.Query(source_, query, {.timing = timing});

    const auto failure = std::ranges::find_if(
        command.expectations, [](const auto& one) { return one.starts_with("fail"); });
    const bool described = failure != command.expectations.end();
    const std::string error(Message(result.status()));
    if (!described && !command.head.starts_with("eval_fail")) {
      return result.ok() ? CheckResult(command, timing, *result) : error;
    }
    if (result.ok()) return "expected an error";
    return !described || HasMessage(*failure, {error}) ? "" : "another error: " + error;
  }

 private:
  bool NeedsMore(const std::string& query) const {
    const absl::StatusOr<ExprPtr> expr = ParseExpr(query);
    if (!expr.ok()) return Message(expr.status()).ends_with("feature flag");
    for (const VectorSelector* selector : Selectors(**expr)) {
      if (selector->name.empty() ? !histograms_.empty() : histograms_.contains(selector->name)) {
        return true;
      }
    }
    return false;
  }

  Engine engine_;
  MemorySource source_;
  StringSet histograms_;
};

}  // namespace

ScriptReport RunScript(std::string_view text) {
  ScriptReport report;
  std::optional<ScriptBlock> block(std::in_place);
  for (const Command& command : SplitCommands(text)) {
    if (command.head == "clear") {
      block.emplace();
    } else if (command.head.starts_with("load")) {
      block->Load(command);
    } else if (const std::optional<std::string> fault = block->Evaluate(command); !fault) {
      ++report.skipped;
    } else if (fault->empty()) {
      ++report.passed;
    } else {
      report.failures.push_back(
          fmt::format("line {}: {}\n  {}", command.line, command.head, *fault));
    }
  }
  return report;
}

}  // namespace tocsin::query
