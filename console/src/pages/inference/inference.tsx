// Inference by model, from the series that the inference pack records.
import { matcher } from "../../format/labels";
import { plural } from "../../format/values";
import { useLoad } from "../../load";
import { RangePicker, rangeParams, useRange } from "../../range";
import { href, useLocation } from "../../router";
import { Card, LabelList, Loaded, Note, Page, Table, type Column } from "../../ui";
import { FiringHere } from "../shared/alert-lines";
import { ChartGrid } from "../shared/chart-grid";
import { NAME_OF, looseMatchers, useScope } from "../shared/identity";
import { PackHelp, type Pack } from "../shared/pack-help";
import { ReadingStats } from "../shared/reading-stats";
import {
  loadReadings,
  quantityColumn,
  select,
  type Quantity,
  type Reading,
} from "../shared/readings";
import { ThingLink, WhichOne, namesOfReadings, namespaceColumn } from "../shared/thing-link";
import { WarmingUp } from "./warming-up";

const PACK: Pack = {
  name: "inference",
  title: "No inference series in this time range",
  source: "vLLM, SGLang, TensorRT-LLM, Triton, TGI or Ray Serve",
  selector:
    '{__name__=~"(vllm[:_]|sglang[:_]|trtllm_|tgi_|ray_serve_|inference_).*_(count|seconds|duration)|sglang[:_]num_running_reqs|nv_inference_request_success"}',
  target: "model-server:8000",
};

const REQUESTS: Quantity = { name: "requests_per_second", title: "Requests" };
const ERRORS: Quantity = { name: "error_percent", title: "Errors" };
const FIRST_TOKEN: Quantity = { name: "time_to_first_token_p95_seconds", title: "First token P95" };
const LATENCY: Quantity = { name: "latency_p95_seconds", title: "Latency P95" };
const MEAN_LATENCY: Quantity = { name: "latency_mean_seconds", title: "Mean latency" };
const OUTPUT: Quantity = { name: "output_tokens_per_second", title: "Output tokens" };
const CACHE: Quantity = { name: "kv_cache_percent", title: "KV cache use" };
const WAITING: Quantity = { name: "requests_waiting", title: "Waiting" };

const QUANTITIES: readonly Quantity[] = [
  FIRST_TOKEN,
  LATENCY,
  MEAN_LATENCY,
  ERRORS,
  REQUESTS,
  { name: "requests_running", title: "Running" },
  WAITING,
  { name: "input_tokens_per_second", title: "Input tokens" },
  OUTPUT,
  CACHE,
  { name: "kv_cache_hit_percent", title: "KV cache hits" },
];

function useModels(matchers: readonly string[]) {
  const { span, key } = useRange();
  const quantities = QUANTITIES.map(({ name }) => name);
  const asked = {
    level: "model" as const,
    quantities,
    matchers,
    endedBy: REQUESTS.name,
  };
  return useLoad((signal) => loadReadings(asked, span, signal), [key, ...matchers]);
}

function ModelCharts({ matchers }: { matchers: readonly string[] }) {
  const charts = QUANTITIES.map(({ name, title }) => ({
    title,
    queries: [
      { metric: `model:${name}`, expr: select(`model:${name}`, matchers), name: NAME_OF.model },
    ],
  }));
  return <ChartGrid title="Over time" nameMissing matchers={matchers} charts={charts} />;
}

function ModelTable({ models }: { models: readonly Reading[] }) {
  const names = namesOfReadings("model", models);
  const wide = { wide: true };
  const columns: Column<Reading>[] = [
    {
      title: "Model",
      sort: (row) => row.key,
      cell: (row) => <ThingLink kind="model" row={row} name={names.get(row.key)} />,
    },
    namespaceColumn(models),
    quantityColumn(REQUESTS),
    quantityColumn(ERRORS),
    quantityColumn(FIRST_TOKEN, wide),
    quantityColumn(LATENCY),
    quantityColumn(MEAN_LATENCY, wide),
    quantityColumn(OUTPUT, wide),
    quantityColumn(WAITING, wide),
    quantityColumn(CACHE, { wide: true, meter: true }),
  ];
  return (
    <Table label="Models" rows={models} rowKey={(row) => row.key} columns={columns} pageSize={15} />
  );
}

export function InferencePage() {
  return (
    <Page title="Inference" actions={<RangePicker />}>
      <Loaded from={useModels([])}>
        {(models) =>
          models.length === 0 ? (
            <PackHelp pack={PACK} />
          ) : (
            <>
              <FiringHere matchers={[matcher("model_name", "", "!=")]} />
              <WarmingUp matchers={[]} />
              <Card title={plural(models.length, "model")} flush>
                <ModelTable models={models} />
              </Card>
              <ModelCharts matchers={[]} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

export function ModelPage() {
  const scope = useScope("model");
  const { labels, matchers } = scope;
  const load = useModels(matchers);
  const crumbs = [
    { label: "Inference", href: href("/inference", rangeParams(useLocation().params)) },
  ];
  return (
    <Page
      title={NAME_OF.model(labels)}
      crumbs={crumbs}
      subtitle={<LabelList labels={labels} omit={["model_name"]} />}
      actions={<RangePicker />}
    >
      <Loaded from={load}>
        {([model, ...others]) =>
          model && others.length > 0 ? (
            <WhichOne kind="model" rows={[model, ...others]} />
          ) : (
            <>
              {labels.model_name && (
                <FiringHere
                  matchers={looseMatchers(
                    "model",
                    model ? { labels: model.labels, exact: true } : scope,
                  )}
                />
              )}
              <WarmingUp matchers={matchers} />
              {model && !model.ended ? (
                <ReadingStats
                  reading={model}
                  quantities={[REQUESTS, ERRORS, FIRST_TOKEN, LATENCY, OUTPUT, CACHE]}
                />
              ) : (
                <Note tone="neutral">This model has no series at the end of the time range.</Note>
              )}
              <ModelCharts matchers={matchers} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
