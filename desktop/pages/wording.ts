// Formats numbers, times and names for a person to read.

import { printable } from "./printable";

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

/** Returns the last part of a path, escaped for display. */
export function folderName(path: string): string {
  return printable(path.split(/[/\\]/).findLast((part) => part !== "") ?? path);
}
