// Picks skills and cuts them down. This one gives the start of each skill that is named after the project's stack.

import type { MicroSkill, Request, Skill } from "ues:component/skills@2.0.0";

export const skills = {
  compile({ stacks, maxSkills, maxBytes }: Request, catalog: Skill[]): MicroSkill[] {
    const share = Math.floor(maxBytes / Math.max(maxSkills, 1));
    const start = (text: string): string =>
      new TextDecoder().decode(new TextEncoder().encode(text).slice(0, share)).replaceAll("\ufffd", "");
    const fitting = catalog.filter(({ name }) => stacks.some((stack) => name.startsWith(stack)));
    return fitting
      .slice(0, maxSkills)
      .map(({ name, body }) => ({ name, text: start(body), reason: "it fits the stack" }));
  },
};
