// Colours the code in a diff, and marks the words that have changed.

import { type HunkData, type HunkTokens, markEdits, tokenize } from "react-diff-view";
import refractor from "refractor/core";
import bash from "refractor/lang/bash";
import c from "refractor/lang/c";
import cpp from "refractor/lang/cpp";
import csharp from "refractor/lang/csharp";
import go from "refractor/lang/go";
import java from "refractor/lang/java";
import json from "refractor/lang/json";
import kotlin from "refractor/lang/kotlin";
import markdown from "refractor/lang/markdown";
import php from "refractor/lang/php";
import python from "refractor/lang/python";
import ruby from "refractor/lang/ruby";
import rust from "refractor/lang/rust";
import scss from "refractor/lang/scss";
import sql from "refractor/lang/sql";
import toml from "refractor/lang/toml";
import tsx from "refractor/lang/tsx";
import yaml from "refractor/lang/yaml";

// Markup, CSS and JavaScript come with the core, and each grammar brings those that it builds on.
const GRAMMARS = [
  bash,
  c,
  cpp,
  csharp,
  go,
  java,
  json,
  kotlin,
  markdown,
  php,
  python,
  ruby,
  rust,
  scss,
  sql,
  toml,
  tsx,
  yaml,
];
GRAMMARS.forEach((grammar) => refractor.register(grammar));

/** The extensions that are not themselves the name of a grammar, or an alias of one. */
const LANGUAGES = new Map(
  Object.entries({
    astro: "markup",
    svelte: "markup",
    vue: "markup",
    cc: "cpp",
    h: "cpp",
    hpp: "cpp",
    cjs: "js",
    mjs: "js",
    mts: "ts",
    pyi: "py",
    rs: "rust",
    sh: "bash",
  }),
);

/** A longer line is generated code, on which a grammar's patterns can take very long. */
const MAX_COLOURED_LINE = 1000;

export function tokensOf(hunks: HunkData[], path: string): HunkTokens | null {
  const lines = hunks.flatMap((hunk) => hunk.changes);
  if (lines.some(({ content }) => content.length > MAX_COLOURED_LINE)) {
    return null;
  }

  const extension = path.slice(path.lastIndexOf(".") + 1).toLowerCase();
  const language = LANGUAGES.get(extension) ?? extension;
  const enhancers = [markEdits(hunks, { type: "block" })];
  return refractor.registered(language)
    ? tokenize(hunks, { highlight: true, refractor, language, enhancers })
    : tokenize(hunks, { enhancers });
}
