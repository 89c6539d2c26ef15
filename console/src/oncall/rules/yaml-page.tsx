// Definitions in and out as YAML.
import { useState } from "preact/hooks";
import { may } from "../../api/session";
import { download } from "../../download";
import { useAction } from "../../load";
import { Button, Card, Checkbox, ErrorNote, Page } from "../../ui";
import { exportYaml } from "../api";
import { YAML_TYPE } from "../definitions";
import { ChoiceField } from "../forms/inputs";
import { ImportCard } from "./import-card";
import { RuleTabs } from "./rule-state";
import { NewRuleButton } from "./rules-page";

const EXPORTS = {
  rule_group: "Rule groups, as a rule file",
  template_use: "Applied packs",
  contact: "Contacts",
  contact_group: "Contact groups",
  rota: "Rotas",
  rota_override: "Overrides of rotas",
  routing: "Routes",
  "": "Everything",
};

function ExportCard() {
  const [kind, setKind] = useState("rule_group");
  const [withFiles, setWithFiles] = useState(false);
  const { run, busy, error } = useAction(async () => {
    const yaml = await exportYaml({ kind, with_files: withFiles });
    if (!yaml.trim().includes("\n")) throw new Error("There is nothing of that kind to export.");
    download(`tocsin-${kind.replace("_", "-") || "alerting"}.yml`, yaml, YAML_TYPE);
  });
  return (
    <Card title="Export">
      <div class="stack">
        <ChoiceField
          label="What"
          hint="Secrets, such as webhook addresses, are left out. Another server asks for them when you import it."
          choices={EXPORTS}
          value={kind}
          onValue={setKind}
        />
        <Checkbox
          label="With what the configuration files define"
          checked={withFiles}
          onValue={setWithFiles}
        />
        <ErrorNote error={error} />
        <div>
          <Button icon="download" busy={busy} onClick={() => run()}>
            Download
          </Button>
        </div>
      </div>
    </Card>
  );
}

export function YamlPage() {
  return (
    <Page title="Rules" actions={<NewRuleButton />}>
      <RuleTabs current="Import and export" />
      <div class="columns">
        {may("alerting") && <ImportCard />}
        <ExportCard />
      </div>
    </Page>
  );
}
