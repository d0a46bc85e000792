import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { formatCount } from "../wording";
import { FileDiff } from "./FileDiff";
import { countUnfolded, splitFiles } from "./files";

const FILES_AT_ONCE = 100;

/** Shows a diff in git's format. A long diff is revealed a portion at a time. */
export function DiffView({ diff }: { diff: string }): JSX.Element {
  const files = useMemo(() => splitFiles(diff), [diff]);
  const [listed, setListed] = useState(FILES_AT_ONCE);
  const unlisted = files.length - listed;
  const unfolded = countUnfolded(files);

  return (
    <div class="diff-view" role="group" aria-label="Diff">
      {files.slice(0, listed).map((file, index) => (
        <FileDiff key={`${index} ${file.name}`} file={file} startsUnfolded={index < unfolded} />
      ))}
      {unlisted > 0 && (
        <button type="button" onClick={() => setListed(listed + FILES_AT_ONCE)}>
          Show more files <span class="hint">{formatCount(unlisted, "file")} left</span>
        </button>
      )}
    </div>
  );
}
