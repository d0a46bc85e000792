import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { ActivityPage } from "./activity/ActivityPage";
import { ApprovalsPage } from "./approvals/ApprovalsPage";
import { Failure } from "./controls/Callout";
import { DebugPage } from "./debug/DebugPage";
import type { Overview } from "./generated";
import { reuseIfEqual, usePolled } from "./polling";
import { ReviewPage } from "./review/ReviewPage";
import { SettingsPage } from "./settings/SettingsPage";
import { SettingsProblem } from "./settings/SettingsProblem";
import { SetupPage } from "./setup/SetupPage";
import * as shell from "./shell";
import { PAGES, type PageName, Sidebar } from "./Sidebar";
import { withLatestWork } from "./workspaces/runtimes";
import { WorkspacesPage } from "./workspaces/WorkspacesPage";

const OVERVIEW_POLL_MS = 500;
const loadOverview = reuseIfEqual(shell.overview);

/** Where the person is. Until they do anything, the window follows the agents' work. */
interface Place {
  page: PageName;
  /** The pages that show one workspace share the choice of it. */
  path: string | undefined;
}

/** The whole window: the sidebar, and the page that is open. */
export function App(): JSX.Element {
  const { value: overview, failure } = usePolled(loadOverview, OVERVIEW_POLL_MS);
  const [chosen, setChosen] = useState<Place>();
  const place = chosen ?? startingPlace(overview);
  const move = (change: Partial<Place>): void =>
    setChosen((last) => ({ ...(last ?? place), ...change }));
  const stay = chosen ? undefined : (): void => move({});
  usePageShortcuts((page) => move({ page }));

  return (
    <div class="app" onPointerDown={stay} onKeyDown={stay}>
      <Sidebar page={place.page} overview={overview} onOpen={(page) => move({ page })} />
      <main aria-label={place.page}>
        <Failure message={failure ?? overview?.failure ?? null} />
        <SettingsProblem />
        {overview && <OpenPage place={place} overview={overview} onMove={move} />}
      </main>
    </div>
  );
}

function startingPlace(overview: Overview | undefined): Place {
  const workspaces = overview?.workspaces ?? [];
  const busiest = withLatestWork(workspaces);
  if (busiest) {
    return { page: "Review", path: busiest.path };
  }
  return { page: "Set-up", path: workspaces[0]?.path };
}

interface OpenPageProps {
  place: Place;
  overview: Overview;
  onMove: (change: Partial<Place>) => void;
}

function OpenPage({ place, overview, onMove }: OpenPageProps): JSX.Element {
  const { workspaces, requests } = overview;
  const workspace = workspaces.find(({ path }) => path === place.path) ?? workspaces[0];

  // The default choice is stored too, so that it does not move when another workspace appears.
  useEffect(() => {
    if (workspace && workspace.path !== place.path) {
      onMove({ path: workspace.path });
    }
  });

  const choice = { workspaces, workspace, onChoose: (path: string) => onMove({ path }) };
  const openSetup = (): void => onMove({ page: "Set-up" });
  switch (place.page) {
    case "Review":
      return <ReviewPage {...choice} onOpenSetup={openSetup} />;
    case "Activity":
      return <ActivityPage {...choice} onOpenSetup={openSetup} />;
    case "Approvals":
      return <ApprovalsPage requests={requests} />;
    case "Workspaces":
      return <WorkspacesPage {...choice} installations={overview.installations} />;
    case "Set-up":
      return <SetupPage overview={overview} workspace={workspace} />;
    case "Debug":
      return <DebugPage />;
    case "Settings":
      return <SettingsPage workspaces={workspaces} />;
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
