// Puts times in the reader's zone, opens what a link points at, and on the served page, keeps every section current.
{
  const EVERY_MS = 2000;
  const FOCUSABLE = "a, button, summary, [tabindex]";
  const format = new Intl.DateTimeFormat(undefined, {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });

  /** @type {Map<string, string>} Each section as the server last wrote it. */
  const written = new Map([...document.querySelectorAll("section")].map((it) => [it.id, it.innerHTML]));

  /** @type {(root: ParentNode) => void} */
  const localise = (root) => {
    for (const time of root.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
  };

  /** @type {(hash: string) => void} */
  const reveal = (hash) => {
    const target = document.getElementById(hash.slice(1));
    if (target instanceof HTMLDetailsElement) target.open = true;
  };

  /** @type {(id: string, text: string) => void} */
  const say = (id, text) => {
    const element = document.getElementById(id);
    if (element && element.textContent !== text) Object.assign(element, { textContent: text, hidden: text === "" });
  };

  /** @type {(old: HTMLElement, fresh: HTMLElement) => void} Keeps what is open, and where the keyboard is. */
  const replace = (old, fresh) => {
    const open = new Map([...old.querySelectorAll("details")].map((it) => [it.id, it.open]));
    const focused = old.contains(document.activeElement) ? document.activeElement : null;
    const around = focused?.closest("[id]");
    const position = focused && around ? [...around.querySelectorAll(FOCUSABLE)].indexOf(focused) : -1;
    for (const it of fresh.querySelectorAll("details")) it.open = open.get(it.id) ?? it.open;
    localise(fresh);
    old.replaceWith(fresh);
    const candidates = around ? [...(document.getElementById(around.id)?.querySelectorAll(FOCUSABLE) ?? [])] : [];
    const next = candidates[position] ?? candidates[0];
    if (next instanceof HTMLElement) next.focus({ preventScroll: true });
  };

  /** @type {() => Promise<void>} */
  const refresh = async () => {
    const response = await fetch(location.href).catch(() => null);
    if (!response?.ok) return say("status", response ? await response.text() : "Not live: the server has stopped");
    say("status", "Live");
    for (const fresh of new DOMParser()
      .parseFromString(await response.text(), "text/html")
      .querySelectorAll("section")) {
      const old = document.getElementById(fresh.id);
      if (!old || written.get(fresh.id) === fresh.innerHTML) continue;
      written.set(fresh.id, fresh.innerHTML);
      replace(old, fresh);
    }
  };

  /** @type {() => Promise<void>} */
  const keepCurrent = async () => {
    if (!document.hidden) await refresh().catch(() => {});
    setTimeout(keepCurrent, EVERY_MS);
  };

  document.addEventListener("submit", async (event) => {
    if (!(event.target instanceof HTMLFormElement)) return;
    event.preventDefault();
    const body = new URLSearchParams([...event.target.querySelectorAll("input")].map((it) => [it.name, it.value]));
    const response = await fetch(event.target.action, { method: "POST", body }).catch(() => null);
    say("refusal", response?.ok ? "" : ((await response?.text()) ?? "The server has stopped."));
    await refresh();
  });
  addEventListener("hashchange", () => reveal(location.hash));
  reveal(location.hash);
  localise(document);
  if ("live" in document.body.dataset) setTimeout(keepCurrent, EVERY_MS);
}
