// Running things: one at a time where that is enough, with faults shown and the page marked busy meanwhile.

import { $ } from "./dom.js";

const GOOD_NEWS_MS = 6000;
let running = 0;
let fading;

export function notify(message, isGood = false) {
  const notice = $("#notice");
  notice.firstChild.textContent = message;
  notice.classList.toggle("good", isGood);
  notice.hidden = false;
  clearTimeout(fading);
  if (isGood) fading = setTimeout(() => (notice.hidden = true), GOOD_NEWS_MS);
}

$("#notice button").onclick = () => ($("#notice").hidden = true);

export function guarded(action) {
  return async (...values) => {
    document.body.ariaBusy = String(++running > 0);
    try {
      await action(...values);
    } catch (error) {
      notify(error.message);
    } finally {
      document.body.ariaBusy = String(--running > 0);
    }
  };
}

/** While `action` runs, any number of further calls lead to one more run. All resolve when that is done. */
export function coalesced(action, region = null) {
  let current = null;
  let isStale = false;
  const loop = guarded(async () => {
    if (region) region.ariaBusy = "true";
    // Lets the rest of an update's watchers run first.
    await null;
    while (isStale) {
      isStale = false;
      await guarded(action)();
    }
    current = null;
    if (region) region.ariaBusy = "false";
  });
  const request = () => {
    isStale = true;
    return (current ??= loop());
  };
  return Object.assign(request, { settled: async () => current });
}

export function onSubmit(selector, action) {
  const form = $(selector);
  form.onsubmit = (event) => {
    event.preventDefault();
    $("#notice").hidden = true;
    guarded(action)(form.elements, event.submitter);
  };
}
