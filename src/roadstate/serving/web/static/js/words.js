// Numbers and states as people read them.

import { html } from "./dom.js";
import { icon } from "./marks.js";

export const ABOUT = "≈\u00a0";
export const count = (number) => number.toLocaleString("en");

/** Never 0% or 100%, which no forecast can promise. */
export function percent(share) {
  if (share == null) return "";
  if (share < 0.005) return "<1%";
  return share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function span(minutes) {
  const whole = Math.round(Math.abs(minutes));
  if (whole <= 60) return `${whole} min`;
  return whole % 60 ? `${Math.floor(whole / 60)} h ${whole % 60} min` : `${whole / 60} h`;
}

export function relative(minutes) {
  if (minutes === 0) return "now";
  return minutes > 0 ? `in ${span(minutes)}` : `${span(minutes)} ago`;
}

export function figure(value, quantity) {
  return (Number(value.toFixed(quantity.digits)) + 0).toFixed(quantity.digits).replace("-", "−");
}

/** A guess is marked with ABOUT, as well as set in italics. */
export function amount(value, quantity, isGuess = false) {
  return value == null ? "" : `${isGuess ? ABOUT : ""}${figure(value, quantity)}\u00a0${quantity.unit}`;
}

/** A site's state as its mark and its words, with a small line below. */
export function marked(look, isGuess, ...detail) {
  const words = html("span", { class: isGuess && "guess" }, look.text, html("small", {}, detail));
  return html("span", { class: "marked" }, icon(look.mark, isGuess), words);
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function dayOf(date) {
  const format = { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" };
  return new Date(date).toLocaleDateString("en-GB", format);
}
