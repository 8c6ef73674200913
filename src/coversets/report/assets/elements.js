// Building blocks. Strings only ever become text nodes.
const content = JSON.parse(document.getElementById("content").textContent);
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const quiet = (text) => html("span", { class: "quiet" }, text);
const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);

const number = (value) => value.toLocaleString("en");
const counted = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
const percent = (share) => (share > 0.99 && share < 1 ? "99%" : `${Math.round(100 * share)}%`);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const titleOf = (song) => song.title || song.id.split("/").pop().replace(content.audio ? /\.\w+$/ : /$/, "");
const nameOf = (song) => [song.artist, titleOf(song)].filter(Boolean).join(": ");
const searchable = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase();

function table(headings, rows) {
  const cells = (tag, values) => html("tr", {}, values.map((value) => html(tag, {}, String(value ?? ""))));
  return html("table", {}, html("thead", {}, cells("th", headings)), html("tbody", {}, rows.map((row) => cells("td", row))));
}

// A card whose body is built when it opens and dropped when it closes, so that only open cards hold players.
function card(summary, body) {
  const details = html("details", { class: "card" }, html("summary", {}, summary));
  details.sync = () => {
    if (details.open && details.children.length === 1) details.append(...body(details).filter(Boolean));
    if (!details.open) [...details.children].slice(1).forEach((child) => child.remove());
  };
  details.addEventListener("toggle", details.sync);
  return details;
}
