// Versions with their players. An alignment's paths are [seconds in the reference, seconds in this version] points.
let sounding = null;

// The moment in the other recording. `from` is 0 for a time in the reference, and 1 for one in the version.
function corresponding(alignment, time, from) {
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

function play(version, time) {
  if (time !== undefined) version.audio.currentTime = time;
  version.audio.play().catch(() => {}); // The error event says what went wrong.
}

// The reference switches to the version last heard, and every other version to the reference.
function switchFrom(version) {
  const { versions, lastHeard } = version.group;
  const isReference = version === versions[0];
  const target = isReference ? (lastHeard ?? versions[1]) : versions[0];
  const { alignment } = isReference ? target : version;
  const time = version.audio.currentTime;
  play(target, alignment?.paths.length ? corresponding(alignment, time, isReference ? 0 : 1) : time);
}

function player(version, start) {
  const urls = content.audio.map((root) => `${root}${version.song.url}#t=${start}`);
  const controls = html("div", { class: "controls" });
  const audio = (version.audio = html("audio", {
    controls: "",
    preload: version.group.versions.length > 12 ? "none" : "metadata",
    src: urls.shift(),
    "aria-label": nameOf(version.song),
    play: () => {
      if (sounding && sounding !== version) sounding.audio.pause();
      sounding?.row.classList.remove("playing");
      sounding = version;
      version.row.classList.add("playing");
      if (version !== version.group.versions[0]) version.group.lastHeard = version;
    },
    error: () => {
      if (urls.length) audio.src = urls.shift();
      else controls.replaceChildren(html("span", { class: "problem" }, "Cannot play this: the file has moved, or this browser does not know its format."));
    },
  }));
  const button = (text, action) => html("button", { click: action }, text);
  controls.append(audio, button(`Play from ${clock(start)}`, () => play(version, start)), button("Switch", () => switchFrom(sounding?.group === version.group ? sounding : version)));
  return controls;
}

function alignmentPicture(version) {
  const { paths, lengths } = version.alignment;
  const place = ([reference, own]) => `${2 + (96 * reference) / lengths[0]},${78 - (76 * own) / lengths[1]}`;
  const seek = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    if (version.audio) play(version, corresponding(version.alignment, ((event.clientX - box.left) / box.width) * lengths[0], 0));
  };
  return html("figure", { class: "alignment" },
    svg("svg", { class: "plot", viewBox: "0 0 100 80", role: "img", "aria-label": counted(paths.length, "matching passage"), click: seek },
      svg("rect", { width: 100, height: 80, rx: 4 }),
      paths.map((path) => svg("polyline", { points: path.map(place).join(" ") }))),
    html("figcaption", { class: "quiet" }, "This one (up) against the first (across)"));
}

function differences({ semitones, tempo }) {
  const key = semitones ? `${counted(Math.abs(semitones), "semitone")} ${semitones > 0 ? "up" : "down"}` : "same key";
  return [badge(key), badge(`tempo ×${tempo.toFixed(2)}`)];
}

// Rows for some songs, each aligned with the first. `extras` gives further badges and buttons per song.
function versionRows(owner, songs, alignments, extras = () => []) {
  const group = (owner.group = {});
  group.versions = songs.map((song, index) => ({ song, group, alignment: alignments?.[index] }));
  return group.versions.map((version, index) => {
    const { song, alignment } = version;
    const start = (index ? alignment : alignments?.[1])?.paths[0]?.[0][index ? 1 : 0] ?? 0;
    const facts = [song.artist, song.album, song.date].filter(Boolean).join(" · ");
    const isAligned = alignment?.paths.length > 0;
    version.row = html("div", { class: "version" },
      html("div", { class: "name" },
        html("b", {}, titleOf(song)),
        facts && html("div", {}, facts),
        titleOf(song) !== song.id && quiet(song.id),
        html("div", {}, isAligned ? differences(alignment) : [], extras(song, index)),
        content.audio && player(version, start)),
      isAligned && alignmentPicture(version));
    return version.row;
  });
}

function onSoundKey(key, openCard) {
  const version = sounding?.row.isConnected && (!openCard || openCard.group === sounding.group) ? sounding : openCard?.group?.versions[0];
  if (!version?.audio) return;
  if (key === "x") switchFrom(version);
  if (key === "p") version.audio.paused ? play(version) : version.audio.pause();
}
