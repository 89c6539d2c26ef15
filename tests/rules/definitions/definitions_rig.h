// Definitions on a store in memory, driven by YAML text.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.h"
#include "rules/definitions/definition_text.h"
#include "rules/definitions/definitions.h"
#include "tests/support/status_matchers.h"

namespace tocsin::rules {

class DefinitionsTest : public testing::Test {
 protected:
  using Mode = DefinitionWrite::Mode;

  static constexpr std::string_view kTeam = R"(
contacts: [{name: on-call, webhook: "https://example.org/hook/token-1"}]
contact_groups: [{name: team, contacts: [on-call]}]
groups: [{name: gpu, rules: [{alert: Hot, expr: t > 90, notify: [team]}]}]
)";

  DefinitionsTest() { Start(""); }

  static AlertingConfig Files(std::string_view text) {
    return ParseAlertingConfig(ParseYaml(text, "tocsin.yml").value(), ".").value();
  }

  // Starts again from what is stored, with this tocsin.yml.
  void Start(std::string_view files) {
    definitions_ = Definitions::Open(*store_, clock_, Files(files), options_).value();
    applied_ = definitions_->Config();
    EXPECT_OK(CheckAlertingConfig(applied_));
    definitions_->ApplyChangesWith([this](AlertingConfig config) {
      applied_ = std::move(config);
      return CheckAlertingConfig(applied_);
    });
  }

  absl::Status Import(std::string_view text, std::string_view workspace = "default",
                      Commit commit = Commit::kYes) {
    ASSIGN_OR_RETURN(const std::vector<DefinitionWrite> writes, ParseDefinitions(text, options_));
    return definitions_->Write(workspace, writes, commit).status();
  }

  absl::Status Write(DefinitionKind kind, std::string_view body, Mode mode, uint64_t version = 0) {
    const DefinitionWrite write{kind, ParseDefinitionBody(body, options_).value(), mode, version};
    return definitions_->Write("default", {&write, 1}).status();
  }

  Definition Get(DefinitionKind kind, const std::string& name) const {
    return definitions_->Get("default", {kind, name}).value();
  }

  absl::Status Delete(DefinitionKind kind, const std::string& name, uint64_t version = 0) {
    return definitions_->Delete("default", {kind, name}, version).status();
  }

  std::string Export(std::string_view workspace = "default") const {
    return FormatDefinitions(definitions_->List(workspace, {}));
  }

  // Of the rules that would be checked.
  std::string ActiveRules() const {
    std::vector<std::string> names;
    std::vector<std::string> warnings;
    const std::vector<RuleGroup> groups = ResolveGroups(applied_, warnings).value();
    for (const RuleGroup& group : groups) {
      for (const RulePtr& rule : group.rules) {
        if (!rule->disabled) names.push_back(group.workspace + ":" + rule->name);
      }
    }
    return Join(names, " ");
  }

  ManualClock clock_{1000};
  std::unique_ptr<KeyValueStore> store_ = NewMemoryKeyValueStore();
  DefinitionOptions options_;
  std::unique_ptr<Definitions> definitions_;
  AlertingConfig applied_;
};

}  // namespace tocsin::rules
