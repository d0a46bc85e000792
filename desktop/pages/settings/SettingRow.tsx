import { RotateCcw } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";

import { useAction } from "../controls/Notices";
import type { Setting } from "../generated";
import { printable } from "../printable";
import { messageOf } from "../shell";
import { inPlainWords } from "../wording";
import { ChoiceField, ListField, type SaveValues, TextField } from "./fields";
import { helpOf, titleOf } from "./groups";
import type { ChangeSetting } from "./useSettings";

interface Props {
  setting: Setting;
  /** The label for the value that applies while this part of the file sets none. */
  fallback: "Default" | "Inherited";
  onChange: ChangeSetting;
  children?: ComponentChildren;
}

/** Shows one setting with its help, a field to change it and a button to reset it. */
export function SettingRow({ setting, fallback, onChange, children }: Props): JSX.Element {
  const id = useId();
  const { run } = useAction();
  const [failure, setFailure] = useState<string | null>(null);
  // New values are shown while they are being saved, so that the field does not jump back.
  const [pending, setPending] = useState<Setting | null>(null);
  const shown = pending ?? setting;
  const title = titleOf(setting);

  const save: SaveValues = (values, onSaved) => {
    const next = { ...setting, isSet: values !== null, values: values ?? [] };
    setPending(next);
    setFailure(null);
    run(async () => {
      try {
        await onChange(setting.key, values);
        onSaved?.();
        return `Saved: ${title}.`;
      } catch (rejection) {
        setFailure(messageOf(rejection).replace(`${setting.key}: `, ""));
        return null;
      } finally {
        setPending((latest) => (latest === next ? null : latest));
      }
    });
  };

  const SingleField = setting.choices.length > 0 ? ChoiceField : TextField;
  const Field = setting.isList ? ListField : SingleField;

  return (
    <li class="setting">
      <div class="grow">
        <label for={id} title={`${setting.key} in config.toml`}>
          {title}
        </label>
        <p class="hint">{printable(helpOf(setting))}</p>
        {children}
        {failure !== null && (
          <p class="bad small verbatim" role="alert">
            {inPlainWords(failure)}
          </p>
        )}
      </div>
      {shown.isSet && (
        <button
          type="button"
          class="icon"
          title="Reset"
          aria-label={`Reset ${title}`}
          onClick={() => {
            save(null);
            document.getElementById(id)?.focus();
          }}
        >
          <RotateCcw />
        </button>
      )}
      <div class="setting-field">
        <Field id={id} title={title} setting={shown} fallback={fallback} onSave={save} />
      </div>
    </li>
  );
}
