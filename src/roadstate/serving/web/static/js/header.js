// What frames the map: the clock, the state of the feed, the notices and the legend.

import { byId, fill, html } from "./dom.js";
import { icon, haloIcon } from "./marks.js";
import { dayOf, relative } from "./words.js";

let shownNotices = "";

/** Screen readers announce a notice each time it is written, so it is written only when it changes. */
function showNotices(notices) {
  if (JSON.stringify(notices) === shownNotices) return;
  shownNotices = JSON.stringify(notices);
  const paragraph = (notice) => html("p", { class: notice.is_alarm ? "notice alarm" : "notice" }, notice.text);
  fill(byId("notices"), notices.map(paragraph));
}

function showFeed(feed) {
  fill(byId("feed"), feed.text);
  byId("feed").classList.toggle("alarm", feed.is_alarm);
}

export function showHeader(state) {
  document.body.classList.remove("is-offline");
  document.title = `${state.title} · roadstate`;
  fill(byId("title"), state.title);
  fill(byId("clock"), state.as_of?.slice(11, 16));
  fill(byId("date"), state.as_of && dayOf(state.as_of.slice(0, 10)));
  showFeed(state.feed);
  showNotices(state.notices);
}

/** A wall screen that has lost its service must not go on looking current. */
export function showOffline(error) {
  document.body.classList.add("is-offline");
  showFeed({ text: "No connection", is_alarm: true });
  showNotices([{ text: `The service does not answer (${error.message}). What is shown may be old.`, is_alarm: true }]);
}

export function showMoment(moment, places) {
  const isForecast = moment.minutes > 0;
  document.body.classList.toggle("is-forecast", isForecast);
  const kind = isForecast ? "Forecast for" : "Measured at";
  fill(byId("shown"), `${kind} ${moment.clock}`, moment.minutes !== 0 && `, ${relative(moment.minutes)}`);
  fill(
    byId("legend"),
    html("li", {}, icon("clear"), " measured"),
    html("li", {}, icon("clear", true), isForecast ? " forecast" : " estimated"),
    html("li", {}, haloIcon(), " getting worse"),
    places.is_schematic && html("li", {}, "No coordinates: the sites stand in rows"),
  );
}
