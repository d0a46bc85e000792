// Hooks that keep data fresh. The Rust shell sends no events, so the pages poll it.

import { useCallback, useEffect, useRef, useState } from "preact/hooks";

import { messageOf } from "./shell";

/** The interval for data that changes while the person watches, such as a command's output. */
export const LIVE_POLL_MS = 1000;

/** A failed load is retried after this long, since a restarting runtime is soon back. */
const RETRY_DELAY_MS = 2000;

/** The state of a value that is loaded repeatedly. */
export interface Polled<Value> {
  /** The last value loaded. It is kept after a failure, so that a restart empties no page. */
  value: Value | undefined;
  failure: string | null;
  /** Loads again without waiting for the interval. Never rejects. */
  refresh: () => Promise<void>;
}

/** The result of a load, with the function that produced it. */
interface LoadResult<Value> {
  load: () => Promise<Value>;
  value: Value | undefined;
  failure: string | null;
}

/**
 * Calls `load` at an interval while the document is visible, never twice at a time. With no
 * interval, it retries only until a load succeeds. A different `load` function asks for different
 * data, so the value from the earlier function is dropped.
 */
export function usePolled<Value>(
  load: () => Promise<Value>,
  intervalMs: number | null,
): Polled<Value> {
  const [result, setResult] = useState<LoadResult<Value>>();
  // Loads are chained onto this promise, so that they run one after another.
  const queue = useRef(Promise.resolve());
  const enqueue = useRef(() => Promise.resolve());

  useEffect(() => {
    let isActive = true;
    let timer: number | undefined;

    function finishLoad(value: Value | undefined, failure: string | null): void {
      if (!isActive) {
        return;
      }
      setResult((last) => {
        const known = last?.load === load ? last : undefined;
        const next = { load, value: value ?? known?.value, failure };
        return known && known.value === next.value && known.failure === failure ? known : next;
      });
      const delayMs = failure === null ? intervalMs : RETRY_DELAY_MS;
      if (delayMs !== null) {
        timer = window.setTimeout(pollIfVisible, delayMs);
      }
    }

    async function poll(): Promise<void> {
      window.clearTimeout(timer);
      if (!isActive) {
        return;
      }
      try {
        finishLoad(await load(), null);
      } catch (rejection) {
        finishLoad(undefined, messageOf(rejection));
      }
    }

    function pollIfVisible(): void {
      if (!document.hidden) {
        void enqueue.current();
      }
    }

    enqueue.current = () => (queue.current = queue.current.then(poll));
    pollIfVisible();
    document.addEventListener("visibilitychange", pollIfVisible);
    return () => {
      isActive = false;
      window.clearTimeout(timer);
      document.removeEventListener("visibilitychange", pollIfVisible);
    };
  }, [load, intervalMs]);

  const refresh = useCallback(() => enqueue.current(), []);
  const current = result?.load === load ? result : undefined;
  return { value: current?.value, failure: current?.failure ?? null, refresh };
}

/**
 * Wraps `load` so that it returns the same object for as long as the data is equal. An idle page
 * then never renders again.
 */
export function reuseIfEqual<Value>(load: () => Promise<Value>): () => Promise<Value> {
  let last: { value: Value; json: string } | undefined;
  return async () => {
    const value = await load();
    const json = JSON.stringify(value);
    if (last?.json !== json) {
      last = { value, json };
    }
    return last.value;
  };
}

/** Returns the current time in milliseconds, and renders again every second. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = window.setInterval(() => setNow(Date.now()), 1000);
    return () => window.clearInterval(timer);
  }, []);
  return now;
}
