// What all kinds of definition share: where they come from, their YAML, disabling and deleting.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Save } from "../api/saving";
import { download } from "../download";
import { useLoadOnce } from "../load";
import { Badge, Button, CodeBlock, Dialog, Loaded, Note } from "../ui";
import { exportYaml, type DefinitionHead, type Kind } from "./api";
import { ActionButton, ConfirmButton } from "./forms/actions";
import { done } from "./forms/save";
import { losesSecrets, undoOf } from "./undo";
import { capitalised } from "./words";

export const YAML_TYPE = "application/yaml";

/** For a definition's "file:line". */
export function FileBadge({ file }: { file: string }) {
  return file ? <Badge title={`Read-only: defined in ${file}`}>from a file</Badge> : null;
}

export function DefinitionNotes({ of }: { of: DefinitionHead }) {
  // The server's messages start with the definition's name, which is in sight here.
  const brief = (text: string) =>
    capitalised(text.replace(/^[a-z ]+ "(?:[^"\\]|\\.)*"(, at |: )/, ""));
  return (
    <>
      {of.problem && <Note tone="critical">{brief(of.problem)}</Note>}
      {of.warnings.map((warning) => (
        <Note key={warning} tone="warning">
          {brief(warning)}
        </Note>
      ))}
    </>
  );
}

interface Named {
  kind: Kind;
  name: string;
}

function YamlDialog({ kind, name, onClose }: Named & { onClose: () => void }) {
  const yaml = useLoadOnce((signal) => exportYaml({ kind, name }, signal), [kind, name]);
  return (
    <Dialog title={`${name} as YAML`} onClose={onClose}>
      <Loaded from={yaml}>
        {(text) => (
          <div class="stack">
            <CodeBlock text={text} />
            <div>
              <Button icon="download" onClick={() => download(`${name}.yml`, text, YAML_TYPE)}>
                Download
              </Button>
            </div>
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

export function YamlButton({ kind, name, small }: Named & { small?: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button small={small} onClick={() => setOpen(true)}>
        YAML
      </Button>
      {open && <YamlDialog kind={kind} name={name} onClose={() => setOpen(false)} />}
    </>
  );
}

/** `consequence` is what deleting it leads to. `of` has its body. One from a file has only its YAML. */
export function DefinitionActions(props: {
  of: DefinitionHead;
  disabled: boolean | undefined;
  consequence: ComponentChildren;
  onChanged: () => void;
}) {
  const { of: before, onChanged } = props;
  const { kind, name, version, file } = before;
  const disabled = !props.disabled;
  const toggle: Save = async (saving) => {
    const after = await saving
      .write<DefinitionHead>("DefinitionService/SetDisabled", { kind, name, version, disabled })
      .finally(onChanged);
    done(`${disabled ? "Disabled" : "Enabled"} ${name}`, undoOf(before, after, onChanged));
  };
  const remove: Save = async (saving) => {
    await saving.write("DefinitionService/Delete", { kind, name, version }).finally(onChanged);
    done(`Deleted ${name}`, undoOf(before, undefined, onChanged));
  };
  return (
    <>
      <YamlButton small kind={kind} name={name} />
      {!file && (
        <>
          <ActionButton small label={disabled ? "Disable" : "Enable"} action={toggle} />
          <ConfirmButton small label="Delete" question={`Delete ${name}?`} action={remove}>
            {props.consequence}
            {losesSecrets(before) && " This cannot be undone."}
          </ConfirmButton>
        </>
      )}
    </>
  );
}

/** A name and a value on each line. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
