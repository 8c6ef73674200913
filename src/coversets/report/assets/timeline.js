// A long recording as a bar of its songs, which plays from wherever it is pressed.
import { button, html, quiet, table } from "./elements.js";
import { play } from "./player.js";
import { page } from "./source.js";
import { clock, nameOf, titleOf } from "./text.js";
import { setLink, songLink } from "./versions.js";

export function timeline(recording, parts) {
  const length = recording.seconds ?? parts.at(-1).end;
  const listen = (part) => page.overview.has_audio && play(recording, null, part.start);
  const stretch = (part) =>
    button(part.song ? titleOf(part.song) : "?", () => listen(part), {
      class: part.song ? "known" : "",
      style: `left: ${(100 * part.start) / length}%; width: ${(100 * (part.end - part.start)) / length}%`,
      title: `${clock(part.start)} ${part.song ? nameOf(part.song) : "Unknown music"}`,
    });
  const row = (part) => [
    button(`${clock(part.start)} to ${clock(part.end)}`, () => listen(part)),
    part.song ? songLink(part.song, nameOf(part.song)) : quiet("Unknown music"),
    part.song?.set ? setLink(part.song.set) : "",
  ];
  return [html("div", { class: "timeline" }, parts.map(stretch)), table(["Time", "Song", "Set"], parts.map(row))];
}
