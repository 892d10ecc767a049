// Proposes changes that may mend red tests. This one puts each number of the task in the place of each in the code.

import type { Candidate, Request } from "ues:component/repair@2.0.0";

export const repair = {
  propose({ task, suspects }: Request): Candidate[] {
    const numbers = task.match(/\d+/g)?.slice(0, 10) ?? [];
    const candidates: Candidate[] = [];
    for (const [suspect, { nodes }] of suspects.entries()) {
      for (const [node, { text: old }] of nodes.entries()) {
        for (const text of /^\d+$/.test(old) ? numbers : []) {
          candidates.push({
            edits: [{ tag: "replace", val: { suspect, node, text } }],
            label: "task-number",
            odds: 0.8,
          });
        }
      }
    }
    return candidates;
  },
};
