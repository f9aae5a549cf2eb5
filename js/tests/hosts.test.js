import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { basename, dirname, extname, join } from "node:path";
import test from "node:test";
import { chromium } from "playwright-core";
import { runCases } from "./cases.js";

const root = join(import.meta.dirname, "../..");
const installed = createRequire(`${process.env.PROJECT}/`).resolve("spv-opt");
const files = {
  blur: "examples/blur",
  brighten: "examples/brighten",
  caller: "tests/fixtures/caller",
  library: "tests/fixtures/library",
  vert: "tests/fixtures/shade.vert",
  frag: "tests/fixtures/shade.frag",
};
const read = ([name, file]) => [name, readFileSync(join(root, `${file}.spvasm`), "utf8")];
const texts = Object.fromEntries(Object.entries(files).map(read));

function command(flags, input) {
  const bytes = execFileSync(join(root, "target/debug/spv-opt"), [...flags.split(" "), "-o", "-"], { input });
  return Array.from(new Uint32Array(Uint8Array.from(bytes).buffer));
}

const expected = [
  command("--legalize --target spv1.5", texts.brighten),
  command("--specialize SOFTEN=true -Os --strip-debug", texts.blur),
];

test("in Node", async () => {
  assert.deepEqual(runCases(await import(installed), texts), expected);
});

test("in Chromium", async (context) => {
  const types = { ".js": "text/javascript", ".wasm": "application/wasm" };
  const server = createServer(({ url }, response) => {
    const type = types[extname(url)];
    const folder = url === "/cases.js" ? import.meta.dirname : dirname(installed);
    response.setHeader("Content-Type", type ?? "text/html");
    response.end(type && readFileSync(join(folder, basename(url))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close());
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  context.after(() => browser.close());

  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  const inPage = async (texts) => (await import("/cases.js")).runCases(await import("/index.js"), texts);
  assert.deepEqual(await page.evaluate(inPage, texts), expected);
});
