import { FolderOpen } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { ActionButton } from "../controls/ActionButton";
import { useAction } from "../controls/Notices";
import * as shell from "../shell";

/** The form that adds a workspace, by a typed path or with the system's folder chooser. */
export function AddWorkspace({ onAdding }: { onAdding?: () => void }): JSX.Element {
  const [typed, setTyped] = useState("");
  const { run } = useAction();

  async function add(path: string | null): Promise<void> {
    onAdding?.();
    await shell.addWorkspace(path);
    setTyped("");
  }

  function onSubmit(event: Event): void {
    event.preventDefault();
    run(() => add(typed.trim()));
  }

  return (
    <form class="add-workspace cluster" onSubmit={onSubmit}>
      <input
        type="text"
        aria-label="Folder path"
        placeholder="Type a folder’s path"
        spellcheck={false}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <button type="submit" disabled={typed.trim() === ""}>
        Add
      </button>
      <ActionButton look="primary" action={() => add(null)}>
        <FolderOpen />
        Choose folder
      </ActionButton>
    </form>
  );
}
