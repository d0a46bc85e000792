// Formats numbers, times and names for a person to read.

import type { WorkTitle } from "./generated";
import { printable } from "./printable";

const STATUS_NAMES: Partial<Record<string, string>> = {
  cancelled: "Stopped",
  timeout: "Timed out",
  pass: "Passed",
  fail: "Failed",
  inconclusive: "No verdict",
  pending: "Not run",
};

const NUMBER_FORMAT = new Intl.NumberFormat("en");
const TIME_FORMAT = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const DAY_FORMAT = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

export function formatNumber(value: number): string {
  return NUMBER_FORMAT.format(value);
}

/** Writes an amount with its noun, such as `1 file` or `2 files`. */
export function formatCount(amount: number, noun: string): string {
  return `${formatNumber(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) {
    return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
  }
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) {
    return `${(milliseconds / 1000).toFixed(1)} s`;
  }
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) {
    return `${minutes} min ${seconds % 60} s`;
  }
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function formatSize(bytes: number): string {
  return bytes < 1024 ? `${bytes} B` : `${(bytes / 1024).toFixed(1)} KiB`;
}

/** Writes the local time, with the day unless that is today. */
export function formatTime(timestamp: string): string {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  const time = TIME_FORMAT.format(date);
  return isToday ? time : `${DAY_FORMAT.format(date)} ${time}`;
}

/** Turns an identifier into words: `outcome_unknown` becomes `Outcome unknown`. */
export function sentenceCase(identifier: string): string {
  const words = printable(identifier).replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Names the status of an operation, a stage or a task. */
export function statusName(status: string): string {
  return STATUS_NAMES[status] ?? sentenceCase(status);
}

/** Takes off the start of an error the code that is meant for programs. */
export function withoutCode(message: string): string {
  return message.replace(/^[A-Z_]{2,}: /, "");
}

/** Makes a sentence of an error's message. */
export function inPlainWords(message: string): string {
  const text = printable(withoutCode(message).trimEnd());
  // A message that begins with a path or a key keeps that as it is spelt.
  const capitalized = text.replace(/^[a-z]+ /, sentenceCase);
  return /[\w`)]$/.test(capitalized) ? `${capitalized}.` : capitalized;
}

/** Returns the end of a path, escaped for display: as much as tells it from the `others`. */
export function folderName(path: string, others: readonly string[]): string {
  const end = (whole: string, count: number): string =>
    whole.split(/[/\\]/).slice(-count).join("/");
  const rivals = others.filter((other) => other !== path);

  let count = 1;
  while (count < path.length && rivals.some((other) => end(other, count) === end(path, count))) {
    count++;
  }
  return printable(end(path, count) || path);
}

/** Names a piece of work by its goal or prompt. */
export function titleOf({ id, text }: WorkTitle): string {
  const untitled = {
    task: "A task",
    turn: "A turn whose prompt is not known",
    unassigned: "Changes outside any task or prompt",
  };
  return printable(text) || untitled[id.type];
}
