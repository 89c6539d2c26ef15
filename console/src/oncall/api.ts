// The messages of the alerting services, as proto/tocsin/v1 describes them.
import {
  ApiError,
  rpc,
  rpcPages,
  rpcStream,
  type Double,
  type Int64,
  type Labels,
} from "../api/client";
import type { Saving } from "../api/saving";

export type Level = "critical" | "warning" | "info";
export const LEVELS: readonly Level[] = ["critical", "warning", "info"];

export type Standing = "open" | "acknowledged" | "silenced" | "inhibited" | "suspended" | "pending";
export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}
/** The server takes a number as text too, so a form keeps what was typed. */
export type Typed = number | string;

export interface Hold {
  reason: string;
  detail: string;
  until_ms?: Int64;
}

export interface Recipient {
  via: string;
  contact: string;
  channel: string;
  told_at_ms?: Int64;
  hold?: Hold;
}

export interface Alert {
  id: string;
  rule: string;
  standing: Standing;
  level: Level;
  labels: Labels;
  annotations: Labels;
  value?: Double;
  starts_at_ms: Int64;
  generator_url: string;
  waits_for: string;
  acknowledgement?: { by: string; comment: string; time_ms: Int64 };
  silenced_by: string[];
  inhibited_by: string[];
  escalated_to: string[];
  reaches_no_one: boolean;
  recipients: Recipient[];
}

export interface AlertList {
  alerts: Alert[];
  next_page_token: string;
  total: number;
  by_level: Record<string, number>;
  by_standing: Record<string, number>;
  by_name: Record<string, number>;
}

export interface Subject {
  id: string;
  rule: string;
  labels: Labels;
  value?: Double;
  resolved: boolean;
}

export interface HistoryEvent {
  time_ms: Int64;
  kind: string;
  alerts: Subject[];
  alert_count: number;
  reason: string;
  detail: string;
  until_ms?: Int64;
  contact: string;
  channel: string;
  address: string;
  notice_id: string;
}

export interface HistoryList {
  events: HistoryEvent[];
  next_page_token: string;
}

export interface WeeklyWindow {
  days?: string[];
  hours?: string;
  zone?: string;
}

export interface Condition {
  metric?: string;
  statistic?: string;
  period?: string;
  by?: string[];
  aggregate?: string;
  compare?: string;
  op?: string;
  threshold?: Typed;
  recovery_threshold?: Typed;
  times?: Typed;
  all?: Condition[];
  any?: Condition[];
}

/** What a rule, a rule group and a template use can all say. */
export interface Telling {
  disabled?: boolean;
  labels?: Labels;
  tags?: Labels;
  notify?: string[];
  mute_period?: string;
  effective?: WeeklyWindow[];
  not_effective?: WeeklyWindow[];
}

export interface Anomaly {
  direction?: string;
  sensitivity?: string;
}

export interface Rule extends Condition, Telling {
  alert?: string;
  record?: string;
  expr?: string;
  levels?: Record<string, Condition>;
  anomaly?: Anomaly;
  for?: string;
  keep_firing_for?: string;
  on_no_data?: string;
  forget_after?: string;
  scope?: string | string[];
  annotations?: Labels;
}

export interface RuleGroup extends Telling {
  name: string;
  interval?: string;
  query_offset?: string;
  rules: Rule[];
}

export interface RuleTemplate {
  name: string;
  description?: string;
  params?: JsonObject;
  rules: JsonObject[];
}

export interface TemplateUse extends Telling {
  template: string;
  name?: string;
  params?: JsonObject;
  disabled_rules?: string[];
}

export interface RuleStatus {
  id: string;
  name: string;
  group: string;
  index: number;
  template: string;
  file: string;
  type: "recording" | "promql" | "threshold" | "anomaly";
  query: string;
  measures: string[];
  thresholds: { level: string; measure: number; op: string; value: Double }[];
  interval_ms: Int64;
  notify: string[];
  state: string;
  error: string;
  last_check_ms?: Int64;
  series: number;
  learning: number;
  pending: number;
  firing: number;
  definition?: Rule;
}

export type Contact = JsonObject & {
  name: string;
  disabled?: boolean;
  zone?: string;
  weekly_report?: boolean;
};

export interface Handover {
  after?: string;
  to: string;
}

export interface ContactGroup {
  name: string;
  disabled?: boolean;
  contacts: { name: string; hours?: WeeklyWindow[] }[];
  rotas?: string[];
  escalate?: Handover;
  fallback?: Handover;
}

export interface RotaLayer {
  name?: string;
  contacts: string[];
  turn?: string;
  start: string;
  end?: string;
  hours?: WeeklyWindow[];
}

export interface Rota {
  name: string;
  disabled?: boolean;
  zone?: string;
  layers: RotaLayer[];
  allow_gaps?: boolean;
  escalate?: Handover;
  fallback?: Handover;
}

export interface RotaOverride {
  rota: string;
  contact: string;
  replaces?: string;
  start: string;
  end: string;
}

