// Runs the body of an async function against a page in real Chromium, and prints what it returns.
// Arguments: the folder of playwright-core, the browser, and that body.

const [playwright, executablePath, body] = process.argv.slice(2);

(async () => {
  const browser = await require(playwright).chromium.launch({ executablePath });
  try {
    const page = await browser.newPage();
    const seen = { requests: [], errors: [] };
    page.on("request", (request) => seen.requests.push(request.url()));
    page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
    page.on("pageerror", (error) => seen.errors.push(error.message));
    const run = new (async () => {}).constructor("page", "seen", "sh", body);
    console.log(JSON.stringify(await run(page, seen, require("node:child_process").execSync)));
  } finally {
    await browser.close();
  }
})();
