// Numbers and names as people read them.
const PLAIN_LETTERS = { ø: "o", ß: "ss", đ: "d", ð: "d", ł: "l", æ: "ae", œ: "oe", ı: "i", "&": "and" };

export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const percent = (share) => (share > 0.99 && share < 1 ? "99%" : `${Math.round(100 * share)}%`);
export const isKnown = (value) => value !== null && value !== undefined;
export const titleOf = (song) =>
  song.title ||
  String(song.id)
    .split("/")
    .pop()
    .replace(/\.[a-z]\w{1,3}$/i, "");
export const nameOf = (song) => [song.artist, titleOf(song)].filter(Boolean).join(": ");

export function clock(time) {
  const seconds = Math.max(0, Math.floor(time || 0));
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts
    .map((part) => String(part).padStart(2, "0"))
    .join(":")
    .replace(/^(00:)?0?/, "");
}

export function sizeOf(set) {
  if (set.kind === "copies") return `${number(set.size)} copies`;
  const copies = set.copies ? ` and ${counted(set.copies, "copy", "copies")}` : "";
  return counted(set.size - set.copies, "version") + copies;
}

// Nothing but letters and digits, so that no accent, apostrophe or dot defeats a search. The server does the same.
export const lettersOf = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[øßđðłæœı&]/g, (letter) => PLAIN_LETTERS[letter])
    .replace(/[\u0300-\u036f]|[^\p{L}\p{N}\p{M}]/gu, "");
