// Shows the changed lines of one file, a portion at a time.

import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Decoration, Diff, type DiffProps, Hunk, type HunkData, parseDiff } from "react-diff-view";

import { CodeBlock } from "../controls/CodeBlock";
import { printable } from "../printable";
import { formatSize } from "../wording";
import { type DiffFile, excerpt } from "./files";
import { tokensOf } from "./syntax";

/** The parser needs a header and misreads some of git's, so every file gets this one. */
const PLAIN_HEADER = "diff --git a/file b/file\n--- a/file\n+++ b/file\n";

/** As much of a file's diff as the person has asked to see. */
export interface ShownHunks {
  file: DiffFile;
  text: string;
  /** The parsed text. It is undefined if that cannot be parsed whole. */
  hunks: HunkData[] | undefined;
  showMore: () => void;
}

export function useHunks(file: DiffFile): ShownHunks {
  const [portions, setPortions] = useState(1);
  const text = useMemo(() => excerpt(file.hunks, portions), [file.hunks, portions]);
  const hunks = useMemo(() => parseHunks(text), [text]);
  return { file, text, hunks, showMore: () => setPortions(portions + 1) };
}

interface Props {
  shown: ShownHunks;
  /** The layout, and what a review adds to the lines. */
  options?: Partial<DiffProps>;
  /** Returns the controls beside the heading of a hunk. */
  controlsOf?: (hunk: HunkData, index: number) => ComponentChildren;
}

export function Hunks({ shown, options, controlsOf }: Props): JSX.Element {
  const { file, text, hunks, showMore } = shown;
  const tokens = useMemo(() => hunks && tokensOf(hunks, file.name), [hunks, file.name]);
  const left = file.hunks.length - text.length;

  const renderHunk = (hunk: HunkData, index: number): JSX.Element[] => [
    <Decoration key={`heading ${hunk.content}`}>
      <div class="hunk-heading">
        <span class="clipped grow">{hunk.content}</span>
        {controlsOf?.(hunk, index)}
      </div>
    </Decoration>,
    <Hunk key={`lines ${hunk.content}`} hunk={hunk} />,
  ];

  return (
    <>
      {hunks ? (
        <Diff viewType="unified" diffType="modify" hunks={hunks} tokens={tokens} {...options}>
          {() => hunks.flatMap(renderHunk)}
        </Diff>
      ) : (
        <CodeBlock label="Changed lines" text={text} />
      )}
      {left > 0 && (
        <button type="button" class="more" onClick={showMore}>
          Show more lines <span class="hint">{formatSize(left)} left</span>
        </button>
      )}
    </>
  );
}

/** The parser would skip lines that it does not know, but a person must see those too. */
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
