// ESLint's recommended rules, without the package that lists them. tsc finds undefined names.
import { createRequire } from "node:module";

const { builtinRules } = createRequire(process.argv[1])("../lib/unsupported-api.js");
const recommended = [...builtinRules].filter(([, rule]) => rule.meta.docs.recommended);
const rules = Object.fromEntries(recommended.map(([name]) => [name, "error"]));

export default [{ rules: { ...rules, "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
