// The dashboard asks the service for its state every second, and draws again when that or the viewer's choice changes.

import { ask, byId, fill, html } from "./dom.js";
import { showHeader, showMoment, showOffline } from "./header.js";
import { Lists, showCounts } from "./lists.js";
import { SiteMap } from "./map.js";
import { RouteList, routePanel } from "./routes.js";
import { sitePanel } from "./site-panel.js";
import { sitesAt } from "./sites.js";
import { Timeline } from "./timeline.js";

const POLL_MS = 1000;
/** A wall screen that was left on another time goes back to now. */
const IDLE_MS = 5 * 60_000;

const choice = { minutes: 0, site: undefined, route: undefined };
const panel = byId("panel");
let state, places, sites, drawnVersion, idleTimer;
let latestDrawing = 0;
let isChoiceNew = false;

const timeline = new Timeline(chooseTime);
const lists = new Lists((site) => choose({ site }));
const routeList = new RouteList((route) => choose({ route }));
export const siteMap = new SiteMap((site) => choose({ site }));

function chooseTime(minutes) {
  timeline.moveTo(minutes);
  clearTimeout(idleTimer);
  if (minutes !== 0) idleTimer = setTimeout(chooseTime, IDLE_MS, 0);
  if (minutes === choice.minutes) return;
  choice.minutes = minutes;
  draw().catch(showOffline);
}

/** Open the panel of a site or a route, or with neither close it. */
function choose({ site, route }) {
  Object.assign(choice, { site, route });
  isChoiceNew = true;
  draw().catch(showOffline);
}

/** Bring a site that has just been chosen into view on the map and in the lists, and its panel on a phone. */
function reveal(site) {
  if (site) siteMap.reveal(site, panel);
  lists.reveal();
  panel.scrollIntoView({ block: "nearest" });
}

function showPanel(title, subtitle, content) {
  const close = html("button", { class: "close", "aria-label": "Close", click: () => choose({}) }, "×");
  const heading = html("h2", {}, html("bdi", {}, title), html("small", {}, subtitle));
  fill(panel, html("div", { class: "top" }, heading, close), content);
}

async function draw() {
  if (!state?.moments.length) return;
  const drawing = ++latestDrawing;
  const version = state.version;
  if (!state.moments.some((moment) => moment.minutes === choice.minutes)) choice.minutes = 0;
  const [newPlaces, moment, routes] = await Promise.all([
    places?.version !== state.places_version && ask("api/places"),
    ask(`api/moment?minutes=${choice.minutes}`),
    state.has_routes ? ask("api/routes") : [],
  ]);
  if (newPlaces) siteMap.setPlaces((places = newPlaces));
  if (drawing !== latestDrawing) return;

  sites = sitesAt(places, moment, state);
  timeline.setMoments(state);
  timeline.moveTo(moment.minutes);
  showMoment(moment, places);
  showCounts(sites, state);
  lists.show(sites, state, moment, choice.site);
  routeList.show(routes, moment, choice.route);

  const site = sites[choice.site];
  const route = routes[choice.route];
  siteMap.show({ sites, routes: places.is_schematic ? [] : routes, site: choice.site, route }, state.quantity);
  const detail = site && (await ask(`api/sites/${site.number}`));
  if (drawing !== latestDrawing) return;
  const wasUnfolded = panel.querySelector("details")?.open;
  panel.hidden = !site && !route;
  if (site) showPanel(site.title, [site.road, site.name && site.id].filter(Boolean).join(" · "), sitePanel(site, detail, state, moment, wasUnfolded));
  if (route) showPanel(route.name, "", routePanel(route, state, moment));
  if (isChoiceNew && !panel.hidden) reveal(site);
  isChoiceNew = false;
  drawnVersion = version;
  document.body.dataset.shown = `${state.as_of} ${moment.minutes}`;
}

async function poll() {
  try {
    const run = state?.run;
    state = await ask("api/state");
    // A service that was started anew may have other sites, or be a newer release.
    if (run && run !== state.run) return location.reload();
    showHeader(state);
    if (state.version !== drawnVersion) await draw();
  } catch (error) {
    showOffline(error);
  }
  setTimeout(poll, POLL_MS);
}

addEventListener("keydown", (event) => event.key === "Escape" && choose({}));
poll();
