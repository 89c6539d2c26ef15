// Line drawings on a grid of 24.
const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const BELL = "M5 17c1.5-1.5 2-3 2-6a5 5 0 0 1 10 0c0 3 .5 4.5 2 6zM10 20.5h4M12 4v2";

const PATHS = {
  overview: "M4 4h7v9H4zM4 17h7v3H4zM15 4h5v4h-5zM15 12h5v8h-5z",
  chip: "M6 6h12v12H6zM10 10h4v4h-4zM9 3v3M15 3v3M9 18v3M15 18v3M3 9h3M3 15h3M18 9h3M18 15h3",
  bolt: "M13 3 5 14h6l-1 7 9-11h-6z",
  gauge: "M5 19a9 9 0 1 1 14 0M12 14l4-5",
  chart: "M4 4v16h16M8 15l4-5 3 3 5-7",
  bell: BELL,
  silence: `${BELL}M4 4l16 16`,
  calendar: "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5",
  clock: `${RING}M12 7v5l3 2`,
  rules: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4v6M9 14v6",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 20c1-3 4-5 8-5s7 2 8 5",
  target: `${RING}M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8z`,
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  key: "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 13l9-9M16 8l3 3",
  nodes: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.1M8 17h.1",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  "zoom-out": "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5M8 11h6",
  enlarge: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
  refresh: "M20 5v5h-5M19.5 10A8 8 0 1 0 19 16",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  send: "M21 3 3 10l8 3 3 8zM21 3 11 13",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  check: "M5 13l4 4L19 7",
  menu: "M4 7h16M4 12h16M4 17h16",
  left: "M15 6l-6 6 6 6",
  right: "M9 6l6 6-6 6",
  down: "M6 9l6 6 6-6",
  up: "M6 15l6-6 6 6",
  warning: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  info: `${RING}M12 11v5M12 8v.1`,
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M19 19l-1.5-1.5M5 19l1.5-1.5M19 5l-1.5 1.5",
  moon: "M20 14A8 8 0 1 1 10 4a7 7 0 0 0 10 10z",
  keyboard: "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14h8",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
