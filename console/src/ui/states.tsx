// What a view shows when it has no data: not yet, not at all, or because of an error.
import type { ComponentChildren } from "preact";
import { formatTime } from "../format/time";
import { staleData, type Load } from "../load";
import { refreshNow } from "../refresh";
import { useStore } from "../store";
import type { Tone } from "./badge";
import { Button } from "./button";
import { Icon, type IconName } from "./icon";

interface EmptyProps {
  title: string;
  icon?: IconName;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ title, icon, action, children }: EmptyProps) {
  return (
    <div class="empty">
      {icon && <Icon name={icon} />}
      <strong>{title}</strong>
      {children && <div class="muted">{children}</div>}
      {action && <div class="row">{action}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="progressbar" aria-label="Loading">
      <span class="spinner" /> Loading…
    </div>
  );
}

export function Note({ tone = "info", children }: { tone?: Tone; children: ComponentChildren }) {
  const icon = tone === "ok" ? "check" : tone === "info" || tone === "neutral" ? "info" : "warning";
  return (
    <div class={`note tone-${tone}`} role={tone === "critical" ? "alert" : undefined}>
      <Icon name={icon} />
      <div class="note-text">{children}</div>
    </div>
  );
}

/** Nothing without an error. */
export function ErrorNote({ error, retry }: { error: string | undefined; retry?: () => void }) {
  if (!error) return null;
  return (
    <Note tone="critical">
      <div class="row">
        <span class="error-text">{error}</span>
        {retry && (
          <Button small onClick={retry}>
            Try again
          </Button>
        )}
      </div>
    </Note>
  );
}

/** Shows the data once it is there. Stale data stays, greyed, and the shell says why. */
export function Loaded<T>(props: { from: Load<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, loading, stale, reload } = props.from;
  const isExplained = useStore(staleData).some((one) => one.error === error);
  return (
    <>
      {!(stale && isExplained) && (
        <ErrorNote error={stale && error ? `Not up to date: ${error}` : error} retry={reload} />
      )}
      {data === undefined ? (
        loading && <Loading />
      ) : (
        <div class={stale ? "loaded stale" : "loaded"} aria-busy={loading}>
          {props.children(data)}
        </div>
      )}
    </>
  );
}

/** Says, for the whole page, that some of what it shows is old. */
export function StaleNote() {
  const all = useStore(staleData);
  if (all.length === 0) return null;
  const sinceMs = Math.min(...all.map((one) => one.sinceMs));
  const error = all.find((one) => one.error)?.error;
  return (
    <div class="stale-note">
      <ErrorNote
        error={`Not up to date since ${formatTime(sinceMs)}. ${error ?? "The server is slow to answer."}`}
        retry={error ? refreshNow : undefined}
      />
    </div>
  );
}
