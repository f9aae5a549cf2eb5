import type { Diagnostic } from "./diagnostics.js";

/** The value of a specialization constant. */
export type Value = boolean | number | bigint;

/** Each is the flag of the same name, up to `profile`. */
export interface Options {
  target?: string;
  entry?: string;
  specialize?: Record<number | string, Value>;
  stripDebug?: boolean;
  stripNonsemantic?: boolean;
  compactIds?: boolean;
  preserveBindings?: boolean;
  preserveInterface?: boolean;
  preserveSpecConstants?: boolean;
  scalarBlockLayout?: boolean;
  skipValidation?: boolean;
  verify?: boolean;
  verbose?: boolean;
  deny?: string[];
  allow?: string[];
  denyWarnings?: boolean;
  /** The text of a file in the Vulkan Profiles format, or that and the files which it builds on. */
  profile?: string | string[];
  profileName?: string;
  /** Further flags, as the command takes them. */
  flags?: string[];
  /** In place of `console.warn`. */
  onWarning?: (warning: Diagnostic) => void;
  /** In place of `console.info`, for what `verbose` reports. */
  onNote?: (note: string) => void;
}

function flagsOf([name, value]: [string, unknown]): string[] {
  const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  if (value === undefined || value === null || value === false) return [];
  if (value === true) return [flag];
  if (Array.isArray(value)) return value.map((each) => `${flag}=${each}`);
  if (typeof value === "object") return Object.entries(value).map(([key, each]) => `${flag}=${key}=${each}`);
  return [`${flag}=${value}`];
}

/** `entry` and `specialize` come before the job's own passes, which then have less to do. */
export function commandLine(passes: string[], options: Options): string[] {
  const { entry, specialize, stripDebug, stripNonsemantic, compactIds, ...others } = options;
  const { flags = [], profile, profileName, onWarning, onNote, ...settings } = others;
  const early = Object.entries({ entry, specialize }).flatMap(flagsOf);
  const late = Object.entries({ stripDebug, stripNonsemantic, compactIds, ...settings }).flatMap(flagsOf);
  return [...early, ...passes, ...flags, ...late];
}
