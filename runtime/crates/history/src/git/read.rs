//! Reads a repository's refs and index, and tells cheaply whether they may have changed.

use std::path::PathBuf;

use bstr::{BString, ByteSlice, ByteVec};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_workspace::git::Git;
use workgate_workspace::{FileStamp, Repository};

use super::{HEAD, STASH};
use crate::store::repositories::{GitItems, GitPart};

pub(crate) fn items(git: &Git<'_>, part: GitPart) -> Result<GitItems> {
    match part {
        GitPart::Refs => refs(git),
        GitPart::Index => index(git),
    }
}

/// Returns a fingerprint of the files in which git keeps a part, or `None` if one of them was
/// written too recently to vouch for its content.
pub(crate) fn stamp(repository: &Repository, part: GitPart) -> Option<i64> {
    let files = match part {
        GitPart::Refs => files_of_refs(repository),
        GitPart::Index => vec![repository.git_dir.join("index")],
    };
    let mut fingerprints = Vec::new();
    for file in files {
        let fingerprint = FileStamp::of_outside_file(&file)
            .map_or(Some(0), |stamp| stamp.settled_fingerprint())?;
        fingerprints.extend(fingerprint.to_le_bytes());
    }
    Some(Hash::of(fingerprints).short().cast_signed())
}

/// Git replaces a ref's file by renaming another over it, so the folders' stamps show any change.
fn files_of_refs(repository: &Repository) -> Vec<PathBuf> {
    let Repository { git_dir, common_dir, .. } = repository;
    let mut files = vec![common_dir.join("refs/heads"), common_dir.join("refs/tags")];
    let mut next = 0;
    while let Some(folder) = files.get(next) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let subfolders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        files.extend(subfolders.map(|entry| entry.path()));
        next += 1;
    }

    let shared = ["packed-refs", STASH, "logs/refs/stash", "reftable/tables.list"];
    files.extend(shared.map(|name| common_dir.join(name)));
    files.extend([HEAD, "reftable/tables.list"].map(|name| git_dir.join(name)));
    files
}

fn refs(git: &Git<'_>) -> Result<GitItems> {
    let format = "--format=%(HEAD)%00%(refname)%00%(objectname)%00%(symref)";
    let listing = git.plumbing(&["for-each-ref", format, "refs/heads", "refs/tags", STASH], b"")?;

    let mut refs = GitItems::new();
    for line in listing.lines() {
        // A branch that is only another name for a branch has no value of its own.
        if let [marker, name, id, b""] = line.split_str("\0").collect::<Vec<_>>()[..] {
            refs.insert(name.into(), id.into());
            if marker == b"*" {
                refs.insert(HEAD.into(), [b"ref: ", name].concat().into());
            }
        }
    }

    if !refs.contains_key(HEAD.as_bytes()) {
        let value = match git.plumbing(&["symbolic-ref", "-q", HEAD], b"") {
            Ok(unborn_branch) => [b"ref: ", unborn_branch.trim()].concat(),
            Err(_) => git.plumbing(&["rev-parse", "--verify", HEAD], b"")?.trim().to_vec(),
        };
        refs.insert(HEAD.into(), value.into());
    }
    if let Some(stashes) = refs.get_mut(STASH.as_bytes()) {
        let log = git.plumbing(&["log", "--walk-reflogs", "--format=%H %gs", STASH, "--"], b"")?;
        let oldest_first: Vec<_> = log.lines().collect::<Vec<_>>().into_iter().rev().collect();
        *stashes = bstr::join("\n", oldest_first).into();
    }
    Ok(refs)
}

/// An entry's value has a line for each of its stages, as `git ls-files --stage -v` prints it: a
/// letter for its flags, its mode, its object's id and the stage's number.
fn index(git: &Git<'_>) -> Result<GitItems> {
    let listing = git.plumbing(&["ls-files", "--stage", "-v", "-z"], b"")?;
    let mut entries: Vec<(BString, BString)> = Vec::new();
    for (stage, path) in listing.split_str("\0").filter_map(|line| line.split_once_str("\t")) {
        match entries.last_mut() {
            Some((last, stages)) if last == path => stages.push_str([b"\n", stage].concat()),
            _ => entries.push((path.into(), stage.into())),
        }
    }
    Ok(entries.into_iter().collect())
}
