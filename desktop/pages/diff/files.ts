// Divides a diff into files and portions without parsing it. Only what is on show gets parsed, so
// a diff of any size opens at once.

/**
 * How much of a file's diff is shown at a time. Characters are limited too, because laying out text
 * is the slow part, and one minified line can be megabytes long.
 */
const PORTION = { lines: 400, characters: 60_000 };

const FILE_START = "diff --git ";

/** Matches a line of a hunk that ends in a bare line feed, and not just where the file does. */
const LINE_WITH_LF = /\n[-+ ](?:[^\n]*[^\r\n])?\n(?!\\)/;

/** The lines of git's header that are shown in other words. */
const REMARKS: [RegExp, string][] = [
  [/^new file mode 100644$/, "New file"],
  [/^deleted file mode \d+$/, "Deleted"],
  [/^rename from /, "Moved from "],
];

/** The part of a diff that concerns one file. */
export interface DiffFile {
  name: string;
  /** What the header says besides names: a new mode, a deletion, binary content. */
  remarks: string[];
  /** The text from the first `@@` on. It is empty if no line changes. */
  hunks: string;
  additions: number;
  deletions: number;
}

export function splitFiles(diff: string): DiffFile[] {
  // `^` with the `m` flag would also match after a carriage return within a file's line.
  return diff.split(/\n(?=diff --git )/).map(describeFile);
}

/** Returns as much of the start of `hunks` as fits in this many portions. */
export function excerpt(hunks: string, portions: number): string {
  const maxLength = portions * PORTION.characters;
  let end = 0;
  for (let line = 0; line < portions * PORTION.lines && end < hunks.length; line++) {
    const next = hunks.indexOf("\n", end) + 1 || hunks.length;
    if (next > maxLength) {
      // A hunk's header is never cut, because half of one could not be parsed.
      return hunks.slice(0, hunks.startsWith("@@", end) ? end : maxLength);
    }
    end = next;
  }
  return hunks.slice(0, end);
}

/** Counts the files that start unfolded: the first, and those that fit in a portion with it. */
export function countUnfolded(files: DiffFile[]): number {
  let lines = 0;
  let characters = 0;
  const firstFolded = files.findIndex((file) => {
    lines += file.additions + file.deletions;
    characters += file.hunks.length;
    return lines > PORTION.lines || characters > PORTION.characters;
  });
  return firstFolded < 0 ? files.length : Math.max(firstFolded, 1);
}

/** Describes the diff of a single file. */
export function describeFile(text: string): DiffFile {
  const headerEnd = text.indexOf("\n@@");
  const header = (headerEnd < 0 ? text : text.slice(0, headerEnd)).split("\n");
  const hunks = headerEnd < 0 ? "" : text.slice(headerEnd + 1);
  const remarks = header
    .filter((line) => !/^(diff --git |index |--- |\+\+\+ |rename to |$)/.test(line))
    .map((line) => REMARKS.reduce((text, [words, plain]) => text.replace(words, plain), line));

  // A carriage return is shown only where it tells some lines from others.
  const hasMixedEnds = hunks.includes("\r\n") && LINE_WITH_LF.test(hunks);
  if (hasMixedEnds) {
    remarks.push("Lines marked ␍ end in CRLF, and the others in LF.");
  }

  return {
    name: fileNameIn(header),
    remarks,
    hunks: hunks.replace(/\r(?=\n(?!\\)|$)/g, hasMixedEnds ? "␍" : ""),
    additions: occurrences(hunks, "\n+"),
    deletions: occurrences(hunks, "\n-"),
  };
}

function fileNameIn(header: string[]): string {
  function after(prefix: string): string | undefined {
    const line = header.find((line) => line.startsWith(prefix) && !line.endsWith(" /dev/null"));
    return line?.slice(prefix.length).trimEnd();
  }

  // A file that keeps its name is named twice on the first line, with a space in the middle.
  const bothNames = after(FILE_START) ?? "";
  const secondName = bothNames.slice(Math.ceil(bothNames.length / 2));
  const name = after("+++ ") ?? after("--- ") ?? secondName;
  return after("rename to ") ?? name.replace(/^("?)[ab]\//, "$1");
}

function occurrences(text: string, part: string): number {
  let found = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
    found++;
  }
  return found;
}
