#include "rules/template/annotation_template.h"

#include <limits>
#include <thread>

#include "tests/rules/template/cases.h"
#include "tests/support/scratch.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

absl::StatusOr<std::vector<TemplateSample>> TwoLoads(std::string_view expression) {
  if (expression == "bad(") return InvalidArgument("parse error");
  return std::vector<TemplateSample>{{{{"node", "b"}}, 2}, {{{"node", "a"}}, 1}};
}

absl::StatusOr<std::string> RenderAnnotation(std::string_view text, double value = 1234567.891) {
  const Labels labels = {
      {"__name__", "temp"}, {"gpu", "0"}, {"instance", "node1.example.org:9400"}, {"pod", "a<b>"}};
  ASSIGN_OR_RETURN(const AnnotationTemplate parsed, AnnotationTemplate::Parse(text));
  return parsed.Render(labels, value,
                       {kMinute, {{"region", "eu"}}, "http://example.org/t", TwoLoads});
}

std::string RepeatText(std::string_view text, int times) {
  std::string out;
  while (times-- > 0) out += text;
  return out;
}

TEST(AnnotationTemplateTest, RendersTheCases) {
  const YamlNode file = LoadTemplateCases("annotation_cases.yml");
  for (const auto& [text, want] : TemplateCases(file, {"as_prometheus", "beyond"})) {
    const absl::StatusOr<std::string> got = RenderAnnotation(text);
    EXPECT_EQ(got.ok() ? *got : got.status().ToString(), want) << text;
  }
}

TEST(AnnotationTemplateTest, PrintsSpecialValues) {
  constexpr std::string_view kText =
      R"({{ $value }} {{ printf "%06.1f" $value }} {{ gt $value 1 }})";
  using Limits = std::numeric_limits<double>;
  EXPECT_EQ(RenderAnnotation(kText, -Limits::quiet_NaN()).value(), "NaN    NaN false");
  EXPECT_EQ(RenderAnnotation(kText, Limits::infinity()).value(), "+Inf   +Inf true");
  EXPECT_EQ(RenderAnnotation(kText, -0.0).value(), "-0 -000.0 false");
}

TEST(AnnotationTemplateTest, RefusesBadSyntaxWithLineAndCause) {
  const std::pair<std::string, const char*> kCases[] = {
      {"a\n{{ $labels.pod\n\n", "template line 2: {{ is not closed"},
      {"{{ $labels.pod }", "unexpected \"}\""},
      {"\n\n{{ $label.pod }}", R"(line 3: unknown variable "$label"; did you mean "$labels"?)"},
      {"{{ $value | humanise }}", R"(unknown function "humanise"; did you mean "humanize"?)"},
      {"{{ $labels.a-b }}", "read such a name with index"},
      {"{{ $labels.gpu-0 }}", "expected a space"},
      {"{{ if 1 }}\n", "the if of line 1 has no {{end}}"},
      {"{{ end }}", "{{end}} has no if, range or with"},
      {"{{ if 1 }}{{ else }}{{ else }}{{ end }}", "unexpected {{else}}"},
      {"{{ if 1 }}{{ $x := 1 }}{{ end }}{{ $x }}", "unknown variable \"$x\""},
      {R"({{ define "a" }}{{ $value }}{{ end }})", "unknown variable \"$value\""},
      {R"({{ define "a" }}1{{ end }}{{ define "a" }}2{{ end }})", "defined twice"},
      {R"({{ if 1 }}{{ define "a" }}{{ end }}{{ end }})", "must be at the top level"},
      {"{{ template a }}", "a template's name in quotes"},
      {"{{ range 1 }}{{ else }}{{ break }}{{ end }}", "outside a range"},
      {"{{ $x = 1 }}", "unknown variable"},
      {"{{ }}", "expected a value"},
      {"{{ (1 }}", "expected )"},
      {"{{ 1) }}", "expected }}"},
      {"{{ 9223372036854775808 }}", "fits in 64 bits"},
      {R"({{ "a }})", "the string is not closed"},
      {R"({{ match "\d" "" }})", "bad escape \\d"},
      {"{{ printf '%f' 1 }}", "single quotes hold one character; write \"%f\""},
      {"{{/* a }}", "the comment is not closed"},
      {"{{" + RepeatText("(", 10'000) + "}}", "nested more than 50 deep"},
      {RepeatText("{{if 1}}", 1000), "nested more than 50 deep"},
      {"{{1}}" + std::string(1 << 20, ' '), "the limit is 1048576"},
  };
  for (const auto& [text, cause] : kCases) {
    EXPECT_THAT(AnnotationTemplate::Parse(text), FailsWith(cause)) << text.substr(0, 80);
  }
}

