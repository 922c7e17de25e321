// Each part of the page wires itself up on import; loading the run then sets them all going.

import { guarded } from "./activity.js";
import { $ } from "./dom.js";
import { loadRun } from "./server.js";
import { state, watch } from "./state.js";
import { bases, counted } from "./words.js";
import "./map.js";
import "./controls.js";
import "./filters.js";
import "./classes.js";
import "./names.js";
import "./pointer.js";
import "./summary.js";
import "./spectrum.js";
import "./table.js";
import "./downloads.js";
import "./checks.js";
import "./curation.js";

Bokeh.set_log_level("warn");

watch(["run"], () => {
  const { title, sequences, noun } = state.run;
  document.title = `cosift: ${title}`;
  $("#title").textContent = title;
  $("#totals").textContent = `${counted(sequences, noun)}, ${bases(state.run.bases)}`;
});

guarded(loadRun)();
