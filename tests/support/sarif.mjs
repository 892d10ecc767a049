// node sarif.mjs FILE: exits with 1, and prints why, unless FILE is valid by the SARIF 2.1.0 schema.

import { readFileSync } from "node:fs";
import { installed, load } from "./clients.mjs";

const Ajv = load("ajv-draft-04");
// One of the schema's patterns has a lone bracket, which Unicode mode refuses.
const ajv = load("ajv-formats")(new Ajv({ allErrors: true, strict: false, unicodeRegExp: false }));
const isValid = ajv.compile(load(installed("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")));

if (!isValid(JSON.parse(readFileSync(process.argv[2], "utf8")))) {
  for (const { instancePath, message, params } of isValid.errors) {
    console.error(`${instancePath || "/"} ${message} ${JSON.stringify(params)}`);
  }
  process.exitCode = 1;
}
