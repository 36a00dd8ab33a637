// One site: its recent readings, its forecast with the interval, its usual day, and its latest frame.

import { Chart, drawing, hourLabels, key } from "./chart.js";
import { html, svg } from "./dom.js";
import { amount, capitalised, figure, marked, percent, relative, span } from "./words.js";

const STRIP_HEIGHTS = { clear: 3, middle: 7, severe: 11 };

/** The measured classes, as a strip whose height says the same as its colour. */
function strip(chart, past, classes, bottom) {
  const width = chart.x(past[1].minutes) - chart.x(past[0].minutes);
  return past.slice(1).filter((step) => step.code >= 0).map((step) => {
    const mark = classes[step.code].mark;
    const height = STRIP_HEIGHTS[mark];
    return svg("rect", { class: `cell ${mark}`, x: chart.x(step.minutes) - width, y: bottom - height, width: width + 0.3, height });
  });
}

function history(detail, state, minutes) {
  const { steps, forecasts } = detail;
  const past = steps.filter((step) => step.minutes <= 0);
  const series = (rows, field) => rows.map((row) => [row.minutes, row[field]]);
  const ahead = (field) => [[0, past.at(-1).value], ...series(forecasts, field)];
  const values = [...steps.flatMap((step) => [step.value, step.usual]), ...forecasts.flatMap((one) => [one.low, one.high])];
  const hasValues = values.some((value) => value != null);
  const hasForecast = forecasts.some((one) => one.value != null);
  const height = hasValues ? 130 : 0;
  // Zero is always shown: a standstill, or the freezing point.
  const chart = new Chart({ from: steps[0].minutes, to: steps.at(-1).minutes, values: [...values, 0], least: 4, height });
  return html(
    "figure",
    {},
    hasValues && html("small", {}, `${state.quantity.name}, ${state.quantity.unit}`),
    drawing(
      height + 34,
      "Recent readings and the forecast",
      svg("rect", { class: "future", x: chart.x(0), width: chart.x(chart.to) - chart.x(0), height: height + 18 }),
      hasValues && chart.rules(),
      hasForecast && [chart.band(ahead("low"), ahead("high")), chart.line(ahead("value"), "forecast")],
      chart.line(series(steps, "usual"), "usual"),
      chart.line(series(past, "value"), "measured"),
      chart.dots(series(forecasts, "value"), "forecast", 3),
      strip(chart, past, state.classes, height + 18),
      minutes !== 0 && chart.cursor(minutes, height + 18),
      chart.labels(hourLabels(steps), height + 32),
    ),
    hasValues && key(
      ["measured", "Measured"],
      hasForecast && ["forecast", "Forecast"],
      hasForecast && ["band", "80% interval"],
      steps.some((step) => step.usual != null) && ["usual", "Usual day"],
    ),
  );
}

function outlook(forecasts, state) {
  const quantity = state.quantity;
  const hasValues = forecasts.some((one) => one.value != null);
  const interval = (one) => one.low != null && `${figure(one.low, quantity)} to ${figure(one.high, quantity)}`;
  const row = (one) =>
    html(
      "tr",
      {},
      html("th", {}, one.clock, html("small", {}, relative(one.minutes))),
      html("td", {}, one.code >= 0 && marked(state.classes[one.code], true)),
      hasValues && html("td", { class: "number guess" }, amount(one.value, quantity, true), html("small", {}, interval(one))),
      html("td", { class: "number guess" }, percent(one.risk)),
    );
  const titles = [html("th", { colspan: 2 }, "Forecast"), hasValues && html("th", { class: "number" }, quantity.name.split(" ")[0])];
  const head = html("tr", {}, titles, html("th", { class: "number", title: "The chance of any class but the clear one" }, "Risk"));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, forecasts.map(row)));
}

function warning(site) {
  const worse = site.comingLook.text.toLowerCase();
  const heading = html("b", {}, `Risk of ${worse} within ${span(site.coming_min)}`);
  return html("p", { class: "notice" }, heading, site.reason && [html("br"), capitalised(site.reason)]);
}

export function sitePanel(site, detail, state, moment, wasUnfolded) {
  const source = site.isDoubtful || site.code < 0 ? "" : moment.minutes > 0 ? "forecast" : site.guess ? "" : "measured";
  const when = [`${source} ${moment.minutes > 0 ? "for" : "at"} ${moment.clock}`.trim(), site.note].filter(Boolean).join(", ");
  const value = amount(site.value, state.quantity, site.value_guess);
  const look = { ...site.look, text: [site.look.text, value].filter(Boolean).join(", ") };
  const field = ([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text));
  return [
    html("p", { class: "reading" }, marked(look, site.guess, when)),
    site.isComing && warning(site),
    detail.events.length > 0 && html("p", { class: "guess" }, capitalised(detail.events.join(", "))),
    site.misplaced && html("p", { class: "notice" }, `Not on the map: ${site.misplaced}.`),
    history(detail, state, moment.minutes),
    detail.forecasts.some((one) => one.code >= 0 || one.value != null) && outlook(detail.forecasts, state),
    detail.frame && html(
      "figure",
      {},
      html("img", { src: detail.frame.address, alt: "The latest camera frame" }),
      html("small", {}, `Camera at ${detail.frame.clock}`),
    ),
    detail.fields.length > 0 && html(
      "details",
      { open: wasUnfolded },
      html("summary", {}, "Latest readings"),
      html("dl", {}, detail.fields.map(field)),
    ),
  ];
}
