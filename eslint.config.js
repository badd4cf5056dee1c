import js from "@eslint/js";
import imports from "eslint-plugin-import-x";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    plugins: { imports },
    languageOptions: { ecmaVersion: "latest", sourceType: "module", globals: { ...globals.browser, vegaEmbed: "readonly" } },
    rules: {
      "imports/named": "error",
      "imports/no-unresolved": "error",
      "no-control-regex": "off",
      "no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "prefer-const": "error",
    },
  },
];
