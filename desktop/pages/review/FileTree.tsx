import {
  Check,
  FileMinus,
  FilePen,
  FilePlus,
  FileSymlink,
  Folder,
  ListChecks,
  type LucideIcon,
} from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { Listbox } from "../controls/Listbox";
import type { ChangedFile, Review } from "../generated";
import { printable } from "../printable";
import { rowsOf, type TreeRow } from "./tree";
import { isViewed } from "./useReview";

const SUMMARY: TreeRow = { path: "", name: "Summary", depth: 0 };
const INDENT_PIXELS = 12;

const STATUS_ICONS: Partial<Record<string, [LucideIcon, tone: string]>> = {
  added: [FilePlus, "good"],
  deleted: [FileMinus, "bad"],
  renamed: [FileSymlink, "live"],
};

interface Props {
  files: ChangedFile[];
  review: Review;
  /** The path of the file that the person is at, or null for the summary. */
  current: string | null;
  onOpen: (path: string | null) => void;
}

/** The changed files by their folders. Choosing a folder leads to its first file. */
export function FileTree({ files, review, current, onOpen }: Props): JSX.Element {
  const rows = useMemo(() => [SUMMARY, ...rowsOf(files)], [files]);
  const firstIn = (row: TreeRow): string | null =>
    row === SUMMARY
      ? null
      : ((row.file ?? files.find(({ path }) => path.startsWith(row.path)))?.path ?? null);

  // A folder stays selected, or the arrow keys could not get past it.
  const [picked, setPicked] = useState<string>();
  const pickedRow = rows.find((row) => row.path === picked && firstIn(row) === current);
  const selected = pickedRow ?? rows.find((row) => row.path === (current ?? ""));

  function select(row: TreeRow): void {
    setPicked(row.path);
    onOpen(firstIn(row));
  }

  return (
    <Listbox
      label="Changed files"
      items={rows}
      rowHeight={28}
      keyOf={pathOf}
      selected={selected}
      onSelect={select}
    >
      {(row) => <Row row={row} isDone={row.file !== undefined && isViewed(row.file, review)} />}
    </Listbox>
  );
}

function Row({ row, isDone }: { row: TreeRow; isDone: boolean }): JSX.Element {
  const { path, name, depth, file } = row;
  const plainIcon = row === SUMMARY ? ListChecks : file ? FilePen : Folder;
  const [Icon, tone] = STATUS_ICONS[file?.status ?? ""] ?? [plainIcon, "neutral"];
  return (
    <div class="tree-row" style={{ marginLeft: depth * INDENT_PIXELS }} title={printable(path)}>
      <Icon class={tone} aria-label={file?.status} />
      <span class={isDone ? "clipped grow neutral" : "clipped grow"}>{printable(name)}</span>
      {isDone && <Check class="good" aria-label="Viewed" />}
    </div>
  );
}

function pathOf({ path }: TreeRow): string {
  return path;
}
