// A saved report's answers, from the content in the page. They have the shapes that the server's have.
import { SavedDecisions } from "./saved_decisions.js";
import { lettersOf } from "./text.js";

const NEWS = { new: 0, changed: 1 };
const ORDERS = {
  news: (a, b) => (NEWS[a.change] ?? 2) - (NEWS[b.change] ?? 2) || b.size - a.size,
  largest: (a, b) => b.size - a.size,
  smallest: (a, b) => a.size - b.size,
  surest: (a, b) => b.confidence - a.confidence,
  doubtful: (a, b) => a.confidence - b.confidence,
};
const pageOf = (items, { offset = 0, limit }) => ({ total: items.length, items: items.slice(offset, offset + limit) });

function hasWords(query = "") {
  const words = query.split(/\s+/).map(lettersOf).filter(Boolean);
  return (item) => {
    if (words.length) item.letters ??= lettersOf([item.id, item.title, item.artist, item.album, item.path].join(""));
    return words.every((word) => item.letters.includes(word));
  };
}

export class SavedSource {
  constructor(content) {
    this.content = content;
    this.waiting = new SavedDecisions(content);
    const inPairs = content.review.flatMap((pair) => pair.songs);
    const songs = [...inPairs, ...content.sets.flatMap((set) => set.songs), ...content.lone, ...(content.pair ?? [])];
    this.byId = new Map(songs.map((song) => [String(song.id), song]));
    this.alignments = new Map(content.alignments.map(([a, b, found]) => [JSON.stringify([a, b]), found]));
  }

  overview = () => this.content.overview;
  scores = () => this.content.evaluation;
  review = (asked) => pageOf(this.content.review, asked);
  skipped = (asked) => pageOf(this.content.skipped.filter(hasWords(asked.query)), asked);
  alignment = ({ a, b }) => this.alignments.get(JSON.stringify([a, b]));
  song = ({ id }) => this.byId.get(String(id)) ?? { id };
  verdictOn = (a, b) => this.waiting.get(a, b);
  decide = (a, b, same) => this.waiting.set(a, b, same);

  set({ id }) {
    const found = this.content.sets.find((set) => String(set.id) === String(id));
    if (!found) throw new Error(`Set ${id} is not in this report, but it is in sets.csv.`);
    return found;
  }

  sets(asked) {
    const isWanted = hasWords(asked.query);
    const number = asked.query.replace(/^set/i, "").trim();
    const sets = this.content.sets.filter((set) => String(set.id) === number || set.songs.some(isWanted));
    sets.sort((a, b) => (a.kind === "copies") - (b.kind === "copies") || ORDERS[asked.order](a, b));
    return pageOf(sets, asked);
  }

  songs(asked) {
    const songs = this.content.lone.filter(hasWords(asked.query));
    return pageOf(
      songs.sort((a, b) => !a.holds - !b.holds),
      asked,
    );
  }

  parts({ id }) {
    const held = this.content.held.filter(([holder]) => String(holder) === String(id));
    return held.map(([, start, end, song]) => ({ start, end, song: this.song({ id: song }) }));
  }

  decisions(asked) {
    const entries = this.waiting.entries().map(([key, { same }]) => [...JSON.parse(key), same]);
    const decided = entries.filter(([, , same]) => same !== null).map(([a, b, same]) => ({ a, b, same }));
    return pageOf(decided, asked);
  }

  // A song differs from every other recording in its set, or from its copies if there is no other.
  takeOut(song, set) {
    const recording = (each) => each.duplicate_of ?? each.id;
    const others = set.songs.filter((each) =>
      set.kind === "copies" ? each !== song : recording(each) !== recording(song),
    );
    for (const other of others) this.decide(song.id, other.id, false);
  }

  // Where to try, in turn. A cue sheet's track lies within its album's file.
  sounds(song) {
    const file = song.start === undefined ? song.id : song.id.replace(/#\d+$/, "");
    const path = file.split("/").map(encodeURIComponent).join("/");
    const url = path.replace(/%5Cx([89a-f][0-9a-f])/g, "%$1"); // Ids spell out bytes that are not UTF-8.
    return { urls: this.content.audio.map((root) => root + url), offset: song.start ?? 0 };
  }
}