export interface RouteNode {
  receiver?: string;
  matchers?: string[];
  match?: JsonObject;
  match_re?: JsonObject;
  continue?: boolean;
  group_by?: Json[];
  group_wait?: string;
  group_interval?: string;
  repeat_interval?: string;
  flap_damping?: string;
  mute_time_intervals?: string[];
  active_time_intervals?: string[];
  routes?: RouteNode[];
}

export interface Routing {
  disabled?: boolean;
  route?: RouteNode;
  receivers?: JsonObject[];
  inhibit_rules?: JsonObject[];
  time_intervals?: JsonObject[];
  mute_time_intervals?: JsonObject[];
}

interface Bodies {
  rule_group: RuleGroup;
  rule_template: RuleTemplate;
  template_use: TemplateUse;
  contact: Contact;
  contact_group: ContactGroup;
  rota: Rota;
  rota_override: RotaOverride;
  routing: Routing;
}
export type Kind = keyof Bodies;
export type Body<K extends Kind> = Bodies[K];

export interface DefinitionHead {
  kind: Kind;
  name: string;
  version: Int64;
  file: string;
  problem: string;
  warnings: string[];
}
export type Definition<K extends Kind> = DefinitionHead & Pick<Bodies, K>;

export interface ChannelStatus {
  contact: string;
  channel: string;
  address: string;
  waiting: number;
  failures: number;
  failing_since_ms?: Int64;
  last_answer: string;
}

export interface Silence {
  id?: string;
  version?: Int64;
  matchers: string[];
  starts_at?: string;
  ends_at?: string;
  duration?: string;
  windows: WeeklyWindow[];
  disabled?: boolean;
  created_by: string;
  comment: string;
  state?: string;
}

export interface Finding {
  code: string;
  text: string;
  contact: string;
}

export interface Why {
  findings: Finding[];
  alerts: { id: string; labels: Labels; value?: Double; findings: Finding[] }[];
  alerts_left_out: number;
}

export interface FiringInterval {
  level: string;
  labels: Labels;
  start_ms: Int64;
  end_ms?: Int64;
}

export interface Backtest {
  times_fired: number;
  recipients: { contact: string; channel: string; notices: number }[];
  intervals: FiringInterval[];
  truncated: boolean;
  checks: number;
  failed_checks: number;
  first_error: string;
  most_series: number;
  rules: { data_outside_window: boolean; series_learning: number }[];
}

/** The items under `key` on all pages of a List call. */
export async function listAll<Item>(
  method: string,
  key: string,
  request: object,
  signal?: AbortSignal,
): Promise<Item[]> {
  const pages = await rpcPages<Record<string, Item[]> & { next_page_token: string }>(
    method,
    { page_size: 10_000, ...request },
    signal,
  );
  return pages.flatMap((page) => page[key] ?? []);
}

export function listRules(request: object, signal?: AbortSignal): Promise<RuleStatus[]> {
  return listAll("AlertService/ListRules", "rules", request, signal);
}

export function listDefinitions<K extends Kind>(
  kind: K,
  signal?: AbortSignal,
): Promise<Definition<K>[]> {
  return listAll("DefinitionService/List", "definitions", { kind }, signal);
}

export async function listNames(kind: Kind, signal: AbortSignal): Promise<string[]> {
  return [...new Set((await listDefinitions(kind, signal)).map((each) => each.name))];
}

/** What a rule, a route or an escalation can name: contact groups and rotas. */
export async function listRecipients(signal: AbortSignal): Promise<string[]> {
  const lists = await Promise.all([listNames("contact_group", signal), listNames("rota", signal)]);
  return [...new Set(lists.flat())];
}

export function getDefinition<K extends Kind>(
  kind: K,
  name: string,
  signal?: AbortSignal,
): Promise<Definition<K>> {
  return rpc("DefinitionService/Get", { kind, name }, signal);
}

/**
 * Creates a definition, or replaces `stored` with it. That fails as ABORTED if someone has changed
 * it since, unless `saving` is to overwrite.
 */
export async function saveDefinition<K extends Kind>(
  kind: K,
  body: Body<K>,
  stored: DefinitionHead | undefined,
  saving: Saving,
): Promise<Definition<K>> {
  if (stored === undefined) return saving.write("DefinitionService/Create", { [kind]: body });
  const { version } = saving.overwrite
    ? await saving.read("version", () => getDefinition(kind, stored.name))
    : stored;
  return saving.write("DefinitionService/Update", { [kind]: body, version });
}

export async function exportYaml(request: object, signal?: AbortSignal): Promise<string> {
  const parts = await rpcStream<{ yaml: string }>("DefinitionService/Export", request, signal);
  return parts.map((part) => part.yaml).join("");
}

/** Nothing, in place of the error NOT_FOUND. */
export async function unlessMissing<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof ApiError && error.code === "NOT_FOUND") return undefined;
    throw error;
  }
}