TEST(AnnotationTemplateTest, FailsAtRunTimeWithLineAndCause) {
  const std::pair<const char*, const char*> kCases[] = {
      {"\n{{ humanize $labels.pod }}", "template line 2: humanize: \"a<b>\" is not a number"},
      {"{{ toUpper 1 }}", "toUpper: wants a string, but got int"},
      {"{{ humanize }}", "wants 1 argument, but got 0"},
      {"{{ (toTime 0).Format }}", "Format: wants 1 argument, but got 0"},
      {"{{ .Label.pod }}", "unknown field \"Label\"; there are Labels, "},
      {"{{ $value.x }}", "float64 has no field or method \"x\""},
      {"{{ 1 | $value }}", "only a function or method takes arguments"},
      {"{{ $labels.pod 1 }}", "takes no arguments"},
      {"{{ eq $labels.gpu 0 }}", "cannot compare string with int"},
      {R"({{ slice "abc" 2 9 }})", "2 to 9 is out of range"},
      {R"({{ index (query "a") 2 }})", "position 2 is out of range"},
      {"{{ first list }}", "the list is empty"},
      {R"({{ query "bad(" }})", "query: parse error"},
      {R"({{ range "a" }}{{ end }})", "range wants a list"},
      {R"({{ match "(" "" }})", "bad regular expression"},
      {R"({{ template "none" }})", "the template \"none\" is not defined"},
      {"{{ (toTime 0).AddDate 999999 0 0 }}", "years away"},
      {"{{ toTime 1e30 }}", "not within 292 years"},
      {R"({{ tz "Mars/Base" (toTime 0) }})", "unknown time zone"},
      {R"({{ urlUnescape "%4" }})", "not a URL escape"},
  };
  for (const auto& [text, cause] : kCases) {
    EXPECT_THAT(RenderAnnotation(text), FailsWith(cause)) << text;
  }
  EXPECT_EQ(AnnotationTemplate::Parse(R"({{ query "up" }})")->RenderOrExplain({}, 0, {}),
            "<error expanding template: template line 1: query: queries cannot be run from here>");
}

TEST(AnnotationTemplateTest, EveryRunIsBounded) {
  const std::pair<const char*, const char*> kCases[] = {
      {"{{ range 1000000000000 }}{{ end }}", "more than 1000000 steps"},
      {R"({{ range 1000 }}{{ $x := query "a" }}{{ end }})", "more than 1000000 steps"},
      {R"({{ $s := printf "%9999s" "" }}{{ range 9999 }}{{ $t := $s }}{{ end }})", "steps"},
      {R"({{ range 100 }}{{ printf "%9999s" "" }}{{ end }})", "the output passes the limit"},
      {R"({{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }})", "150 levels deep"},
      {R"({{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }})", "limit of 65536 bytes"},
      {"{{ $l := 1 }}{{ range 99 }}{{ $l = list $l }}{{ end }}", "nested more than 32 deep"},
      {"{{ $l := 1 }}{{ range 30 }}{{ $l = list $l $l $l }}{{ end }}{{ $l }}", "limit of 65536"},
      {"{{ $l := 1 }}{{ range 30 }}{{ $l = list $l $l }}{{ end }}{{ toJson $l }}",
       "limit of 65536"},
      {R"({{ $s := printf "%999s" "" }}{{ reReplaceAll "" $s $s }})", "limit of 65536"},
  };
  for (const auto& [text, cause] : kCases) {
    EXPECT_THAT(RenderAnnotation(text), FailsWith(cause)) << text;
  }
  // A long chain of cases is not nesting.
  EXPECT_EQ(
      RenderAnnotation("{{if 0}}" + RepeatText("{{else if 0}}", 500) + "{{else}}z{{end}}").value(),
      "z");
}

TEST(AnnotationTemplateTest, DamagedTemplatesRenderOrNameTheirLine) {
  std::mt19937_64 random = SeededRandom();
  const auto cases = TemplateCases(LoadTemplateCases("annotation_cases.yml"), {"as_prometheus"});
  for (int round = 0; round < 3000; ++round) {
    std::string text = cases[random() % cases.size()].first;
    const std::string& other = cases[random() % cases.size()].first;
    text.replace(random() % text.size(), random() % 4, other, random() % other.size(),
                 random() % 6);
    if (round % 4 == 0) text.resize(random() % (text.size() + 1));
    const absl::Status status = RenderAnnotation(text).status();
    ASSERT_TRUE(status.ok() || Message(status).starts_with("template line ")) << text << status;
  }
}

TEST(AnnotationTemplateTest, OneTemplateServesManyThreads) {
  ASSERT_OK_AND_ASSIGN(
      const AnnotationTemplate parsed,
      AnnotationTemplate::Parse(R"({{ $v := print $value }}{{ reReplaceAll $v "<$0>" $v }})"));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&parsed, thread] {
      for (int i = 100 * thread; i < 100 * (thread + 1); ++i) {
        ASSERT_EQ(parsed.RenderOrExplain({}, i, {}), fmt::format("<{}>", i));
      }
    });
  }
}

}  // namespace
}  // namespace tocsin::rules
