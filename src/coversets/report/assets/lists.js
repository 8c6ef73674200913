// A list that asks for a page at a time, as it is scrolled.
import { button, html, show } from "./elements.js";

const PAGE = 60;
const MOST_AT_ONCE = 1000;

// `ask` gets an offset and a limit, and `draw` makes nodes of some items. `reload` keeps its length unless told not to.
export function pagedList(id, ask, draw) {
  const items = html("div", { id });
  const more = button("Show more", () => load(list.count, PAGE), { hidden: "" });
  const list = Object.assign(html("div", {}, items, more), { count: 0, total: 0, turn: 0, items });

  async function load(offset, limit) {
    const turn = ++list.turn;
    const found = await ask({ offset, limit });
    if (turn !== list.turn) return;
    const nodes = await draw(found.items, offset ? [] : [...items.children]);
    if (turn !== list.turn) return;
    show(items, offset ? [...items.children] : [], nodes);
    Object.assign(list, { count: offset + found.items.length, total: found.total });
    more.hidden = list.count >= list.total;
  }

  list.reload = (isFresh) => load(0, isFresh ? PAGE : Math.min(MOST_AT_ONCE, Math.max(PAGE, list.count)));
  new IntersectionObserver(([entry]) => entry.isIntersecting && more.click(), { rootMargin: "800px" }).observe(more);
  return list;
}

export const searchField = (label, input) =>
  html("input", { type: "search", placeholder: label, "aria-label": label, input });
