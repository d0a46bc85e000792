//! Asks git about its objects: which exist, what they hold, and which of them a remote has too.

use std::collections::HashSet;

use bstr::ByteSlice;
use workgate_base::error::Result;
use workgate_workspace::WorkspacePath;
use workgate_workspace::git::Git;

/// Matches the files whose content no attribute converts, except in its line ends.
const UNCONVERTED_FILES: &str = ":(attr:!filter !ident !working-tree-encoding)";

/// A tracked file that git holds to be unchanged since it was staged.
pub(crate) struct CleanFile {
    pub path: WorkspacePath,
    pub blob: String,
    /// The blob's size. If the file's differs, git has converted its line ends.
    pub size: u64,
}

/// Returns the size of each object, or `None` for one that git does not have.
pub(crate) fn sizes(git: &Git<'_>, ids: &[&[u8]]) -> Result<Vec<Option<u64>>> {
    let arguments = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
    let listing = git.plumbing(&arguments, &bstr::join("\n", ids))?;
    Ok(listing.lines().map(number).collect())
}

/// Returns the content of each blob, or `None` for one that git does not have.
pub(crate) fn contents(git: &Git<'_>, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
    let arguments = ["cat-file", "--buffer", "--batch=%(objectsize)"];
    let output = git.plumbing(&arguments, ids.join("\n").as_bytes())?;

    // Each object has a line with its size, then its content and a line break.
    let mut contents = Vec::new();
    let mut rest = &output[..];
    while let Some((header, after_header)) = rest.split_once_str("\n") {
        let content = number(header).and_then(|size| after_header.get(..size as usize));
        rest =
            after_header.get(content.map_or(0, |content| content.len() + 1)..).unwrap_or_default();
        contents.push(content.map(<[u8]>::to_vec));
    }
    Ok(contents)
}

/// Returns the regular files that git holds to be unchanged, and stores without a filter.
pub(crate) fn clean_files(git: &Git<'_>) -> Result<Vec<CleanFile>> {
    let (changed, staged) = std::thread::scope(|threads| {
        let staged = threads.spawn(|| staged_files(git));
        let arguments = ["diff-files", "--name-only", "-z", "--ignore-submodules"];
        let changed = git.plumbing_without_filters(&arguments, b"");
        (changed, staged.join().expect("reading the index does not panic"))
    });

    let changed = changed?;
    let changed: HashSet<_> =
        changed.split_str("\0").filter_map(|path| git.path_from_top(path)).collect();
    let mut files = staged?;
    files.retain(|file| !changed.contains(&file.path));
    Ok(files)
}

/// Whether a remote has any of the commits that lead from `base`, which may be empty, to `tip`.
pub(crate) fn is_pushed(git: &Git<'_>, base: &str, tip: &str) -> Result<bool> {
    let all = [&["rev-list", "--count"][..], &commits_between(base, tip)].concat();
    let only_here = [&all[..], &["--remotes"]].concat();
    Ok(git.plumbing(&all, b"")? != git.plumbing(&only_here, b"")?)
}

/// Returns the subjects of the commits that lead from `base`, which may be empty, to `tip`.
pub(crate) fn subjects(git: &Git<'_>, base: &str, tip: &str) -> Result<Vec<String>> {
    let arguments = [&["log", "--format=%s"][..], &commits_between(base, tip)].concat();
    Ok(git.plumbing(&arguments, b"")?.to_str_lossy().lines().map(str::to_owned).collect())
}

pub(crate) fn has_parent(git: &Git<'_>, commit: &str) -> bool {
    git.plumbing(&["rev-parse", "--verify", "-q", &format!("{commit}^")], b"").is_ok()
}

fn commits_between<'a>(base: &'a str, tip: &'a str) -> Vec<&'a str> {
    [tip, "--not", base].into_iter().filter(|word| !word.is_empty()).collect()
}

fn staged_files(git: &Git<'_>) -> Result<Vec<CleanFile>> {
    let arguments =
        ["--no-literal-pathspecs", "ls-files", "--stage", "-v", "-z", UNCONVERTED_FILES];
    let listing = git.plumbing(&arguments, b"")?;

    let mut ids = Vec::new();
    let mut paths = Vec::new();
    for (entry, path) in listing.split_str("\0").filter_map(|line| line.split_once_str("\t")) {
        // Another letter than `H` means that the user has told git not to look at the file.
        let id = entry.strip_prefix(b"H 100").and_then(|rest| rest.get(4..)?.strip_suffix(b" 0"));
        if let Some(id) = id {
            ids.push(id);
            paths.push(path);
        }
    }

    let sizes = sizes(git, &ids)?;
    let files = paths.into_iter().zip(ids).zip(sizes).filter_map(|((path, id), size)| {
        Some(CleanFile {
            path: git.path_from_top(path)?,
            blob: id.to_str_lossy().into_owned(),
            size: size?,
        })
    });
    Ok(files.collect())
}

fn number(text: &[u8]) -> Option<u64> {
    text.to_str().ok()?.parse().ok()
}
