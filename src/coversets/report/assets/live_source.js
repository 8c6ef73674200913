// The server's answers. Every correction is stored at once.
import { pairKey } from "./saved_decisions.js";

export class LiveSource {
  isLive = true;
  token = new URLSearchParams(location.search).get("token");
  tabs = new BroadcastChannel("coversets");
  verdicts = new Map();

  constructor() {
    const lists = ["sets", "songs", "review", "skipped", "decisions", "originals", "matches", "parts"];
    for (const route of [...lists, "overview", "set", "song", "explain", "alignment", "scores"]) {
      this[route] = (asked) => this.ask(route, asked);
    }
  }

  async ask(route, asked = {}, options = {}) {
    const headers = { Authorization: `Bearer ${this.token}`, ...options.headers };
    const response = await fetch(`/api/${route}?${new URLSearchParams(asked)}`, { ...options, headers }).catch(() => {
      throw new Error("The server has stopped, so this was not done. Run coversets serve again.");
    });
    const answer = await response.json().catch(() => ({ detail: response.statusText }));
    if (!response.ok) throw new Error(typeof answer.detail === "string" ? answer.detail : response.statusText);
    return answer;
  }

  async tell(route, body) {
    await this.ask(
      route,
      {},
      { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) },
    );
    this.tabs.postMessage("changed");
  }

  async decide(a, b, same) {
    await (same ? this.tell("joins", { a, b }) : this.tell("decisions", { a, b, same }));
    this.verdicts.set(pairKey(a, b), same);
  }

  verdictOn = (a, b) => this.verdicts.get(pairKey(a, b)) ?? null;
  takeOut = (song) => this.tell("removals", { id: song.id });
  markOriginal = (id, isOriginal) => this.tell("originals", { id, is_original: isOriginal });
  upload = (route, file) => this.ask(route, { name: file.name }, { method: "POST", body: file });

  sounds(song) {
    const url = `/api/audio?${new URLSearchParams({ id: song.id, token: this.token })}`;
    return { urls: song.file ? [song.file] : [url, `${url}&transcode=true`], offset: 0 };
  }
}
