import { ChevronRight } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { printable } from "../printable";
import { formatNumber } from "../wording";
import type { DiffFile } from "./files";
import { Hunks, useHunks } from "./Hunks";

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
        <LineCounts {...file} />
      </button>
      <Remarks file={file} />
      {isUnfolded && file.hunks !== "" && <Lines file={file} />}
    </div>
  );
}

export function LineCounts(counts: { additions: number; deletions: number }): JSX.Element {
  return (
    <span class="line-counts">
      <span class="good">+{formatNumber(counts.additions)}</span>{" "}
      <span class="bad">−{formatNumber(counts.deletions)}</span>
    </span>
  );
}

export function Remarks({ file: { remarks } }: { file: DiffFile }): JSX.Element | null {
  return remarks.length > 0 ? (
    <p class="remarks verbatim">{printable(remarks.join("\n"))}</p>
  ) : null;
}

function Lines({ file }: { file: DiffFile }): JSX.Element {
  return <Hunks shown={useHunks(file)} />;
}
