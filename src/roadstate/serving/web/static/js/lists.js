// The counts, and the lists of what is bad, what is getting worse, and what cannot be trusted.

import { byId, fill, html } from "./dom.js";
import { icon, haloIcon } from "./marks.js";
import { SortedList } from "./table.js";
import { amount, capitalised, count, marked, percent, span } from "./words.js";

/** Without case or accents, so that `siauliai` finds Šiauliai. */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const name = (note = () => "") => ({
  title: "Site",
  key: (site) => site.title,
  cell: (site) => [html("bdi", {}, site.title), " ", html("span", { class: "soft" }, site.road), html("small", {}, note(site))],
});

const value = (quantity) => ({
  title: quantity.name.split(" ")[0],
  kind: "number",
  key: (site) => site.value,
  cell: (site) => html("span", { class: site.value_guess && "guess" }, amount(site.value, quantity, site.value_guess)),
});

const risk = (field) => ({
  title: "Risk",
  kind: "number",
  largestFirst: true,
  key: (site) => -site[field],
  cell: (site) => html("span", { class: "guess" }, percent(site[field])),
});

const stateOf = (isForecast) => ({
  title: "State",
  kind: "state",
  largestFirst: true,
  key: (site) => [-site.code, site.guess, isForecast ? -site.risk : site.value],
  cell: (site) => marked(site.look, site.guess, site.note),
});

const change = {
  title: "Towards",
  kind: "state",
  key: (site) => [site.coming_min, -site.coming_code, -site.coming_risk],
  cell: (site) => marked(site.comingLook, true, `within ${span(site.coming_min)}`),
};

const fault = {
  title: "Fault",
  key: (site) => [!site.isDoubtful, site.look.text, site.age_min],
  cell: (site) => [
    site.isDoubtful && marked(site.look, false, site.note),
    site.misplaced && marked({ mark: "unknown", text: "Not on the map" }, false, site.misplaced),
  ],
};

export function showCounts(sites, state) {
  const tile = (mark, text, test) => {
    const number = sites.filter(test).length;
    return html("li", { class: number ? "card" : "card none" }, html("b", {}, mark, count(number)), text);
  };
  const areGuesses = (look) => sites.some((site) => site.look === look) && sites.every((site) => site.look !== look || site.guess);
  const isUnknown = (site) => site.look.mark === "unknown";
  fill(
    byId("counts"),
    state.classes.map((look) => tile(icon(look.mark, areGuesses(look)), look.text, (site) => site.look === look)).reverse(),
    tile(haloIcon(), "Getting worse", (site) => site.isComing),
    tile(icon("stale"), "Stale or suspect", (site) => site.isDoubtful),
    sites.some(isUnknown) && tile(icon("unknown"), "No class", isUnknown),
  );
}

export class Lists {
  constructor(choose) {
    const sortedBy = { bad: 1, coming: 1, check: 1, others: 0 };
    this.lists = Object.fromEntries(Object.entries(sortedBy).map(([id, by]) => [id, new SortedList(byId(id), by, choose)]));
    byId("search").addEventListener("input", () => this.shown && this.show(...this.shown));
  }

  show(sites, state, moment, chosen) {
    this.shown = [sites, state, moment, chosen];
    const words = plain(byId("search").value).split(/\s+/).filter(Boolean);
    const matches = (site) => words.every((word) => plain(`${site.title} ${site.id} ${site.road}`).includes(word));
    const found = words.length ? sites.filter(matches) : sites;
    const isForecast = moment.minutes > 0;
    const when = moment.minutes ? `at ${moment.clock}` : "now";
    const last = isForecast ? risk("risk") : value(state.quantity);
    const forecastValue = (site) => isForecast && amount(site.value, state.quantity, true);
    const needsCheck = (site) => site.isDoubtful || site.misplaced;
    const show = (id, title, columns, test, more) =>
      this.lists[id].show({ title, columns, items: found.filter(test), chosen, ...more });
    const reasons = { hint: `Risk: the chance of being ${state.trouble} at all`, note: (site) => site.reason };

    const worse = isForecast ? `Worse by ${moment.clock}` : `About to get worse${moment.minutes ? `, ${when}` : ""}`;
    const doubts = sites.some((site) => site.misplaced) ? "Stale, suspect or not on the map" : "Stale or suspect";
    show("bad", `${capitalised(state.trouble)} ${when}`, [name(forecastValue), stateOf(isForecast), last], (site) => site.isBad);
    show("coming", worse, [name(), change, risk("coming_risk")], (site) => site.isComing, reasons);
    show("check", doubts, [name(), fault], needsCheck);
    byId("others").hidden = !words.length;
    const isOther = (site) => words.length && !(site.isBad || site.isComing || needsCheck(site));
    show("others", "Other sites", [name(forecastValue), stateOf(isForecast), last], isOther);
  }

  reveal() {
    for (const list of Object.values(this.lists)) list.reveal();
  }
}
