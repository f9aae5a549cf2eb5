// A SPIR-V legalizer, optimizer and validator. A function throws `SpvOptError` if it cannot do its job.

import { type Diagnostic, describe, SpvOptError, throwing } from "./diagnostics.js";
import load, * as native from "./native.js";
import { commandLine, type Options, type Value } from "./options.js";

export { type Diagnostic, type Options, SpvOptError, type Value };

/** A module, as words or as bytes. */
export type Binary = Uint32Array | Uint8Array;

/** A module, as every function returns it. */
export type Words = Uint32Array;

export interface OptimizeOptions extends Options {
  /** `-Os` in place of `-O`. */
  size?: boolean;
}

export interface LinkOptions extends Options {
  createLibrary?: boolean;
  allowPartialLinkage?: boolean;
  allowPointerMismatch?: boolean;
  useHighestVersion?: boolean;
}

/** A module that is optimized as far as it can be while its specialization constants are open. */
export interface Prepared {
  /** The module for these values, by `SpecId`. Any other constant keeps its default. */
  specialize(values: Record<number, Value>): Words;
  /** Gives back its memory before the garbage collector does. */
  free(): void;
}

// Node cannot fetch a file, and an import of its modules would stop a bundler.
declare const process: { getBuiltinModule(name: "fs"): { readFileSync(file: URL): BufferSource } };
const wasm = new URL("native_bg.wasm", import.meta.url);
await load({ module_or_path: wasm.protocol === "file:" ? process.getBuiltinModule("fs").readFileSync(wasm) : wasm });

function bytesOf(binary: Binary): Uint8Array {
  if (!ArrayBuffer.isView(binary)) throw new TypeError("expected a Uint32Array or a Uint8Array");
  return new Uint8Array(binary.buffer, binary.byteOffset, binary.byteLength);
}

function filesOf(modules: Record<string, Binary>): native.File[] {
  return Object.entries(modules).map(([name, binary]) => new native.File(name, bytesOf(binary)));
}

function consume<T extends { free(): void }, R>(object: T, work: (object: T) => R): R {
  try {
    return work(object);
  } finally {
    object.free();
  }
}

function withJob<T>(passes: string[], options: Options, work: (job: native.Job) => T): T {
  const { profile = [], profileName } = options;
  if (profileName !== undefined && profile.length === 0) throw new TypeError("profileName needs a profile");
  return throwing(() => consume(new native.Job(commandLine(passes, options), [profile].flat(), profileName), work));
}

function withoutPasses<T>(options: Options, work: (job: native.Job) => string): T {
  return withJob([], options, (job) => {
    if (job.hasPasses()) throw new TypeError("this function changes no module, so it takes no passes");
    return JSON.parse(work(job));
  });
}

/** The words of an output, once its warnings and notes are passed on. */
function reported(output: native.Output, options: Options): Words {
  const { onWarning = (warning: Diagnostic) => console.warn(describe(warning)), onNote = console.info } = options;
  return consume(output, () => {
    for (const warning of JSON.parse(output.warnings())) onWarning(warning);
    for (const note of output.notes()) onNote(note);
    return output.words();
  });
}

function transform(passes: string[], module: Binary, options: Options): Words {
  return withJob(passes, options, (job) => reported(job.run(bytesOf(module)), options));
}

/** Runs only the passes that the options name. */
export function run(module: Binary, options: Options): Words {
  return transform([], module, options);
}

/** Makes a module right for its target, as `--legalize` does. */
export function legalize(module: Binary, options: Options = {}): Words {
  return transform(["--legalize"], module, options);
}

/** Runs `-O`, or for size `-Os`. */
export function optimize(module: Binary, { size, ...options }: OptimizeOptions = {}): Words {
  return transform([size ? "-Os" : "-O"], module, options);
}

/** Returns the warnings of a valid module. */
export function validate(module: Binary, options: Options = {}): Diagnostic[] {
  return withoutPasses(options, (job) => job.validate(bytesOf(module)));
}

/** What a module requires and why, as `--explain --message-format json` prints it. */
export function explain(module: Binary, options: Options = {}): Record<string, unknown> {
  if (options.profile) throw new TypeError("explain takes no profile; validate does");
  return withoutPasses(options, (job) => job.explain(bytesOf(module)));
}

/** The binary, unvalidated. Text without a comment `; Version: 1.3` gets the target's version. */
export function assemble(text: string, { target }: Pick<Options, "target"> = {}): Words {
  return withJob([], { target }, (job) => job.assemble(text));
}

/** The assembly, unvalidated. */
export function disassemble(module: Binary): string {
  return withJob([], {}, (job) => job.disassemble(bytesOf(module)));
}

/** Optimizes a module once, to specialize it many times. */
export function prepare(module: Binary, options: Options = {}): Prepared {
  const prepared = withJob([], options, (job) => job.prepare(bytesOf(module)));
  return {
    specialize(values) {
      const name = Object.keys(values).find((id) => String(Number(id) >>> 0) !== id);
      if (name !== undefined) throw new TypeError(`\`${name}\` is no SpecId`);
      return throwing(() => prepared.specialize(Uint32Array.from(Object.keys(values), Number), Object.values(values)));
    },
    free: () => prepared.free(),
  };
}

/** Links modules, whose names are for messages. */
export function link(modules: Record<string, Binary>, options: LinkOptions = {}): Words {
  const { createLibrary, allowPartialLinkage, allowPointerMismatch, useHighestVersion, ...rest } = options;
  const switches = [!!createLibrary, !!allowPartialLinkage, !!allowPointerMismatch, !!useHighestVersion] as const;
  return withJob([], rest, (job) => reported(job.link(filesOf(modules), ...switches), rest));
}

/** Checks that the stages of a graphics pipeline are valid and match, and returns the warnings. */
export function validatePipeline(stages: Record<string, Binary>, options: Options = {}): Diagnostic[] {
  return withoutPasses(options, (job) => job.validateStages(filesOf(stages)));
}

/** Optimizes the stages of a graphics pipeline together. The outputs fit only each other. */
export function optimizePipeline(
  stages: Record<string, Binary>,
  { size, ...options }: OptimizeOptions = {},
): Record<string, Words> {
  const outputs = withJob([size ? "-Os" : "-O"], options, (job) => job.runStages(filesOf(stages)));
  return Object.fromEntries(Object.keys(stages).map((name, index) => [name, reported(outputs[index], options)]));
}

/** A shader pack of these modules, each under a relative path. */
export function pack(modules: Record<string, Binary>): Uint8Array {
  return throwing(() => native.pack(filesOf(modules)));
}

/** The modules of a pack, or only some. */
export function unpack(data: Uint8Array, { only }: { only?: string[] } = {}): Record<string, Words> {
  const entries = throwing(() => native.unpack(bytesOf(data), only));
  return Object.fromEntries(entries.map((entry) => consume(entry, ({ name, words }) => [name, words])));
}

/** The size in bytes of each module in a pack. */
export function listPack(data: Uint8Array): Record<string, number> {
  const entries = throwing(() => native.listPack(bytesOf(data)));
  return Object.fromEntries(entries.map((entry) => consume(entry, ({ name, bytes }) => [name, bytes])));
}
