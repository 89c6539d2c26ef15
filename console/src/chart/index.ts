export { Chart, type ChartProps } from "./chart";
export { HeatMap } from "./heat-map";
export type { Interval, Threshold } from "./marks";
export { QueryChart, useAlone, useRangeCache, type ChartQuery } from "./query-chart";
