// A list that can be sorted by any column. A column has a title, a `cell` to show and a `key` to sort by.

import { fill, html } from "./dom.js";
import { count } from "./words.js";

const MOST_ROWS = 300;
const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  if (Array.isArray(a)) return a.map((part, n) => compare(part, b[n])).find(Boolean) ?? 0;
  if (a == null || b == null) return (a == null) - (b == null);
  return typeof a === "string" ? collator.compare(a, b) : a - b;
}

export class SortedList {
  /** It starts sorted by the column at position `sortedBy`. */
  constructor(section, sortedBy, choose) {
    Object.assign(this, { section, sortedBy, choose, isReversed: false });
    this.heading = html("h2");
    this.scroller = html("div", { class: "rows" });
    section.append(this.heading, this.scroller);
  }

  /** `content` has a title, the columns, the items, the number of the chosen one, and perhaps a `hint` and a `note`. */
  show(content) {
    this.content = content;
    const { title, columns, items, chosen, hint } = content;
    const key = columns[this.sortedBy].key;
    const sorted = items.map((item) => [key(item), item]).sort((a, b) => compare(a[0], b[0])).map((pair) => pair[1]);
    if (this.isReversed) sorted.reverse();
    const shown = sorted.filter((item, place) => place < MOST_ROWS || item.number === chosen);
    const hidden = sorted.length - shown.length;
    const focused = this.scroller.contains(document.activeElement) && document.activeElement.dataset.focus;
    const size = html("span", { class: "soft" }, items.length ? count(items.length) : "none");
    fill(this.heading, title, size, items.length > 0 && hint && html("small", {}, hint));
    fill(
      this.scroller,
      items.length > 0 && html("table", {}, this.head(columns), shown.map((item) => this.row(item))),
      hidden > 0 && html("small", { class: "more" }, `and ${count(hidden)} more: search to find one`),
    );
    if (focused) this.scroller.querySelector(`[data-focus="${focused}"]`)?.focus({ preventScroll: true });
  }

  /** Scroll the list, and not the page, to the chosen row. */
  reveal() {
    const row = this.scroller.querySelector("[aria-current]")?.getBoundingClientRect();
    const frame = this.scroller.getBoundingClientRect();
    if (row && (row.top < frame.top + row.height / 2 || row.bottom > frame.bottom)) {
      this.scroller.scrollTop += row.top - frame.top - (frame.height - row.height) / 2;
    }
  }

  head(columns) {
    const cells = columns.map((column, place) => {
      const click = () => {
        this.isReversed = place === this.sortedBy && !this.isReversed;
        this.sortedBy = place;
        this.show(this.content);
      };
      const order = this.isReversed === Boolean(column.largestFirst) ? "ascending" : "descending";
      const attributes = { class: column.kind, scope: "col", "aria-sort": place === this.sortedBy && order };
      return html("th", attributes, html("button", { click, "data-focus": `column-${place}` }, column.title));
    });
    return html("thead", {}, html("tr", {}, cells));
  }

  /** An item's note, such as the reason for a warning, has a line of its own across all the columns. */
  row(item) {
    const { columns, chosen, note } = this.content;
    const cells = [
      html("th", { scope: "row" }, html("button", { "data-focus": `row-${item.number}` }, columns[0].cell(item))),
      columns.slice(1).map((column) => html("td", { class: column.kind }, column.cell(item))),
    ];
    return html(
      "tbody",
      { click: () => this.choose(item.number), "aria-current": item.number === chosen },
      html("tr", {}, cells),
      note?.(item) && html("tr", { class: "note" }, html("td", { colspan: columns.length }, html("small", {}, note(item)))),
    );
  }
}
