// The list of sets, with its search, and one set's page.
import { joinButton, originalButton, takeOutButton } from "./corrections.js";
import { badge, card, controls, html, kbd, quiet, remark, show, svg } from "./elements.js";
import { pagedList, searchField } from "./lists.js";
import { content, page, source } from "./source.js";
import { counted, isKnown, nameOf, number, percent, sizeOf, titleOf } from "./text.js";
import { songLink, versionRows } from "./versions.js";

const ORDER_NAMES = {
  news: "New and changed first",
  largest: "Largest first",
  smallest: "Smallest first",
  surest: "Most confident first",
  doubtful: "Least confident first",
};
const isChosen = (song) => song.is_original && song.original_basis !== "tie";

function setPicture({ songs, confidence }) {
  const shown = songs.slice(0, 6);
  const angle = (index) => (2 * Math.PI * index) / shown.length + (shown.length === 2 ? 0.7 : 0);
  const points = shown.map((_, index) => [24 + 17 * Math.sin(angle(index)), 24 - 17 * Math.cos(angle(index))]);
  const lines = points.flatMap(([x1, y1], index) =>
    points.slice(0, index).map(([x2, y2]) => svg("line", { x1, y1, x2, y2, opacity: 0.6 * (confidence ?? 0.7) })),
  );
  const dots = points.map(([cx, cy], index) =>
    svg("circle", { cx, cy, r: 4.5, class: isChosen(shown[index]) ? "original" : "" }),
  );
  return svg("svg", { class: "links", viewBox: "0 0 48 48", "aria-hidden": true }, lines, dots);
}

export function songBadges(song) {
  const odds =
    isKnown(song.original_probability) && song.original_basis !== "given"
      ? ` (${percent(song.original_probability)})`
      : "";
  return [
    isChosen(song) && badge(`likely original${odds}: ${song.original_reason ?? song.original_basis}`, "original"),
    isKnown(song.duplicate_of) && badge(`copy of ${song.duplicate_of}`),
  ];
}

async function setBody(owner, id) {
  const set = await source.set({ id, limit: 300 });
  const isLeaving = (song) =>
    !source.isLive &&
    set.songs.filter((other) => source.verdictOn(song.id, other.id) === false).length > (set.size > 2 ? 1 : 0);
  const badges = (song) => [
    songBadges(song),
    isKnown(song.confidence) && set.size > 2 && badge(`confidence ${percent(song.confidence)}`),
    isLeaving(song) && badge("to be taken out", "warning"),
  ];
  const actions = (song) => [takeOutButton(song, set), originalButton(song)];
  return [
    versionRows(owner, set.songs, { badges, actions }),
    set.size > set.songs.length && remark(`${counted(set.size - set.songs.length, "more song")}: see sets.csv.`),
    set.songs[0].original_basis === "tie" && remark("No likely original: nothing tells the likeliest versions apart."),
    controls(
      joinButton(set.songs[0], "Join with another song or set…"),
      page.overview.has_audio &&
        quiet(kbd("X"), " switches version at the same point in the music, and ", kbd("P"), " plays or pauses."),
    ),
  ];
}

function setCard(set) {
  const title = titleOf(set.songs[0]);
  const others = new Set(set.songs.slice(0, 6).map((song) => song.artist || titleOf(song)));
  others.delete(title);
  const marks = [set.change && badge(set.change, "news"), set.flag && badge(set.flag, "warning")];
  const facts = [`set ${set.id}`, isKnown(set.confidence) && percent(set.confidence)].filter(Boolean).join(" · ");
  const summary = [
    setPicture(set),
    html("span", { class: "name" }, html("b", {}, title), quiet([...others].join(" · ")), marks),
    html("span", { class: "measure" }, html("b", {}, sizeOf(set)), quiet(facts)),
  ];
  const details = card(summary, (owner) => setBody(owner, set.id));
  details.dataset.set = set.id;
  return details;
}

async function openedAsBefore(cards, before) {
  const open = new Set(before.filter((each) => each.open).map((each) => each.dataset.set));
  for (const each of cards.filter((each) => open.has(each.dataset.set))) {
    await each.build();
    each.open = true;
  }
  return cards;
}

async function elsewhere(query) {
  const [lone, skipped] = await Promise.all([
    source.songs({ query, lone: true, limit: 5 }),
    source.skipped({ query, limit: 5 }),
  ]);
  const listed = (title, found, name) =>
    found.total > 0 &&
    remark(
      title,
      found.items.map((item, index) => [index > 0 && "; ", name(item)]),
      found.total > 5 ? `; and ${number(found.total - 5)} more.` : ".",
    );
  return [
    listed("In no set: ", lone, (song) => songLink(song, nameOf(song))),
    listed("Skipped: ", skipped, (file) => `${file.path} (${file.reason})`),
  ];
}

export function setsView() {
  const note = html("div", { id: "set-note", role: "status" });
  const field = searchField("Search titles, artists and files", () => refresh(true));
  const options = Object.entries(ORDER_NAMES).map(([value, name]) => html("option", { value }, name));
  const order = html("select", { "aria-label": "Sort the sets", change: () => refresh(true) }, options);
  const ask = (part) => source.sets({ query: field.value, order: order.value, ...part });
  const list = pagedList("set-list", ask, (sets, before) => openedAsBefore(sets.map(setCard), before));

  async function refresh(isFresh) {
    const query = field.value;
    const [, others] = await Promise.all([list.reload(isFresh), query.trim() && elsewhere(query)]);
    if (query !== field.value) return;
    const total = page.overview.counts.sets;
    const cut = content && total > content.sets.length;
    show(
      note,
      query.trim()
        ? remark(`${counted(list.total, "set matches", "sets match")}.`)
        : !total && remark("No two songs were found to be one."),
      others,
      cut &&
        remark(
          `This page shows the largest and the most doubtful ${number(content.sets.length)} of ${number(total)} sets. coversets serve shows all.`,
        ),
    );
  }
  return { node: html("section", {}, html("div", { class: "tools" }, field, order), note, list), refresh };
}

export function setView(id) {
  const node = html("section", {});
  async function refresh() {
    const details = setCard(await source.set({ id }));
    await details.build();
    details.open = true;
    show(node, details);
  }
  return { node, refresh };
}
