// The heat map of a scope's cards, beside their ranking.
import { useParam } from "../../router";
import { Card, Note, Segmented, Select } from "../../ui";
import { IDENTITY, keyOf, useLinker } from "../shared/identity";
import { Meter } from "../shared/meter";
import { formatQuantity, type Quantity } from "../shared/readings";
import { CARD_QUANTITIES, holderName, type GpuCard } from "./cards";
import { HeatMap } from "./heat-map";
import "./jobs.css";
import { HEALTH, USE } from "./quantities";

const REMARKS_SHOWN = 4;

/** The cards of a node that share a remark, as all of a missing node do, share a line. */
export function Remarks({ cards }: { cards: readonly GpuCard[] }) {
  const link = useLinker();
  const lines = new Map<string, { first: GpuCard; count: number }>();
  for (const tone of ["critical", "warning"]) {
    for (const card of cards.filter(({ remark }) => remark?.tone === tone)) {
      const key = `${keyOf(card.labels, IDENTITY.node)}\n${card.remark?.text}`;
      const { first = card, count = 0 } = lines.get(key) ?? {};
      lines.set(key, { first, count: count + 1 });
    }
  }
  const [worst] = lines.values();
  if (!worst) return null;
  return (
    <Note tone={worst.first.remark?.tone}>
      {[...lines].slice(0, REMARKS_SHOWN).map(([key, { first, count }]) => (
        <div key={key}>
          <a href={link("card", first.labels)}>{first.name}</a>
          {count > 1 && ` and ${count - 1} more there`} · {first.remark?.text}
        </div>
      ))}
      {lines.size > REMARKS_SHOWN && <div class="muted">and {lines.size - REMARKS_SHOWN} more</div>}
    </Note>
  );
}

const RANKINGS = [5, 10, 25, 100].flatMap((count) => [
  { value: `${count}`, label: `Highest ${count}` },
  { value: `-${count}`, label: `Lowest ${count}` },
]);

function Ranking({ cards, quantity }: { cards: readonly GpuCard[]; quantity: Quantity }) {
  const link = useLinker();
  const [top, setTop] = useParam("top", cards.length > 48 ? "10" : "5");
  const sign = top.startsWith("-") ? -1 : 1;
  const valueOf = (card: GpuCard) => card.values[quantity.name] ?? NaN;
  const known = cards.filter((card) => !Number.isNaN(valueOf(card)));
  const most = known.reduce((high, card) => Math.max(high, valueOf(card)), 0);
  const ranked = known
    .sort((a, b) => sign * (valueOf(b) - valueOf(a)))
    .slice(0, Math.abs(Number(top)) || 10);
  return (
    <Card
      title={quantity.title}
      flush
      actions={<Select aria-label="Ranking" value={top} onValue={setTop} options={RANKINGS} />}
    >
      <ol class="lines ranking" aria-label="Ranked cards">
        {ranked.map((card) => (
          <li key={card.key}>
            <a class="line" href={link("card", card.labels)}>
              <span class="line-name spacer">
                {card.name} <span class="muted small">{holderName(card)}</span>
              </span>
              <span class="num">
                <Meter share={valueOf(card) / most}>
                  {formatQuantity(quantity, valueOf(card))}
                </Meter>
              </span>
            </a>
          </li>
        ))}
      </ol>
    </Card>
  );
}

/** A ranking of fewer would only repeat the map. */
const LEAST_RANKED = 17;

export function CardPanel({ cards }: { cards: readonly GpuCard[] }) {
  const [wanted, setQuantity] = useParam("show", USE.name);
  if (cards.length === 0) return null;
  const offered = CARD_QUANTITIES.filter(
    (one) => one !== HEALTH && cards.some(({ values }) => one.name in values),
  );
  const quantity = offered.find(({ name }) => name === wanted) ?? offered[0] ?? USE;
  const options = offered.map(({ name, title, short }) => ({ value: name, label: short ?? title }));
  const isRanked = cards.length >= LEAST_RANKED;
  return (
    <div class={isRanked ? "card-panel" : undefined}>
      <Card
        title="Cards"
        actions={
          <Segmented
            label="Shown on the map"
            value={quantity.name}
            onValue={setQuantity}
            options={options}
          />
        }
      >
        <div class="stack">
          <Remarks cards={cards} />
          <HeatMap cards={cards} quantity={quantity} />
        </div>
      </Card>
      {isRanked && <Ranking cards={cards} quantity={quantity} />}
    </div>
  );
}
