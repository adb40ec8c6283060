// node bundle.js MODULE.wasm OUT: writes the page as one file, and the wrapper with its types.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { buildSync } from "esbuild";

const [wasm, out] = process.argv.slice(2).map((path) => resolve(path));
const here = (path) => join(import.meta.dirname, path);

function bundled(entry, options) {
  const settings = { bundle: true, minify: true, write: false, target: "es2023", loader: { ".wasm": "binary" } };
  return buildSync({ ...settings, entryPoints: [here(entry)], alias: { "ca3-wasm": wasm }, ...options }).outputFiles[0]
    .text;
}

const [style, script] = [bundled("page/style.css"), bundled("page/main.ts")];
const hash = (text) => createHash("sha256").update(text).digest("base64");
const parts = {
  "style-hash": hash(style),
  "script-hash": hash(script),
  style: `<style>${style}</style>`,
  script: `<script>${script}</script>`,
};
const page = readFileSync(here("page/index.html"), "utf8").replace(/{{([a-z-]+)}}/g, (_, name) => parts[name]);

const declarations = join(out, "declarations");
mkdirSync(out, { recursive: true });
writeFileSync(join(out, "index.html"), page);
writeFileSync(join(out, "ca3.js"), bundled("js/ca3.ts", { format: "esm" }));
const emit = [
  "--noEmit",
  "false",
  "--declaration",
  "--emitDeclarationOnly",
  "--rootDir",
  ".",
  "--outDir",
  declarations,
];
execFileSync(here("node_modules/.bin/tsc"), emit, { cwd: here("."), stdio: "inherit" });
for (const name of ["ca3.d.ts", "error.d.ts", "types.d.ts"]) cpSync(join(declarations, "js", name), join(out, name));
rmSync(declarations, { recursive: true });
