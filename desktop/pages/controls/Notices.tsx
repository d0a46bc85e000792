// Shows the result of the person's last action as a notice, in a corner of the window.

import { CircleAlert, CircleCheck, X } from "lucide-preact";
import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

import { printable } from "../printable";
import { messageOf } from "../shell";

const SUCCESS_SHOWN_MS = 3500;

interface Notice {
  kind: "success" | "failure";
  text: string;
}

/** A way to run a component's actions and report their results. */
export interface ActionRunner {
  isBusy: boolean;
  /** Runs `work`, and shows the text that it resolves to, if any, or why it failed. */
  run: (work: () => Promise<unknown>) => void;
}

const NoticeContext = createContext<(notice: Notice | null) => void>(() => undefined);

/** Shows the notices of all the components inside it. */
export function Notices({ children }: { children: ComponentChildren }): JSX.Element {
  const [notice, setNotice] = useState<Notice | null>(null);

  // A failure stays until it is dismissed or the next action starts: it may take a while to read.
  useEffect(() => {
    if (notice?.kind !== "success") {
      return undefined;
    }
    const timer = window.setTimeout(() => setNotice(null), SUCCESS_SHOWN_MS);
    return () => window.clearTimeout(timer);
  }, [notice]);

  return (
    <NoticeContext.Provider value={setNotice}>
      {children}
      <div class="notices" role="status" aria-label="Notice">
        {notice && (
          <div class="notice" role={notice.kind === "failure" ? "alert" : undefined}>
            {notice.kind === "failure" ? <CircleAlert class="bad" /> : <CircleCheck class="good" />}
            <p class="verbatim">{printable(notice.text)}</p>
            <button type="button" class="icon" aria-label="Dismiss" onClick={() => setNotice(null)}>
              <X />
            </button>
          </div>
        )}
      </div>
    </NoticeContext.Provider>
  );
}

export function useAction(): ActionRunner {
  const announce = useContext(NoticeContext);
  const [running, setRunning] = useState(0);

  async function run(work: () => Promise<unknown>): Promise<void> {
    announce(null);
    setRunning((count) => count + 1);
    try {
      const outcome = await work();
      if (typeof outcome === "string") {
        announce({ kind: "success", text: outcome });
      }
    } catch (rejection) {
      announce({ kind: "failure", text: messageOf(rejection) });
    } finally {
      setRunning((count) => count - 1);
    }
  }

  return { isBusy: running > 0, run: (work) => void run(work) };
}
