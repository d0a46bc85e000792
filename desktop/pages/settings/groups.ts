// The titles and groups of the settings. The runtime says which settings exist. A setting that is
// not named here is still shown, in the last group, under a title made from its key.

import type { Setting } from "../generated";
import { sentenceCase } from "../wording";

/** Maps each group's title to its settings' keys and titles, in the order of the page. */
const GROUPS: Record<string, Partial<Record<string, string>>> = {
  Access: {
    tier: "Tier",
    network: "Network",
    "network-host": "Hosts reached unasked",
    confirm: "Confirmation",
    "confirm-repeat": "Repeated calls",
    "show-secrets": "Show secrets",
    "computer-use": "Computer use",
    "computer-use-public": "Computer use on the gateway",
  },
  Tools: {
    "tools-allow": "Offered tools",
    "tools-deny": "Hidden tools",
    "tool-prefix": "Tool prefix",
    "max-file-size": "Largest file",
    "ca-file": "Certificate authority",
  },
  "Commands and sandbox": {
    sandbox: "Sandbox",
    "unchecked-commands": "Unchecked commands",
    commands: "Commands that run",
    "allow-command": "Allowed commands",
    "command-timeout": "Command time limit",
    "command-memory": "Command memory limit",
    "command-processes": "Command process limit",
    "host-port": "Host ports",
    "publish-port": "Published ports",
    "writable-path": "Writable paths",
    "readable-path": "Readable paths",
    "hidden-path": "Hidden paths",
    "pass-env": "Passed variables",
  },
  "Language servers and validation": {
    "language-server": "Language servers",
    "language-server-idle": "Language server idle time",
    "validation-stage": "Validation stages",
    "stage-timeout": "Stage time limit",
    "require-evidence": "Required evidence",
  },
  HTTP: {
    "gateway-tier": "Gateway tier",
    "allowed-host": "Allowed hosts",
  },
  Results: {
    format: "Format",
    verbosity: "Verbosity",
    structured: "Structured content",
    budget: "Budget",
    trace: "Trace",
  },
};

const TITLES = new Map(Object.values(GROUPS).flatMap((titles) => Object.entries(titles)));

export interface Group {
  title: string;
  settings: Setting[];
}

export function titleOf({ key }: Setting): string {
  return TITLES.get(key) ?? sentenceCase(key.replaceAll("-", " "));
}

/** Returns the help of the setting's flag, without the parts that only a command line needs. */
export function helpOf({ help }: Setting): string {
  return help.replace(/ \[default: .*\]$/, "").replace(/; repeatable$/, "");
}

/** Sorts settings into their groups, and leaves out the groups that are empty. */
export function groupSettings(settings: Setting[]): Group[] {
  const groups = Object.entries(GROUPS).map(([title, titles]) => ({
    title,
    settings: Object.keys(titles).flatMap((key) => settings.filter((one) => one.key === key)),
  }));
  groups.push({ title: "Other", settings: settings.filter(({ key }) => !TITLES.has(key)) });
  return groups.filter((group) => group.settings.length > 0);
}
