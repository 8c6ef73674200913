// Rows of versions, each aligned with the first. An alignment's paths are [seconds in the first, seconds in this] points.
import { badge, button, controls, html, quiet, show, svg } from "./elements.js";
import { play, sounding } from "./player.js";
import { content, page, source } from "./source.js";
import { clock, counted, isKnown, titleOf } from "./text.js";

const LAST_SECONDS = 8;

// The moment in the other recording. `from` is 0 for a time in the first, and 1 for one in the version.
function corresponding(alignment, time, from) {
  if (!alignment?.paths.length) return time;
  const to = 1 - from;
  const gap = (path) => Math.max(path[0][from] - time, time - path.at(-1)[from], 0);
  const path = alignment.paths.reduce((best, other) => (gap(other) < gap(best) ? other : best));
  const next = path.findIndex((point) => point[from] >= time);
  if (next > 0) {
    const [before, after] = [path[next - 1], path[next]];
    return before[to] + ((time - before[from]) * (after[to] - before[to])) / (after[from] - before[from]);
  }
  const end = path.at(next);
  return Math.max(0, end[to] + (time - end[from]) * (from ? alignment.tempo : 1 / alignment.tempo));
}

// Go on in this version from the point that another has reached. Past its end, its last seconds play.
function switchTo(group, target) {
  const now = sounding();
  const from = group.versions.find((version) => version.song.id === now?.song.id);
  if (!from) return play(target.song, group, target.alignment?.paths[0]?.[0][1]);
  const back = group.versions.find((version) => version.song.id === group.lastLeft?.song.id && version !== from);
  const to = target === from ? (back ?? group.versions.find((version) => version !== from)) : target;
  const isReturn = to === back && group.wasCut;
  const time = isReturn
    ? group.lastLeft.time
    : corresponding(to.alignment, corresponding(from.alignment, now.time, 1), 0);
  const latest = Math.max(0, (to.song.seconds ?? Number.POSITIVE_INFINITY) - LAST_SECONDS);
  Object.assign(group, { lastLeft: now, wasCut: !isReturn && time > latest });
  play(to.song, group, isReturn ? time : Math.min(time, latest));
}

export function switchVersion(group) {
  const id = sounding()?.song.id;
  if (group?.versions.length > 1)
    switchTo(group, group.versions.find(({ song }) => song.id === id) ?? group.versions[0]);
}

function alignmentPicture(group, version) {
  const { paths, lengths } = version.alignment;
  const place = ([first, own]) => `${2 + (96 * first) / lengths[0]},${78 - (76 * own) / lengths[1]}`;
  const seek = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const time = ((event.clientX - box.left) / box.width) * lengths[0];
    if (page.overview.has_audio) play(version.song, group, corresponding(version.alignment, time, 0));
  };
  const label = counted(paths.length, "matching passage");
  const lines = paths.map((path) => svg("polyline", { points: path.map(place).join(" ") }));
  return [
    svg(
      "svg",
      { class: "plot", viewBox: "0 0 100 80", role: "img", "aria-label": label, click: seek },
      svg("rect", { width: 100, height: 80, rx: 4 }),
      lines,
    ),
    html("figcaption", { class: "quiet" }, "This one (up) against the first (across)"),
  ];
}

function differences({ semitones, tempo }) {
  const key = semitones ? `${counted(Math.abs(semitones), "semitone")} ${semitones > 0 ? "up" : "down"}` : "same key";
  return [badge(key), badge(`tempo ×${tempo.toFixed(2)}`)];
}

export const songLink = (song, text = titleOf(song)) =>
  html("a", { href: `#song/${encodeURIComponent(song.id)}` }, text);
export const setLink = (id) => html("a", { href: `#set/${id}` }, `set ${id}`);
export const factsOf = (song) =>
  [song.artist, song.album, song.year ?? song.original_date ?? song.date].filter(Boolean).join(" · ");

function versionRow(group, version, { badges, actions }) {
  const { song } = version;
  const [figure, aligned] = [html("figure", { class: "alignment" }), html("span", {})];
  const listening = [
    button("Play", () => play(song, group, 0)),
    group.versions.length > 1 &&
      button("Switch", () => switchTo(group, version), { title: "At the same point in the music" }),
  ];
  version.showAlignment = () => {
    if (!version.alignment?.paths.length) return;
    show(figure, alignmentPicture(group, version));
    show(aligned, differences(version.alignment));
  };
  const name = html(
    "div",
    { class: "name" },
    html("b", {}, content?.pair ? titleOf(song) : songLink(song)),
    factsOf(song) && html("div", {}, factsOf(song)),
    titleOf(song) !== String(song.id) && quiet(String(song.id)),
    html("div", {}, badges?.(song), aligned),
    controls(page.overview.has_audio && listening, actions?.(song)),
  );
  return html("div", { class: "version", "data-plays": song.id }, name, figure);
}

// `owner` keeps the group, for the keys. `extras` may give `badges` and `actions` for a song.
export function versionRows(owner, songs, extras = {}) {
  const group = { versions: songs.map((song) => ({ song })) };
  const rows = group.versions.map((version) => versionRow(group, version, extras));
  owner.group = group;
  group.aligned = (async () => {
    for (const version of isKnown(songs[0].seconds) || !source.isLive ? group.versions.slice(1) : []) {
      version.alignment = await source.alignment({ a: songs[0].id, b: version.song.id });
      version.showAlignment();
    }
  })();
  return rows;
}

// A button for each side of each passage that two versions share.
export function passageButtons(group) {
  const paths = group.versions[1].alignment?.paths ?? [];
  const side = (path, index) =>
    button(`${"AB"[index]}: ${clock(path[0][index])} to ${clock(path.at(-1)[index])}`, () =>
      play(group.versions[index].song, group, path[0][index]),
    );
  return (
    page.overview.has_audio &&
    paths.map((path, index) => controls(quiet(`Passage ${index + 1}`), side(path, 0), side(path, 1)))
  );
}
