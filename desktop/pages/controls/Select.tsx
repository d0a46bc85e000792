import { ChevronDown } from "lucide-preact";
import type { JSX } from "preact";

import { printable } from "../printable";
import { folderName } from "../wording";

export interface Option {
  value: string;
  text: string;
}

interface Props {
  label: string;
  id?: string;
  value: string;
  options: Option[];
  onChoose: (value: string) => void;
}

export function Select({ label, id, value, options, onChoose }: Props): JSX.Element {
  return (
    <span class="select">
      <select
        id={id}
        aria-label={label}
        value={value}
        onChange={(event) => onChoose(event.currentTarget.value)}
      >
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {printable(option.text)}
          </option>
        ))}
      </select>
      <ChevronDown />
    </span>
  );
}

/** Makes options that are labelled with their own values. */
export function plainOptions(values: string[]): Option[] {
  return values.map((value) => ({ value, text: value }));
}

export function workspaceOptions(paths: string[]): Option[] {
  return paths.map((path) => ({ value: path, text: folderName(path, paths) }));
}
