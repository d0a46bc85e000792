//! Unified diffs, with git's extended headers and with the slips that models make in them.

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::git::quoting::unquote;
use workgate_workspace::{Workspace, WorkspacePath};

use super::{add_line, malformed, without_trailing_blanks};
use crate::edit::hunks::Hunk;
use crate::edit::{Action, Operation};

const LINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";
const NO_FILE: &[u8] = b"/dev/null";

/// What the `@@` line of a hunk claims.
pub struct Ranges {
    pub start: usize,
    old_count: usize,
    new_count: usize,
}

/// The part of a diff that is about one file. Paths still have their `a/` and `b/`.
#[derive(Default)]
struct Section<'a> {
    old: Vec<u8>,
    new: Vec<u8>,
    /// From `rename` and `copy` headers, whose paths have no prefix.
    source: Option<Vec<u8>>,
    destination: Option<Vec<u8>>,
    is_copy: bool,
    is_new: bool,
    is_deleted: bool,
    is_binary: bool,
    has_file_lines: bool,
    /// Only if the diff sets it.
    new_mode: Option<&'a str>,
    unchanged_mode: Option<&'a str>,
    hunks: Vec<Hunk>,
}

/// A diff describes two whole trees, so its sections come in no workable order. This is one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Copy,
    Delete,
    Rename,
    Change,
}

pub fn parse(workspace: &Workspace, lines: &[&str]) -> Result<Vec<Operation>> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    let mut index = 0;
    while let Some(line) = lines.get(index) {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            sections.push(Section::from_git_header(paths.as_bytes()));
        } else if is_file_header(&lines[index..]) {
            if sections.last().is_none_or(|last| last.has_file_lines || !last.hunks.is_empty()) {
                sections.push(Section::default());
            }
            let section = sections.last_mut().expect("one was just made");
            section.read_file_lines(&line[4..], &lines[index + 1][4..]);
            index += 1;
        } else if line.starts_with("@@") {
            let no_file = || malformed(index, "a hunk comes before any `--- a/path`, `+++ b/path`");
            let section = sections.last_mut().ok_or_else(no_file)?;
            let (hunk, length) = read_hunk(lines, index)?;
            section.hunks.push(hunk);
            index += length;
        } else if let Some(section) = sections.last_mut() {
            section.read_header(line);
        }
        index += 1;
    }

    let mut operations = Vec::new();
    for section in sections {
        section.lower(workspace, &mut operations)?;
    }
    operations.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(operations.into_iter().map(|(_, operation)| operation).collect())
}

pub fn ranges(line: &str) -> Option<Ranges> {
    let mut words = line.strip_prefix("@@")?.split_whitespace();
    let mut range = |sign: char| -> Option<(usize, usize)> {
        let range = words.next()?.strip_prefix(sign)?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse().ok()?, count.parse().ok()?))
    };
    let ((first, old_count), (_, new_count)) = (range('-')?, range('+')?);
    Some(Ranges {
        // An empty range names the line before it.
        start: if old_count == 0 { first } else { first.saturating_sub(1) },
        old_count,
        new_count,
    })
}

fn is_file_header(lines: &[&str]) -> bool {
    matches!(lines, [old, new, ..] if old.starts_with("--- ") && new.starts_with("+++ "))
}

