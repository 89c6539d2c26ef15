// What a view shows in place of the series of a pack that it lacks.
import { rpcPages } from "../../api/client";
import { query } from "../../api/prometheus";
import { quote } from "../../format/labels";
import { useLoad } from "../../load";
import { DEFAULT_WORKSPACE, currentWorkspace, href } from "../../router";
import { Badge, Card, CodeBlock, LinkButton, Loaded } from "../../ui";

export interface Pack {
  name: string;
  title: string;
  /** What reports the raw series, a selector for these, and a likely address to scrape. */
  source: string;
  selector: string;
  target: string;
}

interface Uses {
  definitions: { template_use?: { template: string; disabled: boolean } }[];
  next_page_token: string;
}

async function loadProgress(pack: Pack, signal: AbortSignal) {
  const [raw, pages] = await Promise.all([
    query(`count(${pack.selector})`, undefined, signal),
    rpcPages<Uses>("DefinitionService/List", { kind: "template_use" }, signal),
  ]);
  const uses = pages.flatMap((page) => page.definitions).map((one) => one.template_use);
  return {
    hasSamples: raw.samples.length > 0,
    isOn: uses.some((use) => use?.template === pack.name && !use.disabled),
  };
}

function StepTitle({ text, done }: { text: string; done: boolean }) {
  return (
    <h3 class="row">
      {text} <Badge tone={done ? "ok" : "neutral"}>{done ? "done" : "to do"}</Badge>
    </h3>
  );
}

export function PackHelp({ pack }: { pack: Pack }) {
  const progress = useLoad((signal) => loadProgress(pack, signal), [pack]);
  const workspace = currentWorkspace();
  const placed = workspace === DEFAULT_WORKSPACE ? "" : `\n    workspace: ${quote(workspace)}`;
  const scrape = `scrape_configs:\n  - job_name: ${pack.name}${placed}\n    static_configs: [{targets: ["${pack.target}"]}]`;
  return (
    <Card title={pack.title}>
      <Loaded from={progress}>
        {({ hasSamples, isOn }) => (
          <ol class="steps">
            <li>
              <StepTitle text={`1. Collect the metrics of ${pack.source}`} done={hasSamples} />
              {!hasSamples && (
                <>
                  <p class="muted">
                    Send them by remote write, or have them scraped, in tocsin.yml:
                  </p>
                  <CodeBlock text={scrape} />
                </>
              )}
            </li>
            <li>
              <StepTitle text={`2. Switch on the ${pack.name} pack`} done={isOn} />
              {!isOn && (
                <>
                  <p class="muted">
                    It records the series that this page shows, and alerts on them.
                  </p>
                  <div class="row">
                    <LinkButton needs="alerting" kind="primary" href={href("/rules/packs")}>
                      Apply a pack
                    </LinkButton>
                    <span class="muted">or, in tocsin.yml:</span>
                  </div>
                  <CodeBlock text={`packs:\n  - name: ${pack.name}${placed}`} />
                </>
              )}
            </li>
            {hasSamples && isOn && (
              <li>
                The series begin with the pack's first check, within a minute, and do not reach
                further back. If you wait in vain, see the time range and the{" "}
                <a href={href("/rules", { state: "unhealthy" })}>unhealthy rules</a>.
              </li>
            )}
          </ol>
        )}
      </Loaded>
    </Card>
  );
}
