// Building blocks. Strings only ever become text nodes.
export const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(3).filter((child) => child || child === 0);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const show = (node, ...children) => node.replaceChildren(...present(children));
export const quiet = (...children) => html("span", { class: "quiet" }, children);
export const remark = (...children) => html("p", { class: "quiet" }, children);
export const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);
export const button = (text, action, attributes = {}) => html("button", { click: action, ...attributes }, text);
export const controls = (...children) => html("div", { class: "controls" }, children);
export const kbd = (key) => html("kbd", {}, key);
export const figures = (items) =>
  html(
    "div",
    { class: "figures" },
    items.map(([value, label]) => html("div", {}, html("b", {}, value), quiet(label))),
  );

export function table(headings, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html(
    "table",
    {},
    html("thead", {}, line("th", headings)),
    html("tbody", {}, ...rows.map((row) => line("td", row))),
  );
}

// A card whose body is built when it opens, so that thousands stay light.
export function card(summary, body) {
  const inside = html("div", { class: "inside" });
  const details = html("details", { class: "card" }, html("summary", {}, summary), inside);
  let building = null;
  details.build = () => {
    building ??= Promise.resolve(body(details)).then((children) => show(inside, children));
    return building;
  };
  details.addEventListener("toggle", () => details.open && details.build());
  return details;
}

let noticeTimer = null;

export function notify(text, ...actions) {
  show(byId("notice"), html("span", {}, text), actions);
  byId("notice").hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => {
    byId("notice").hidden = true;
  }, 10_000);
}
