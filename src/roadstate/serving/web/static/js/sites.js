// One object for each site, from its place and its state at the moment that is shown.

const NO_CLASS = { mark: "unknown", text: "No class" };

export function sitesAt(places, moment, state) {
  const columns = Object.entries(moment.columns);
  return places.sites.slice(0, moment.columns.status.length).map((place, number) => {
    const site = { ...place, number, title: place.name ?? place.id };
    for (const [name, values] of columns) site[name] = values[number];
    site.isDoubtful = site.status in state.doubts;
    site.look = state.doubts[site.status] ?? state.classes[site.code] ?? NO_CLASS;
    site.isBad = !site.isDoubtful && site.code > 0;
    site.isComing = site.coming_min != null;
    site.comingLook = state.classes[site.coming_code];
    return site;
  });
}
