// The parts of a small SVG chart. A point is [x, y] in the data's own units; one with no y breaks its line.

import { html, svg } from "./dom.js";

export const WIDTH = 400;

function roundTicks(low, high) {
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, n) => Number(((first + n) * step).toPrecision(6)));
}

export class Chart {
  /** `values` are all that the y axis must span, and `least` is its least length. */
  constructor({ from, to, values, least, height = 130, left = 28 }) {
    const known = values.filter((value) => value != null);
    const low = known.length ? Math.min(...known) : 0;
    this.ticks = roundTicks(low, Math.max(...known, low + least));
    Object.assign(this, { from, to, height, left });
  }

  x(value) {
    return this.left + ((WIDTH - 6 - this.left) * (value - this.from)) / (this.to - this.from || 1);
  }

  y(value) {
    return 6 + ((this.height - 6) * (this.ticks.at(-1) - value)) / (this.ticks.at(-1) - this.ticks[0]);
  }

  rules() {
    return this.ticks.map((tick) => [
      svg("line", { class: "rule", x1: this.left, x2: WIDTH - 6, y1: this.y(tick), y2: this.y(tick) }),
      svg("text", { x: this.left - 5, y: this.y(tick) + 4, "text-anchor": "end" }, String(tick).replace("-", "−")),
    ]);
  }

  /** `labels` are [x, text]. */
  labels(labels, y) {
    return labels.map(([at, text]) => svg("text", { x: this.x(at), y, "text-anchor": "middle" }, text));
  }

  line(points, kind) {
    const moves = points.map(([x, y], n) => (y == null ? "" : `${points[n - 1]?.[1] == null ? "M" : "L"}${this.x(x)} ${this.y(y)}h0`));
    return svg("path", { class: `line ${kind}`, d: moves.join("") });
  }

  dots(points, kind, r) {
    const known = points.filter(([, y]) => y != null);
    return known.map(([x, y]) => svg("circle", { class: `dot ${kind}`, cx: this.x(x), cy: this.y(y), r }));
  }

  band(lower, upper) {
    const corners = [...lower, ...upper.toReversed()].filter(([, y]) => y != null);
    return svg("polygon", { class: "band", points: corners.map(([x, y]) => `${this.x(x)},${this.y(y)}`).join(" ") });
  }

  cursor(at, bottom) {
    return svg("line", { class: "cursor", x1: this.x(at), x2: this.x(at), y1: 0, y2: bottom });
  }
}

export function drawing(height, label, ...parts) {
  return svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label }, parts);
}

/** The key to a chart's lines, from [kind, text]. The kind `band` is an area. */
export function key(...entries) {
  const sample = (kind) =>
    kind === "band" ? svg("rect", { class: kind, width: 24, height: 10 }) : svg("path", { class: `line ${kind}`, d: "M1 5H23" });
  const item = ([kind, text]) => html("li", {}, svg("svg", { class: "sample", viewBox: "0 0 24 10" }, sample(kind)), text);
  return html("ul", { class: "key" }, entries.filter(Boolean).map(item));
}

/** [x, text] for the whole hours among the moments, thinned to about five. */
export function hourLabels(moments) {
  const hours = moments.filter((moment) => moment.clock.endsWith(":00"));
  const every = Math.ceil(hours.length / 6);
  return hours.filter((_, n) => n % every === 0).map((moment) => [moment.minutes, moment.clock]);
}
