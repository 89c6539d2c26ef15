import { currentWorkspace, useLocation } from "../router";
import { Store, useStore } from "../store";
import { Button } from "./button";

interface ToastOptions {
  action?: { label: string; run: () => void };
  /** Until it is closed, or replaced. */
  stays?: boolean;
}

const SHOWN_MS = 4000;
const SHOWN_WITH_ACTION_MS = 15_000;
const shown = new Store<(ToastOptions & { text: string; workspace: string }) | undefined>(
  undefined,
);
let timer: ReturnType<typeof setTimeout> | undefined;

const close = () => shown.set(undefined);

/** Confirms briefly that something was done. An error belongs next to its cause, if it has one. */
export function toast(text: string, options: ToastOptions = {}): void {
  shown.set({ text, workspace: currentWorkspace(), ...options });
  clearTimeout(timer);
  if (!options.stays) timer = setTimeout(close, options.action ? SHOWN_WITH_ACTION_MS : SHOWN_MS);
}

export function Toasts() {
  const { text, workspace, action, stays } = useStore(shown) ?? {};
  useLocation();
  return (
    <div class="toasts" role="status">
      {/* Its action would reach into the wrong workspace. */}
      {workspace === currentWorkspace() && (
        <div class="toast">
          <span>{text}</span>
          {action && (
            // The second half of a double tap was meant for what lay here before.
            <Button small onClick={(event) => event.detail < 2 && action.run()}>
              {action.label}
            </Button>
          )}
          {(action ?? stays) && <Button small icon="close" title="Dismiss" onClick={close} />}
        </div>
      )}
    </div>
  );
}
