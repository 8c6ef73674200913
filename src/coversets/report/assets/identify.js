// A file that is dropped on the page: what it is a version of, or which songs it holds.
import { badge, button, controls, html, quiet, remark, show, table } from "./elements.js";
import { play } from "./player.js";
import { page, source } from "./source.js";
import { clock, nameOf, percent } from "./text.js";
import { timeline } from "./timeline.js";
import { setLink, songLink } from "./versions.js";

const RELATIONS = { copy: "a copy", excerpt: "an excerpt", version: "a version" };
const LONG_SECONDS = 600;
const answer = html("div", { id: "answer", role: "status" });
const withSongs = (rows) =>
  Promise.all(
    rows.map(async (row) => ({ ...row, song: row.match === null ? null : await source.song({ id: row.match }) })),
  );

// By the browser, where it knows the format.
const secondsOf = (url) =>
  new Promise((resolve) => {
    const audio = html("audio", {
      src: url,
      preload: "metadata",
      loadedmetadata: () => resolve(audio.duration),
      error: () => resolve(undefined),
    });
  });

async function listSongs(file, recording) {
  show(answer, remark(`Listing the songs of ${file.name}…`));
  const parts = await withSongs(await source.upload("setlist", file));
  show(
    answer,
    html("h2", {}, `The songs of ${file.name}`),
    parts.length ? timeline(recording, parts) : remark("It has no music."),
  );
}

function matchRow(recording, { song, probability, relation, passages }) {
  const listen = ({ a_start: own, b_start: theirs }) =>
    controls(
      button(`Yours at ${clock(own)}`, () => play(recording, null, own)),
      button(`This at ${clock(theirs)}`, () => play(song, null, theirs)),
    );
  return [
    percent(probability),
    [songLink(song, nameOf(song)), song.set && quiet(" in ", setLink(song.set)), relation && [" ", badge(relation)]],
    page.overview.has_audio && passages.slice(0, 3).map(listen),
  ];
}

async function searchFor(file, recording) {
  show(answer, remark(`Searching for ${file.name}…`));
  const matches = await withSongs(await source.upload("search", file));
  const [best] = matches;
  const verdict = best?.same_song
    ? `is ${RELATIONS[best.relation]} of ${nameOf(best.song)}`
    : "is not a version of any song in the library";
  show(
    answer,
    html("h2", {}, `${file.name} ${verdict}`),
    table(
      ["Probability", "Match", ""],
      matches.map((match) => matchRow(recording, match)),
    ),
    page.overview.has_audio &&
      controls(button("List the songs in it", () => listSongs(file, recording).catch(showProblem))),
  );
}

const showProblem = (error) => show(answer, html("p", { class: "problem" }, error.message));

export async function identify(file) {
  location.hash = "identify";
  const recording = { id: file.name, file: URL.createObjectURL(file) };
  recording.seconds = await secondsOf(recording.file);
  await (recording.seconds > LONG_SECONDS ? listSongs : searchFor)(file, recording).catch(showProblem);
}

export function identifyView() {
  const choose = html("input", { type: "file", change: () => choose.files[0] && identify(choose.files[0]) });
  const invitation = html(
    "label",
    { class: "drop" },
    html("b", {}, "Drop a clip, a song or a concert anywhere on this page"),
    quiet("It stays on this computer, and is not added to the library."),
    choose,
  );
  return { node: html("section", {}, invitation, answer), refresh: () => {} };
}
