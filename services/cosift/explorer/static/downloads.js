// The selection as a file, and the view as a figure.

import { guarded } from "./activity.js";
import { $, $$, saveAs } from "./dom.js";
import { currentView } from "./map.js";
import { request } from "./server.js";
import { choice, state } from "./state.js";
import { perform } from "./tasks.js";

const BLOB_LIFETIME_MS = 60_000;

for (const button of $$("#downloads button")) {
  button.onclick = guarded(async () => {
    const work = { kind: "download", format: button.dataset.format, compressed: $("#gzip").checked };
    const { task, result } = await perform(`Preparing ${button.textContent}`, work, choice());
    saveAs(`api/tasks/${task}/file`, result.file);
  });
}

$("#figure").onchange = guarded(async ({ target }) => {
  const format = target.value;
  target.value = "";
  const response = await request("figure", { view: currentView(), format, names: state.look.names });
  const address = URL.createObjectURL(await response.blob());
  saveAs(address, `map.${format}`);
  setTimeout(() => URL.revokeObjectURL(address), BLOB_LIFETIME_MS);
});
