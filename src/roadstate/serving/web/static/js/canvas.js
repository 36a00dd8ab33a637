// The sites, painted on one canvas over the Leaflet map, which keeps up with thousands of them.

import { html } from "./dom.js";
import { RING, SHAPES, STROKED } from "./marks.js";
import { paintNames } from "./names.js";

const ORDER = Object.keys(SHAPES);
const PATHS = Object.fromEntries(ORDER.map((mark) => [mark, new Path2D(SHAPES[mark])]));
const RING_PATH = new Path2D(RING);
const LINE_WIDTHS = { middle: 4.5, severe: 7 };
const REACH_PX = 16;

/** A road is drawn to the right of its centre line, so that the opposite direction shows beside it. */
function rightOf(from, to, pixels) {
  const along = to.subtract(from).divideBy(from.distanceTo(to) || 1);
  const shift = L.point(-along.y, along.x).multiplyBy(pixels);
  return [from.add(shift), to.add(shift)];
}

/** The square pixels that each point has, in the box around the bulk of them. */
function roomFor(points) {
  const extent = (axis) => {
    const sorted = Float64Array.from(points, (point) => point[axis]).sort();
    return 120 + (sorted[Math.floor(0.9 * sorted.length)] - sorted[Math.floor(0.1 * sorted.length)] || 0);
  };
  return (extent("x") * extent("y")) / (points.length || 1);
}

export class SiteCanvas {
  constructor(map) {
    this.map = map;
    this.canvas = map.getContainer().appendChild(html("canvas"));
    this.scene = { sites: [], routes: [] };
    this.painted = [];
    map.on("move zoom resize", () => this.paint());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  /** `scene` has the sites, the routes to draw, the chosen route, and the number of the chosen site. */
  show(scene) {
    const rank = (site) => ORDER.indexOf(site.look.mark);
    this.scene = scene;
    this.ordered = scene.sites.filter((site) => site.at).sort((a, b) => rank(a) - rank(b));
    this.paint();
  }

  /** The site whose mark or line is nearest to a point of the container, if any is within reach. */
  siteAt(point) {
    let nearest = { distance: REACH_PX };
    for (const { site, centre, ends } of this.painted) {
      const distance = ends ? L.LineUtil.pointToSegmentDistance(point, ...ends) : point.distanceTo(centre);
      if (distance <= nearest.distance) nearest = { site, distance };
    }
    return nearest.site;
  }

  paint() {
    if (!this.ordered) return;
    const size = this.map.getSize();
    const style = getComputedStyle(this.canvas);
    const colours = [...ORDER, "ground", "ink", "line", "accent"].map((name) => [name, style.getPropertyValue(`--${name}`)]);
    this.colours = Object.fromEntries(colours);
    this.canvas.width = size.x * devicePixelRatio;
    this.canvas.height = size.y * devicePixelRatio;
    this.pen = this.canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.lineJoin = "round";
    this.place();
    for (const route of this.scene.routes) this.paintRoute(route, false);
    if (this.scene.route) this.paintRoute(this.scene.route, true);
    for (const mark of ["middle", "severe"]) this.paintHalos(mark);
    for (const item of this.painted) if (item.ends) this.paintLine(item);
    for (const item of this.painted) this.paintMark(item);
    const font = `${style.fontSize} ${style.fontFamily}`;
    paintNames(this.pen, this.painted, { ...this.colours, size, font, gap: 10 * this.scale });
    const chosen = this.painted.find((item) => item.site.number === this.scene.site);
    if (chosen) this.paintShape(RING_PATH, chosen.centre, 1.5 * Math.max(this.scale, 1), this.colours.ink, true, 1.4);
  }

  /** Marks shrink as more of them share the view. Sites on one spot, such as a road's two sides, are fanned out. */
  place() {
    const view = this.map.getBounds().pad(0.1);
    const seen = this.ordered.filter((site) => (site.end ? view.intersects([site.at, site.end]) : view.contains(site.at)));
    const points = seen.map((site) => this.map.latLngToContainerPoint(site.at));
    this.scale = Math.min(Math.max(Math.sqrt(roomFor(points)) / 36, 0.45), 1.3);
    this.painted = seen.map((site, place) => {
      const point = points[place];
      if (!site.end) return { site, centre: point.add(L.point(site.fan).multiplyBy(6.5 * this.scale)) };
      const ends = rightOf(point, this.map.latLngToContainerPoint(site.end), 4 * this.scale);
      return { site, ends, centre: ends[0].multiplyBy(0.42).add(ends[1].multiplyBy(0.58)) };
    });
  }

  stroke(points, colour, width, dashes = []) {
    const pen = this.pen;
    pen.beginPath();
    for (const point of points) pen.lineTo(point.x, point.y);
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.setLineDash(dashes);
    pen.stroke();
    pen.setLineDash([]);
  }

  paintRoute(route, isChosen) {
    const places = route.sites.map((number) => this.scene.sites[number]?.at).filter(Boolean);
    const points = places.map((at) => this.map.latLngToContainerPoint(at));
    this.stroke(points, isChosen ? this.colours.accent : this.colours.line, (isChosen ? 4 : 7) * this.scale);
  }

  /** A site that is getting worse glows in the colour of what is coming, the wider the higher its risk. */
  paintHalos(mark) {
    const halos = new Path2D();
    for (const { site, centre } of this.painted.filter((item) => item.site.comingLook?.mark === mark)) {
      const size = (0.9 + 0.6 * (site.coming_risk ?? 1)) * this.scale + 0.05;
      halos.addPath(RING_PATH, new DOMMatrix().translate(centre.x, centre.y).scale(size));
    }
    Object.assign(this.pen, { fillStyle: this.colours[mark], globalAlpha: 0.27 });
    this.pen.fill(halos);
    this.pen.globalAlpha = 1;
  }

  paintLine({ site, ends }) {
    const mark = site.look.mark;
    const dashes = site.guess ? [7, 4] : site.isDoubtful ? [2, 4] : [];
    this.stroke(ends, this.colours[mark], (LINE_WIDTHS[mark] ?? 2.6) * this.scale, dashes);
  }

  /** A clear road that is drawn as a line has an arrow for its direction in place of a mark. */
  paintMark({ site, centre, ends }) {
    const mark = site.look.mark;
    if (!ends || mark !== "clear") {
      this.paintShape(PATHS[mark], centre, this.scale, this.colours[mark], site.guess || STROKED.has(mark), 2, !STROKED.has(mark));
    } else if (ends[0].distanceTo(ends[1]) > 40) {
      const back = ends[0].subtract(centre).multiplyBy((8 * this.scale) / centre.distanceTo(ends[0]));
      const barb = centre.add(back).add([0.7 * back.y, -0.7 * back.x]);
      this.stroke([centre, barb], this.colours.clear, 2 * this.scale);
    }
  }

  paintShape(path, centre, scale, colour, isOutline, width = 2, isClosed = false) {
    const pen = this.pen;
    pen.save();
    pen.translate(centre.x, centre.y);
    pen.scale(scale, scale);
    pen.fillStyle = isOutline ? this.colours.ground : colour;
    pen.strokeStyle = isOutline ? colour : this.colours.ground;
    pen.lineWidth = isOutline ? width : 1;
    if (isClosed) pen.fill(path);
    pen.stroke(path);
    pen.restore();
  }
}
