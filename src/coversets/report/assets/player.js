// The one player, docked under the page so that nothing that happens above it stops the music.
import { button, byId, html, quiet, show } from "./elements.js";
import { content, source } from "./source.js";
import { clock, nameOf } from "./text.js";

const MOST_LOADED = 6;
const loaded = new Map();
const seekBar = html("input", { type: "range", min: 0, step: "any", "aria-label": "Position" });
const elapsed = quiet();
const playButton = button("Pause", () => togglePlaying(), { class: "primary" });
const playing = html("b", {});
const problem = html("span", { class: "problem" });
const shelf = html("div", { hidden: "" });
let current = null;

export const sounding = () => current && { song: current.song, group: current.group, time: timeOf(current) };
const timeOf = (sound) => (sound.audio.readyState ? sound.audio.currentTime - sound.offset : sound.wanted);

function failure() {
  if (source.isLive) return "Cannot play this: the file has moved, or cannot be decoded.";
  const advice = content.folder
    ? ` To hear every format, run: coversets serve ${content.folder}`
    : " coversets serve plays every format.";
  return `Cannot play this: the file has moved, or this browser does not know its format.${advice}`;
}

function load(song) {
  const { urls, offset } = source.sounds(song);
  const audio = html("audio", { preload: "auto", src: urls.shift(), "data-song": song.id });
  const sound = { song, audio, offset, wanted: 0 };
  audio.addEventListener("loadedmetadata", () => {
    audio.currentTime = offset + sound.wanted;
  });
  audio.addEventListener("error", () => {
    if (urls.length) {
      audio.src = urls.shift();
      if (sound === current) play(song, current.group, sound.wanted);
    } else {
      sound.hasFailed = true;
      showPlaying();
    }
  });
  for (const event of ["play", "pause", "timeupdate"]) audio.addEventListener(event, showPlaying);
  shelf.append(audio);
  return sound;
}

// `group` is the versions that it can be switched with. With no `time`, it goes on from where it was.
export function play(song, group, time) {
  const key = song.file ?? song.id;
  const sound = loaded.has(key) && !loaded.get(key).hasFailed ? loaded.get(key) : load(song);
  loaded.delete(key);
  loaded.set(key, sound);
  for (const [oldKey, old] of [...loaded].slice(0, -MOST_LOADED)) {
    old.audio.remove();
    loaded.delete(oldKey);
  }
  if (current !== sound) current?.audio.pause();
  current = Object.assign(sound, { group });
  if (time !== undefined || timeOf(sound) >= song.seconds - 0.3) {
    sound.wanted = time ?? 0;
    if (sound.audio.readyState) sound.audio.currentTime = sound.offset + sound.wanted;
  }
  sound.audio.play().catch(() => {}); // The error event says what went wrong.
  showPlaying();
}

export function togglePlaying() {
  if (current?.audio.paused) play(current.song, current.group);
  else current?.audio.pause();
}

export function showPlaying() {
  if (!current) return;
  const { song, audio } = current;
  const length = song.seconds ?? audio.duration;
  if (!source.isLive && song.start !== undefined && timeOf(current) > length) audio.pause();
  byId("dock").hidden = false;
  playing.textContent = nameOf(song);
  playButton.textContent = audio.paused ? "Play" : "Pause";
  problem.textContent = current.hasFailed ? failure() : "";
  elapsed.textContent = `${clock(timeOf(current))} of ${clock(length)}`;
  Object.assign(seekBar, { max: length || 0, value: timeOf(current) });
  for (const node of document.querySelectorAll("[data-plays]")) {
    node.classList.toggle("playing", node.dataset.plays === String(song.id));
  }
}

seekBar.addEventListener("input", () => play(current.song, current.group, Number(seekBar.value)));
show(byId("dock"), playButton, html("div", { class: "name" }, playing, problem, seekBar), elapsed, shelf);
