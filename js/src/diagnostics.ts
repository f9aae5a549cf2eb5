/** A finding, with the keys of `--message-format json`. */
export interface Diagnostic {
  severity: "error" | "warning";
  code: string;
  message: string;
  file: string | null;
  instruction: string | null;
  function: string | null;
  block: string | null;
  source: { file: string; line: number; column: number } | null;
  assembly_line: number | null;
  vuid: string | null;
  hint: string | null;
}

export function describe({ severity, code, message, file, instruction, hint }: Diagnostic): string {
  return [`${severity}[${code}]: ${message}`, file, instruction, hint].filter(Boolean).join("\n  ");
}

/** The input is unreadable or invalid, an option is wrong, or the job cannot be done. */
export class SpvOptError extends Error {
  override name = "SpvOptError";

  constructor(readonly diagnostics: Diagnostic[]) {
    super(diagnostics.map(describe).join("\n"));
  }
}

/** The WebAssembly half throws its findings as JSON. */
export function throwing<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    throw typeof thrown === "string" ? new SpvOptError(JSON.parse(thrown)) : thrown;
  }
}
