#include "rules/template/notice_template.h"

#include "base/time_text.h"
#include "tests/rules/template/cases.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {
namespace {

Labels LabelsOfCase(const YamlNode& node) {
  Labels labels;
  const auto pairs = node.StringPairs().value();
  for (const auto& [name, value] : pairs) labels = labels.With(name, value);
  return labels;
}

NoticeData CaseNotice() {
  const YamlNode node = LoadTemplateCases("notice_cases.yml")["data"];
  NoticeData data = {.receiver = *node["receiver"].String(),
                     .group_labels = LabelsOfCase(node["groupLabels"]),
                     .external_url = *node["externalURL"].String(),
                     .now = *ParseRfc3339("2026-03-06T12:00:00Z")};
  const std::vector<YamlNode> items = node["alerts"].Items().value();
  for (const YamlNode& item : items) {
    TemplateAlert& alert = data.alerts.emplace_back();
    alert = {.firing = *item["status"].String() == "firing",
             .labels = LabelsOfCase(item["labels"]),
             .annotations = LabelsOfCase(item["annotations"]),
             .starts_at = *ParseRfc3339(*item["startsAt"].String()),
             .generator_url = *item["generatorURL"].String(),
             .fingerprint = *item["fingerprint"].String()};
    if (!alert.firing) alert.ends_at = *ParseRfc3339(*item["endsAt"].String());
  }
  return data;
}

// The text, or the error.
std::string RenderNotice(std::string_view text, const NoticeData& data,
                         Escape escape = Escape::kNone, const TemplateLibrary& library = {}) {
  const absl::StatusOr<NoticeTemplate> parsed = NoticeTemplate::Parse(text, library);
  const absl::StatusOr<std::string> got =
      parsed.ok() ? parsed->Render(data, escape) : parsed.status();
  return got.ok() ? *got : std::string(Message(got.status()));
}

TEST(NoticeTemplateTest, RendersTheCases) {
  const NoticeData data = CaseNotice();
  const YamlNode file = LoadTemplateCases("notice_cases.yml");
  for (const auto& [text, want] : TemplateCases(file, {"as_alertmanager", "beyond"})) {
    EXPECT_EQ(RenderNotice(text, data), want) << text;
  }
}

TEST(NoticeTemplateTest, HasValuesAndExtraFields) {
  const NoticeData data = {.alerts = {{.firing = false, .value = 0.5}, {.firing = false}},
                           .extra_fields = {{"To", "+15555550123"}}};
  EXPECT_EQ(RenderNotice(R"({{ template "__subject" . }} {{ .To }})"
                         "{{ range .Alerts }} {{ .Value }}{{ end }}",
                         data),
            "[RESOLVED] +15555550123 0.5 <no value>");
}

TEST(NoticeTemplateTest, LabelTextStaysText) {
  const struct {
    Escape escape;
    const char *text, *want;
  } kCases[] = {
      {Escape::kJson, R"({"a\"": "x {{ $s }}", "b": {{ $s }}})",
       R"({"a\"": "x <b>\"hot\"</b> \\ & é\n", "b": "<b>\"hot\"</b> \\ & é\n"})"},
      {Escape::kJson, R"([{{ len .Alerts }}, {{ .GroupLabels }}, {{ toJson .Status }}, {{ nil }}])",
       R"([2, {"alertname":"CardHot"}, "firing", null])"},
      {Escape::kJson, R"("\\{{ toJson .GroupLabels }} \{{ "\"" }}")",
       R"("\\{\"alertname\":\"CardHot\"} \\\"")"},
      {Escape::kJson, R"("{{ template "slack.default.title" . }} {{ safeHtml "\"" }}")",
       R"("[FIRING:1] CardHot (a critical) \"")"},
      {Escape::kHtml, "<p>{{ $s }}</p>", "<p>&lt;b&gt;&#34;hot&#34;&lt;/b&gt; \\ &amp; é\n</p>"},
      {Escape::kHtml, R"({{ safeHtml "<br>" }}{{ html "<" }}<i title='{{ safeHtml "'" }}'>)",
       "<br>&lt;<i title='&#39;'>"},
      {Escape::kHtml, R"(<i title={{ "a on=b" }}> 1 <{{ "script" }})",
       "<i title=a&#32;on&#61;b> 1 <&#115;cript"},
      {Escape::kHtml, R"(<a href="{{ .CommonAnnotations.runbook }}">{{ "a:b c" }})",
       R"(<a href="http://example.org/a%20b?c=1&amp;d">a:b c)"},
      {Escape::kHtml, R"(<a class="x" HREF = "{{ (index .Alerts 0).GeneratorURL }}">)",
       R"(<a class="x" HREF = "#unsafe-link">)"},
      {Escape::kHtml, R"(<a href="{{ "java" }}{{ "script:x" }}">)",
       R"(<a href="java#unsafe-link">)"},
      {Escape::kHtml, R"(<a href="{{ .ExternalURL }}/?a={{ "&b=/" }}&c={{ urlquery "&" }}">)",
       R"(<a href="http://example.org/t/?a=%26b%3D%2F&c=%26">)"},
      {Escape::kUrl, R"({{ .ExternalURL }}/{{ "a/b c" }}?d={{ urlquery "&" }}&{{ safeUrl "e=f" }})",
       "http://example.org/t/a%2Fb%20c?d=%26&e=f"},
  };
  const NoticeData data = CaseNotice();
  for (const auto& c : kCases) {
    const std::string text =
        std::string("{{ $s := (first .Alerts).Annotations.summary }}") + c.text;
    EXPECT_EQ(RenderNotice(text, data, c.escape), c.want) << c.text;
  }
}

TEST(NoticeTemplateTest, AJsonBodyGivesBackTheDescriptionUnchanged) {
  const std::string description = "say \"hi\"\\ \n\t\x01 {{ . }} \", \"more\": \"🔥";
  const NoticeData data = {.alerts = {{.annotations = {{"description", description}}}}};
  const std::string body =
      RenderNotice(R"({"text": "{{ .CommonAnnotations.description }}"})", data, Escape::kJson);
  ASSERT_OK_AND_ASSIGN(const YamlNode decoded, ParseYaml(body, "body"));
  EXPECT_THAT(decoded.StringPairs().value(),
              testing::ElementsAre(testing::Pair("text", description)));
}

TEST(NoticeTemplateTest, TheBuiltInMailEscapesAndTakesManyAlerts) {
  NoticeData data = CaseNotice();
  data.alerts.resize(500, data.alerts[0]);
  const std::string html =
      RenderNotice(R"({{ template "email.default.html" . }})", data, Escape::kHtml);
  EXPECT_THAT(html, testing::HasSubstr("<h2>[FIRING:499] CardHot (a critical)</h2>"));
  EXPECT_THAT(html, testing::HasSubstr("<td>&lt;b&gt;&#34;hot"));
  EXPECT_THAT(html, testing::Not(testing::HasSubstr("javascript")));
  EXPECT_THAT(html, testing::EndsWith("</html>\n"));
}

TEST(TemplateLibraryTest, FilesReplaceNamesWithoutAffectingCopies) {
  const NoticeData data = CaseNotice();
  TemplateLibrary library;
  const TemplateLibrary before = library;
  ASSERT_OK(library.Add(R"({{ define "__subject" }}mine{{ end }})", "a.tmpl"));
  ASSERT_OK(library.Add(R"({{ define "__subject" }} {{ end }})", "b.tmpl"));
  constexpr std::string_view kTitle = R"({{ template "slack.default.title" . }})";
  EXPECT_EQ(RenderNotice(kTitle, data, Escape::kNone, library), "mine");
  EXPECT_EQ(RenderNotice(kTitle, data, Escape::kNone, before), "[FIRING:1] CardHot (a critical)");
}

TEST(TemplateLibraryTest, ErrorsNameTheFile) {
  TemplateLibrary library;
  EXPECT_THAT(library.Add("\n{{ if }}", "a.tmpl"), FailsWith("a.tmpl:2: expected a value"));
  ASSERT_OK(library.Add(R"({{ define "a" }}{{ if false }}{{ template "a" }}
{{ template "none" }}{{ end }}
{{ .Statuss }}{{ end }})",
                        "b.tmpl"));
  ASSERT_OK_AND_ASSIGN(const NoticeTemplate parsed,
                       NoticeTemplate::Parse(R"({{ template "a" . }})", library));
  EXPECT_THAT(parsed.CheckCalls(), FailsWith("b.tmpl:2: the template \"none\" is not defined"));
  EXPECT_THAT(parsed.Render({}), FailsWith("b.tmpl:3: unknown field \"Statuss\""));
  EXPECT_OK(NoticeTemplate::Parse(R"({{ template "email.default.html" . }})")->CheckCalls());
}

}  // namespace
}  // namespace tocsin::rules
