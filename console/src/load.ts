// Hooks that tie calls of the API to a component's life.
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./api/client";
import { serverNow } from "./clock";
import { useBeat } from "./refresh";
import { Store } from "./store";

export interface Load<T> {
  /** The latest answer. It stays during a reload, and when a reload of the same thing fails. */
  data: T | undefined;
  error: string | undefined;
  /** Whether the first answer for the present `deps` is still to come. */
  loading: boolean;
  /** Whether `data` may no longer be so: its refresh has failed, or is overdue. */
  stale: boolean;
  reload: () => void;
}

export interface StaleData {
  /** When it was last known to be so. */
  sinceMs: number;
  /** Undefined while the answer may still come. */
  error: string | undefined;
}

/** All that is shown though it is stale. The shell says so, once for the whole page. */
export const staleData = new Store<readonly StaleData[]>([]);

interface Outcome<T> {
  deps: readonly unknown[];
  answer?: { data: T; askedMs: number; tookMs: number };
  error?: string;
  overdue?: boolean;
}

type Ask<T> = (signal: AbortSignal) => Promise<T>;

interface LoadOptions {
  /** False while there is no need to refresh, as for a chart that is out of sight. */
  live?: boolean;
  /** For what costs the server too much to ask at each refresh. */
  everyMs?: number;
}

const OVERDUE_MS = 3000;
/** A tab that was hidden for so long has nothing to show that can be trusted. */
const LONG_AGO_MS = 300_000;

/** How long a refresh may take before the answer that it replaces counts as stale. */
function patienceAfter({ askedMs, tookMs }: { askedMs: number; tookMs: number }): number {
  return serverNow() - askedMs > LONG_AGO_MS ? 500 : Math.max(OVERDUE_MS, 2 * tookMs);
}

const same = (a: readonly unknown[], b: readonly unknown[]) =>
  a.length === b.length && a.every((value, i) => Object.is(value, b[i]));

/** Calls `ask` whenever `deps` change, and at each refresh. */
export function useLoad<T>(
  ask: Ask<T>,
  deps: readonly unknown[],
  { live = true, everyMs = 0 }: LoadOptions = {},
): Load<T> {
  const [outcome, setOutcome] = useState<Outcome<T>>();
  const latest = useRef({ ask, deps, live, outcome });
  const stableDeps = same(deps, latest.current.deps) ? latest.current.deps : deps;
  latest.current = { ask, deps: stableDeps, live, outcome };
  const running = useRef<AbortController>();

  const reload = useCallback(() => {
    running.current?.abort();
    const call = (running.current = new AbortController());
    const { ask, deps, live, outcome } = latest.current;
    const [askedMs, started] = [serverNow(), performance.now()];
    const markOverdue = () => {
      if (!call.signal.aborted) setOutcome((old) => old && { ...old, overdue: true });
    };
    const isRefresh = live && outcome?.deps === deps;
    const timer =
      isRefresh && outcome.answer
        ? setTimeout(markOverdue, patienceAfter(outcome.answer))
        : undefined;
    const settle = (next: (old?: Outcome<T>) => Outcome<T>) => {
      clearTimeout(timer);
      if (call.signal.aborted) return;
      running.current = undefined;
      setOutcome(next);
    };
    Promise.resolve(call.signal)
      .then(ask)
      .then(
        (data) =>
          settle(() => ({ deps, answer: { data, askedMs, tookMs: performance.now() - started } })),
        (error) =>
          settle((old) => ({
            deps,
            answer: old?.deps === deps ? old.answer : undefined,
            error: messageOf(error),
          })),
      );
  }, []);

  useEffect(() => {
    reload();
    return () => running.current?.abort();
  }, [stableDeps, reload]);

  // A slow call is left to finish: starting it again at each beat would starve it.
  const beat = useBeat();
  useEffect(() => {
    const { answer, error } = latest.current.outcome ?? {};
    const isRecent = everyMs > 0 && !error && answer && serverNow() - answer.askedMs < everyMs;
    if (live && !running.current && !isRecent) reload();
  }, [beat, live, everyMs, reload]);

  const loading = outcome?.deps !== stableDeps;
  const error = loading ? undefined : outcome.error;
  const sinceMs = error || outcome?.overdue ? outcome?.answer?.askedMs : undefined;
  useLayoutEffect(() => {
    if (sinceMs === undefined || !live) return;
    const own = { sinceMs, error };
    staleData.set([...staleData.value, own]);
    return () => staleData.set(staleData.value.filter((other) => other !== own));
  }, [sinceMs, error, live]);
  return { data: outcome?.answer?.data, error, loading, stale: sinceMs !== undefined, reload };
}

/** For what must not be asked again unbidden: the start of a form, a backtest, a test notice. */
export const useLoadOnce = <T>(ask: Ask<T>, deps: readonly unknown[]): Load<T> =>
  useLoad(ask, deps, { live: false });

export interface Action<Args extends unknown[]> {
  /** Does nothing while an earlier run is under way. */
  run: (...args: Args) => void;
  busy: boolean;
  error: string | undefined;
}

export function useAction<Args extends unknown[]>(
  act: (...args: Args) => Promise<unknown>,
): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const underWay = useRef(false);
  const finish = (error?: string) => {
    underWay.current = false;
    setState({ busy: false, error });
  };
  const run = (...args: Args) => {
    if (underWay.current) return;
    underWay.current = true;
    setState({ busy: true });
    act(...args).then(
      () => finish(),
      (error) => finish(messageOf(error)),
    );
  };
  return { run, busy: state.busy, error: state.error };
}

/** `value`, once it has stayed the same for a while. */
export function useDebounced<T>(value: T, delayMs = 300): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(() => value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}
