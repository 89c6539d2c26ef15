// The entry of editor.js. It shares no module with the rest of the console.
import {
  autocompletion,
  acceptCompletion,
  closeBrackets,
  closeBracketsKeymap,
  currentCompletions,
  selectedCompletionIndex,
  setSelectedCompletion,
} from "@codemirror/autocomplete";
import {
  defaultKeymap,
  history,
  historyKeymap,
  insertNewlineAndIndent,
} from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { PromQLExtension } from "@prometheus-io/codemirror-promql";
import { look } from "./look";
import { placeOfError } from "./place";

interface Owner {
  label: string;
  value: string;
  placeholder?: string;
  onValue: (value: string) => void;
  onRun?: () => void;
}

export interface Editor {
  show: (value: string, error: string | undefined) => void;
  destroy: () => void;
}

type Send = (path: string, init?: RequestInit) => Promise<Response>;

function promql(send: Send) {
  const fetchFn = (input: RequestInfo, init?: RequestInit) =>
    send(typeof input === "string" ? input : input.url, init);
  // The server alone says what is wrong with a query, so that the two never disagree.
  return new PromQLExtension()
    .activateLinter(false)
    .setComplete({ remote: { url: ".", fetchFn, httpErrorHandler: () => undefined } })
    .asExtension();
}

/** Takes the one that is selected, or else the first on offer. */
function takeCompletion(view: EditorView): boolean {
  if (currentCompletions(view.state).length === 0) return false;
  if (selectedCompletionIndex(view.state) === null)
    view.dispatch({ effects: setSelectedCompletion(0) });
  return acceptCompletion(view);
}

export function createEditor(host: HTMLElement, owner: () => Owner, send: Send): Editor {
  const run = () => {
    owner().onRun?.();
    return owner().onRun !== undefined;
  };
  // In a shadow tree CodeMirror needs no <style> element, which the page's policy forbids.
  const root = host.attachShadow({ mode: "open", delegatesFocus: true });
  let known = owner().value;
  const view = new EditorView({
    root,
    parent: root,
    doc: known,
    extensions: [
      look,
      history(),
      bracketMatching(),
      closeBrackets(),
      // Nothing is selected at first, so Enter runs what was typed.
      autocompletion({ icons: false, selectOnOpen: false, interactionDelay: 0 }),
      promql(send),
      placeholder(owner().placeholder ?? "A PromQL query"),
      keymap.of([
        { key: "Enter", run, shift: insertNewlineAndIndent },
        { key: "Mod-Enter", run },
        { key: "Tab", run: takeCompletion },
        ...closeBracketsKeymap,
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": owner().label }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged && state.doc.toString() !== known)
          owner().onValue((known = state.doc.toString()));
      }),
    ],
  });
  return {
    show(value, error = "") {
      if (value !== known) {
        const insert = view.state.toText(value);
        known = insert.toString();
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
      }
      const place = placeOfError(view.state.doc.toString(), error);
      const marks = place ? [{ ...place, severity: "error" as const, message: error }] : [];
      view.dispatch(setDiagnostics(view.state, marks));
    },
    destroy: () => view.destroy(),
  };
}
