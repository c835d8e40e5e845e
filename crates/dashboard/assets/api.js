// Asks the server. Paths are relative, so each carries the token.

import { byId } from "./dom.js";

const PAUSE = 2000;
const LONGEST_PAUSE = 10000;
const SLOW = 5000;

export async function ask(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("cannot reach `gangway dashboard`; is it still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function showUser(user) {
  byId("user").textContent = user.is_admin ? `${user.name} (admin)` : user.name;
}

// Calls `refresh` until it gives "done", and at once if it gives "more". A hidden tab rests.
export function watch(refresh) {
  const stopper = new AbortController();
  const { signal } = stopper;
  let wake = () => {};
  let isHurried = false;
  const hurry = () => {
    isHurried = true;
    wake();
  };
  document.addEventListener("visibilitychange", hurry, { signal });

  async function once() {
    const slow = setTimeout(() => (byId("freshness").textContent = "Waiting for the controller…"), SLOW);
    try {
      const outcome = await refresh(signal);
      byId("trouble").hidden = true;
      byId("freshness").textContent = `Updated at ${new Date().toLocaleTimeString()}`;
      return outcome;
    } catch (error) {
      if (signal.aborted) return;
      byId("trouble").textContent = error.message;
      byId("trouble").hidden = false;
      byId("freshness").textContent = "Not up to date; trying again";
    } finally {
      clearTimeout(slow);
    }
  }

  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      isHurried = false;
      const outcome = await once();
      if (outcome === "done") return;
      if (outcome === "more" || isHurried) continue;
      // A long queue or a slow link earns a longer pause.
      const pause = Math.min(PAUSE + 2 * (performance.now() - began), LONGEST_PAUSE);
      await new Promise((resolve) => {
        wake = resolve;
        if (!document.hidden) setTimeout(resolve, pause);
      });
    }
  })();
  return { hurry, stop: () => stopper.abort() };
}
