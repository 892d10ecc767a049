// For routes.sh: serves a folder of Git repositories, and a model that knows the sample project's fix.
import { createReadStream, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const [folder, portFile] = process.argv.slice(2);

const FIX = `def total_minutes(shifts: list[str]) -> int:
    total = 0
    for shift in shifts:
        total += shift_length(shift)
    return total`;

const server = createServer(async (request, response) => {
  if (request.method !== "POST") {
    const file = createReadStream(join(folder, new URL(request.url, "http://127.0.0.1").pathname));
    return file.on("error", () => response.writeHead(404).end()).pipe(response);
  }
  const isExecutor = JSON.stringify((await json(request)).messages[0]).includes("UES role: executor");
  const content = isExecutor ? `\`\`\`python\n${FIX}\n\`\`\`` : "UES_VERDICT: PASS";
  const chunk = { choices: [{ index: 0, delta: { role: "assistant", content }, finish_reason: "stop" }] };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
});
server.listen(0, "127.0.0.1", () => writeFileSync(portFile, String(server.address().port)));
