// The shape of each state, for the map and the lists alike. A measurement is solid, and a guess is an outline.

import { svg } from "./dom.js";

const circle = (r) => `M${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;

/** In the order of drawing: the worst comes last, so that no neighbour hides it. */
export const SHAPES = {
  unknown: circle(2.5),
  clear: circle(4.5),
  stale: "M-4-4L4 4M4-4L-4 4",
  suspect: "M-3.5-3a3.5 3.5 0 1 1 5 3.1q-1.5.7-1.5 2.4M0 4.5v2.2",
  middle: "M0-7.5L7.5 5.5H-7.5z",
  severe: "M-6.5-6.5h13v13h-13z",
};
export const RING = circle(11);
export const STROKED = new Set(["stale", "suspect"]);

export function icon(mark, isGuess = false) {
  const isOutline = isGuess || STROKED.has(mark);
  const attributes = { class: `icon ${mark}${isOutline ? " outline" : ""}`, viewBox: "-9 -9 18 18", "aria-hidden": true };
  return svg("svg", attributes, svg("path", { d: SHAPES[mark] }));
}

export function haloIcon() {
  const parts = [svg("path", { class: "severe halo", d: RING }), svg("path", { class: "clear", d: SHAPES.clear })];
  return svg("svg", { class: "icon", viewBox: "-11 -11 22 22", "aria-hidden": true }, parts);
}
