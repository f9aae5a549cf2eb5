// The cases run in Node and in a browser, so they import nothing.

function check(holds, what) {
  if (!holds) throw new Error(what);
}

function thrown(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error(`nothing was thrown by ${work}`);
}

/** Returns the words of some outputs, to be compared with those of the command. */
export function runCases(spv, texts) {
  const entries = Object.entries(texts).map(([name, text]) => [name, spv.assemble(text)]);
  const { blur, brighten, caller, library, vert, frag } = Object.fromEntries(entries);

  const unaligned = new Uint8Array(blur.byteLength + 1).subarray(1);
  unaligned.set(new Uint8Array(blur.buffer));
  check(spv.validate(unaligned, { target: "vulkan1.1" }).length === 0, "bytes are a module");
  const invalid = thrown(() => spv.validate(brighten));
  check(
    invalid instanceof spv.SpvOptError && invalid.diagnostics[0].instruction.includes("Op"),
    "an error has a place",
  );
  check(thrown(() => spv.legalize(blur, { traget: "spv1.5" })).message.includes("--traget"), "a typo is an error");
  check(thrown(() => spv.validate(blur, { stripDebug: true })) instanceof TypeError, "validation takes no passes");

  const warnings = [];
  spv.optimize(Uint32Array.of(...blur, 0x1fff0), { onWarning: (warning) => warnings.push(warning.code) });
  check(warnings.includes("unknown-instruction"), "a warning is passed on");

  const needs = spv.explain(brighten).needs.map((need) => need.name);
  check(needs.includes("Int8"), "needs are explained");
  const profile = '{"profiles": {"LOW": {"api-version": "1.0.0", "capabilities": []}}}';
  check(thrown(() => spv.validate(spv.legalize(brighten), { profile })).message.includes("LOW"), "a profile holds");

  const shader = spv.prepare(blur);
  check(shader.specialize({}).length < shader.specialize({ 0: true, 1: 2 }).length, "a whole number is a float too");
  check(thrown(() => shader.specialize({ SOFTEN: true })) instanceof TypeError, "a name is no id");

  check(!spv.disassemble(spv.link({ caller, library })).includes("Import"), "linking binds imports");
  check(spv.disassemble(spv.link({ caller }, { allowPartialLinkage: true })).includes("Import"), "or leaves them");

  const stages = spv.optimizePipeline({ frag, vert });
  check(!spv.disassemble(stages.vert).includes("OpFMul"), "an unread output goes");
  check(thrown(() => spv.validatePipeline({ ...stages, frag })).diagnostics[0].code === "unmatched-input", "stages");

  const pack = spv.pack({ "a/blur.spv": blur, "brighten.spv": brighten });
  check(spv.listPack(pack)["a/blur.spv"] === blur.byteLength, "a pack lists its modules");
  check(spv.unpack(pack, { only: ["brighten.spv"] })["brighten.spv"].length === brighten.length, "and gives one");
  check(thrown(() => spv.unpack(pack.slice(0, -1))).diagnostics[0].code === "pack", "a cut pack is an error");

  const outputs = [
    spv.legalize(brighten, { target: "spv1.5" }),
    spv.optimize(blur, { size: true, specialize: { SOFTEN: true }, stripDebug: true, verify: true }),
  ];
  return outputs.map((words) => Array.from(words));
}
