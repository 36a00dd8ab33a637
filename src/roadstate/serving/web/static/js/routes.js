// Routes: their travel times, and the time-space diagram that shows a queue growing against the traffic.

import { Chart, WIDTH, drawing, hourLabels, key } from "./chart.js";
import { byId, html, svg } from "./dom.js";
import { icon } from "./marks.js";
import { SortedList } from "./table.js";
import { ABOUT, amount } from "./words.js";

const DIAGRAM_HEIGHT = 190;
const LEFT = 28;

const duration = (minutes, isGuess) => (minutes == null ? "unknown" : `${isGuess ? ABOUT : ""}${Math.round(minutes)} min`);
const momentOf = (route, minutes) => route.moments.find((moment) => moment.minutes === minutes);

function delay(route, minutes) {
  const travel = momentOf(route, minutes).travel_min;
  return travel == null || route.free_min == null ? null : Math.max(travel - route.free_min, 0);
}

export class RouteList {
  constructor(choose) {
    this.list = new SortedList(byId("routes"), 2, choose);
  }

  show(routes, moment, chosen) {
    byId("routes").hidden = !routes.length;
    const isGuess = moment.minutes >= 0;
    const travel = (route) => momentOf(route, moment.minutes).travel_min;
    const lost = (route) => delay(route, moment.minutes);
    const cell = (text) => html("span", { class: isGuess && "guess" }, text);
    const columns = [
      { title: "Route", key: (route) => route.name, cell: (route) => html("bdi", {}, route.name) },
      { title: "Takes", kind: "number", key: travel, cell: (route) => cell(duration(travel(route), isGuess)) },
      {
        title: "Delay",
        kind: "number",
        largestFirst: true,
        key: (route) => -lost(route),
        cell: (route) => lost(route) != null && cell(`+${duration(lost(route))}`),
      },
    ];
    this.list.show({ title: `Routes ${moment.minutes ? `at ${moment.clock}` : "now"}`, columns, items: routes, chosen });
  }
}

/** Time runs to the right and the traffic upwards. Each cell reaches back to the moment before it. */
function diagram(route, state, chart, minutes) {
  const length = route.ends.at(-1);
  const y = (distance) => DIAGRAM_HEIGHT * (1 - distance / length);
  const worst = state.classes.length - 1;
  const jams = route.moments.flatMap((moment) => moment.values.filter((_, place) => moment.codes[place] === worst));
  const fastestJam = Math.max(1, ...jams);
  const cells = route.moments.slice(1).map((moment, before) => {
    const x = chart.x(route.moments[before].minutes);
    return moment.codes.map((code, place) => {
      const kind = `cell ${state.classes[code]?.mark}${moment.minutes > 0 ? " guess" : ""}`;
      const top = y(route.ends[place]);
      const box = { x, y: top, width: chart.x(moment.minutes) - x, height: y(route.ends[place - 1] ?? 0) - top };
      const tip = `${moment.clock} ${amount(moment.values[place], state.quantity, moment.minutes > 0)}`;
      // The slower a jam, the deeper its colour, which shows the waves within it.
      const opacity = code === worst && moment.minutes <= 0 && 1 - (0.45 * moment.values[place]) / fastestJam;
      return code >= 0 && svg("rect", { class: kind, opacity, "shape-rendering": "crispEdges", ...box }, svg("title", {}, tip));
    });
  });
  const distance = (at) => svg("text", { x: LEFT - 5, y: y(at) + 4, "text-anchor": "end" }, String(+at.toFixed(1)));
  return drawing(
    DIAGRAM_HEIGHT + 16,
    "Time-space diagram",
    cells,
    [0, length / 2, length].map(distance),
    chart.cursor(minutes, DIAGRAM_HEIGHT),
    chart.labels(hourLabels(route.moments), DIAGRAM_HEIGHT + 14),
  );
}

export function routePanel(route, state, moment) {
  const series = (test) => route.moments.filter(test).map((one) => [one.minutes, one.travel_min]);
  const span = { from: route.moments[0].minutes, to: route.moments.at(-1).minutes };
  const values = [0, ...route.moments.map((one) => one.travel_min)];
  const chart = new Chart({ ...span, values, least: 4, height: 80, left: LEFT });
  const isGuess = moment.minutes >= 0;
  const takes = `Takes ${duration(momentOf(route, moment.minutes).travel_min, isGuess)}`;
  const length = `${route.ends.at(-1).toFixed(1)} ${route.unit}`;
  const free = route.free_min == null ? length : `${length}, ${duration(route.free_min)} in free flow`;
  return [
    html("p", { class: isGuess ? "reading guess" : "reading" }, `${takes}, leaving at ${moment.clock}`, html("small", {}, free)),
    html("small", {}, "Travel time, min"),
    drawing(
      86,
      "Travel time",
      svg("rect", { class: "future", x: chart.x(0), width: WIDTH - 6 - chart.x(0), height: 80 }),
      chart.rules(),
      chart.line(series((one, n, all) => (all[n + 1] ?? one).minutes >= 0), "forecast"),
      chart.line(series((one) => one.minutes < 0), "measured"),
      chart.cursor(moment.minutes, 80),
    ),
    key(["measured", "Measured"], ["forecast", "Forecast"]),
    html("small", {}, `Along the route, ${route.unit}; the traffic drives upwards`),
    diagram(route, state, chart, moment.minutes),
    html("ul", { class: "key" }, state.classes.map((look) => html("li", {}, icon(look.mark), look.text))),
  ];
}
