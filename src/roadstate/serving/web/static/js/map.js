// The Leaflet map: its tiles, its view, and pointing at a site.

import { SiteCanvas } from "./canvas.js";
import { byId, fill, html, svg } from "./dom.js";
import { amount, marked } from "./words.js";

const FitButton = L.Control.extend({
  onAdd() {
    const click = (event) => {
      L.DomEvent.stop(event);
      this.options.fit();
    };
    const corners = svg("path", { d: "M-7-2v-5h5M2-7h5v5M7 2v5h-5M-2 7h-5v-5" });
    const picture = svg("svg", { class: "icon outline", viewBox: "-9 -9 18 18" }, corners);
    const link = html("a", { href: "#", role: "button", title: "Show all sites", "aria-label": "Show all sites", click }, picture);
    return html("div", { class: "leaflet-bar" }, link);
  },
});

export class SiteMap {
  constructor(choose) {
    const element = byId("map");
    // The canvas is painted anew for each view, so it has no part in Leaflet's animation of a zoom.
    this.map = L.map(element, { zoomControl: false, zoomAnimation: false, zoomSnap: 0.25, maxZoom: 19 }).setView([0, 0], 2);
    this.map.attributionControl.setPrefix("Leaflet");
    L.control.zoom({ position: "topright" }).addTo(this.map);
    new FitButton({ position: "topright", fit: () => this.fit() }).addTo(this.map);
    this.scale = L.control.scale({ position: "bottomright", imperial: false });
    this.canvas = new SiteCanvas(this.map);
    this.tip = element.appendChild(html("div", { class: "tip card", hidden: true }));
    this.map.on("click", (event) => choose(this.canvas.siteAt(event.containerPoint)?.number));
    this.map.on("mousemove", (event) => this.point(event.containerPoint));
    this.map.on("mouseout movestart click", () => (this.tip.hidden = true));
    this.map.on("movestart", () => (this.isMoved = true));
    new ResizeObserver(() => this.resize()).observe(element);
  }

  /** New sites widen the view, until somebody has moved it. */
  setPlaces(places) {
    this.points = places.sites.flatMap((site) => [site.at, site.end]).filter(Boolean);
    this.tiles?.remove();
    this.scale.remove();
    if (!this.isMoved) this.fit();
    if (places.is_schematic) return;
    this.scale.addTo(this.map);
    if (places.tiles) {
      const attribution = html("span", {}, places.tiles.credit).innerHTML;
      this.tiles = L.tileLayer(places.tiles.address, { attribution, maxZoom: 19, referrerPolicy: "origin" }).addTo(this.map);
    }
  }

  fit() {
    if (this.points?.length) this.map.fitBounds(this.points, { padding: [28, 44], maxZoom: 15, animate: false });
    this.isMoved = false;
  }

  resize() {
    const wasMoved = this.isMoved;
    this.map.invalidateSize();
    if (!wasMoved) this.fit();
  }

  show(scene, quantity) {
    this.quantity = quantity;
    this.canvas.show(scene);
  }

  /** Bring a site into the part of the map that the panel leaves free. */
  reveal(site, panel) {
    if (!site.at) return;
    const frame = this.map.getContainer().getBoundingClientRect();
    const cover = panel.getBoundingClientRect();
    const covered = cover.top < frame.bottom ? cover.right - frame.left : 0;
    const at = site.end ? L.latLngBounds(site.at, site.end).getCenter() : site.at;
    this.map.panInside(at, { paddingTopLeft: [covered + 70, 70], paddingBottomRight: [70, 70], animate: false });
  }

  point(at) {
    const site = this.canvas.siteAt(at);
    this.map.getContainer().classList.toggle("is-pointing", Boolean(site));
    this.tip.hidden = !site;
    if (!site) return;
    const value = amount(site.value, this.quantity, site.value_guess);
    fill(this.tip, html("b", {}, html("bdi", {}, site.title)), marked(site.look, site.guess, value));
    this.tip.style.left = `${at.x}px`;
    this.tip.style.top = `${at.y}px`;
  }
}
