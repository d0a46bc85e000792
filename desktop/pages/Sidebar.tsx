import {
  Activity,
  Bug,
  FileDiff,
  Folder,
  Plug,
  Power,
  ShieldCheck,
  SlidersHorizontal,
} from "lucide-preact";
import type { JSX } from "preact";

import logo from "../icons/icon.svg";
import type { Overview } from "./generated";
import { quit } from "./shell";
import { formatCount } from "./wording";
import { clientsOf } from "./workspaces/runtimes";

/** The pages, in the order of the sidebar and of their keyboard shortcuts. */
export const PAGES = [
  { name: "Review", Icon: FileDiff },
  { name: "Activity", Icon: Activity },
  { name: "Approvals", Icon: ShieldCheck },
  { name: "Workspaces", Icon: Folder },
  { name: "Set-up", Icon: Plug },
  { name: "Debug", Icon: Bug },
  { name: "Settings", Icon: SlidersHorizontal },
] as const;

export type PageName = (typeof PAGES)[number]["name"];

interface Props {
  page: PageName;
  overview: Overview | undefined;
  onOpen: (page: PageName) => void;
}

/** The navigation, with the numbers of waiting requests and of connected clients. */
export function Sidebar({ page, overview, onOpen }: Props): JSX.Element {
  const waiting = overview?.requests.length ?? 0;
  const clients = overview?.workspaces.flatMap(clientsOf).length ?? 0;

  return (
    <div class="sidebar">
      <div class="brand">
        <img src={logo} alt="" width={26} height={26} />
        <span class="wide-only">Workgate</span>
      </div>

      <nav aria-label="Pages">
        {PAGES.map(({ name, Icon }, index) => (
          <button
            key={name}
            type="button"
            title={`${name} (Ctrl+${index + 1})`}
            aria-label={name}
            aria-keyshortcuts={`Control+${index + 1}`}
            aria-current={name === page ? "page" : undefined}
            onClick={() => onOpen(name)}
          >
            <Icon />
            <span class="wide-only">{name}</span>
            {name === "Approvals" && waiting > 0 && <span class="waiting-count">{waiting}</span>}
          </button>
        ))}
        <button type="button" class="quit" aria-label="Quit" onClick={() => void quit()}>
          <Power />
          <span class="wide-only">Quit</span>
        </button>
      </nav>

      <p class="unseen" aria-live="polite">
        {waiting > 0 && `${formatCount(waiting, "request")} waiting`}
      </p>
      <p class="presence wide-only">
        <span class={clients > 0 ? "dot good" : "dot"} />
        {clients > 0 ? `${formatCount(clients, "client")} connected` : "No client connected"}
      </p>
    </div>
  );
}
