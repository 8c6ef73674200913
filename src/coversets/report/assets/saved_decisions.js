// A saved report's decisions wait in the browser, one entry a pair so that tabs cannot overwrite each other's.
import { html } from "./elements.js";

export const pairKey = (a, b) => JSON.stringify([String(a), String(b)].sort());

export class SavedDecisions {
  constructor({ identity, known, overview }) {
    this.prefix = `coversets ${location.pathname} ${identity} `;
    this.run = overview.run;
    this.known = new Map(known.map(([a, b, same]) => [pairKey(a, b), same]));
    try {
      localStorage.removeItem(this.prefix);
      this.storage = localStorage;
    } catch {
      this.storage = {};
    }
    this.isKept = this.storage instanceof Storage;
    // Once the library has had a word on a pair, or a later run may have read it, the library's word stands.
    for (const [key, entry] of this.entries()) {
      const isAnswered = (this.known.get(key) ?? null) !== entry.before;
      if (entry.run !== this.run && (isAnswered || entry.isDownloaded)) delete this.storage[this.prefix + key];
    }
  }

  entries() {
    const names = Object.keys(this.storage).filter((name) => name.startsWith(this.prefix));
    return names.sort().map((name) => [name.slice(this.prefix.length), JSON.parse(this.storage[name])]);
  }

  get(a, b) {
    const entry = this.storage[this.prefix + pairKey(a, b)];
    return entry ? JSON.parse(entry).same : (this.known.get(pairKey(a, b)) ?? null);
  }

  set(a, b, same) {
    const name = this.prefix + pairKey(a, b);
    const before = this.known.get(pairKey(a, b)) ?? null;
    const wasGivenOut = JSON.parse(this.storage[name] ?? "{}").wasGivenOut;
    if (same === before && !wasGivenOut) delete this.storage[name];
    else this.storage[name] = JSON.stringify({ same, before, run: this.run, wasGivenOut });
  }

  // The table that --known takes. Rows that were given out before are marked, so that none undoes a later correction.
  download() {
    // An apostrophe keeps a spreadsheet from running a cell, and coversets takes it off again.
    const cell = (text) => `"${text.replace(/^('*\s*[=+\-@]|'*[\t\r])/, "'$1").replaceAll('"', '""')}"`;
    const entries = this.entries();
    const width = entries.some(([, entry]) => entry.isDownloaded) ? 4 : 3;
    const rows = entries.map(([key, { same, isDownloaded }]) => [
      ...JSON.parse(key).map(cell),
      same === null ? "" : Number(same),
      isDownloaded ? 1 : 0,
    ]);
    const lines = [["a", "b", "same", "again"], ...rows].map((row) => `${row.slice(0, width).join(",")}\n`);
    const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
    html("a", { href, download: "decisions.csv" }).click();
    for (const [key, entry] of entries) {
      const marks = { run: this.run, isDownloaded: true, wasGivenOut: true };
      this.storage[this.prefix + key] = JSON.stringify({ ...entry, ...marks });
    }
  }
}
