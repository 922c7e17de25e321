// Spot checks of a few selected sequences.

import { onSubmit } from "./activity.js";
import { $, element } from "./dom.js";
import { choice, state, watch } from "./state.js";
import { perform } from "./tasks.js";
import { bases, counted } from "./words.js";

const quiet = (text) => element("div", { className: "quiet" }, text);

function hitLine({ subject, identity, length, lineage }) {
  const name = element("div", {}, lineage?.replaceAll(";", "; ") || subject);
  return element("div", { className: "hit" }, name, quiet(`${identity.toFixed(1)}% over ${bases(length)} of ${subject}`));
}

onSubmit("#check-form", async ({ count }, { value: against }) => {
  const isRemote = against === "ncbi";
  const what = `the bases of up to ${counted(count.valueAsNumber, state.run.noun)}`;
  if (isRemote && !confirm(`Send ${what} to NCBI BLAST, a public service? Ids are not sent. It can take minutes.`)) return;
  const work = { kind: "spot_check", against, count: count.valueAsNumber };
  const { result } = await perform(isRemote ? "Waiting for NCBI" : "Searching", work, choice());
  const where = isRemote ? "at NCBI" : "against the run's references";
  $("#hits").replaceChildren(...result.queries.flatMap(({ id, searched, hits }) => [
    element("h3", {}, id),
    quiet(`${bases(searched)} searched ${where}${hits.length ? "" : ": no hit"}`),
    ...hits.map(hitLine),
  ]));
});

watch(["run"], () => {
  const { has_references, may_use_ncbi, limits } = state.run;
  $("#check-form").elements.count.max = limits.checked;
  $("#check-form [value=references]").disabled = !has_references;
  $("#no-references").hidden = has_references;
  $("#check-form [value=ncbi]").hidden = !may_use_ncbi;
});
