// The npm packages of scripts/lib/clients.sh.

import { createRequire } from "node:module";
import { join } from "node:path";

const folder = process.env.UES_TEST_CLIENTS;
if (!folder) throw new Error("UES_TEST_CLIENTS is not set; `./dev test` provides it");

export const installed = (path) => join(folder, path);
export const load = createRequire(installed("index.js"));
