// The doubtful pairs, to be heard and decided one after the other.
import { decide } from "./corrections.js";
import { downloadPanel } from "./decisions.js";
import { badge, button, card, controls, html, kbd, quiet, remark } from "./elements.js";
import { pagedList } from "./lists.js";
import { evidenceTable } from "./songs.js";
import { page, source } from "./source.js";
import { isKnown, nameOf, percent } from "./text.js";
import { versionRows } from "./versions.js";

const STEPS = { s: 1, d: 1, j: 1, k: -1 };

function pairCard(pair) {
  const [a, b] = pair.songs;
  const verdict = quiet();
  // Pressing one again takes the decision back.
  const choice = (same, text) => button(text, () => decide(a, b, source.verdictOn(a.id, b.id) === same ? null : same));
  const choices = [choice(true, "Same song"), choice(false, "Different songs")];
  const names = pair.songs.map((song) => html("b", {}, nameOf(song)));
  const summary = [
    html(
      "span",
      { class: "name" },
      names,
      pair.namesakes && badge("one title, but the sound does not confirm it", "warning"),
    ),
    html("span", { class: "measure" }, isKnown(pair.probability) && html("b", {}, percent(pair.probability)), verdict),
  ];
  const details = card(summary, async (owner) => [
    controls(choices),
    versionRows(owner, pair.songs),
    await evidenceTable(a, b),
  ]);
  details.showVerdict = () => {
    const same = source.verdictOn(a.id, b.id);
    verdict.textContent = { true: "✓ same", false: "✗ different" }[same] ?? (pair.together ? "in one set" : "apart");
    choices[0].setAttribute("aria-pressed", same === true);
    choices[1].setAttribute("aria-pressed", same === false);
  };
  details.showVerdict();
  return Object.assign(details, { name: "review", pair });
}

export function reviewView() {
  const seen = new Set();
  // The server leaves decided pairs out, so a later page starts earlier than this list is long.
  const ask = async ({ offset, limit }) => {
    const found = await source.review({ offset: 0, limit: Math.min(1000, offset + limit) });
    if (!offset) seen.clear();
    const items = found.items.filter((pair) => !seen.has(JSON.stringify(pair.songs.map((song) => song.id))));
    for (const pair of items) seen.add(JSON.stringify(pair.songs.map((song) => song.id)));
    return { items, total: items.length ? found.total : offset };
  };
  const list = pagedList("pair-list", ask, (pairs) => pairs.map(pairCard));
  const panel = downloadPanel();
  const soundKeys = page.overview.has_audio && [", ", kbd("P"), " plays, ", kbd("X"), " switches version"];
  const keys = remark(
    "Keys: ",
    kbd("S"),
    " same, ",
    kbd("D"),
    " different, ",
    kbd("J"),
    " and ",
    kbd("K"),
    " move",
    soundKeys,
    ".",
  );

  async function refresh(isFresh) {
    panel?.refresh();
    if (!isFresh) return [...list.items.children].map((each) => each.showVerdict?.());
    await list.reload(true);
    if (list.count) list.items.firstChild.open = true;
    else list.items.append(html("p", {}, "No pair is in doubt."));
  }

  async function onKey(key) {
    const cards = [...list.items.querySelectorAll("details")];
    const open = cards.find((each) => each.open);
    const next = STEPS[key] && cards[open ? cards.indexOf(open) + STEPS[key] : 0];
    if (next) next.open = true;
    const deciding = open && (key === "s" || key === "d") && decide(...open.pair.songs, key === "s");
    await Promise.all([deciding, next?.build()]);
    next?.querySelector("summary").focus({ preventScroll: true });
    next?.scrollIntoView({ block: "start" });
  }
  return { node: html("section", {}, keys, panel?.node, list), refresh, onKey };
}
