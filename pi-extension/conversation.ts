import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { EXCERPT_CHARS, EXCERPT_MESSAGES } from "./limits.ts";

export const RESULT_MESSAGE = "ues-result";

type Content = string | { type: string; text?: string }[];

interface Said {
  speaker: string;
  text: string;
}

/** Only text is taken: a model's reasoning and other tools' output stay in the session. */
function said(entry: SessionEntry): Said[] {
  const by = (speaker: string, content: Content): Said[] => {
    const parts = typeof content === "string" ? [content] : content.map((it) => (it.type === "text" ? it.text : ""));
    const text = parts.join("").trim();
    return text ? [{ speaker, text }] : [];
  };
  if (entry.type === "custom_message") return entry.customType === RESULT_MESSAGE ? by("UES", entry.content) : [];
  if (entry.type !== "message") return [];
  const { message } = entry;
  if (message.role === "user") return by("User", message.content);
  if (message.role === "assistant") return by("Assistant", message.content);
  return message.role === "toolResult" && message.toolName === "ues_execute" ? by("UES", message.content) : [];
}

function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit * 0.7)}\n[…]\n${text.slice(-limit * 0.3)}`;
}

/** The last messages and the last run's outcome, oldest first. The newest gets half the room, and so on back. */
export function excerpt(entries: SessionEntry[]): string {
  const all = entries.flatMap(said);
  const outcome = all.findLast(({ speaker }) => speaker === "UES");
  const kept = all.filter((it, index) => it === outcome || index >= all.length - EXCERPT_MESSAGES);
  const room = (index: number) => EXCERPT_CHARS / 2 ** Math.min(kept.length - index, 3);
  return kept.map(({ speaker, text }, index) => `${speaker}: ${clip(text, room(index))}`).join("\n\n");
}

/** The id of the last run that a command has shown in this conversation. */
export function lastRun(entries: SessionEntry[]): string | undefined {
  const runOf = (entry: SessionEntry) =>
    entry.type === "custom_message" && entry.customType === RESULT_MESSAGE
      ? ((entry.details as { traceID?: string } | undefined)?.traceID ?? [])
      : [];
  return entries.flatMap(runOf).at(-1);
}
