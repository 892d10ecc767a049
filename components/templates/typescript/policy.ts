// Adjusts how much care a task gets. This one takes tasks with certain words as high-risk, and leaves the rest alone.

import type { Decision, Repository } from "ues:component/policy@2.0.0";

const DELICATE = ["ledger", "firmware"];

export const policy = {
  adjust(task: string, _repository: Repository, builtIn: Decision): Decision | undefined {
    const evidence = DELICATE.find((word) => task.toLowerCase().includes(word));
    if (!evidence) return undefined;
    return { ...builtIn, risk: "high", signals: [...builtIn.signals, { name: "delicate-code", weight: 4, evidence }] };
  },
};
