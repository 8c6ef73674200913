// A song's own page, the lone songs, and the skipped files.
import { decide, joinButton, originalButton, takeOutButton } from "./corrections.js";
import { badge, button, card, controls, html, quiet, remark, show, table } from "./elements.js";
import { pagedList, searchField } from "./lists.js";
import { songBadges } from "./sets.js";
import { content, page, source } from "./source.js";
import { isKnown, nameOf, number, percent } from "./text.js";
import { timeline } from "./timeline.js";
import { setLink, songLink, versionRows } from "./versions.js";

export async function evidenceTable(a, b) {
  if (!source.isLive) return null;
  const { evidence, path } = await source.explain({ a: a.id, b: b.id });
  const weight = (value) => (isKnown(value) ? `${value > 0 ? "+" : ""}${value.toFixed(1)}` : "");
  const rows = evidence.map((piece) => [piece.name, weight(piece.weight), piece.detail]);
  return [
    html("div", { class: "evidence" }, table(["Evidence", "For or against", ""], rows)),
    path.length > 1 &&
      remark(
        `They are joined through ${path
          .slice(1)
          .map((link) => link.a)
          .join(", then ")}.`,
      ),
  ];
}

function matchCard(song, { song: other, probability, together }) {
  const summary = [
    html("span", { class: "name" }, html("b", {}, nameOf(other)), quiet(String(other.id))),
    html(
      "span",
      { class: "measure" },
      isKnown(probability) && html("b", {}, percent(probability)),
      quiet(together ? "in one set" : "apart"),
    ),
  ];
  return card(summary, async (owner) => [
    await evidenceTable(song, other),
    versionRows(owner, [song, other]),
    controls(button(together ? "Different songs" : "Same song", () => decide(song, other, !together))),
  ]);
}

export function songView(id) {
  const node = html("section", {});
  async function refresh() {
    const [song, parts, matches] = await Promise.all([
      source.song({ id }),
      source.parts({ id }),
      source.matches?.({ id }),
    ]);
    const set = song.set && (await source.set({ id: song.set }));
    const own = html("div", { class: "card", open: "" });
    const badges = () => [songBadges(song), set ? badge(setLink(set.id)) : badge("in no set")];
    const actions = () => [joinButton(song, "Join with…"), set && [takeOutButton(song, set), originalButton(song)]];
    show(own, versionRows(own, [song], { badges, actions }));
    show(
      node,
      own,
      parts.length > 0 && [html("h2", {}, "It holds several songs"), timeline(song, parts)],
      matches?.length > 0 && [
        html("h2", {}, "Its nearest matches, and why"),
        matches.map((match) => matchCard(song, match)),
      ],
      !matches &&
        remark(`To see its nearest matches, and why each was joined or not, run: coversets serve ${content.folder}`),
    );
  }
  return { node, refresh };
}

function searchedView(label, ask, draw, total) {
  const field = searchField(label, () => list.reload(true));
  const list = pagedList(undefined, (part) => ask({ query: field.value, ...part }), draw);
  const note =
    total &&
    total[0] < total[1] &&
    remark(`This page has ${number(total[0])} of ${number(total[1])}. coversets serve shows all.`);
  return { node: html("section", {}, html("div", { class: "tools" }, field), note, list), refresh: list.reload };
}

const line = (name, detail, measure) =>
  html(
    "div",
    { class: "line" },
    html("span", { class: "name" }, html("b", {}, name), quiet(detail)),
    html("span", { class: "measure" }, measure),
  );

export function loneView() {
  const measure = (song) =>
    song.holds ? badge("holds several songs") : isKnown(song.confidence) && quiet(`${percent(song.confidence)} alone`);
  const draw = (songs) => songs.map((song) => line(songLink(song, nameOf(song)), String(song.id), measure(song)));
  const total = content && [content.lone.length, page.overview.counts.lone];
  return searchedView("Search the lone songs", (asked) => source.songs({ ...asked, lone: true }), draw, total);
}

export function skippedView() {
  const total = content && [content.skipped.length, page.overview.counts.skipped];
  return searchedView(
    "Search the skipped files",
    source.skipped,
    (files) => files.map((file) => line(file.path, file.reason)),
    total,
  );
}
