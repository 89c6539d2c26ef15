// Which lines of a text were removed, and which added.

export interface DiffLine {
  sign: " " | "-" | "+";
  text: string;
}

/** Above this much work, all that lies between the first and the last difference counts as changed. */
const MOST_PAIRS = 4_000_000;

const marked = (sign: DiffLine["sign"], lines: string[]) => lines.map((text) => ({ sign, text }));

function diffMiddle(a: string[], b: string[]): DiffLine[] {
  if (a.length * b.length > MOST_PAIRS) return [...marked("-", a), ...marked("+", b)];
  // How many lines a[i..] and b[j..] have in common.
  const table = new Uint16Array((a.length + 1) * (b.length + 1));
  const common = (i: number, j: number) => table[i * (b.length + 1) + j] ?? 0;
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      table[i * (b.length + 1) + j] =
        a[i] === b[j] ? common(i + 1, j + 1) + 1 : Math.max(common(i + 1, j), common(i, j + 1));
    }
  }
  const lines: DiffLine[] = [];
  let [i, j] = [0, 0];
  while (i < a.length && j < b.length) {
    const sign = a[i] === b[j] ? " " : common(i + 1, j) >= common(i, j + 1) ? "-" : "+";
    lines.push({ sign, text: (sign === "+" ? b[j] : a[i]) ?? "" });
    if (sign !== "+") i++;
    if (sign !== "-") j++;
  }
  return [...lines, ...marked("-", a.slice(i)), ...marked("+", b.slice(j))];
}

export function diffLines(before: string, after: string): DiffLine[] {
  const [a, b] = [before.trimEnd().split("\n"), after.trimEnd().split("\n")];
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (tail < most - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return [
    ...marked(" ", a.slice(0, head)),
    ...diffMiddle(a.slice(head, a.length - tail), b.slice(head, b.length - tail)),
    ...marked(" ", a.slice(a.length - tail)),
  ];
}
