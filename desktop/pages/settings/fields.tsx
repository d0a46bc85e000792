// A field for each kind of setting. The runtime judges the values, and says what is wrong.

import { X } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { plainOptions, Select } from "../controls/Select";
import type { Setting } from "../generated";
import { printable } from "../printable";

interface Props {
  id: string;
  title: string;
  setting: Setting;
  fallback: string;
  onSave: (values: string[]) => void;
}

export function ChoiceField({ id, title, setting, fallback, onSave }: Props): JSX.Element {
  const unset = { value: "", text: `${fallback} (${setting.inherited[0] ?? "none"})` };
  return (
    <Select
      id={id}
      label={title}
      value={setting.values[0] ?? ""}
      options={[unset, ...plainOptions(setting.choices)]}
      onChoose={(value) => onSave(value === "" ? [] : [value])}
    />
  );
}

export function TextField({ id, setting, onSave }: Props): JSX.Element {
  return (
    <DraftInput
      id={id}
      saved={setting.values[0] ?? ""}
      placeholder={setting.inherited.find((value) => value !== "") ?? "None"}
      onCommit={(text) => onSave(text === "" ? [] : [text])}
    />
  );
}

export function ListField({ id, title, setting, fallback, onSave }: Props): JSX.Element {
  // A workspace's list replaces the global one, so an edit starts from the entries in effect.
  const isInherited = setting.values.length === 0;
  const entries = isInherited ? setting.inherited : setting.values;

  return (
    <>
      <DraftInput
        id={id}
        saved=""
        placeholder="Add an entry"
        onCommit={(text) => onSave([...new Set([...entries, text])])}
      />
      {entries.length > 0 && (
        <ul class="entries" aria-label={`Entries of ${title}`}>
          {isInherited && <li class="hint">{fallback}:</li>}
          {entries.map((entry, index) => (
            <li key={index} class="chip">
              <code>{printable(entry)}</code>
              {!isInherited && (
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
              )}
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
  onCommit: (text: string) => void;
}

/** A text input that commits what was typed on Enter or on leaving it. Escape drops the text. */
function DraftInput({ id, saved, placeholder, onCommit }: DraftProps): JSX.Element {
  const [draft, setDraft] = useState<string | null>(null);

  function commit(): void {
    if (draft !== null && draft.trim() !== saved) {
      onCommit(draft.trim());
    }
    setDraft(null);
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
