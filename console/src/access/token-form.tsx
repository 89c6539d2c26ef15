import { useState } from "preact/hooks";
import { ApiError, rpc } from "../api/client";
import { ALL_WORKSPACES, type Grant, type Role } from "../api/session";
import { FormDialog } from "../oncall/forms/actions";
import { removed, replaced } from "../oncall/forms/edit";
import { AddButton, RemoveButton, TextField } from "../oncall/forms/inputs";
import { currentWorkspace } from "../router";
import { Field, Note, Select } from "../ui";
import type { Token } from "./api";
import { LOCK_OUT } from "./lock-out";

const ROLES = [
  { value: "read", label: "read" },
  { value: "write", label: "write: send samples" },
  { value: "alerting", label: "alerting: read, change rules" },
  { value: "admin", label: "admin: everything" },
];

const LIFETIMES = [
  { value: "", label: "Never" },
  ...[1, 7, 30, 90, 365].map((days) => ({
    value: `${days}d`,
    label: days === 1 ? "In a day" : `In ${days} days`,
  })),
];

export interface NewToken {
  token: Token;
  secret: string;
}

function GrantFields({ grants, onGrants }: { grants: Grant[]; onGrants: (all: Grant[]) => void }) {
  return (
    <>
      {grants.map((grant, i) => (
        <div class="grant" key={i}>
          <Field label="Role">
            <Select
              value={grant.role}
              options={ROLES}
              onValue={(role) => onGrants(replaced(grants, i, { ...grant, role: role as Role }))}
            />
          </Field>
          <TextField
            label="Workspace, or *"
            required
            value={grant.workspace}
            onValue={(name) => onGrants(replaced(grants, i, { ...grant, workspace: name.trim() }))}
          />
          {grants.length > 1 && (
            <RemoveButton what="this role" onClick={() => onGrants(removed(grants, i))} />
          )}
        </div>
      ))}
      <AddButton onClick={() => onGrants([...grants, { role: "read", workspace: "" }])}>
        Add a role
      </AddButton>
    </>
  );
}

interface TokenFormProps {
  /** Whether it is the server's first, which must be an admin of all workspaces. */
  first: boolean;
  onMade: (made: NewToken) => Promise<void>;
  onClose: () => void;
}

export function TokenForm({ first, onMade, onClose }: TokenFormProps) {
  const [name, setName] = useState("");
  const [expiresIn, setExpiresIn] = useState("");
  const [grants, setGrants] = useState<Grant[]>([
    first
      ? { role: "admin", workspace: ALL_WORKSPACES }
      : { role: "read", workspace: currentWorkspace() },
  ]);
  // The server keeps no secret, so it cannot give the answer a second time.
  const create = () =>
    rpc<NewToken>("AccessService/CreateToken", { name: name.trim(), grants, expires_in: expiresIn })
      .catch((error: unknown) => {
        if (!(error instanceof ApiError) || error.status !== 0) throw error;
        throw new Error(
          `${error.message} If the token was made after all, its secret is lost: revoke it, and make another.`,
        );
      })
      .then(onMade);
  return (
    <FormDialog
      title="New token"
      submitLabel="Create"
      value={[name, grants, expiresIn]}
      action={create}
      onClose={onClose}
    >
      {first && (
        <Note tone="warning">
          The first token is an admin of all workspaces, and turns sign-in on for good. From then on
          every sender of samples, and Grafana, needs a token too.
        </Note>
      )}
      <TextField
        label="Name"
        hint="A person or a program. Its changes are recorded under this name."
        required
        value={name}
        onValue={setName}
      />
      {!first && <GrantFields grants={grants} onGrants={setGrants} />}
      <Field label="Expires">
        <Select value={expiresIn} onValue={setExpiresIn} options={LIFETIMES} />
      </Field>
      {first && expiresIn && (
        <Note tone="warning">When it expires, there may be no admin left. {LOCK_OUT}</Note>
      )}
    </FormDialog>
  );
}
