import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeClient, ok } from "./helpers.js";

const fresh = (json) => ok(json, { "cache-control": "max-age=600" });
const readAll = async (client) => [
  await client.get("/users/7"),
  await client.get("/users/7", { query: { expand: "team" } }),
  await client.get("/users/77"),
  await client.get("/users"),
  await client.get("/users/7/keys"),
];

const writes = {
  post: (client) => client.post("/users/7", {}),
  put: (client) => client.put("/users/7", {}, { query: { force: 1 } }),
  delete: (client) => client.delete("/users/7"),
};

for (const [name, write] of Object.entries(writes)) {
  test(`${name} drops that path and no other`, async () => {
    const { client } = fakeClient(Array.from({ length: 12 }, (_, n) => fresh(n + 1)));
    assert.deepEqual(await readAll(client), [1, 2, 3, 4, 5]);
    await write(client);
    assert.deepEqual(await readAll(client), [7, 8, 3, 4, 5]);
  });
}
