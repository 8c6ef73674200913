// The buttons that change sets, and the choice of a song to join.
import { button, html, notify, quiet, remark, show } from "./elements.js";
import { changed, source } from "./source.js";
import { nameOf } from "./text.js";

async function correct(action, message) {
  await action();
  changed();
  const next = source.isLive ? "" : " It takes effect once you download the decisions and run again.";
  notify(message + next, html("a", { href: "#decisions" }, source.isLive ? "Undo in Decisions" : "Decisions"));
}

export const decide = (a, b, same) =>
  correct(
    () => source.decide(a.id, b.id, same),
    same === null
      ? "The decision is taken back."
      : `${nameOf(a)} and ${nameOf(b)} are ${same ? "one song" : "different songs"}.`,
  );

export const takeOutButton = (song, set) =>
  button("Not this song", () => correct(() => source.takeOut(song, set), `${nameOf(song)} is out of set ${set.id}.`));

export function originalButton(song) {
  const isMarked = song.is_original && song.original_basis === "given";
  const mark = () =>
    correct(
      () => source.markOriginal(song.id, !isMarked),
      `${nameOf(song)} is ${isMarked ? "no longer " : ""}marked as the original.`,
    );
  return source.isLive && button("The original", mark, { "aria-pressed": Boolean(isMarked) });
}

function chooseSongToJoin(song) {
  const choices = html("div", { class: "choices" });
  const choice = (other) =>
    button(
      [html("b", {}, nameOf(other)), quiet([other.id, other.set && `set ${other.set}`].filter(Boolean).join(" · "))],
      () => {
        dialog.close();
        return decide(song, other, true);
      },
    );
  const list = async () => {
    const query = field.value;
    const near = async () => (await source.matches({ id: song.id })).map((match) => match.song);
    const songs = query.trim() ? (await source.songs({ query, limit: 20 })).items : await near();
    const others = songs.filter((other) => other.id !== song.id && !(other.set && other.set === song.set));
    if (query === field.value) show(choices, others.length ? others.map(choice) : remark("No other song matches."));
  };
  const field = html("input", {
    type: "search",
    placeholder: "Search for the other song",
    "aria-label": "The other song",
    input: list,
  });
  const heading = html("h2", {}, `Join ${nameOf(song)} with…`);
  const dialog = html(
    "dialog",
    { close: () => dialog.remove() },
    heading,
    field,
    choices,
    button("Cancel", () => dialog.close()),
  );
  document.body.append(dialog);
  dialog.showModal();
  return list();
}

export const joinButton = (song, text) => source.isLive && button(text, () => chooseSongToJoin(song));
