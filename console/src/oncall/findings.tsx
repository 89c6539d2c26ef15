// The server's answers to "why?".
import { href } from "../router";
import { Icon, type Tone } from "../ui";
import type { Finding } from "./api";
import { inViewerZone } from "./words";

const TROUBLE = /^(delivery_failed|reaches_no_one|no_one_on_call|rule_fails|compares_histogram)$/;
const DOUBT =
  /^(no_such_|no_series|no_result|no_data|runs_late|flaps|samples_late|not_checked|fell_back|contact_disabled)/;

function toneOf(code: string): Tone {
  if (TROUBLE.test(code)) return "critical";
  if (DOUBT.test(code)) return "warning";
  return code === "delivered" || code === "resolved" ? "ok" : "neutral";
}

/** The server names a silence by its id. */
function withSilenceLinks(text: string) {
  return text
    .split(/(silenced by )([\da-f-]{36})/)
    .map((piece, index) =>
      index % 3 === 2 ? <a href={href(`/silences/${piece}`)}>this silence</a> : piece,
    );
}

export function Findings({ findings }: { findings: readonly Finding[] }) {
  return (
    <ul class="findings">
      {findings.map(({ code, text }, index) => {
        const tone = toneOf(code);
        return (
          <li key={index} class={`tone-${tone}`}>
            <Icon name={tone === "ok" ? "check" : tone === "neutral" ? "info" : "warning"} />
            <span>{withSilenceLinks(inViewerZone(text))}</span>
          </li>
        );
      })}
    </ul>
  );
}
