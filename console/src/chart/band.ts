// The range in which a chart's one line was expected to stay.
import type uPlot from "uplot";
import { formatValue, type Unit } from "../format/values";
import { token } from "../theme";
import { insidePlot } from "./marks";

/** Its ends at each of the chart's times; null where there is no band. */
export interface Band {
  lower: readonly (number | null)[];
  upper: readonly (number | null)[];
}

/** The values for which the axis must make room. */
export function bandExtent(band: Band | undefined): number[] {
  const ends = [...(band?.lower ?? []), ...(band?.upper ?? [])].filter((end) => end !== null);
  return ends.length === 0 ? [] : [Math.min(...ends), Math.max(...ends)];
}

/** Such as "40 above the expected 12 to 55". Nothing where there is no band or no value. */
export function describePlace(
  band: Band | undefined,
  index: number,
  value: number | null | undefined,
  unit: Unit,
): string | undefined {
  const [lower, upper] = [band?.lower[index], band?.upper[index]];
  if (typeof lower !== "number" || typeof upper !== "number" || typeof value !== "number")
    return undefined;
  const expected = `the expected ${formatValue(lower, unit, 4)} to ${formatValue(upper, unit, 4)}`;
  if (value > upper) return `${formatValue(value - upper, unit)} above ${expected}`;
  if (value < lower) return `${formatValue(lower - value, unit)} below ${expected}`;
  return `within ${expected}`;
}

export function drawBand(plot: uPlot, band: Band | undefined): void {
  if (!band) return;
  const times = plot.data[0];
  const half = ((times[1] ?? 0) - (times[0] ?? 0)) / 2;
  const path = new Path2D();
  band.lower.forEach((lower, i) => {
    const [upper, time] = [band.upper[i], times[i]];
    if (lower === null || typeof upper !== "number" || time === undefined) return;
    // On whole pixels, so that neighbours leave no seam.
    const left = Math.round(plot.valToPos(time - half, "x", true));
    const right = Math.round(plot.valToPos(time + half, "x", true));
    const top = plot.valToPos(upper, "y", true);
    path.rect(left, top, right - left, Math.max(plot.valToPos(lower, "y", true) - top, 1));
  });
  insidePlot(plot, () => {
    plot.ctx.globalAlpha = 0.18;
    plot.ctx.fillStyle = token("--ok");
    plot.ctx.fill(path);
  });
}
