/** A failure that the user can act on. Its message is complete, because Pi shows nothing else of a thrown error. */
export class UesError extends Error {
  readonly exitCode: number;

  constructor(cause: string, hint?: string, exitCode = 1) {
    super(hint ? `${cause}\nhint: ${hint}` : cause);
    this.exitCode = exitCode;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
