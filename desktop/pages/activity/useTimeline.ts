// Loads a workspace's timeline, as far back as the person has scrolled.

import { useCallback, useEffect, useMemo, useRef } from "preact/hooks";

import { LIVE_POLL_MS, type Polled, reuseIfEqual, usePolled } from "../polling";
import * as shell from "../shell";

const FIRST_LIMIT = 200;

export interface PolledTimeline extends Polled<shell.ReplyTo<"activity">> {
  loadOlder: () => void;
}

export function useTimeline(workspace: string, search: string): PolledTimeline {
  // These are not among what `load` depends on, so that the rows stay until new ones have come.
  const wanted = useRef({ search, limit: FIRST_LIMIT });
  const load = useMemo(
    () => reuseIfEqual(() => shell.ask({ type: "activity", workspace, ...wanted.current })),
    [workspace],
  );
  const timeline = usePolled(load, LIVE_POLL_MS);
  const { value, refresh } = timeline;

  useEffect(() => {
    if (wanted.current.search !== search) {
      wanted.current = { search, limit: FIRST_LIMIT };
      void refresh();
    }
  }, [search, refresh]);

  const shownIfMore = value?.hasMore ? value.operations.length : 0;
  const loadOlder = useCallback(() => {
    if (shownIfMore >= wanted.current.limit) {
      wanted.current.limit *= 2;
      void refresh();
    }
  }, [shownIfMore, refresh]);

  return { ...timeline, loadOlder };
}
