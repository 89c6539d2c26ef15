// Reads the answer to a range query. JSON.parse would make an array and a string for each point,
// which for a large chart takes longer than drawing it.
import { toNumber } from "./number";

const POINTS_START = '"values":[';
const [ZERO, DOT] = ["0".charCodeAt(0), ".".charCodeAt(0)];
/** A double holds so many digits, and these powers, exactly. Their quotient is rounded only once. */
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: EXACT_DIGITS + 1 }, (_, i) => Number(`1e${i}`));

function numberIn(text: string, start: number, end: number): number {
  if (end - start > EXACT_DIGITS) return toNumber(text.slice(start, end));
  let digits = 0;
  let decimals = 0;
  for (let at = start; at < end; at++) {
    const code = text.charCodeAt(at);
    if (code === DOT) decimals = end - at - 1;
    else if (code >= ZERO && code <= ZERO + 9) digits = digits * 10 + (code - ZERO);
    else return toNumber(text.slice(start, end));
  }
  return digits / (POWERS_OF_TEN[decimals] ?? 1);
}

/**
 * `rest` is the parsed answer without its points. `values` has a row of `length` for each series,
 * null where there is no point. `placeOf` gives a time's place in a row.
 */
export function parseMatrix(
  text: string,
  length: number,
  placeOf: (seconds: number, row: (number | null)[]) => number,
): { rest: unknown; values: (number | null)[][] } {
  const values: (number | null)[][] = [];
  let rest = "";
  let at = 0;
  // No label can look like this: its value is a string, and quotes within strings are escaped.
  for (let found; (found = text.indexOf(POINTS_START, at)) >= 0;) {
    rest += text.slice(at, found + POINTS_START.length);
    at = found + POINTS_START.length;
    const row = new Array<number | null>(length).fill(null);
    // Each point is [seconds,"value"].
    while (text[at] === "[") {
      const comma = text.indexOf(",", at);
      const quote = text.indexOf('"', comma + 2);
      if (comma < 0 || quote < 0) throw new SyntaxError("The server's answer is cut short.");
      row[placeOf(numberIn(text, at + 1, comma), row)] = numberIn(text, comma + 2, quote);
      at = quote + (text[quote + 2] === "," ? 3 : 2);
    }
    values.push(row);
  }
  return { rest: JSON.parse(rest + text.slice(at)), values };
}
