// How the result does against known works.
import { figures, html, quiet, remark, show, svg, table } from "./elements.js";
import { source } from "./source.js";
import { counted, number } from "./text.js";
import { setLink } from "./versions.js";

const MEASURES = {
  map: "MAP",
  input_map: "the input's own MAP",
  f: "F",
  pair_precision: "pairwise precision",
  pair_recall: "pairwise recall",
};

function curvePicture(curve) {
  const tick = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);
  const points = curve.map(([recall, precision]) => `${50 + 300 * recall},${210 - 200 * precision}`).join(" ");
  return svg(
    "svg",
    { class: "plot curve", viewBox: "0 0 360 250", role: "img", "aria-label": "Precision against recall" },
    svg("rect", { x: 50, y: 10, width: 300, height: 200 }),
    [0, 0.5, 1].map((value) => [
      tick(50 + 300 * value, 225, String(value)),
      tick(44, 214 - 200 * value, String(value), "end"),
    ]),
    tick(200, 244, "Recall"),
    svg("text", { transform: "translate(14 110) rotate(-90)", "text-anchor": "middle" }, "Precision"),
    svg("polyline", { points }),
  );
}

function faultRow({ kind, size, groups }) {
  const rest = (count, shown, noun) => count > shown && quiet(` and ${counted(count - shown, `more ${noun}`)}`);
  const place = (group) => (group.set ? setLink(group.set) : "Alone");
  const heading = (group) => (kind === "mixed" ? (group.work ?? "A lone song") : place(group));
  const lines = groups.map((group) =>
    html(
      "p",
      {},
      html("b", {}, heading(group), ": "),
      group.ids.join(", "),
      rest(group.size, group.ids.length, "song"),
    ),
  );
  const fault =
    kind === "mixed" ? [place(groups[0]), ` mixes ${size} works`] : `${groups[0].work} is split ${size} ways`;
  return [fault, [lines, rest(size, groups.length, "group")]];
}

export function scoresView() {
  const node = html("section", { id: "scores" });
  async function refresh() {
    const scores = await source.scores();
    if (!scores) return show(node, remark("The labels name none of these songs."));
    const { measures, curve, faults, fault_count: count, unlabelled } = scores;
    show(
      node,
      figures(Object.entries(MEASURES).map(([key, label]) => [measures[key]?.toFixed(3) ?? "–", label])),
      measures.used_tags &&
        remark("Titles and tags were used, so these are not figures for the sound or the scores alone."),
      unlabelled > 0 && remark(`${counted(unlabelled, "song")} came after the labels, and count as lone.`),
      html("h2", {}, "Precision and recall of the ranked pairs"),
      curvePicture(curve),
      html("h2", {}, count ? `Wrong sets and split works: ${number(count)}` : "Every set is right"),
      count > faults.length && remark(`These are the first ${number(faults.length)}.`),
      count > 0 && table(["Fault", "Songs"], faults.map(faultRow)),
    );
  }
  return { node, refresh };
}
