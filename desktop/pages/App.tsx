import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { ActivityPage } from "./activity/ActivityPage";
import { ApprovalsPage } from "./approvals/ApprovalsPage";
import { Failure } from "./controls/Callout";
import { DebugPage } from "./debug/DebugPage";
import type { Overview } from "./generated";
import { reuseIfEqual, usePolled } from "./polling";
import { SettingsPage } from "./settings/SettingsPage";
import * as shell from "./shell";
import { PAGES, type PageName, Sidebar } from "./Sidebar";
import { WorkspacesPage } from "./workspaces/WorkspacesPage";

const OVERVIEW_POLL_MS = 500;
const loadOverview = reuseIfEqual(shell.overview);

/** The whole window: the sidebar, and the page that is open. */
export function App(): JSX.Element {
  const { value: overview, failure } = usePolled(loadOverview, OVERVIEW_POLL_MS);
  const [page, setPage] = useState<PageName>("Workspaces");
  usePageShortcuts(setPage);

  return (
    <div class="app">
      <Sidebar page={page} overview={overview} onOpen={setPage} />
      <main aria-label={page}>
        <Failure message={failure ?? overview?.failure ?? null} />
        {overview && <OpenPage page={page} overview={overview} onOpen={setPage} />}
      </main>
    </div>
  );
}

interface OpenPageProps {
  page: PageName;
  overview: Overview;
  onOpen: (page: PageName) => void;
}

function OpenPage({ page, overview, onOpen }: OpenPageProps): JSX.Element {
  const { workspaces, requests } = overview;

  // The pages that show one workspace share the choice of it. The default choice is stored too, so
  // that the selection does not move when another workspace appears.
  const [path, setPath] = useState(workspaces[0]?.path);
  const workspace = workspaces.find((candidate) => candidate.path === path) ?? workspaces[0];
  useEffect(() => setPath(workspace?.path), [workspace?.path]);

  const choice = { workspaces, workspace, onChoose: setPath };
  const openWorkspaces = (): void => onOpen("Workspaces");
  switch (page) {
    case "Workspaces":
      return <WorkspacesPage {...choice} />;
    case "Activity":
      return <ActivityPage {...choice} onOpenWorkspaces={openWorkspaces} />;
    case "Approvals":
      return <ApprovalsPage requests={requests} />;
    case "Debug":
      return <DebugPage />;
    case "Settings":
      return <SettingsPage workspaces={workspaces} onOpenWorkspaces={openWorkspaces} />;
  }
}

/** Opens a page when Ctrl or Meta is pressed with the page's number. */
function usePageShortcuts(open: (page: PageName) => void): void {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      // Keys are matched by position, since some layouts need Shift for their digits.
      const page = PAGES.find((_, index) => event.code === `Digit${index + 1}`);
      if (page && (event.ctrlKey || event.metaKey) && !event.altKey) {
        event.preventDefault();
        open(page.name);
      }
    }
    window.addEventListener("keydown", onKeyDown);
    return () => window.removeEventListener("keydown", onKeyDown);
  }, [open]);
}
