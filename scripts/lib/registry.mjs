// For routes.sh: as much of an npm registry as `npm publish` and `npm install` need.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const [portFile] = process.argv.slice(2);
const published = new Map();

const server = createServer(async (request, response) => {
  if (request.method === "PUT") {
    const { _attachments: tarballs, ...description } = await json(request);
    published.set(request.url, JSON.stringify(description));
    for (const [name, { data }] of Object.entries(tarballs)) {
      published.set(`${request.url}/-/${name}`, Buffer.from(data, "base64"));
    }
    return response.end("{}");
  }
  response.writeHead(published.has(request.url) ? 200 : 404).end(published.get(request.url) ?? "{}");
});
server.listen(0, "127.0.0.1", () => writeFileSync(portFile, String(server.address().port)));
