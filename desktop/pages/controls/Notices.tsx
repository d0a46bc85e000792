// Shows the result of the person's last action as a notice, in a corner of the window.

import { CircleAlert, CircleCheck, Info, X } from "lucide-preact";
import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

import { printable } from "../printable";
import { messageOf } from "../shell";
import { inPlainWords } from "../wording";

const SUCCESS_SHOWN_MS = 3500;

/** Only a success goes away by itself. */
export interface Notice {
  kind: "success" | "remark" | "failure";
  text: string;
}

/** A way to run a component's actions and report their results. */
export interface ActionRunner {
  isBusy: boolean;
  /** Runs `work`, and shows what it resolves to, if anything, or why it failed. */
  run: (work: Action) => void;
}

/** Work that a person has asked for. It may resolve to a notice, or to the text of a success. */
export type Action = () => Promise<Notice | string | null> | Promise<void>;

const ICONS = {
  success: <CircleCheck class="good" />,
  remark: <Info class="caution" />,
  failure: <CircleAlert class="bad" />,
};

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
            {ICONS[notice.kind]}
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

  async function run(work: Action): Promise<void> {
    announce(null);
    setRunning((count) => count + 1);
    try {
      const outcome = await work();
      if (typeof outcome === "string") {
        announce({ kind: "success", text: outcome });
      } else if (outcome) {
        announce(outcome);
      }
    } catch (rejection) {
      announce({ kind: "failure", text: inPlainWords(messageOf(rejection)) });
    } finally {
      setRunning((count) => count - 1);
    }
  }

  return { isBusy: running > 0, run: (work) => void run(work) };
}
