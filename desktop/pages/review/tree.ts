// Arranges the changed files as the rows of a tree.

import type { ChangedFile } from "../generated";

export interface TreeRow {
  /** A folder's path ends in a slash, and that of the summary is empty. */
  path: string;
  name: string;
  depth: number;
  file?: ChangedFile;
}

/** Sorts files as a tree lists them: in each folder the folders first, and then by name. */
export function inTreeOrder(files: ChangedFile[]): ChangedFile[] {
  const keyOf = ({ path }: ChangedFile): string => path.replace(/([^/]*)\//g, "\0$1\0");
  return files.toSorted((one, other) => (keyOf(one) < keyOf(other) ? -1 : 1));
}

/** A folder that holds nothing but one other shares its row. `files` must be in tree order. */
export function rowsOf(files: ChangedFile[], folder = "", depth = 0): TreeRow[] {
  const byChild = new Map<string, ChangedFile[]>();
  for (const file of files) {
    const end = file.path.indexOf("/", folder.length) + 1 || file.path.length;
    const child = file.path.slice(0, end);
    byChild.set(child, byChild.get(child) ?? []);
    byChild.get(child)?.push(file);
  }

  return [...byChild].flatMap(([path, inside]): TreeRow[] => {
    const name = path.slice(folder.length);
    if (!path.endsWith("/")) {
      return [{ path, name, depth, file: inside[0] }];
    }
    const shared = sharedFolder(inside);
    const row = { path: shared, name: shared.slice(folder.length, -1), depth };
    return [row, ...rowsOf(inside, shared, depth + 1)];
  });
}

function sharedFolder(files: ChangedFile[]): string {
  let folder = (files[0]?.path ?? "").replace(/[^/]*$/, "");
  while (!files.every(({ path }) => path.startsWith(folder))) {
    folder = folder.replace(/[^/]*\/$/, "");
  }
  return folder;
}
