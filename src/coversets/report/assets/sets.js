// The list of sets. It grows as it is scrolled, so that thousands stay light.
const PAGE = 60;
const REASONS = {
  given: "you said so",
  date: "it has the earliest date",
  medoid: "it is the nearest to all the others",
  closeness: "it has the shortest paths to the others",
  betweenness: "most paths between the others pass through it",
};
const ORDERS = {
  largest: (a, b) => b.size - a.size,
  smallest: (a, b) => a.size - b.size,
  surest: (a, b) => b.confidence - a.confidence,
  doubtful: (a, b) => a.confidence - b.confidence,
};
const membersOf = (set) => set.songs.map((index) => content.songs[index]);
const wordsOf = (songs) => searchable(songs.flatMap((song) => [song.id, song.title, song.artist, song.album]).join(" "));
let listed = [];
let shownCount = 0;

function linkPicture(set, songs) {
  const place = (index) => [Math.sin, Math.cos].map((wave, axis) => 24 + (axis ? -18 : 18) * wave((2 * Math.PI * index) / songs.length + 0.7 * (songs.length === 2)));
  return svg("svg", { class: "links", viewBox: "0 0 48 48", "aria-hidden": true },
    set.links.map(([from, to, strength]) => {
      const [[x1, y1], [x2, y2]] = [place(from), place(to)];
      return svg("line", { x1, y1, x2, y2, opacity: 0.1 + 0.7 * strength });
    }),
    songs.map((song, index) => {
      const [cx, cy] = place(index);
      return svg("circle", { cx, cy, r: songs.length > 12 ? 2.5 : 4.5, class: song.is_original && set.basis !== "tie" ? "original" : "" });
    }));
}

function setCard(set) {
  const songs = membersOf(set);
  const extras = (song, index) => [
    song.is_original && set.basis !== "tie" && badge(`likely original: ${REASONS[set.basis]}`, "original"),
    song.duplicate_of && badge(`copy of ${song.duplicate_of}`),
    song.confidence !== undefined && set.size > 2 && badge(`confidence ${percent(song.confidence)}`),
    index > 0 && content.command && decisionButton(pairKey(songs[0].id, song.id), false, "Not this song"),
  ];
  const others = songs.map((song) => song.artist || titleOf(song)).filter((name) => name !== titleOf(songs[0]));
  return card([
    linkPicture(set, songs),
    html("span", { class: "name" }, html("b", {}, titleOf(songs[0])), quiet([...new Set(others)].join(" · "))),
    html("span", { class: "measure" },
      html("b", {}, set.kind === "copies" ? `${number(set.size)} copies` : counted(set.size, "version")),
      quiet([set.id && `set ${set.id}`, set.confidence !== null && percent(set.confidence)].filter(Boolean).join(" · "))),
  ], (owner) => [
    ...versionRows(owner, songs, set.alignments, extras),
    set.size > songs.length && html("p", { class: "quiet" }, `${counted(set.size - songs.length, "more version")} are in sets.csv.`),
    set.basis === "tie" && html("p", { class: "quiet" }, "No likely original: the versions tie, and no dates decide."),
    content.audio && html("p", { class: "quiet" }, html("kbd", {}, "X"), " switches version at the same point in the music, and ", html("kbd", {}, "P"), " plays or pauses."),
  ]);
}

function showMore() {
  for (const set of listed.slice(shownCount, shownCount + PAGE)) {
    if (set.kind === "copies" && listed[shownCount - 1]?.kind !== "copies") byId("set-list").append(html("h2", {}, "Copies of one recording"));
    byId("set-list").append(setCard(set));
    shownCount += 1;
  }
  byId("more").hidden = shownCount >= listed.length;
}

function listSets() {
  const words = searchable(byId("search").value).split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.includes(word));
  listed = content.sets.filter((set) => !words.length || matches((set.words ??= `set ${set.id} ${wordsOf(membersOf(set))}`)));
  listed.sort((a, b) => (a.kind === "copies") - (b.kind === "copies") || ORDERS[byId("sort").value](a, b));
  const lone = words.length ? content.lone.filter((index) => matches(wordsOf([content.songs[index]]))) : [];
  const total = content.counts?.sets ?? content.sets.length;
  byId("set-note").textContent = [
    words.length ? `${counted(listed.length, "set matches", "sets match")}.` : !total && "No two songs were found to be one.",
    lone.length && `In no set: ${lone.slice(0, 5).map((index) => nameOf(content.songs[index])).join("; ")}${lone.length > 5 ? "; and more" : ""}.`,
    total > content.sets.length && `This page shows the largest and the most doubtful ${number(content.sets.length)} of ${number(total)} sets. All are in sets.csv.`,
  ].filter(Boolean).join(" ");
  byId("set-list").replaceChildren();
  shownCount = 0;
  showMore();
}

byId("search").addEventListener("input", listSets);
byId("sort").addEventListener("change", listSets);
byId("more").addEventListener("click", showMore);
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "800px" }).observe(byId("more"));
listSets();
