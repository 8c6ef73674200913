// The top of the page, moving between its views, and the keys.
import { decisionsView } from "./decisions.js";
import { byId, figures, html, notify, remark, show } from "./elements.js";
import { identify, identifyView } from "./identify.js";
import { play, showPlaying, sounding, togglePlaying } from "./player.js";
import { reviewView } from "./review.js";
import { scoresView } from "./scores.js";
import { setsView, setView } from "./sets.js";
import { loneView, skippedView, songView } from "./songs.js";
import { content, page, source } from "./source.js";
import { counted, number } from "./text.js";
import { passageButtons, switchVersion, versionRows } from "./versions.js";

const NOUNS = { songs: "song", sets: "set", lone: "lone song", duplicates: "duplicate", skipped: "skipped file" };
const TABS = {
  sets: ["Sets", setsView, () => true],
  review: ["Review", reviewView, () => true],
  lone: ["Lone songs", loneView, () => true],
  decisions: ["Decisions", decisionsView, () => true],
  identify: ["Identify a file", identifyView, () => source.isLive],
  skipped: ["Skipped", skippedView, ({ counts }) => counts.skipped],
  scores: ["Scores", scoresView, ({ has_scores: hasScores }) => hasScores],
};
const PAGES = { song: songView, set: setView };
const keptViews = {};
let view = null;

function clarityBar([clear, fair, doubtful]) {
  const parts = [clear, fair, doubtful].map((count) => html("span", { style: `flex: ${count}` }));
  return [
    html("div", { class: "clarity", "aria-hidden": true }, parts),
    remark(
      `${counted(clear, "song")} placed clearly (confidence 0.9 or more), ${number(fair)} fairly (0.7 or more), and ${number(doubtful)} doubtfully.`,
    ),
  ];
}

async function showOverview() {
  page.overview = await source.overview();
  const { title, description, counts, clarity } = page.overview;
  document.title = `${title} · coversets`;
  show(
    byId("overview"),
    html("p", { class: "brand" }, "coversets"),
    html("h1", {}, title),
    remark(description),
    counts &&
      figures(Object.entries(NOUNS).map(([key, noun]) => [number(counts[key]), noun + (counts[key] === 1 ? "" : "s")])),
    clarity && clarityBar(clarity),
  );
}

function showTabs(current) {
  const tabs = Object.entries(TABS).filter(([, [, , isOffered]]) => isOffered(page.overview));
  show(
    byId("tabs"),
    tabs.map(([name, [label]]) => html("a", { href: `#${name}`, "aria-current": name === current }, label)),
  );
}

async function refreshView(isFresh) {
  const shown = view;
  try {
    await shown.refresh(isFresh);
    if (shown === view && !shown.node.isConnected) show(byId("view"), shown.node);
  } catch (error) {
    if (shown === view) show(byId("view"), html("p", { class: "problem" }, error.message));
  }
  showPlaying();
}

function navigate() {
  const [, name, id] = location.hash.match(/^#(\w+)\/?(.*)/) ?? [];
  const tab = Object.hasOwn(TABS, name) && TABS[name][2](page.overview) ? name : "sets";
  const isPage = Object.hasOwn(PAGES, name);
  keptViews[tab] ??= TABS[tab][1]();
  view = isPage ? PAGES[name](decodeURIComponent(id)) : keptViews[tab];
  showTabs(isPage ? null : tab);
  show(byId("view"), view.node);
  return refreshView(tab === "review");
}

async function showPair() {
  const pair = html("div", { class: "card", open: "" });
  show(pair, versionRows(pair, content.pair));
  show(byId("view"), pair);
  await pair.group.aligned;
  pair.append(...(passageButtons(pair.group) || []));
}

function onKey(event) {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input[type=search], select") || document.querySelector("dialog");
  const isHeld = event.repeat && key !== "j" && key !== "k";
  if (key.length > 1 || event.ctrlKey || event.metaKey || event.altKey || isTyping || isHeld) return;
  view?.onKey?.(key);
  const groups = [event.target.closest(".card[open]"), ...document.querySelectorAll(".card[open]")].map(
    (each) => each?.group,
  );
  const isSounding = (group) => group?.versions.some(({ song }) => song.id === sounding()?.song.id);
  const group = groups[0] ?? groups.find(isSounding) ?? groups.find(Boolean) ?? sounding()?.group;
  if (!page.overview.has_audio) return;
  if (key === "x") switchVersion(group);
  if (key === "p") !group || isSounding(group) ? togglePlaying() : play(group.versions[0].song, group);
}

async function refreshAll() {
  await showOverview();
  await refreshView(false);
}

addEventListener("unhandledrejection", (event) => notify(event.reason.message));
await showOverview();
addEventListener("keydown", onKey);
if (content?.pair) await showPair();
else {
  addEventListener("hashchange", navigate);
  addEventListener("changed", refreshAll);
  await navigate();
}
if (source.isLive) {
  addEventListener("focus", async () => (await source.overview()).run !== page.overview.run && refreshAll());
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) identify(event.dataTransfer.files[0]);
  });
}
