import type { Route } from "../router";
import { ClusterPage } from "./cluster";
import { CardinalityPage } from "./explore/cardinality";
import { CataloguePage } from "./explore/catalogue";
import { ExplorePage } from "./explore/explore";
import { InboxPage } from "./inbox";
import { InferencePage, ModelPage } from "./inference/inference";
import { FleetPage } from "./jobs/fleet";
import { GpuHoursPage } from "./jobs/gpu-hours";
import { CardPage, JobPage, NodePage, PodPage } from "./jobs/levels";
import { ObjectivePage, ObjectivesPage } from "./objectives/objectives";
import { OverviewPage } from "./overview/overview";
import "./pages.css";
import { TargetsPage } from "./targets";

export const viewRoutes: Route[] = [
  { path: "/", title: "Overview", page: OverviewPage },
  { path: "/jobs", title: "Jobs", page: FleetPage },
  { path: "/jobs/hours", title: "GPU-hours", page: GpuHoursPage },
  { path: "/jobs/job", title: "Job", page: JobPage },
  { path: "/jobs/pod", title: "Pod", page: PodPage },
  { path: "/jobs/node", title: "Node", page: NodePage },
  { path: "/jobs/card", title: "Card", page: CardPage },
  { path: "/inference", title: "Inference", page: InferencePage },
  { path: "/inference/model", title: "Model", page: ModelPage },
  { path: "/objectives", title: "Objectives", page: ObjectivesPage },
  { path: "/objectives/show", title: "Objective", page: ObjectivePage },
  { path: "/explore", title: "Explore", page: ExplorePage },
  { path: "/explore/metrics", title: "Metrics", page: CataloguePage },
  { path: "/explore/cardinality", title: "Cardinality", page: CardinalityPage },
  { path: "/targets", title: "Targets", page: TargetsPage },
  { path: "/cluster", title: "Cluster", page: ClusterPage },
  { path: "/inbox", title: "Demo inbox", page: InboxPage },
];
