// The slider, from the last hours to the furthest horizon, over bars that count the sites which are not clear.

import { byId, fill, html, svg } from "./dom.js";
import { relative, span } from "./words.js";

const LENGTH = 1000;
const NOW = 680;
const KEYS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

/** The past is to scale. The horizons share the rest evenly, however far apart they are. */
function positioned(moments) {
  const ahead = moments.filter((moment) => moment.minutes > 0);
  const position = (moment) =>
    moment.minutes > 0
      ? NOW + ((LENGTH - NOW) * (ahead.indexOf(moment) + 1)) / ahead.length
      : NOW - (NOW * moment.minutes) / (moments[0].minutes || 1);
  return moments.map((moment) => ({ ...moment, position: Math.round(position(moment)) }));
}

export class Timeline {
  constructor(choose) {
    this.slider = Object.assign(byId("slider"), { min: 0, max: LENGTH });
    this.moments = [];
    this.slider.addEventListener("input", () => choose(this.moments[this.nearest()].minutes));
    this.slider.addEventListener("keydown", (event) => {
      if (!(event.key in KEYS)) return;
      event.preventDefault();
      const next = this.moments[this.nearest() + KEYS[event.key]];
      if (next) choose(next.minutes);
    });
    byId("now").addEventListener("click", () => choose(0));
  }

  nearest() {
    const distances = this.moments.map((moment) => Math.abs(moment.position - this.slider.value));
    return distances.indexOf(Math.min(...distances));
  }

  setMoments(state) {
    this.moments = positioned(state.moments);
    this.drawBars(state.classes);
    this.drawTicks();
  }

  moveTo(minutes) {
    const moment = this.moments.find((one) => one.minutes === minutes);
    this.slider.value = moment.position;
    this.slider.setAttribute("aria-valuetext", `${moment.clock}, ${relative(minutes)}`);
    byId("now").disabled = minutes === 0;
  }

  drawBars(classes) {
    const notClear = (moment) => moment.counts.slice(1).reduce((sum, sites) => sum + sites, 0);
    const most = Math.max(5, ...this.moments.map(notClear));
    const width = Math.min((0.75 * NOW) / this.moments.length, 16);
    const bars = this.moments.map((moment) => {
      let top = most;
      return moment.counts.map((sites, code) => ({ sites, code })).slice(1).reverse().map(({ sites, code }) => {
        top -= sites;
        const kind = `${classes[code].mark}${moment.minutes > 0 ? " guess" : ""}`;
        return sites > 0 && svg("rect", { class: kind, x: moment.position - width / 2, y: top, width, height: sites });
      });
    });
    byId("bars").setAttribute("viewBox", `0 0 ${LENGTH} ${most}`);
    fill(byId("bars"), bars);
  }

  /** Whole hours in the past, then the horizons. A phone leaves out the minor ones. */
  drawTicks() {
    const past = this.moments.filter((moment) => moment.clock.endsWith(":00") && moment.position < NOW - 70);
    const ahead = this.moments.filter((moment) => moment.minutes > 0).reverse();
    const tick = (moment, text, minor) => {
      const label = html("span", { class: minor && "minor" }, text);
      label.style.left = `${(100 * moment.position) / LENGTH}%`;
      return label;
    };
    const every = Math.ceil(ahead.length / 4);
    const isMinor = (moment, n) => n % Math.ceil(past.length / 2) > 0 || moment.position > NOW - 200;
    fill(
      byId("ticks"),
      past.map((moment, n) => tick(moment, moment.clock, isMinor(moment, n))),
      tick({ position: NOW }, html("b", {}, "now"), false),
      ahead.map((moment, n) => n % every === 0 && tick(moment, `+${span(moment.minutes)}`, n > 0)),
    );
  }
}
