// When an anomaly rule fires.
import type { Anomaly, Rule } from "../api";
import { patched, type Editing } from "../forms/edit";
import { ChoiceField } from "../forms/inputs";

const DIRECTIONS = { "": "Too high or too low", above: "Too high", below: "Too low" };
const SENSITIVITIES = { low: "Low: fewer alerts", "": "Medium", high: "High: more alerts" };

/** The default is chosen by leaving the key out. */
function choiceOf(text: string | undefined, usual: string): string {
  const word = text?.trim().toLowerCase() ?? "";
  return word === usual ? "" : word;
}

/** Such as "above its expected band, at low sensitivity". */
export function describeAnomaly({ direction, sensitivity }: Anomaly): string {
  const side = choiceOf(direction, "both") || "outside";
  return `${side} its expected band, at ${choiceOf(sensitivity, "medium") || "medium"} sensitivity`;
}

export function AnomalyFields({ value: { anomaly = {} }, onChange }: Editing<Rule>) {
  const change = (keys: Anomaly) => onChange({ anomaly: patched(anomaly, keys) });
  return (
    <>
      <p class="muted">
        Each series is judged against its own past: its level, its noise, and its daily and weekly
        rhythm. A new series learns for about five hours first.
      </p>
      <div class="form-grid">
        <ChoiceField
          label="When it is"
          choices={DIRECTIONS}
          value={choiceOf(anomaly.direction, "both")}
          onValue={(direction) => change({ direction })}
        />
        <ChoiceField
          label="Sensitivity"
          choices={SENSITIVITIES}
          value={choiceOf(anomaly.sensitivity, "medium")}
          onValue={(sensitivity) => change({ sensitivity })}
        />
      </div>
    </>
  );
}
