// ESLint is installed apart from the project, so its own rule set is found beside it.
const { createRequire } = require("node:module");
const { realpathSync } = require("node:fs");

const { recommended } = createRequire(realpathSync(process.argv[1]))("@eslint/js").configs;
const readable = (names) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, "readonly"]));

module.exports = [
  { ignores: ["build*/"] },
  recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  {
    files: ["config/dashboard/*.js"],
    languageOptions: {
      globals: readable(`AbortController FormData Node TextDecoderStream URLSearchParams
        addEventListener clearTimeout document fetch history location performance sessionStorage
        setInterval setTimeout`),
    },
  },
  { files: ["**/*.cjs"], languageOptions: { globals: readable("URL process") } },
];
