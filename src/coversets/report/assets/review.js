// The review list. Decisions are kept in the browser, by the two ids, and download as the table that --known takes.
const storageKey = `coversets ${location.pathname} ${content.identity}`;
const pairKey = (a, b) => JSON.stringify([a, b].sort());
const decisions = new Map(content.known.map(([a, b, same]) => [pairKey(a, b), same]));
let isStored = true;
try {
  for (const [key, same] of JSON.parse(localStorage.getItem(storageKey) ?? "[]")) decisions.set(key, same);
} catch {
  isStored = false;
}

function decide(key, same) {
  decisions.set(key, same);
  try {
    localStorage.setItem(storageKey, JSON.stringify([...decisions]));
  } catch {
    isStored = false;
  }
  showDecisions();
}

function showDecisions() {
  const count = [...decisions.values()].filter((same) => same !== null).length;
  byId("decided").textContent = counted(count, "decision") + (isStored ? "" : ", which this browser will not keep: download them");
  byId("download").disabled = !decisions.size;
  for (const node of document.querySelectorAll("[data-pair]")) node.show();
}

function watching(key, node, show) {
  node.dataset.pair = key;
  node.show = () => show(decisions.get(key));
  node.show();
  return node;
}

// Pressing it again takes the decision back.
function decisionButton(key, same, text) {
  const button = html("button", { click: () => decide(key, decisions.get(key) === same ? null : same) }, text);
  return watching(key, button, (decided) => button.setAttribute("aria-pressed", decided === same));
}

function download() {
  // An apostrophe keeps a spreadsheet from running a cell, and coversets takes it off again.
  const cell = (text) => `"${text.replace(/^('*\s*[=+\-@]|'*[\t\r])/, "'$1").replaceAll('"', '""')}"`;
  const rows = [...decisions].map(([key, same]) => [...JSON.parse(key).map(cell), same === null ? "" : Number(same)].join(","));
  const url = URL.createObjectURL(new Blob([`\ufeffa,b,same\n${rows.join("\n")}\n`], { type: "text/csv" }));
  html("a", { href: url, download: "decisions.csv" }).click();
}

function pairCard(pair) {
  const songs = pair.songs.map((index) => content.songs[index]);
  const key = pairKey(songs[0].id, songs[1].id);
  const verdict = quiet("");
  watching(key, verdict, (same) => {
    verdict.textContent = { true: "✓ same", false: "✗ different" }[same] ?? (pair.together ? "in one set" : "apart");
  });
  const details = card([
    html("span", { class: "name" }, songs.map((song) => html("b", {}, nameOf(song)))),
    html("span", { class: "measure" }, pair.probability !== null && html("b", {}, percent(pair.probability)), verdict),
  ], (owner) => [
    ...versionRows(owner, songs, [null, pair.alignment]),
    html("div", { class: "controls" }, decisionButton(key, true, "Same song"), decisionButton(key, false, "Different songs")),
  ]);
  details.name = "review";
  details.pairKey = key;
  return details;
}

function onReviewKey(key, openCard) {
  const cards = [...byId("pair-list").querySelectorAll("details")];
  if (openCard && "sd".includes(key)) decide(openCard.pairKey, key === "s");
  const step = { s: 1, d: 1, j: 1, k: -1 }[key];
  const next = step && cards[openCard ? cards.indexOf(openCard) + step : 0];
  if (!next) return;
  if (openCard) openCard.open = false;
  next.open = true;
  next.sync();
  next.querySelector("summary").focus();
  next.scrollIntoView({ block: "nearest" });
}

byId("pair-list").append(...content.review.map(pairCard));
if (!content.review.length) byId("pair-list").append(html("p", {}, "No pair is in doubt."));
else byId("pair-list").firstChild.open = true;
byId("download").addEventListener("click", download);
showDecisions();
