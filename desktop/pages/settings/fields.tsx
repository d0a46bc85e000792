// A field for each kind of setting. The runtime judges the values, and says what is wrong.

import { X } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { plainOptions, Select } from "../controls/Select";
import type { Setting } from "../generated";
import { printable } from "../printable";

/** Saves values, or with null removes the key. `onSaved` is not called if they are refused. */
export type SaveValues = (values: string[] | null, onSaved?: () => void) => void;

interface Props {
  id: string;
  title: string;
  setting: Setting;
  fallback: string;
  onSave: SaveValues;
}

export function ChoiceField({ id, title, setting, fallback, onSave }: Props): JSX.Element {
  const unset = { value: "", text: `${fallback} (${setting.inherited[0] ?? "none"})` };
  return (
    <Select
      id={id}
      label={title}
      value={setting.values[0] ?? ""}
      options={[unset, ...plainOptions(setting.choices)]}
      onChoose={(value) => onSave(value === "" ? null : [value])}
    />
  );
}

export function TextField({ id, setting, onSave }: Props): JSX.Element {
  return (
    <DraftInput
      id={id}
      saved={setting.values[0] ?? ""}
      placeholder={setting.inherited.find((value) => value !== "") ?? "None"}
      onCommit={(text, onSaved) => onSave(text === "" ? null : [text], onSaved)}
    />
  );
}

export function ListField({ id, title, setting, fallback, onSave }: Props): JSX.Element {
  // A workspace's list replaces the global one, so an edit starts from the entries in effect.
  const isInherited = !setting.isSet;
  const entries = isInherited ? setting.inherited : setting.values;

  return (
    <>
      <DraftInput
        id={id}
        saved=""
        placeholder="Add an entry"
        onCommit={(text, onSaved) => onSave([...new Set([...entries, text])], onSaved)}
      />
      {entries.length === 0 && !isInherited && <p class="entries hint">Set to an empty list</p>}
      {entries.length > 0 && (
        <ul class="entries" aria-label={`Entries of ${title}`}>
          {isInherited && <li class="hint">{fallback}:</li>}
          {entries.map((entry, index) => (
            <li key={index} class="chip">
              <code>{printable(entry)}</code>
              <button
                type="button"
                class="icon"
                aria-label={`Remove ${printable(entry)}`}
                onClick={() => {
                  onSave(entries.filter((other) => other !== entry));
                  document.getElementById(id)?.focus();
                }}
              >
                <X />
              </button>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

interface DraftProps {
  id: string;
  saved: string;
  placeholder: string;
  onCommit: (text: string, onSaved: () => void) => void;
}

/**
 * A text input that commits what was typed on Enter or on leaving it. The text stays until it has
 * been saved, or Escape drops it.
 */
function DraftInput({ id, saved, placeholder, onCommit }: DraftProps): JSX.Element {
  const [draft, setDraft] = useState<string | null>(null);

  function commit(): void {
    if (draft !== null && draft.trim() !== saved) {
      onCommit(draft.trim(), () => setDraft((latest) => (latest === draft ? null : latest)));
    } else {
      setDraft(null);
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.isComposing) {
      commit();
    } else if (event.key === "Escape") {
      setDraft(null);
    }
  }

  return (
    <input
      id={id}
      type="text"
      spellcheck={false}
      placeholder={printable(placeholder)}
      value={draft ?? printable(saved)}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onKeyDown={onKeyDown}
      onBlur={() => {
        // Switching to another window also blurs, and must not save half of a path.
        if (document.hasFocus()) {
          commit();
        }
      }}
    />
  );
}
