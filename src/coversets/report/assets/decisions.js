// The decisions that have been made, each of which can be undone, and in a saved report their download.
import { button, html, quiet, remark, show } from "./elements.js";
import { pagedList } from "./lists.js";
import { changed, content, source } from "./source.js";
import { counted, nameOf } from "./text.js";
import { songLink } from "./versions.js";

export function downloadPanel() {
  if (source.isLive) return null;
  const count = html("span", { id: "decided", role: "status" });
  const download = button("Download decisions", () => source.waiting.download(), { class: "primary" });
  const node = html(
    "div",
    { class: "card decisions" },
    download,
    count,
    remark(
      "Put the file in the folder where you ran coversets, and ",
      content.command ? "run:" : "add this to the call of find:",
    ),
    html("code", { id: "command" }, content.command ?? 'known="decisions.csv"'),
    remark(`With nothing to download, and at once: coversets serve ${content.folder}`),
  );
  const refresh = () => {
    const { total } = source.decisions({ limit: 0 });
    count.textContent =
      counted(total, "decision") + (source.waiting.isKept ? "" : ", which this browser will not keep");
    download.disabled = !source.waiting.entries().length;
  };
  return { node, refresh };
}

// Taking a song out of a set makes a run of decisions about it, which are shown and undone as one.
function inRuns(decisions) {
  const runs = [];
  for (const decision of decisions) {
    const last = runs.at(-1);
    const shared =
      last && !last.same && !decision.same && last.songs.find((id) => id === decision.a || id === decision.b);
    if (shared) Object.assign(last, { songs: [shared] }).decisions.push(decision);
    else runs.push({ same: decision.same, songs: [decision.a, decision.b], decisions: [decision] });
  }
  return runs;
}

function undoable(text, ...undoings) {
  const undo = async () => {
    for (const each of undoings) await each();
    changed();
  };
  return html("div", { class: "line" }, html("span", { class: "name" }, text), button("Undo", undo));
}

function decisionLine({ same, songs: [id], decisions }) {
  const link = (each) => songLink({ id: each }, each);
  const others = decisions.map(({ a, b }, index) => [index > 0 && ", ", link(a === id ? b : a)]);
  const undoings = decisions.map(
    ({ a, b }) =>
      () =>
        source.decide(a, b, null),
  );
  return undoable([link(id), quiet(same ? " is the same song as " : " differs from "), others], ...undoings);
}

export function decisionsView() {
  const list = pagedList(
    "decision-list",
    (part) => source.decisions(part),
    (found) => inRuns(found).map(decisionLine),
  );
  const [panel, marks] = [downloadPanel(), html("div", {})];
  const markLine = (song) =>
    undoable([songLink(song, nameOf(song)), quiet(" is the original")], () => source.markOriginal(song.id, false));

  async function refresh() {
    panel?.refresh();
    const [originals] = await Promise.all([source.originals?.({ limit: 1000 }), list.reload()]);
    show(marks, originals?.items.map(markLine), !list.total && !originals?.total && remark("No decisions yet."));
  }
  return { node: html("section", {}, panel?.node, marks, list), refresh };
}
