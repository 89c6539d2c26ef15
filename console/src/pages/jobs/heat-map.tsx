// Every card as a cell in its node's row. Blue is the value; red and amber mark a remark.
import { useState } from "preact/hooks";
import { distinguish } from "../../format/labels";
import { formatValue, guessUnit, plural, type Unit } from "../../format/values";
import { Button } from "../../ui";
import { IDENTITY, NAME_OF, keyOf, pick, useLinker } from "../shared/identity";
import { formatQuantity, type Quantity } from "../shared/readings";
import { holderName, isInUse, type GpuCard } from "./cards";
import { HOT_CELSIUS } from "./quantities";

const NODES_AT_A_TIME = 48;
const COOL_CELSIUS = 25;
const SIGNS: Partial<Record<Unit, string>> = { percent: "%", celsius: "°", watts: " W" };

function scaleOf(quantity: Quantity, cards: readonly GpuCard[]): [number, number] {
  const unit = guessUnit(quantity.name);
  if (unit === "percent") return [0, 100];
  if (unit === "celsius") return [COOL_CELSIUS, HOT_CELSIUS];
  return [0, cards.reduce((most, { values }) => Math.max(most, values[quantity.name] || 0), 1)];
}

function groupByNode(cards: readonly GpuCard[]): [string, GpuCard[]][] {
  const nodes = new Map<string, GpuCard[]>();
  for (const card of cards) {
    const key = keyOf(card.labels, IDENTITY.node);
    nodes.set(key, [...(nodes.get(key) ?? []), card]);
  }
  if (nodes.size <= NODES_AT_A_TIME) return [...nodes];
  // Not all are in sight, so those with a remark come first.
  const isPlain = (own: GpuCard[]) => Number(own.every((card) => !card.remark));
  return [...nodes].sort(([, a], [, b]) => isPlain(a) - isPlain(b));
}

export function HeatMap({ cards, quantity }: { cards: readonly GpuCard[]; quantity: Quantity }) {
  const link = useLinker();
  const [limit, setLimit] = useState(NODES_AT_A_TIME);
  const [low, high] = scaleOf(quantity, cards);
  const nodes = groupByNode(cards);
  const columns = Math.min(
    8,
    nodes.reduce((most, [, own]) => Math.max(most, own.length), 4),
  );

  const places = nodes.map(([, own]) => pick(own[0]?.labels ?? {}, IDENTITY.node));
  const nodeNames = distinguish(places.map(NAME_OF.node), places);

  const cell = (card: GpuCard) => {
    const { key, name, labels, values, remark } = card;
    const value = values[quantity.name];
    const heat = Math.min(Math.max(((value ?? low) - low) / (high - low) || 0, 0), 1);
    const about = [name, formatQuantity(quantity, value), holderName(card), remark?.text ?? []]
      .flat()
      .join(" · ");
    const look = remark ? `marked-${remark.tone}` : isInUse(card) || heat >= 0.3 ? "" : "free";
    return (
      <a
        key={key}
        class={`heat-cell ${look}`}
        style={{ "--heat": `${heat * 100}%` }}
        href={link("card", labels)}
        title={about}
        aria-label={about}
      >
        <span>
          {formatValue(value && Math.round(value))}
          {value !== undefined && <span class="wide-only">{SIGNS[guessUnit(quantity.name)]}</span>}
        </span>
      </a>
    );
  };

  return (
    <div class="stack">
      <div class="heat-map" style={{ "--columns": String(columns) }}>
        {nodes.slice(0, limit).map(([key, own], i) => {
          const holders = [...new Set(own.map(holderName))];
          const jobs = holders.filter((holder) => holder !== "free").join(", ");
          return (
            <div key={key} class="heat-node">
              <a class="heat-name" href={link("node", places[i] ?? {})} title={jobs}>
                <span class="line-name">{nodeNames[i]}</span>
                <span class="line-name muted">{jobs || "free"}</span>
              </a>
              <div class="heat-cells">{own.map(cell)}</div>
            </div>
          );
        })}
      </div>
      <div class="row heat-key muted small">
        <span>
          {formatQuantity(quantity, low)} <i class="ramp" /> {formatQuantity(quantity, high)}
        </span>
        <span>
          <i class="marked-critical" /> hot, unhealthy or missing
        </span>
        <span>
          <i class="marked-warning" /> out of step with its job
        </span>
        <span class="spacer">
          <i class="free" /> free
        </span>
        {nodes.length > limit && (
          <Button small onClick={() => setLimit(limit * 4)}>
            {plural(nodes.length - limit, "more node")}
          </Button>
        )}
      </div>
    </div>
  );
}
