// It runs in the folder above, so as to reach the report's page too.

import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.recommendedTypeChecked.map((config) => ({ ...config, files: ["web/**/*.ts"] })),
  {
    files: ["web/**/*.ts"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
  { files: ["web/*.js"], languageOptions: { globals: globals.node } },
  // A test hands functions to the browser, where `inside` is what `tests/inside.ts` exports.
  {
    files: ["web/tests/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser, inside: "readonly" } },
  },
  // These scripts are joined into one. The type checker sees them together, and finds undefined names.
  {
    files: ["report/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
];
