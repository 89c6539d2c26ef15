import type { Role } from "../api/session";
import type { IconName } from "../ui";

export interface Section {
  label: string;
  path: string;
  icon: IconName;
  /** "g" and then this key go there. */
  key: string;
  demoOnly?: boolean;
  needs?: Role;
  /** The time range goes along from one such section to another. */
  charts?: boolean;
}

/** The navigation, group by group. */
export const SECTIONS: readonly (readonly Section[])[] = [
  [
    { label: "Overview", path: "/", icon: "overview", key: "o" },
    { label: "Alerts", path: "/alerts", icon: "bell", key: "a" },
    { label: "History", path: "/history", icon: "clock", key: "h" },
    { label: "Silences", path: "/silences", icon: "silence", key: "s" },
    { label: "On call", path: "/rotas", icon: "calendar", key: "u" },
    { label: "Demo inbox", path: "/inbox", icon: "inbox", key: "d", demoOnly: true },
  ],
  [
    { label: "Jobs", path: "/jobs", icon: "chip", key: "j", charts: true },
    { label: "Inference", path: "/inference", icon: "bolt", key: "i", charts: true },
    { label: "Objectives", path: "/objectives", icon: "gauge", key: "b" },
    { label: "Explore", path: "/explore", icon: "chart", key: "e", charts: true },
  ],
  [
    { label: "Rules", path: "/rules", icon: "rules", key: "r" },
    { label: "Contacts", path: "/contacts", icon: "person", key: "c" },
    { label: "Targets", path: "/targets", icon: "target", key: "t" },
  ],
  [
    { label: "Changes", path: "/changes", icon: "edit", key: "l" },
    { label: "Tokens", path: "/tokens", icon: "key", key: "k", needs: "admin" },
    { label: "Cluster", path: "/cluster", icon: "nodes", key: "n" },
  ],
];

export function sectionOf(path: string): Section | undefined {
  return SECTIONS.flat().find((section) => section.path === `/${path.split("/")[1] ?? ""}`);
}
