import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isKeyRelease, Loader, matchesKey, type TUI } from "@earendil-works/pi-tui";
import type { Progress } from "./events.ts";
import { detailLines, progressLine } from "./render.ts";

const KEY = "ues";

/** Shows a command's progress, and lets the user interrupt it, by the means that Pi's mode has. */
export interface ProgressView {
  update(progress: Progress): void;
  close(): void;
}

/** Passes the user's words on to the run, and says whether it took them. */
type Steer = (text: string) => boolean;

export function openProgress(ctx: ExtensionContext, interrupt: AbortController, steer: Steer): ProgressView {
  if (ctx.mode === "tui") return terminalView(ctx, interrupt, steer);
  return ctx.hasUI ? rpcView(ctx) : stderrView(interrupt);
}

function terminalView(ctx: ExtensionContext, interrupt: AbortController, steer: Steer): ProgressView {
  let latest: Progress = { stage: "starting", attempt: 0, maxAttempts: 0, elapsedMs: 0, tokens: 0 };
  let receivedAt = performance.now();
  let loader: Loader | undefined;
  let editorHasKeys = () => true;
  const queued: string[] = [];

  const draw = () => {
    // The clock keeps running between events, which a slow model spaces minutes apart.
    const line = progressLine({ ...latest, elapsedMs: latest.elapsedMs + performance.now() - receivedAt });
    const head = interrupt.signal.aborted ? "UES is stopping" : `UES ${line} (type to steer, esc to stop)`;
    loader?.setMessage([head, ...detailLines(latest, queued)].join("\n  "));
  };
  ctx.ui.setWidget(KEY, (tui, theme) => {
    editorHasKeys = watchFocus(tui);
    loader = new Loader(
      tui,
      (spinner) => theme.fg("accent", spinner),
      (message) => theme.fg("muted", message),
    );
    return loader;
  });
  draw();
  const clock = setInterval(draw, 1000);

  const stopListening = ctx.ui.onTerminalInput((data) => {
    if (isKeyRelease(data) || !editorHasKeys()) return undefined;
    // Pi would hold what is entered during a command until the command has ended.
    if (matchesKey(data, "enter") && steer(ctx.ui.getEditorText())) {
      ctx.ui.setEditorText("");
      return { consume: true };
    }
    if (matchesKey(data, "enter") && ctx.ui.getEditorText().trimStart().startsWith("/ues-")) {
      queued.push(ctx.ui.getEditorText().trim());
      draw();
    }
    if (!matchesKey(data, "escape")) return undefined;
    interrupt.abort();
    draw();
    return { consume: true };
  });

  return {
    update(progress) {
      latest = progress;
      receivedAt = performance.now();
      draw();
    },
    close() {
      stopListening();
      clearInterval(clock);
      loader?.stop();
      ctx.ui.setWidget(KEY, undefined);
    },
  };
}

/** Pi's terminal and editor have these methods, but the interfaces that it exports do not promise them. */
interface FocusAware {
  getFocusedComponent?(): { isShowingAutocomplete?(): boolean } | null;
}

/** A key that closes a dialog or the completion list must not also end or steer the run. */
function watchFocus(tui: TUI): () => boolean {
  const focused = () => (tui as FocusAware).getFocusedComponent?.();
  const editor = focused();
  return () => focused() === editor && !editor?.isShowingAutocomplete?.();
}

function rpcView(ctx: ExtensionContext): ProgressView {
  return {
    update: (progress) => ctx.ui.setStatus(KEY, `UES ${progressLine(progress)}`),
    close: () => ctx.ui.setStatus(KEY, undefined),
  };
}

function stderrView(interrupt: AbortController): ProgressView {
  // Pi's print mode would die of Ctrl-C at once, before the result says what became of the tree.
  const onSigint = () => interrupt.abort();
  process.once("SIGINT", onSigint);
  let shown: string | undefined;
  return {
    update(progress) {
      const step = JSON.stringify([progress.stage, progress.attempt, progress.detail]);
      if (step !== shown) process.stderr.write(`ues: ${progressLine(progress)}\n`);
      shown = step;
    },
    close: () => process.off("SIGINT", onSigint),
  };
}
