import { Square, SquareCheck, Undo2 } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { ActionButton } from "../controls/ActionButton";
import { Badge } from "../controls/Badge";
import { type Action, useAction } from "../controls/Notices";
import { useShortcuts } from "../controls/useShortcuts";
import { LineCounts, Remarks } from "../diff/FileDiff";
import { describeFile } from "../diff/files";
import { printable } from "../printable";
import { type FileProps, ReviewedLines } from "./ReviewedLines";
import { isViewed } from "./useReview";

/** Shows one file of a review. Once it has been viewed, only its heading stays. */
export function FileReview(props: FileProps): JSX.Element {
  const { file, review, actions, isCurrent } = props;
  const { path, version } = file;
  const { run } = useAction();
  const isDone = isViewed(file, review);

  const [loaded, setLoaded] = useState<string | null>(null);
  const text = file.diff ?? loaded;
  const diff = useMemo(
    () => (text === null ? null : { ...describeFile(text), name: path }),
    [text, path],
  );

  const switchViewed = (): void => run(() => actions.setViewed(file, !isDone));
  const revert: Action = () => actions.revert({ type: "file", path, version });
  useShortcuts(isCurrent ? { v: switchViewed, R: () => run(revert) } : null);

  return (
    <article class="file-diff card" aria-label={printable(path)} aria-current={isCurrent}>
      <header>
        <code>{printable(path)}</code>
        <LineCounts {...file} />
        {file.hasChangedSince && <Badge tone="caution">Changed since</Badge>}
        <span class="grow" />
        <ActionButton look="quiet" label={`Revert ${printable(path)}`} action={revert}>
          <Undo2 />
          Revert file
        </ActionButton>
        <button type="button" class="quiet" aria-pressed={isDone} onClick={switchViewed}>
          {isDone ? <SquareCheck /> : <Square />}
          Viewed
        </button>
      </header>

      {!isDone && diff && <Remarks file={diff} />}
      {!isDone && diff?.hunks && <ReviewedLines {...props} diff={diff} />}
      {!isDone && !diff && (
        <button
          type="button"
          class="more"
          onClick={() => run(async () => setLoaded(await actions.loadDiff(file)))}
        >
          Load the diff
        </button>
      )}
    </article>
  );
}
