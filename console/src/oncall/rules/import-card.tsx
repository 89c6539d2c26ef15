// Checks a YAML text, shows what it would change, and imports it.
import { useRef, useState } from "preact/hooks";
import { ApiError, rpc } from "../../api/client";
import type { Save } from "../../api/saving";
import { plural } from "../../format/values";
import { useLeaveGuard } from "../../leave";
import { useAction } from "../../load";
import { Badge, Button, Card, ErrorNote, Field, Note, TextArea } from "../../ui";
import { exportYaml, listAll, type DefinitionHead } from "../api";
import { DefinitionNotes } from "../definitions";
import { canonical } from "../forms/edit";
import { done, failureText, useSave } from "../forms/save";
import { losesSecrets } from "../undo";
import { decodeText } from "./decode-text";

interface Imported {
  definitions: DefinitionHead[];
}

interface Outcome {
  yaml: string;
  imported: boolean;
  definitions: (DefinitionHead & { replaces?: DefinitionHead })[];
}

const listStored = () => listAll<DefinitionHead>("DefinitionService/List", "definitions", {});

const namesake = (all: DefinitionHead[], { kind, name }: DefinitionHead) =>
  all.find((other) => other.kind === kind && other.name === name && !other.file);

async function check(yaml: string): Promise<Outcome> {
  const stored = await listStored();
  const { definitions } = await rpc<Imported>("DefinitionService/Import", { yaml, dry_run: true });
  return {
    yaml,
    imported: false,
    definitions: definitions.map((each) => ({ ...each, replaces: namesake(stored, each) })),
  };
}

const effectsOf = ({ definitions }: Outcome) =>
  canonical(definitions.map(({ name, warnings, replaces }) => [name, warnings, replaces?.version]));

/** The definitions that it replaces, as a text that can be imported. */
async function exportReplaced({ definitions }: Outcome): Promise<string> {
  const replaced = definitions.filter((each) => each.replaces);
  const texts = await Promise.all(replaced.map(({ kind, name }) => exportYaml({ kind, name })));
  return texts.join("---\n");
}

/** Deletes what was new: first those that no other uses, and then what they used. */
function undoOfImport(made: DefinitionHead[], checked: Outcome, replacedYaml: string): Save {
  const isNew = (each: DefinitionHead) =>
    !namesake(
      checked.definitions.flatMap((d) => d.replaces ?? []),
      each,
    );
  return async (saving) => {
    const stored = await saving.read("stored", listStored);
    const changed = made.find((each) => namesake(stored, each)?.version !== each.version);
    if (changed) throw new Error(`${changed.name} has been changed since`);
    if (replacedYaml) await saving.write("DefinitionService/Import", { yaml: replacedYaml });
    for (let left = made.filter(isNew); left.length > 0;) {
      const used: DefinitionHead[] = [];
      for (const each of left) {
        const { kind, name, version } = each;
        await saving
          .write("DefinitionService/Delete", { kind, name, version })
          .catch((error: unknown) => {
            const inUse = error instanceof ApiError && error.code === "FAILED_PRECONDITION";
            if (!inUse || used.push(each) === left.length) throw error;
          });
      }
      left = used;
    }
  };
}

function ImportOutcome({ imported, definitions }: Outcome) {
  const count = plural(definitions.length, "definition");
  const warnings = definitions.flatMap((each) => each.warnings).length;
  const verdict =
    warnings > 0
      ? `It holds ${count}, with ${plural(warnings, "warning")} below.`
      : `It is valid, and holds ${count}.`;
  return (
    <>
      <Note tone={imported ? "ok" : warnings > 0 ? "warning" : "info"}>
        {imported ? `Imported ${count}.` : `${verdict} Nothing has changed yet.`}
      </Note>
      <ul class="plain-list">
        {definitions.map((each) => (
          <li key={each.kind + each.name} class="rows">
            <div class="row">
              <strong>{each.name}</strong>
              <span class="muted">{each.kind.replace("_", " ")}</span>
              <Badge tone={each.replaces ? "warning" : "neutral"}>
                {each.replaces ? (imported ? "replaced" : "will be replaced") : "new"}
              </Badge>
            </div>
            <DefinitionNotes of={each} />
          </li>
        ))}
      </ul>
    </>
  );
}

export function ImportCard() {
  const [yaml, setYaml] = useState("");
  const [outcome, setOutcome] = useState<Outcome>();
  const picker = useRef<HTMLInputElement>(null);
  const current = outcome?.yaml === yaml ? outcome : undefined;
  const checked = current?.imported === false ? current : undefined;
  const { busy, error, run } = useSave();
  useLeaveGuard(() => yaml.trim() !== "" && !current?.imported);

  const send: Save = async (saving) => {
    if (!checked) return setOutcome(await check(yaml));
    const now = await saving.read("check", () => check(yaml));
    if (effectsOf(now) !== effectsOf(checked)) {
      setOutcome(now);
      throw new Error("Nothing was imported: someone has changed what it replaces. Look again.");
    }
    const replacedYaml = await saving.read("replaced", () => exportReplaced(now));
    const { definitions } = await saving.write<Imported>("DefinitionService/Import", { yaml });
    setOutcome({ ...now, imported: true });
    const stored = await listStored().catch(() => []);
    const final = now.definitions.some((each) =>
      losesSecrets(each.replaces, namesake(stored, each)),
    );
    const undo = undoOfImport(definitions, now, replacedYaml);
    done(
      "The import is in effect",
      final ? undefined : (undoing) => undo(undoing).then(() => setOutcome(undefined)),
    );
  };
  const open = useAction(async (file: File) => setYaml(decodeText(await file.arrayBuffer())));
  const picked = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    if (input.files?.[0]) open.run(input.files[0]);
    input.value = "";
  };
  const warns = checked?.definitions.some((each) => each.warnings.length > 0);
  return (
    <Card
      title="Import"
      actions={
        <Button small onClick={() => picker.current?.click()}>
          Open a file
        </Button>
      }
    >
      <div class="rows">
        <input ref={picker} hidden type="file" aria-label="File to import" onChange={picked} />
        <Field
          label="YAML"
          hint="Prometheus's rule files, PrometheusRule objects, or an export. What has the same name is replaced, but each object keeps its own groups."
        >
          <TextArea
            class="mono"
            rows={14}
            wrap="off"
            placeholder={"groups:\n  - name: …"}
            value={yaml}
            onValue={setYaml}
          />
        </Field>
        <ErrorNote error={open.error ?? (error === undefined ? undefined : failureText(error))} />
        {current && <ImportOutcome {...current} />}
        <div>
          <Button
            kind="primary"
            busy={busy}
            disabled={!yaml.trim() || current?.imported}
            // A double click on Check must not import too.
            onClick={(event) => event.detail < 2 && run(send)}
          >
            {!checked ? "Check" : warns ? "Import anyway" : "Import"}
          </Button>
        </div>
      </div>
    </Card>
  );
}
