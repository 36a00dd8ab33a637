// Names beside the marks, where there is room: the worst sites' first, and every site's once few are in view.

const FEW_SITES = 40;
const MOST_NAMES = 40;
const MOST_LETTERS = 26;
const LINE_PX = 14;

/** `painted` has the worst site last. `look` has the colours, the canvas's size, the font, and the gap to a mark. */
export function paintNames(pen, painted, look) {
  const { gap, size } = look;
  const wanted = painted.filter(({ site }) => painted.length <= FEW_SITES || (site.name && site.isBad)).reverse();
  const taken = painted.map(({ centre }) => ({ left: centre.x - gap / 2, right: centre.x + gap / 2, y: centre.y }));
  const isFree = (box) =>
    box.left > 0 && box.right < size.x &&
    !taken.some((other) => box.left < other.right && other.left < box.right && Math.abs(box.y - other.y) < LINE_PX);
  Object.assign(pen, { font: look.font, textBaseline: "middle", strokeStyle: look.ground, fillStyle: look.ink, lineWidth: 3 });
  for (const { site, centre } of wanted.slice(0, MOST_NAMES)) {
    const text = site.title.length > MOST_LETTERS ? `${site.title.slice(0, MOST_LETTERS - 1)}…` : site.title;
    const width = pen.measureText(text).width;
    const box = [centre.x + gap, centre.x - gap - width].map((left) => ({ left, right: left + width, y: centre.y })).find(isFree);
    if (!box) continue;
    taken.push(box);
    pen.strokeText(text, box.left, box.y);
    pen.fillText(text, box.left, box.y);
  }
}
