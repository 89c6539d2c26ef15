// Numbers as people read them.

export type Unit =
  | "none"
  | "percent"
  | "ratio"
  | "bytes"
  | "bytes/s"
  | "mebibytes"
  | "seconds"
  | "watts"
  | "celsius"
  | "per-second";

const DECIMAL = ["", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const TIME_UNITS: [name: string, seconds: number, from: number][] = [
  ["d", 86_400, 172_800],
  ["h", 3600, 7200],
  ["min", 60, 120],
  ["s", 1, 1],
  ["ms", 1e-3, 1e-3],
  ["µs", 1e-6, 1e-6],
  ["ns", 1e-9, 0],
];

/** Rounds to `digits` significant digits, but never the whole part. */
function round(value: number, digits: number): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e15)) {
    return Number(value.toPrecision(digits)).toExponential();
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

function scale(value: number, base: number, prefixes: string[], digits: number): [string, string] {
  let power = 0;
  while (power < prefixes.length - 1 && Math.abs(Number(round(value, digits))) >= base) {
    value /= base;
    power++;
  }
  return [round(value, digits), prefixes[power] ?? ""];
}

export function formatValue(
  value: number | null | undefined,
  unit: Unit = "none",
  digits = 3,
): string {
  if (value === null || value === undefined) return "–";
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "+Inf" : "-Inf";
  switch (unit) {
    case "none":
      return Math.abs(value) < 10_000
        ? round(value, digits)
        : scale(value, 1000, DECIMAL, digits).join("");
    case "per-second":
      return `${formatValue(value, "none", digits)}/s`;
    case "percent":
      return `${round(Math.abs(value) < 1e-3 ? 0 : value, digits)}%`;
    case "ratio":
      return formatValue(value * 100, "percent", digits);
    case "bytes":
      return `${scale(value, 1024, BINARY, digits).join(" ")}B`;
    case "bytes/s":
      return `${formatValue(value, "bytes", digits)}/s`;
    case "mebibytes":
      return formatValue(value * 2 ** 20, "bytes", digits);
    case "watts":
      return `${scale(value, 1000, DECIMAL, digits).join(" ")}W`;
    case "celsius":
      return `${round(value, digits)} °C`;
    case "seconds": {
      const found =
        value === 0 ? undefined : TIME_UNITS.find(([, , from]) => Math.abs(value) >= from);
      const [name, length] = found ?? ["s", 1];
      return `${round(value / length, digits)} ${name}`;
    }
  }
}

/** Such as "250 ms to 500 ms". */
export function formatBucket(
  { lower, upper }: { lower: number; upper: number },
  unit: Unit,
): string {
  if (lower === -Infinity) return `up to ${formatValue(upper, unit, 4)}`;
  if (upper === Infinity) return `over ${formatValue(lower, unit, 4)}`;
  return `${formatBound(lower, unit, 4)} to ${formatBound(upper, unit, 4)}`;
}

/** The usual zero bucket's bounds are so near to zero that they are shown as that. */
export const formatBound = (bound: number, unit: Unit, digits = 3): string =>
  formatValue(Math.abs(bound) < 1e-30 ? 0 : bound, unit, digits);

/** A whole number, grouped in the viewer's way. */
export const formatCount = (count: number): string => Math.round(count).toLocaleString();

/** "1 alert", "2 alerts". */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

const UNIT_BY_NAME: [RegExp, Unit][] = [
  [/(timestamp|_time)_seconds$/, "none"],
  [/bytes_per_second$|_BYTES_PER_SECOND$|^DCGM_FI_PROF_\w+_[RT]X_BYTES$/, "bytes/s"],
  [/_per_second$/, "per-second"],
  [/_percent$|^DCGM_FI_DEV_\w+_UTIL$/, "percent"],
  [/_ratio$|^DCGM_FI_(PROF_\w+_ACTIVE|\w+_RATIO)$/, "ratio"],
  [/_bytes(_total)?$/i, "bytes"],
  [/^DCGM_FI_DEV_FB_(USED|FREE|TOTAL|RESERVED)$/, "mebibytes"],
  [/_seconds(_total)?$/i, "seconds"],
  [/_watts$|^DCGM_FI_DEV_POWER_USAGE$/i, "watts"],
  [/_celsius$|^DCGM_FI_DEV_\w+_TEMP$/i, "celsius"],
];

const KEEPS_UNIT =
  /^(sum|avg|min|max|topk|bottomk|quantile|abs|increase|delta|sort|sort_desc|i?rate|histogram_(quantile|avg|stddev)|(avg|min|max|last|quantile)_over_time)$/;

/** The unit that a metric's name, or a simple query of one metric, implies; "none" if in doubt. */
export function guessUnit(expr: string): Unit {
  const bare = expr
    .replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`/g, "")
    .replace(/\{[^}]*\}|\[[^\]]*\]|\b(by|without)\s*\([^)]*\)|\boffset\s+\S+/g, "")
    // Alternatives, such as a histogram's two forms, have the unit of the first.
    .replace(/\bor\b[^-+*/%^]*$/, "");
  const functions = [...bare.matchAll(/(\w+)\s*\(/g)].map((call) => call[1] ?? "");
  const [metric, ...others] =
    bare.replace(/\w+\s*\(/g, "(").match(/(?<![\w.])[a-z_][\w:]*/gi) ?? [];
  if (!metric || others.length > 0 || /[-+*/%^]/.test(bare)) return "none";
  if (!functions.every((name) => KEEPS_UNIT.test(name))) return "none";
  const isQuantile = functions.some((name) => name.startsWith("histogram_"));
  const name = isQuantile ? metric.replace(/_bucket$/, "") : metric;
  const unit = UNIT_BY_NAME.find(([pattern]) => pattern.test(name))?.[1] ?? "none";
  if (isQuantile || !functions.some((call) => call.endsWith("rate"))) return unit;
  if (unit === "bytes") return "bytes/s";
  return unit === "none" ? "per-second" : "none";
}

/** The unit of what the histogram in a query observes. */
export const guessObservedUnit = (expr: string): Unit =>
  guessUnit(`histogram_quantile(1, ${expr})`);
