// The scorecard: the model beside persistence and the usual day, over a span of days and day by day.

import { Chart, drawing, key } from "./chart.js";
import { ask, byId, fill, html } from "./dom.js";
import { count, percent, span } from "./words.js";

const NAMES = { model: "Model", persistence: "Persistence", usual: "Usual" };
const DAY_MS = 86_400_000;
const form = byId("span");

const scoresOf = (row, name) => (name === "model" ? row : row.against[name]);

function measures(unit) {
  return [
    { field: "mae", title: `Error, ${unit}`, digits: 2, best: Math.min, least: 0.5, floor: 0 },
    { field: "macro_f1", title: "Macro-F1", digits: 3, best: Math.max, least: 0.1 },
    { field: "accuracy", title: "Accuracy", digits: 3, best: Math.max },
  ];
}

function table(row, shown) {
  const names = Object.keys(NAMES).filter((name) => scoresOf(row, name));
  const cell = (name, { field, digits, best }) => {
    const value = scoresOf(row, name)[field];
    const isBest = value === best(...names.map((other) => scoresOf(row, other)[field]).filter((one) => one != null));
    return html("td", { class: isBest ? "number best" : "number" }, value?.toFixed(digits) ?? "–");
  };
  const head = html("tr", {}, html("th"), shown.map((measure) => html("th", { class: "number" }, measure.title)));
  const share = (name) => scoresOf(row, name).n / row.n;
  const title = (name) => [NAMES[name], share(name) < 0.99 && html("small", {}, `on ${percent(share(name))} of them`)];
  const rows = names.map((name) => html("tr", {}, html("th", {}, title(name)), shown.map((measure) => cell(name, measure))));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
}

function byDay(days, { field, title, least, floor }) {
  const number = (row) => Date.parse(row.day) / DAY_MS;
  const lines = Object.keys(NAMES).map((name) => [name, days.map((row) => [number(row), scoresOf(row, name)?.[field]])]);
  const values = [floor, ...lines.flatMap(([, points]) => points.map(([, value]) => value))];
  const chart = new Chart({ from: number(days[0]) - 0.5, to: number(days.at(-1)) + 0.5, values, least, left: 34 });
  const labelled = days.filter((_, n) => n % Math.ceil(days.length / 6) === 0);
  return [
    html("small", {}, `${title}, day by day`),
    drawing(
      148,
      `${title}, day by day`,
      chart.rules(),
      lines.toReversed().map(([name, points]) => [chart.line(points, name), chart.dots(points, name, 2.5)]),
      chart.labels(labelled.map((row) => [number(row), row.day.slice(5)]), 145),
    ),
  ];
}

function horizon(row, card) {
  const days = card.days.filter((day) => day.horizon_min === row.horizon_min);
  const shown = measures(card.unit).filter(({ field }) => row[field] != null);
  const covered = row.coverage == null ? "" : `; the 80% interval held ${Math.round(100 * row.coverage)}% of the readings`;
  return html(
    "section",
    { class: "card" },
    html("h2", {}, `${span(row.horizon_min)} ahead`, html("small", {}, `${count(row.n)} forecasts${covered}`)),
    table(row, shown),
    days.length > 1 && [shown.filter(({ least }) => least).map((measure) => byDay(days, measure)), key(...Object.entries(NAMES))],
  );
}

async function show() {
  const given = [...new FormData(form)].filter(([, day]) => day);
  try {
    const card = await ask(`scores?${new URLSearchParams(given)}`);
    for (const name of ["from", "to"]) form.elements[name].value ||= card[name] ?? "";
    fill(byId("verdict"), card.verdict);
    byId("verdict").className = card.behind.length ? "notice alarm" : "";
    fill(byId("horizons"), card.horizons.map((row) => horizon(row, card)));
  } catch (error) {
    fill(byId("verdict"), error.message);
    fill(byId("horizons"));
  }
}

form.addEventListener("change", show);
show();
