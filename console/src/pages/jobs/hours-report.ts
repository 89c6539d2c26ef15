// The report of allocated and idle GPU-hours, and of their cost.
import { rpc, type Labels } from "../../api/client";
import { viewerZone } from "../../format/zones";
import { useLoad, type Load } from "../../load";
import type { Range } from "../../range";

export interface GpuHours {
  dimensions: Labels;
  allocated_hours: number;
  idle_hours: number;
  idle_percent: number;
  cost: number;
  idle_cost: number;
  unpriced_hours: number;
}

export interface GpuHoursReport {
  total: GpuHours;
  jobs: GpuHours[];
  namespaces: GpuHours[];
  groups: GpuHours[];
  hours_of_day: GpuHours[];
  truncated: boolean;
  /** Empty without prices. */
  currency: string;
}

export function formatHours(hours: number | undefined): string {
  return hours?.toLocaleString(undefined, { maximumFractionDigits: hours < 100 ? 1 : 0 }) ?? "–";
}

export function formatMoney(amount: number, currency: string): string {
  const digits = amount < 1000 ? 2 : 0;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `${amount.toLocaleString(undefined, options)}\u00a0${currency}`;
}

/** With a label, the report also has `groups`. */
export function useGpuHours({ span, key }: Range, label = ""): Load<GpuHoursReport> {
  const [start, end] = [span.startMs, span.endMs].map((ms) => new Date(ms).toISOString());
  const request = { start, end, zone: viewerZone, group_by: label };
  const ask = (signal: AbortSignal) =>
    rpc<GpuHoursReport>("MetricService/GetGpuHours", request, signal);
  return useLoad(ask, [key, label]);
}
