// The standard charts of a job, a pod, a node and a card.
import type { Labels } from "../../api/client";
import { useParam } from "../../router";
import { Segmented } from "../../ui";
import { ChartGrid, type ChartSpec } from "../shared/chart-grid";
import { NAME_OF, gpuName, looseMatchers, type Scope } from "../shared/identity";
import { select } from "../shared/readings";
import { CPU, GPU_MEMORY, HEALTH, MEMORY, POWER, SM, TEMPERATURE, USE } from "./quantities";

interface Standard {
  title: string;
  name: string;
  /** For traffic, whose quantities are NAME_WAY_bytes_per_second. */
  ways?: readonly string[];
}

const TO_AND_FRO = ["receive", "transmit"];
const READ_AND_WRITE = ["read", "write"];

const OF_CARDS: readonly Standard[] = [
  USE,
  GPU_MEMORY,
  TEMPERATURE,
  POWER,
  SM,
  { title: "Memory interface", name: "memory_interface_percent" },
  HEALTH,
  { title: "NVLink", name: "nvlink", ways: TO_AND_FRO },
  { title: "PCIe", name: "pcie", ways: TO_AND_FRO },
];

const OF_PODS: readonly Standard[] = [
  CPU,
  MEMORY,
  { title: "Network", name: "network", ways: TO_AND_FRO },
  { title: "RDMA", name: "rdma", ways: TO_AND_FRO },
  { title: "Disk", name: "disk", ways: READ_AND_WRITE },
  { title: "Parallel file system", name: "parallel_fs", ways: READ_AND_WRITE },
];

type Grain = "job" | "pod" | "card";

function standardChart(
  { title, name, ways }: Standard,
  grain: Grain,
  scope: Scope,
  isWhole: boolean,
): ChartSpec {
  const isOneNode = "node" in scope.labels || "pod" in scope.labels;
  const nameOf = grain === "card" && isOneNode ? gpuName : NAME_OF[grain];
  const queries = (ways ?? [""]).map((way) => {
    const metric = `${grain}:${way ? `${name}_${way}_bytes_per_second` : name}`;
    const lineName = (labels: Labels) => (isWhole && way ? way : `${nameOf(labels)} ${way}`.trim());
    return { metric, expr: select(metric, scope.matchers), name: lineName };
  });
  return { title, queries };
}

interface StandardChartsProps {
  scope: Scope;
  /** What a line can stand for, coarsest first. */
  grains: readonly [Grain, ...Grain[]];
  /** The grain at which the scope is one line. */
  whole?: Grain;
}

export function StandardCharts({ scope, grains, whole }: StandardChartsProps) {
  const [wanted, setGrain] = useParam("by", grains[0]);
  const grain = grains.find((one) => one === wanted) ?? grains[0];
  const options = grains.map((one) => ({
    value: one,
    label: `${one === whole ? "Whole" : "By"} ${one}`,
  }));
  const charts = (standards: readonly Standard[], at: Grain) =>
    standards.map((standard) => standardChart(standard, at, scope, at === whole));
  return (
    <>
      <ChartGrid
        title="GPU"
        nameMissing
        matchers={scope.matchers}
        charts={charts(OF_CARDS, grain)}
        actions={
          grains.length > 1 && (
            <Segmented label="Lines" value={grain} onValue={setGrain} options={options} />
          )
        }
      />
      {grains[0] !== "card" && (
        <ChartGrid
          title="Host and fabric"
          nameMissing
          matchers={scope.matchers}
          charts={charts(OF_PODS, grain === "card" ? "pod" : grain)}
        />
      )}
    </>
  );
}

function rankName({ role, rank, pod, instance }: Labels): string {
  return rank === undefined ? (pod ?? instance ?? "value") : `${role ?? "rank"} ${rank}`;
}

/** What the training code itself reports, which need not know its namespace or cluster. */
export function TrainingCharts({ kind, scope }: { kind: "job" | "pod"; scope: Scope }) {
  const matchers = looseMatchers(kind, scope);
  const line = (metric: string, name = rankName, wrap = (series: string) => series) => ({
    metric,
    name,
    expr: wrap(select(metric, matchers)),
  });
  const mean = (metric: string, name: string) =>
    line(
      metric,
      () => name,
      (series) => `avg(${series})`,
    );
  const score = (name: string) =>
    line(`model_${name}`, (labels) => `${name} ${labels.model_version ?? ""}`.trim());
  const charts: ChartSpec[] = [
    { title: "Loss", queries: [line("training_loss")] },
    { title: "Step time", queries: [line("training_step_duration_seconds")] },
    { title: "Step", queries: [line("training_step")] },
    { title: "Samples a second", queries: [line("training_samples_per_second")] },
    {
      title: "Compute and data loading",
      queries: [
        mean("training_compute_seconds", "compute"),
        mean("training_data_loading_seconds", "data loading"),
      ],
    },
    { title: "Learning rate", queries: [line("training_learning_rate")] },
    { title: "Model quality", queries: ["accuracy", "precision", "recall", "f1"].map(score) },
    {
      title: "Input drift",
      queries: [line("model_input_drift_score", (labels) => labels.feature ?? "drift")],
    },
    { title: "Checkpoint size", queries: [line("checkpoint_size_bytes")] },
  ];
  return <ChartGrid title="Training" matchers={matchers} charts={charts} />;
}
