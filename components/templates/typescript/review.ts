// A rule that a change has to obey. This one fails a change that adds a line with one of the `words` of its settings.

import type { ChangedFile, Evidence, Finding, Spec } from "ues:component/review@2.0.0";
import * as settings from "ues:component/settings@2.0.0";

export const review = {
  judge(_spec: Spec, change: ChangedFile[], _evidence: Evidence): Finding[] {
    const given = settings.get("words");
    const findings: Finding[] = [];
    for (const word of given?.tag === "texts" ? given.val : []) {
      for (const { path, added } of change) {
        for (const line of added.filter((line) => line.text.includes(word))) {
          findings.push({ effect: "fail", message: `take out \`${word}\``, path, line: line.number });
        }
      }
    }
    return findings.slice(0, 1000);
  },
};
