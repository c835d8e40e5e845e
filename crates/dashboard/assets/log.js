// The end of a job's output.

import { ask } from "./api.js";
import { byId, element } from "./dom.js";

const MAX_CHARACTERS = 256 * 1024;

// Gives what adds the next part. That says whether more is waiting.
export function followLog(id) {
  const log = byId("log");
  let [cursor, characters, isCut] = [0, 0, false];
  log.replaceChildren();
  byId("log-hint").textContent = "";
  return async (signal) => {
    const part = await ask(`jobs/${id}/log/${cursor}`, { signal });
    const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 20;
    cursor = part.cursor;
    if (part.is_cut) {
      log.replaceChildren();
      [characters, isCut] = [0, true];
    }
    for (const { text, is_error } of part.pieces) {
      log.append(element("span", { class: is_error ? "stderr" : "stdout" }, text));
      characters += text.length;
    }
    while (characters > MAX_CHARACTERS && log.children.length > 1) {
      characters -= log.firstChild.textContent.length;
      log.firstChild.remove();
      isCut = true;
    }
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    const cut = isCut ? `This is the end; \`gangway logs ${id}\` prints all of it` : "";
    byId("log-hint").textContent = part.has_more ? "Reading on towards the end…" : cut;
    return part.has_more;
  };
}
