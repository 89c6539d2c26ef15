#include "tests/rules/definitions/definitions_rig.h"

namespace tocsin::rules {
namespace {

using enum DefinitionKind;
using testing::HasSubstr;
using testing::Not;

TEST_F(DefinitionsTest, AChangeTakesEffectAndOutlastsARestart) {
  ASSERT_OK(Import(kTeam));
  EXPECT_EQ(ActiveRules(), "default:Hot");
  const std::string before = Export();
  Start("");
  EXPECT_EQ(ActiveRules(), "default:Hot");
  EXPECT_EQ(Export(), before);
  EXPECT_EQ(Get(kRuleGroup, "gpu").version, 3);
  EXPECT_EQ(Get(kRuleGroup, "gpu").updated_at, 1000);
}

TEST_F(DefinitionsTest, ARefusedChangeNamesItsCauseAndChangesNothing) {
  using enum absl::StatusCode;
  Start(
      "contacts: [{name: filed}]\nrule_templates: [{name: wide, rules: "
      "[{alert: A, expr: up, scope: all}]}]");
  ASSERT_OK(Import(kTeam));
  ASSERT_OK(
      Import("rule_templates: [{name: t, params: {n: 1}, rules: [{alert: T, expr: x > <<n>>}]}]\n"
             "apply_templates: [{template: t, params: {n: 2}}]"));
  const std::string before = Export();
  const struct {
    std::string_view text;
    absl::StatusCode code;
    std::string_view cause;
  } kCases[] = {
      {"groups: [{name: g, rules: [{alert: A, metric: m, levels: {info: {op: x}}}]}]",
       kInvalidArgument, R"(rule group "g", at rules[0].levels.info.op: "op" is "x")"},
      {"groups: [{name: g, rules: [{alert: A, expr: up, notify: tean}]}]", kInvalidArgument,
       R"(there is no contact group "tean"; did you mean "team"?)"},
      {"groups: [{name: g, interval: 10ms}]", kInvalidArgument, "at least 1s"},
      {"groups: [{name: g}, {name: g}]", kInvalidArgument, "appears twice"},
      {"groups: [{rules: []}]", kInvalidArgument, R"(needs a "name")"},
      {"groups: [{name: t}]", kFailedPrecondition, "name is taken by the rule group"},
      {"groups: [{name: g, workspace: other}]", kPermissionDenied, "not the request's"},
      {"groups: [{name: g, rules: [{alert: A, expr: up, scope: [default, other]}]}]",
       kPermissionDenied, "--rules.cross-workspace"},
      {"apply_templates: [{template: wide}]", kPermissionDenied, "--rules.cross-workspace"},
      {"apply_templates: [{template: none}]", kInvalidArgument, R"(no rule template "none")"},
      {"rule_templates: [{name: t, rules: [{alert: T, expr: x}]}]", kFailedPrecondition,
       R"(would break another definition: template use "t")"},
      {"contacts: [{name: filed}]", kAlreadyExists, "at tocsin.yml:1, so it is read-only"},
      {"contacts: [{name: c, webhook_file: url.txt}]", kInvalidArgument, "names a file"},
      {"contacts: [{name: c, webhook: '<secret:1.1>'}, {name: d, slack: {url: '<secret>'}}]",
       kInvalidArgument, "contact \"c\": webhook: <secret:1.1>\ncontact \"d\": url: <secret>"},
      {"contacts: [{name: fine}]\ncontact_groups: [{name: g, contacts: [nobody]}]",
       kInvalidArgument, R"(no contact "nobody")"},
      {"contact_groups: [{name: a, escalate: {after: 1m, to: b}},"
       " {name: b, escalate: {after: 1m, to: a}}]",
       kInvalidArgument, "in a circle"},
      {"workspace_routing: [{route: {receiver: nobody}}]", kInvalidArgument, R"("nobody")"},
      {"workspace_routing: [{route: {routes: [{mute_time_intervals: [night]}]}}]", kInvalidArgument,
       R"(at route.routes[0]: there is no time interval named "night")"},
      {"notifiers: {}", kInvalidArgument, "notifiers"},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.text);
    const absl::Status status = Import(c.text);
    EXPECT_THAT(status, FailsWith(c.cause));
    EXPECT_EQ(status.code(), c.code);
  }
  ASSERT_OK(
      Import("groups: [{name: dry, rules: [{alert: D, expr: up}]}]", "default", Commit::kDryRun));
  ASSERT_OK(
      definitions_->Reload(Files("contacts: [{name: filed}]\nrule_templates: [{name: wide, "
                                 "rules: [{alert: A, expr: up, scope: all}]}]")));
  EXPECT_EQ(Export(), before);
  EXPECT_EQ(ActiveRules(), "default:Hot default:T");
}

TEST_F(DefinitionsTest, AStaleVersionIsRefusedEvenAfterDeletingAndRestarting) {
  ASSERT_OK(Write(kContact, "name: a", Mode::kCreate));
  EXPECT_TRUE(absl::IsAlreadyExists(Write(kContact, "name: a", Mode::kCreate)));
  EXPECT_THAT(Write(kContact, "name: a", Mode::kUpdate), FailsWith(R"(needs the "version")"));
  EXPECT_TRUE(absl::IsNotFound(Write(kContact, "name: b", Mode::kUpdate, 1)));
  ASSERT_OK(Write(kContact, "name: a", Mode::kUpdate, 1));
  EXPECT_TRUE(absl::IsAborted(Write(kContact, "name: a", Mode::kUpdate, 1)));
  EXPECT_TRUE(absl::IsAborted(Delete(kContact, "a", 1)));
  ASSERT_OK(Delete(kContact, "a", 2));
  Start("");
  ASSERT_OK(Write(kContact, "name: a", Mode::kCreate));
  EXPECT_EQ(Get(kContact, "a").version, 3);
}

TEST_F(DefinitionsTest, DeletingWhatIsInUseNamesItsUsers) {
  ASSERT_OK(Import(kTeam));
  ASSERT_OK(Import(R"(
rule_templates: [{name: t, notify: team, rules: [{alert: T, expr: x}]}]
apply_templates: [{template: t, name: use}]
workspace_routing: [{route: {receiver: team}}])"));
  EXPECT_THAT(Delete(kContact, "on-call"), FailsWith(R"(used by: contact group "team")"));
  EXPECT_THAT(Delete(kContactGroup, "team"),
              FailsWith(R"(rule group "gpu", template use "use", routing "default")"));
  EXPECT_THAT(Delete(kRuleTemplate, "t"), FailsWith(R"(template use "use")"));
  std::vector<Definition> all = definitions_->List("default", {});
  for (; !all.empty(); all.pop_back()) ASSERT_OK(Delete(all.back().id.kind, all.back().id.name));
  Start("");
  EXPECT_EQ(Export(), "{}\n");
}

TEST_F(DefinitionsTest, DisablesAGroupARuleOrARouting) {
  ASSERT_OK(
      Import("groups: [{name: g, rules: [{alert: A, expr: a}, {record: b, expr: a}]}]\n"
             "workspace_routing: [{route: {group_wait: 1s}}]"));
  const auto set = [&](const DefinitionId& id, std::string_view rule, bool disabled) {
    const absl::Status status =
        definitions_->SetDisabled("default", id, 0, rule, disabled).status();
    return status.ok() ? ActiveRules() : std::string(Message(status));
  };
  EXPECT_EQ(set({kRuleGroup, "g"}, "A", true), "default:b");
  EXPECT_EQ(set({kRuleGroup, "g"}, "", true), "");
  EXPECT_EQ(set({kRuleGroup, "g"}, "", false), "default:b");
  EXPECT_THAT(set({kRuleGroup, "g"}, "C", true), HasSubstr(R"(has no rule "C")"));
  EXPECT_EQ(applied_.notify.RoutingFor("default").route.group_wait, kSecond);
  set({kRouting, "default"}, "", true);
  EXPECT_EQ(applied_.notify.RoutingFor("default").route.group_wait, 30 * kSecond);
}

TEST_F(DefinitionsTest, SecretsAreNeverShownAndFollowTheirPlaceholders) {
  Start(R"(
contacts: [{name: filed, webhook: {url: "https://example.org/sesame", min_level: critical}}]
receivers: [{name: r, opsgenie_configs: [{api_key: sesame}]}]
global: {smtp_auth_password: sesame})");
  ASSERT_OK(Import(R"(
contacts:
  - name: c
    webhook: ["https://one.example.org/sesame", {url: "https://two.example.org/sesame",
              headers: {X-Key: sesame}, http_config: {basic_auth: {username: u, password: sesame}}}]
    pagerduty: sesame
workspace_routing: [{receivers: [{name: r, slack_configs: [{api_url: "https://example.org/sesame"}]}]}]
)"));
  EXPECT_THAT(Export(), Not(HasSubstr("sesame")));
  EXPECT_THAT(Export(), HasSubstr("min_level: critical"));

  const auto webhook = [&](size_t index) {
    return applied_.notify.FindContact("default", "c")->destinations.at(index);
  };
  const uint64_t settings = webhook(1).revision;
  Definition contact = Get(kContact, "c");
  std::vector<YamlValue>& hooks = contact.body.Find("webhook")->children;
  hooks.erase(hooks.begin());
  ASSERT_OK(Write(kContact, contact.body.ToYaml(), Mode::kUpdate, contact.version));
  EXPECT_EQ(webhook(0).address, "https://two.example.org");
  EXPECT_EQ(webhook(0).revision, settings);

  // Here the parser would quote it.
  EXPECT_THAT(
      Import("contacts: [{name: c, webhook: {url: '<secret:1.2>', min_level: '<secret:1.3>'}}]"),
      FailsWith(R"("<secret:1.3>" is not info)"));
}

TEST_F(DefinitionsTest, WorkspacesAreApart) {
  options_.cross_workspace = {"ops"};
  Start("route: {group_wait: 1s}\ncontacts: [{name: filed}]");
  ASSERT_OK(Import(kTeam, "a"));
  EXPECT_EQ(Export("b"), "{}\n");
  EXPECT_THAT(Import("contact_groups: [{name: g, contacts: [on-call]}]", "b"),
              FailsWith("no contact"));
  EXPECT_THAT(Import("contact_groups: [{name: g, contacts: [filed]}]", "b"),
              FailsWith("no contact"));
  EXPECT_TRUE(absl::IsNotFound(Delete(kRuleGroup, "gpu")));
  ASSERT_OK(Import(kTeam, "b"));
  ASSERT_OK(Import("groups: [{name: g, rules: [{alert: All, expr: up, scope: all}]}]", "ops"));
  EXPECT_EQ(ActiveRules(), "a:Hot b:Hot ops:All");

  options_.cross_workspace = {};
  Start("");
  EXPECT_EQ(ActiveRules(), "a:Hot b:Hot");
}

TEST_F(DefinitionsTest, AFileWinsAClashUntilItIsGone) {
  ASSERT_OK(Import(kTeam));
  ASSERT_OK(definitions_->Reload(Files("contact_groups: [{name: team}]")));
  EXPECT_TRUE(applied_.notify.FindContactGroup("default", "team")->members.empty());
  EXPECT_THAT(Get(kContactGroup, "team").problem,
              HasSubstr("taken by the contact group at tocsin.yml:1"));
  EXPECT_EQ(definitions_->List("default", {.kind = kContactGroup}).size(), 2);
  EXPECT_EQ(definitions_->CountProblems(), 1);
  EXPECT_EQ(ActiveRules(), "default:Hot");

  ASSERT_OK(definitions_->Reload(Files("")));
  EXPECT_EQ(applied_.notify.FindContactGroup("default", "team")->members.size(), 1);
  EXPECT_EQ(definitions_->CountProblems(), 0);
}

TEST_F(DefinitionsTest, AlertingGoesOnWhenTheFilesNoLongerHaveWhatItNeeds) {
  Start(R"(
global: {slack_api_url: "https://example.org/slack"}
contacts: [{name: filed}]
contact_groups: [{name: filed}]
rule_templates: [{name: t, rules: [{alert: T, expr: x}]}])");
  ASSERT_OK(Import(R"(
contacts: [{name: c, slack: {channel: ops}, webhook: "https://example.org/hook"}]
contact_groups: [{name: team, contacts: [filed, c]}]
groups: [{name: g, rules: [{alert: A, expr: a, notify: [filed, team]}]}]
apply_templates: [{template: t}])"));
  Start("");
  EXPECT_EQ(ActiveRules(), "default:A");
  ASSERT_EQ(applied_.notify.FindContact("default", "c")->destinations.size(), 1);
  EXPECT_THAT(Get(kContact, "c").problem, HasSubstr(R"("url" is missing)"));
  EXPECT_THAT(Get(kContactGroup, "team").problem, HasSubstr(R"(no contact "filed")"));
  EXPECT_THAT(Get(kRuleGroup, "g").problem, HasSubstr(R"(no contact group "filed")"));
  EXPECT_THAT(Get(kTemplateUse, "t").problem, HasSubstr(R"(no rule template "t")"));

  // Old problems hinder no other change, but what is missing cannot be named anew.
  EXPECT_THAT(Import("groups: [{name: h, notify: filed, rules: [{alert: B, expr: a}]}]"),
              FailsWith("no contact group"));
  EXPECT_OK(definitions_->SetDisabled("default", {kRuleGroup, "g"}, 0, "", true));
  EXPECT_OK(Import("contact_groups: [{name: filed}]"));
  EXPECT_OK(Delete(kTemplateUse, "t"));
  EXPECT_EQ(definitions_->CountProblems(), 2);
}

TEST_F(DefinitionsTest, ADamagedRecordIsReportedAndCanBeReplaced) {
  ASSERT_OK(Import(kTeam));
  KeyValueBatch batch;
  batch.Put("d/default/contact_group/team", "\x01\x02\x03\x7F");
  batch.Put("d/default/later_kind/x", "");
  ASSERT_OK(store_->Commit(batch));
  Start("");
  EXPECT_EQ(ActiveRules(), "default:Hot");
  EXPECT_THAT(Get(kContactGroup, "team").problem, HasSubstr("cannot be read"));
  ASSERT_OK(Write(kContactGroup, "{name: team, contacts: on-call}", Mode::kUpdate, 2));
  EXPECT_EQ(definitions_->CountProblems(), 0);
}

TEST_F(DefinitionsTest, CountsAndSizesAreBounded) {
  options_ = {.max_bytes = 300,
              .max_definitions = 4,
              .max_rules = 2,
              .max_workspace_bytes = 400,
              .max_workspaces = 2};
  Start("");
  ASSERT_OK(Import(kTeam));
  const auto padded = [](std::string_view name, size_t size) {
    return fmt::format("groups: [{{name: {}, labels: {{a: {}}}}}]", name, std::string(size, 'x'));
  };
  EXPECT_THAT(Import(padded("g", 300)), FailsWith("limit of 300 bytes"));
  EXPECT_THAT(Import(padded("g", 260)), FailsWith("at most 400 bytes"));
  EXPECT_THAT(Import("groups: [{name: z, rules: [{alert: A, expr: a}, {alert: B, expr: a}]}]"),
              FailsWith("at most 2 rules"));
  EXPECT_THAT(Import("contacts: [{name: a}, {name: b}]"), FailsWith("at most 4 definitions"));
  EXPECT_THAT(Import("groups: [{name: g, x: " + std::string(30, '[') + std::string(30, ']') + "}]"),
              FailsWith("levels of nesting"));
  EXPECT_OK(Import(kTeam, "a"));
  EXPECT_THAT(Import(kTeam, "b"), FailsWith("at most 2 workspaces"));
}

TEST_F(DefinitionsTest, RehearsesAnUnsavedGroupUnderTheSameChecks) {
  Start("global: {evaluation_interval: 20s}");
  ASSERT_OK(Import(kTeam));
  const auto rehearse = [&](std::string_view body) {
    return definitions_->Rehearse("default", kRuleGroup,
                                  ParseDefinitionBody(body, options_).value());
  };
  ASSERT_OK_AND_ASSIGN(const RuleGroup group,
                       rehearse("{name: gpu, rules: [{alert: New, expr: a, notify: team}]}"));
  EXPECT_EQ(group.rules.at(0)->name, "New");
  EXPECT_EQ(group.interval, 20 * kSecond);
  EXPECT_THAT(rehearse("rules: [{alert: A, expr: a, scope: all}]"), FailsWith("cross-workspace"));
  EXPECT_EQ(ActiveRules(), "default:Hot");
}

}  // namespace
}  // namespace tocsin::rules