/// Reads the hunk whose `@@` line is at `header`, and says how many lines its body has.
fn read_hunk(lines: &[&str], header: usize) -> Result<(Hunk, usize)> {
    let (claimed, rest) = (ranges(lines[header]), &lines[header + 1..]);
    let length = claimed.as_ref().and_then(|claimed| counted_length(claimed, rest));
    let length = length.unwrap_or_else(|| {
        let end = (0..rest.len()).find(|&at| ends_a_hunk(&rest[at..])).unwrap_or(rest.len());
        without_trailing_blanks(&rest[..end]).len()
    });

    // Text after a hunk is talk, unless more changes follow it: then a line has lost its sign.
    let after = &rest[length..];
    let begins_a_part = |at: &usize| {
        let line = after[*at];
        is_file_header(&after[*at..])
            || line == "-- "
            || ["@@", "diff ", "```"].iter().any(|s| line.starts_with(s))
    };
    let talk = &after[..(0..after.len()).find(begins_a_part).unwrap_or(after.len())];
    let is_shorter_than_claimed = claimed.as_ref().is_some_and(|claimed| {
        let lacking = |sign| rest[..length].iter().filter(|line| !line.starts_with(sign)).count();
        lacking('+') < claimed.old_count || lacking('-') < claimed.new_count
    });
    let runs_on = is_shorter_than_claimed && talk.first().is_some_and(|line| !line.is_empty());
    if runs_on || talk.iter().any(|line| line.starts_with(['+', '-'])) {
        return Err(malformed(
            header + 1 + length,
            "it has no sign, yet the hunk goes on after it",
        ));
    }

    let mut hunk = Hunk { stated_start: claimed.map(|claimed| claimed.start), ..Hunk::default() };
    for line in &rest[..length] {
        add_line(&mut hunk, line);
    }
    Ok((hunk, length))
}

/// The body's length by the header's counts, if they are right. Only they can tell a removed
/// line `-- a` and an added line `++ b` from the header of the next file.
fn counted_length(claimed: &Ranges, rest: &[&str]) -> Option<usize> {
    let (mut old, mut new, mut length) = (claimed.old_count, claimed.new_count, 0);
    while old + new > 0 || rest.get(length).is_some_and(|line| line.starts_with('\\')) {
        match rest.get(length)?.bytes().next() {
            None | Some(b' ') => (old, new) = (old.checked_sub(1)?, new.checked_sub(1)?),
            Some(b'-') => old = old.checked_sub(1)?,
            Some(b'+') => new = new.checked_sub(1)?,
            Some(b'\\') => {}
            Some(_) => return None,
        }
        length += 1;
    }
    let next = length + rest[length..].iter().take_while(|line| line.is_empty()).count();
    // `-- ` begins the signature of a mailed patch.
    (ends_a_hunk(&rest[next..]) || rest[next] == "-- ").then_some(length)
}

fn ends_a_hunk(lines: &[&str]) -> bool {
    let is_body = |line: &&str| line.is_empty() || line.starts_with([' ', '+', '-', '\\']);
    is_file_header(lines) || !lines.first().is_some_and(is_body)
}

/// A path as a header gives it: quoted, or up to the tab before a date.
fn header_path(text: &str) -> Vec<u8> {
    match unquote(text.as_bytes()) {
        Some((path, _)) => path,
        None => text.split_once('\t').map_or(text.trim_end(), |(path, _)| path).into(),
    }
}

impl<'a> Section<'a> {
    fn from_git_header(paths: &[u8]) -> Self {
        // Unquoted names may hold spaces, but unless other headers follow they are the same.
        let (old, new) = match unquote(paths) {
            Some((old, rest)) => (old, header_path(rest.trim_start().to_str_lossy().as_ref())),
            None => {
                let (old, new) = paths.split_at(paths.len() / 2);
                (old.to_vec(), new.get(1..).unwrap_or_default().to_vec())
            }
        };
        Self { old, new, ..Self::default() }
    }

    fn read_file_lines(&mut self, old: &str, new: &str) {
        (self.old, self.new) = (header_path(old), header_path(new));
        // `diff -N` dates a missing file to the beginning of 1970.
        let is_missing = |line: &str| line.contains("\t1970-01-01 00:00:00.000000000");
        self.is_new |= self.old == NO_FILE || is_missing(old);
        self.is_deleted |= self.new == NO_FILE || is_missing(new);
        self.has_file_lines = true;
    }

