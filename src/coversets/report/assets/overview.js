// The figures at the top, the plain tables, and moving between sections.
const figures = (items) => html("div", { class: "figures" }, items.map(([value, label]) => html("div", {}, html("b", {}, value), quiet(label))));
const cutShort = (shown, total, file) => total > shown && html("p", { class: "quiet" }, `These are ${number(shown)} of ${number(total)}. All are in ${file}.`);
const fill = (id, ...children) => filled(byId(id), {}, children);

function showOverview({ counts, clarity }) {
  const labels = { songs: "song", sets: "set", lone: "lone song", duplicates: "duplicate", skipped: "skipped file" };
  const present = Object.keys(labels).filter((key) => counts[key] !== null);
  fill("overview", figures(present.map((key) => [number(counts[key]), labels[key] + (counts[key] === 1 ? "" : "s")])));
  if (clarity) {
    fill("overview",
      html("div", { class: "clarity", "aria-hidden": true }, clarity.map((count) => html("span", { style: `flex: ${count}` }))),
      html("p", { class: "quiet" }, `${counted(clarity[0], "song")} placed clearly (confidence 0.9 or more), ${number(clarity[1])} fairly (0.7 or more), and ${number(clarity[2])} doubtfully.`));
  }
  const lone = content.lone.map((index) => content.songs[index]);
  const fillLone = () => byId("lone").childElementCount || fill("lone",
    cutShort(lone.length, counts.lone, "sets.csv"),
    table(["Song", "File", "Sure to be alone"], lone.map((song) => [nameOf(song), song.id, song.confidence === undefined ? "" : percent(song.confidence)])));
  byId("lone").onShow = fillLone;
  fill("skipped", cutShort(content.skipped.length, counts.skipped, "skipped.csv"), table(["File", "Reason"], content.skipped));
}

function showScores({ measures, curve, wrong, wrong_count: wrongCount }) {
  const names = { map: "MAP", input_map: "the input's own MAP", f: "F", pair_precision: "pairwise precision", pair_recall: "pairwise recall" };
  const tick = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);
  fill("scores",
    figures(Object.entries(names).map(([key, label]) => [measures[key]?.toFixed(3) ?? "–", label])),
    html("h2", {}, "Precision and recall of the ranked pairs"),
    svg("svg", { class: "plot curve", viewBox: "0 0 360 250", role: "img", "aria-label": "Precision against recall" },
      svg("rect", { x: 50, y: 10, width: 300, height: 200 }),
      [0, 0.5, 1].flatMap((value) => [tick(50 + 300 * value, 225, String(value)), tick(44, 214 - 200 * value, String(value), "end")]),
      tick(200, 244, "Recall"),
      svg("text", { transform: "translate(14 110) rotate(-90)", "text-anchor": "middle" }, "Precision"),
      svg("polyline", { points: curve.map(([recall, precision]) => `${50 + 300 * recall},${210 - 200 * precision}`).join(" ") })),
    html("h2", {}, wrongCount ? `Wrong sets and split works: ${number(wrongCount)}` : "Every set is right"),
    cutShort(wrong.length, wrongCount, "sets.csv"),
    wrong.length > 0 && table(["Fault", "Songs"], wrong));
}

function showSection() {
  const wanted = location.hash.slice(1);
  const current = wanted in sections && sections[wanted] ? wanted : "sets";
  for (const id of Object.keys(sections)) byId(id).hidden = id !== current;
  for (const tab of byId("tabs").children) tab.setAttribute("aria-current", tab.hash === `#${current}`);
  byId(current).onShow?.();
}

const sections = {
  sets: "Sets",
  review: content.command && `Review (${content.review.length})`,
  lone: content.lone.length && "Lone songs",
  skipped: content.skipped.length && "Skipped",
  scores: content.evaluation && "Scores",
};
document.body.classList.toggle("silent", !content.audio);
if (content.counts) {
  showOverview(content);
  fill("tabs", Object.entries(sections).map(([id, label]) => label ? html("a", { href: `#${id}` }, label) : null));
} else {
  document.querySelector(".tools").hidden = true;
  byId("set-list").querySelector("details").open = true;
}
if (content.evaluation) showScores(content.evaluation);
addEventListener("hashchange", showSection);
showSection();

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (key.length > 1 || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const section = document.querySelector("main > section:not([hidden])");
  const focused = event.target.closest?.("details[open]");
  if (section.id === "review") onReviewKey(key, section.querySelector("details[open]"));
  onSoundKey(key, section.id === "review" ? section.querySelector("details[open]") : (focused ?? (sounding?.row.isConnected ? null : section.querySelector("details[open]"))));
});
