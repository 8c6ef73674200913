// Where the page gets its answers, and how its parts hear that those have changed.
import { byId } from "./elements.js";
import { LiveSource } from "./live_source.js";
import { SavedSource } from "./saved_source.js";

export const content = JSON.parse(byId("content").textContent);
export const source = content ? new SavedSource(content) : new LiveSource();
export const page = { overview: null };
export const changed = () => dispatchEvent(new Event("changed"));

source.tabs?.addEventListener("message", changed);
addEventListener("storage", changed);
