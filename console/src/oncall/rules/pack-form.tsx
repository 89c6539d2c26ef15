// Applies a pack with its parameters, or changes how it is applied.
import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { useLoadOnce } from "../../load";
import { href, navigate, useParam } from "../../router";
import { Button, Card, Checkbox, Loaded, Note, Page } from "../../ui";
import {
  saveDefinition,
  type DefinitionHead,
  type JsonObject,
  type RuleTemplate,
  type TemplateUse,
} from "../api";
import { isObject, patched, textOf, toggled, type Editing } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import { TextField } from "../forms/inputs";
import { done } from "../forms/save";
import { undoOf } from "../undo";
import { BacktestCard, useBacktest } from "./backtest";
import { alertNames, loadPacks } from "./packs-page";
import { ruleCrumbs } from "./rule-state";
import { HoursCard, WhoCard } from "./telling-fields";

type PartProps = Editing<TemplateUse> & { pack: RuleTemplate };

/** A lookup may be stored as a map, and is typed as `a=1, b=2`. */
function parameterText(value: unknown): string {
  if (!isObject(value)) return textOf(value);
  return textOf(Object.entries(value).map(([name, number]) => `${name}=${textOf(number)}`));
}

function Parameters({ pack, value, onChange }: PartProps) {
  const params = value.params ?? {};
  const specs = Object.entries(pack.params ?? {}).sort(([a], [b]) => a.localeCompare(b));
  if (specs.length === 0) return null;
  return (
    <Card title="Parameters">
      <div class="parameters">
        {specs.map(([name, written]) => {
          const spec = isObject(written) ? written : { default: written };
          return (
            <TextField
              key={name}
              label={name}
              hint={textOf(spec.description)}
              placeholder={parameterText(spec.default)}
              required={spec.default === undefined || spec.default === null}
              value={parameterText(params[name])}
              onValue={(text) =>
                onChange({ params: patched<JsonObject>(params, { [name]: text }) })
              }
            />
          );
        })}
      </div>
    </Card>
  );
}

function RuleChoices({ pack, value, onChange }: PartProps) {
  const off = value.disabled_rules ?? [];
  return (
    <Card title="Alerts">
      <div class="choice-columns">
        {alertNames(pack).map((name) => (
          <Checkbox
            key={name}
            label={name}
            checked={!off.includes(name)}
            onValue={(on) => onChange({ disabled_rules: toggled(off, name, !on) })}
          />
        ))}
      </div>
    </Card>
  );
}

function PackForm({
  pack,
  initial,
  stored,
  reload,
}: {
  pack: RuleTemplate;
  initial: TemplateUse;
  stored?: DefinitionHead;
  reload: () => void;
}) {
  const [use, setUse] = useState(initial);
  // A whole pack takes too long to test again at each key.
  const [tested, setTested] = useState<string>();
  const request = JSON.stringify({ template_use: { ...use, disabled: false } });
  const backtest = useBacktest(tested === request ? request : undefined);
  const editing = {
    pack,
    value: use,
    onChange: (change: Partial<TemplateUse>) => setUse((old) => patched(old, change)),
  };
  const save: Save = async (saving) => {
    const saved = await saveDefinition("template_use", use, stored, saving);
    done(stored ? `Saved ${saved.name}` : `Applied ${pack.name}`, undoOf(stored, saved));
    navigate("/rules", { group: saved.name });
  };
  return (
    <EditForm
      value={use}
      save={save}
      reload={reload}
      saveLabel={stored ? "Save" : "Apply the pack"}
      cancelHref={href("/rules/packs")}
    >
      <div class="columns">
        <div class="stack">
          <WhoCard {...editing} />
          <Parameters {...editing} />
          <HoursCard {...editing} />
        </div>
        <div class="stack">
          <RuleChoices {...editing} />
          <BacktestCard load={backtest}>
            <Button onClick={() => setTested(request)}>Run the backtest</Button>
          </BacktestCard>
          {!stored && (
            <Card>
              <TextField
                label="Name of its rule group"
                placeholder={pack.name}
                value={use.name}
                onValue={(name) => editing.onChange({ name })}
              />
            </Card>
          )}
        </div>
      </div>
    </EditForm>
  );
}

export function PackPage() {
  const [packName] = useParam("pack");
  const [useName] = useParam("use");
  const load = useLoadOnce(loadPacks, []);
  const stored = load.data?.uses.find((use) => use.name === useName && !use.file);
  const pack = load.data?.templates.find(
    ({ name }) => name === (stored?.template_use.template ?? packName),
  )?.rule_template;
  return (
    <Page
      title={useName ? `Edit ${useName}` : `Apply ${packName}`}
      subtitle={pack?.description}
      crumbs={[...ruleCrumbs(), { label: "Packs", href: href("/rules/packs") }]}
    >
      <Loaded from={load}>
        {({ uses }) => {
          if (!pack)
            return (
              <Note tone="warning">
                There is no such pack, or a file applies it and it is read-only.
              </Note>
            );
          const earlier = uses.filter((use) => use.template_use.template === pack.name).length;
          const blank = {
            template: pack.name,
            name: earlier > 0 ? `${pack.name}-${earlier + 1}` : undefined,
          };
          return (
            <PackForm
              key={`${pack.name}/${stored?.name}/${stored?.version}`}
              pack={pack}
              initial={stored?.template_use ?? blank}
              stored={stored}
              reload={load.reload}
            />
          );
        }}
      </Loaded>
    </Page>
  );
}
