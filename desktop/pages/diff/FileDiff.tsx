import { ChevronRight } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Decoration, Diff, Hunk, type HunkData, parseDiff } from "react-diff-view";

import { CodeBlock } from "../controls/CodeBlock";
import { printable } from "../printable";
import { formatNumber, formatSize } from "../wording";
import { type DiffFile, excerpt } from "./files";

/** The parser needs a header and misreads some of git's, so every file gets this one. */
const PLAIN_HEADER = "diff --git a/file b/file\n--- a/file\n+++ b/file\n";

interface Props {
  file: DiffFile;
  startsUnfolded: boolean;
}

/** Shows one file of a diff, as a heading that unfolds to the changed lines. */
export function FileDiff({ file, startsUnfolded }: Props): JSX.Element {
  const [isUnfolded, setUnfolded] = useState(startsUnfolded);
  return (
    <div class="file-diff card">
      <button type="button" aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
        <ChevronRight class="chevron" />
        <code>{printable(file.name)}</code>
        <span class="good">+{formatNumber(file.additions)}</span>
        <span class="bad">−{formatNumber(file.deletions)}</span>
      </button>
      {file.remarks.length > 0 && (
        <p class="remarks verbatim">{printable(file.remarks.join("\n"))}</p>
      )}
      {isUnfolded && file.hunks !== "" && <Hunks text={file.hunks} />}
    </div>
  );
}

function Hunks({ text }: { text: string }): JSX.Element {
  const [portions, setPortions] = useState(1);
  const shown = useMemo(() => excerpt(text, portions), [text, portions]);
  const table = useMemo(() => renderHunks(shown), [shown]);

  return (
    <>
      {table}
      {shown.length < text.length && (
        <button type="button" class="more" onClick={() => setPortions(portions + 1)}>
          Show more lines <span class="hint">{formatSize(text.length - shown.length)} left</span>
        </button>
      )}
    </>
  );
}

/** Renders hunks as a table, or as plain text if they cannot be parsed. */
function renderHunks(text: string): JSX.Element {
  const hunks = parseHunks(text);
  if (hunks === undefined) {
    return <CodeBlock label="Changed lines" text={text} />;
  }
  return (
    <Diff viewType="unified" diffType="modify" hunks={hunks}>
      {() =>
        hunks.flatMap((hunk, index) => [
          <Decoration key={`header ${index}`}>{hunk.content}</Decoration>,
          <Hunk key={`lines ${index}`} hunk={hunk} />,
        ])
      }
    </Diff>
  );
}

/**
 * Parses hunks, or returns undefined if they cannot be parsed whole. The parser would skip lines
 * that it does not know, but a person must see those too.
 */
function parseHunks(text: string): HunkData[] | undefined {
  if (/\n[^-+ @\\\n]/.test(text)) {
    return undefined;
  }
  try {
    return parseDiff(PLAIN_HEADER + printable(text))[0]?.hunks;
  } catch {
    return undefined;
  }
}
