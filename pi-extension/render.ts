import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import type { Progress } from "./events.ts";
import type { Verdict } from "./run.ts";

const VERDICT_COLORS: Record<Verdict, ThemeColor> = {
  PASS: "success",
  PARTIAL: "warning",
  FAIL: "error",
  BLOCKED: "error",
};

/** Makes control characters visible, so that a diff or a model's text cannot redraw the screen or hide a command. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/(?![\n\t])\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** For a stage whose name would mislead on its own. */
const STAGE_WORDS: Record<string, string> = { sample: "writing code" };

export function progressLine({ stage, detail, attempt, maxAttempts, elapsedMs, tokens, plan }: Progress): string {
  const seconds = Math.floor(elapsedMs / 1000);
  const parts = [
    plan && `${plan.done} of ${plan.total} tasks done`,
    STAGE_WORDS[stage] ?? stage,
    attempt > 0 && `attempt ${attempt}/${maxAttempts}`,
    seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`,
    tokens > 0 && `${tokens.toLocaleString("en-US")} tokens`,
    detail,
  ];
  return printable(parts.filter(Boolean).join(" · ").replace(/\s+/g, " "));
}

/** A line for each task of the plan, and for each command that waits for this one. */
export function detailLines({ plan }: Progress, queued: string[]): string[] {
  const tasks = plan?.tasks.map(({ id, title, state }) => `${state.padEnd(7)}  ${id}  ${title}`) ?? [];
  return [...tasks, ...queued.map((line) => `queued   ${line}`)].map((line) => printable(line).replaceAll("\n", " "));
}

/** Colours the diff and the verdict, and leaves every character where the binary put it. */
export function colorResult(text: string, verdict: Verdict | undefined, theme: Theme): string {
  const lines = printable(text).trimEnd().split("\n");
  let inHunk = false;
  const colored = lines.map((line, index) => {
    // Outside a hunk, a leading dash is a list item.
    inHunk = line.startsWith("@@ ") || (inHunk && /^[ +\\-]/.test(line));
    if (line.startsWith("@@ ")) return theme.fg("accent", line);
    if (isFileHeader(lines, index)) return theme.fg("muted", line);
    if (inHunk && line.startsWith("+")) return theme.fg("toolDiffAdded", line);
    if (inHunk && line.startsWith("-")) return theme.fg("toolDiffRemoved", line);
    if (inHunk) return theme.fg("toolDiffContext", line);
    if (verdict && /^\W*(?:verdict\W+)?(\w+)/i.exec(line)?.[1] === verdict) {
      return theme.bold(theme.fg(VERDICT_COLORS[verdict] ?? "text", line));
    }
    return line;
  });
  return colored.join("\n");
}

function isFileHeader(lines: string[], index: number): boolean {
  const pairAt = (at: number) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
  return Boolean(lines[index]?.startsWith("diff --git ") || pairAt(index) || pairAt(index - 1));
}
