/** How long an interrupted binary may take to save its attempt and tidy up, before it is killed. */
export const INTERRUPT_GRACE_MS = 60_000;

/** How long to keep reading after the binary exits: a process that it started may hold the pipes open. */
export const DRAIN_MS = 1_000;

export const GUARD_TIMEOUT_MS = 10_000;

/** What is kept of each end of a captured stream. */
export const OUTPUT_HEAD_BYTES = 16 * 1024;
export const OUTPUT_TAIL_BYTES = 8 * 1024;

/** How much of the conversation a command passes on. */
export const EXCERPT_MESSAGES = 4;
export const EXCERPT_CHARS = 8_000;