    fn read_header(&mut self, line: &'a str) {
        let value = |label: &str| line.strip_prefix(label);
        if let Some(path) = value("rename from ").or(value("copy from ")) {
            self.source = Some(header_path(path));
            self.is_copy = line.starts_with("copy");
        } else if let Some(path) = value("rename to ").or(value("copy to ")) {
            self.destination = Some(header_path(path));
        } else if let Some(mode) = value("new mode ").or(value("new file mode ")) {
            self.new_mode = Some(mode.trim());
            self.is_new |= line.starts_with("new file");
        } else if let Some(hashes_and_mode) = value("index ") {
            self.unchanged_mode = hashes_and_mode.split(' ').nth(1);
        }
        self.is_deleted |= line.starts_with("deleted file mode ");
        self.is_binary |= line.starts_with("GIT binary patch") || line.starts_with("Binary files ");
    }

    /// The file's path before and after.
    fn paths(&self, workspace: &Workspace) -> Result<(WorkspacePath, WorkspacePath)> {
        if let Some((source, destination)) = self.source.as_ref().zip(self.destination.as_ref()) {
            return Ok((workspace.confine(source)?, workspace.confine(destination)?));
        }
        let is_prefixed = |path: &[u8], prefix: &[u8]| path == NO_FILE || path.starts_with(prefix);
        let has_prefixes = is_prefixed(&self.old, b"a/") && is_prefixed(&self.new, b"b/");
        let name = if self.new == NO_FILE { &self.old } else { &self.new };
        let path = workspace.confine(if has_prefixes {
            name.get(2..).unwrap_or_default()
        } else {
            name
        })?;

        // Two names without a rename header: a rename, `diff file.orig file`, `diff file file.new`.
        let old = self.old.get(if has_prefixes { 2 } else { 0 }..).unwrap_or_default();
        let is_renamed =
            |old: &WorkspacePath| !self.is_new && !workspace.exists(&path) && workspace.exists(old);
        let old = workspace.confine(old).ok().filter(is_renamed).unwrap_or_else(|| path.clone());
        Ok(if has_prefixes { (old, path) } else { (old.clone(), old) })
    }

    fn lower(self, workspace: &Workspace, operations: &mut Vec<(Phase, Operation)>) -> Result<()> {
        let (old, new) = self.paths(workspace)?;
        let mode = self.new_mode.or(self.unchanged_mode);
        if !self.is_deleted && (self.is_binary || mode == Some(SUBMODULE_MODE)) {
            return Err(Error::new(
                Code::BinaryFile,
                format!("the patch changes {new}, which is binary or a submodule"),
                "Leave it out. copy_file and import_file handle binary files.",
            ));
        }
        let mut add = |phase, path: &WorkspacePath, action| {
            operations.push((phase, Operation::new(path.clone(), action)));
        };

        if self.is_deleted {
            add(Phase::Delete, &old, Action::DeleteMatching(self.hunks));
            add(Phase::Delete, &old, Action::Prune);
            return Ok(());
        }
        let (to, overwrite) = (new.clone(), false);
        if self.is_copy {
            add(Phase::Copy, &old, Action::Copy { to, overwrite });
        } else if old != new {
            add(Phase::Rename, &old, Action::Move { to, overwrite });
            add(Phase::Rename, &old, Action::Prune);
        }

        let content = || self.hunks.iter().map(Hunk::new_text).collect::<String>();
        if mode == Some(LINK_MODE) && !self.hunks.is_empty() {
            let target = content().trim_end_matches('\n').to_owned();
            add(Phase::Change, &new, Action::Link { target, overwrite: !self.is_new });
            return Ok(());
        }
        if self.is_new {
            add(Phase::Change, &new, Action::Write { content: content(), overwrite });
        } else if !self.hunks.is_empty() {
            add(Phase::Change, &new, Action::ApplyHunks(self.hunks));
        }
        if let Some(mode) = self.new_mode {
            add(Phase::Change, &new, Action::SetExecutable(mode.ends_with("755")));
        }
        Ok(())
    }
}
