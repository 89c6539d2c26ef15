// The pages of alerting.
import type { Route } from "../router";
import { AlertPage } from "./alerts/alert-page";
import { AlertsPage } from "./alerts/alerts-page";
import { ContactPage } from "./contacts/contact-form";
import { ContactsPage } from "./contacts/contacts-page";
import { ContactGroupPage } from "./contacts/group-form";
import { ContactGroupsPage } from "./contacts/groups-page";
import { HistoryPage } from "./history/history-page";
import { ReportPage } from "./history/report-page";
import { EditRotaPage } from "./rotas/rota-form";
import { RotaPage } from "./rotas/rota-page";
import { RotasPage } from "./rotas/rotas-page";
import { RoutesPage } from "./routing/routes-page";
import { EditRulePage, NewRulePage } from "./rules/edit-pages";
import { RuleGroupsPage } from "./rules/groups-page";
import { EditObjectivePage } from "./rules/objective-form";
import { PackPage } from "./rules/pack-form";
import { PacksPage } from "./rules/packs-page";
import { RulePage } from "./rules/rule-page";
import { RulesPage } from "./rules/rules-page";
import { YamlPage } from "./rules/yaml-page";
import { NewSilencePage, SilencePage } from "./silences/silence-page";
import { SilencesPage } from "./silences/silences-page";
import "./lists.css";
import "./forms/forms.css";
import "./rotas/rotas.css";

export const oncallRoutes: Route[] = [
  { path: "/alerts", title: "Alerts", page: AlertsPage },
  { path: "/alerts/:id", title: "Alert", page: AlertPage },
  { path: "/history", title: "History", page: HistoryPage },
  { path: "/history/report", title: "Weekly report", page: ReportPage },
  { path: "/silences", title: "Silences", page: SilencesPage },
  { path: "/silences/new", title: "New silence", page: NewSilencePage },
  { path: "/silences/:id", title: "Silence", page: SilencePage },
  { path: "/rotas", title: "On call", page: RotasPage },
  { path: "/rotas/show", title: "Rota", page: RotaPage },
  { path: "/rotas/edit", title: "Edit a rota", page: EditRotaPage },
  { path: "/rules", title: "Rules", page: RulesPage },
  { path: "/rules/show", title: "Rule", page: RulePage },
  { path: "/rules/new", title: "New rule", page: NewRulePage },
  { path: "/rules/edit", title: "Edit a rule", page: EditRulePage },
  { path: "/rules/groups", title: "Rule groups", page: RuleGroupsPage },
  { path: "/rules/packs", title: "Packs", page: PacksPage },
  { path: "/rules/packs/apply", title: "Apply a pack", page: PackPage },
  { path: "/rules/packs/edit", title: "Edit a pack", page: PackPage },
  { path: "/rules/yaml", title: "Import and export", page: YamlPage },
  { path: "/objectives/edit", title: "Edit an objective", page: EditObjectivePage },
  { path: "/contacts", title: "Contacts", page: ContactsPage },
  { path: "/contacts/edit", title: "Contact", page: ContactPage },
  { path: "/contacts/groups", title: "Contact groups", page: ContactGroupsPage },
  { path: "/contacts/groups/edit", title: "Contact group", page: ContactGroupPage },
  { path: "/contacts/routes", title: "Routes", page: RoutesPage },
];
