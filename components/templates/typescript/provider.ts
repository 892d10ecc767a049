// Offers a capability. This one finds the files that a task names by their stem, and needs the workspace grant.

import type { Failure, Health, Offer, Request, Response } from "ues:component/provider@2.0.0";
import * as workspace from "ues:component/workspace@2.0.0";

export const provider = {
  offers(): Offer[] {
    const rank = { priority: 60, quality: 80, cost: "free", latency: "fast" } as const;
    return [{ id: "file-names", capability: "code-search", programs: [], ...rank }];
  },

  probe(_id: string): Health {
    try {
      workspace.files();
      return { tag: "healthy" };
    } catch {
      return { tag: "unavailable", val: "it cannot list the project" };
    }
  },

  serve(_id: string, request: Request): Response {
    if (request.tag !== "search") throw { tag: "declined" } satisfies Failure;
    const isNamed = (path: string): boolean => {
      const stem = path.split("/").at(-1)?.split(".")[0]?.toLowerCase() ?? "";
      return stem.length > 2 && request.val.query.toLowerCase().includes(stem);
    };
    const paths = workspace.files().filter(isNamed).slice(0, request.val.limit);
    return { tag: "search", val: paths.map((path) => ({ path })) };
  },
};
