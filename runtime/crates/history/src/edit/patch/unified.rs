//! Parses unified diffs, including git's extended headers. It allows for the slips that models make
//! in them, such as wrong line counts and prose around the diff.

use bstr::ByteSlice;
use workgate_base::error::{Code, Error, Result};
use workgate_workspace::git::quoting::unquote;
use workgate_workspace::{Workspace, WorkspacePath};

use super::{add_line, malformed, starts_with_any, without_trailing_blanks};
use crate::edit::hunks::Hunk;
use crate::edit::{PatchAction, PatchOperation};

const LINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";
const NO_FILE: &[u8] = b"/dev/null";
/// The line that begins the signature of a mailed patch.
const SIGNATURE_SEPARATOR: &str = "-- ";

/// The numbers in a hunk's `@@ -1,2 +3,4 @@` line. They may be wrong.
pub(super) struct HunkHeader {
    /// The number of lines in the old file that precede the hunk.
    pub start: usize,
    old_count: usize,
    new_count: usize,
}

/// The part of a diff that is about one file.
#[derive(Default)]
struct FileSection<'a> {
    /// The path before the change, with its `a/` if it has one.
    old_path: Vec<u8>,
    /// The path after the change, with its `b/` if it has one.
    new_path: Vec<u8>,
    /// The path in a `rename from` or `copy from` header, which has no prefix.
    source: Option<Vec<u8>>,
    /// The path in a `rename to` or `copy to` header, which has no prefix.
    destination: Option<Vec<u8>>,
    is_copy: bool,
    is_new: bool,
    is_deleted: bool,
    is_binary: bool,
    /// Whether the section's `---` and `+++` lines have been read.
    has_file_header: bool,
    /// The file's mode, if the diff sets it.
    new_mode: Option<&'a str>,
    /// The mode in the `index` line, where git gives it if it stays the same.
    unchanged_mode: Option<&'a str>,
    hunks: Vec<Hunk>,
}

/// The order in which the operations of a diff are applied. A diff describes two whole trees, so
/// the order of its sections may not work: one section can copy a file that an earlier one changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Copy,
    Delete,
    Rename,
    Change,
}

pub(super) fn parse(workspace: &Workspace, lines: &[&str]) -> Result<Vec<PatchOperation>> {
    let mut operations = Vec::new();
    for section in read_sections(lines)? {
        section.add_operations(workspace, &mut operations)?;
    }
    operations.sort_by_key(|(phase, _)| *phase);
    Ok(operations.into_iter().map(|(_, operation)| operation).collect())
}

impl HunkHeader {
    /// Returns `None` unless the line begins with `@@` and both ranges.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut words = line.strip_prefix("@@")?.split_whitespace();
        let (first_line, old_count) = parse_range(words.next()?.strip_prefix('-')?)?;
        let (_, new_count) = parse_range(words.next()?.strip_prefix('+')?)?;

        // Lines are numbered from 1, and an empty range names the line before it.
        let start = if old_count == 0 { first_line } else { first_line.saturating_sub(1) };
        Some(Self { start, old_count, new_count })
    }
}

/// Parses `first,count`, in which a count of 1 may be left out.
fn parse_range(range: &str) -> Option<(usize, usize)> {
    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
    Some((first.parse().ok()?, count.parse().ok()?))
}

fn read_sections<'a>(lines: &[&'a str]) -> Result<Vec<FileSection<'a>>> {
    let mut sections: Vec<FileSection<'a>> = Vec::new();
    let mut index = 0;
    while let Some(&line) = lines.get(index) {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            sections.push(FileSection::from_git_header(paths.as_bytes()));
        } else if starts_with_file_header(&lines[index..]) {
            // These two lines begin a section, unless a `diff --git` line has just begun one.
            if sections.last().is_none_or(|last| last.has_file_header || !last.hunks.is_empty()) {
                sections.push(FileSection::default());
            }
            let section = sections.last_mut().expect("there is a section by now");
            section.read_file_header(&line["--- ".len()..], &lines[index + 1]["+++ ".len()..]);
            index += 1;
        } else if line.starts_with("@@") {
            let Some(section) = sections.last_mut() else {
                let problem = "a hunk comes before any `--- a/path`, `+++ b/path`";
                return Err(malformed(index, problem));
            };
            let (hunk, body_length) = read_hunk(lines, index)?;
            section.hunks.push(hunk);
            index += body_length;
        } else if let Some(section) = sections.last_mut() {
            section.read_extended_header(line);
        }
        index += 1;
    }
    Ok(sections)
}

/// Whether the first two lines are a `---` line and a `+++` line.
fn starts_with_file_header(lines: &[&str]) -> bool {
    matches!(lines, [old, new, ..] if old.starts_with("--- ") && new.starts_with("+++ "))
}

/// Reads the hunk whose `@@` line is at `header_index`. Also returns how many lines its body has.
fn read_hunk(lines: &[&str], header_index: usize) -> Result<(Hunk, usize)> {
    let header = HunkHeader::parse(lines[header_index]);
    let rest = &lines[header_index + 1..];
    let body_length = header
        .as_ref()
        .and_then(|header| body_length_by_counts(header, rest))
        .unwrap_or_else(|| body_length_by_signs(rest));

    let (body, following) = rest.split_at(body_length);
    if is_cut_short(header.as_ref(), body, following) {
        let problem = "it has no sign, yet the hunk goes on after it";
        return Err(malformed(header_index + 1 + body_length, problem));
    }

    let mut hunk = Hunk { stated_start: header.map(|header| header.start), ..Hunk::default() };
    for line in body {
        add_line(&mut hunk, line);
    }
    Ok((hunk, body_length))
}

/// Returns the number of lines in a hunk's body by the header's counts, if those are right. Only
/// the counts can tell a removed line `-- a` and an added line `++ b` from the next file's header.
fn body_length_by_counts(header: &HunkHeader, rest: &[&str]) -> Option<usize> {
    let mut old_left = header.old_count;
    let mut new_left = header.new_count;
    let mut length = 0;
    while old_left.max(new_left) > 0 || rest.get(length).is_some_and(|line| line.starts_with('\\'))
    {
        match rest.get(length)?.bytes().next() {
            None | Some(b' ') => {
                old_left = old_left.checked_sub(1)?;
                new_left = new_left.checked_sub(1)?;
            }
            Some(b'-') => old_left = old_left.checked_sub(1)?,
            Some(b'+') => new_left = new_left.checked_sub(1)?,
            Some(b'\\') => {}
            Some(_) => return None,
        }
        length += 1;
    }

    // The counts were too low if more of the body follows.
    let next = length + rest[length..].iter().take_while(|line| line.is_empty()).count();
    (ends_a_hunk(&rest[next..]) || rest[next] == SIGNATURE_SEPARATOR).then_some(length)
}

/// Returns the number of lines in a hunk's body, going only by how each line begins.
fn body_length_by_signs(rest: &[&str]) -> usize {
    let end = (0..rest.len()).find(|&index| ends_a_hunk(&rest[index..])).unwrap_or(rest.len());
    without_trailing_blanks(&rest[..end]).len()
}

/// Whether the first of these lines is not part of a hunk's body, or there are no lines.
fn ends_a_hunk(lines: &[&str]) -> bool {
    let is_body_line = |line: &&str| line.is_empty() || line.starts_with([' ', '+', '-', '\\']);
    starts_with_file_header(lines) || !lines.first().is_some_and(is_body_line)
}

/// Whether a hunk's body seems to have ended early, at a line that has lost its sign. Text after a
/// hunk is otherwise taken for prose, and skipped.
fn is_cut_short(header: Option<&HunkHeader>, body: &[&str], following: &[&str]) -> bool {
    let ends_the_prose = |&index: &usize| {
        starts_with_file_header(&following[index..])
            || following[index] == SIGNATURE_SEPARATOR
            || starts_with_any(following[index], &["@@", "diff ", "```"])
    };
    let prose_length = (0..following.len()).find(ends_the_prose).unwrap_or(following.len());
    let prose = &following[..prose_length];

    let is_shorter_than_stated = header.is_some_and(|header| {
        let old_count = body.iter().filter(|line| !line.starts_with('+')).count();
        let new_count = body.iter().filter(|line| !line.starts_with('-')).count();
        old_count < header.old_count || new_count < header.new_count
    });
    let prose_follows_directly = prose.first().is_some_and(|line| !line.is_empty());
    let prose_holds_changes = prose.iter().any(|line| line.starts_with(['+', '-']));
    (is_shorter_than_stated && prose_follows_directly) || prose_holds_changes
}

/// Reads the path in a header, which is either quoted or runs up to the tab before a date.
fn header_path(text: &str) -> Vec<u8> {
    match unquote(text.as_bytes()) {
        Some((path, _)) => path,
        None => text.split_once('\t').map_or(text.trim_end(), |(path, _)| path).into(),
    }
}

impl<'a> FileSection<'a> {
    /// Begins a section from the two paths that follow `diff --git`.
    fn from_git_header(paths: &[u8]) -> Self {
        let (old_path, new_path) = match unquote(paths) {
            Some((old, rest)) => (old, header_path(rest.trim_start().to_str_lossy().as_ref())),
            // Unquoted paths may hold spaces, so the line is split in the middle. That is right if
            // both are the same, and if they are not, later headers give them again.
            None => {
                let (old, new) = paths.split_at(paths.len() / 2);
                (old.to_vec(), new.get(1..).unwrap_or_default().to_vec())
            }
        };
        Self { old_path, new_path, ..Self::default() }
    }

    /// Reads the text that follows `--- ` and `+++ `.
    fn read_file_header(&mut self, old: &str, new: &str) {
        self.old_path = header_path(old);
        self.new_path = header_path(new);
        self.has_file_header = true;

        // `diff -N` dates a missing file to the beginning of 1970.
        let is_missing = |line: &str| line.contains("\t1970-01-01 00:00:00.000000000");
        self.is_new |= self.old_path == NO_FILE || is_missing(old);
        self.is_deleted |= self.new_path == NO_FILE || is_missing(new);
    }

    /// Reads one of git's extended headers, such as `rename from`. Any other line is ignored.
    fn read_extended_header(&mut self, line: &'a str) {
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
        } else if line.starts_with("deleted file mode ") {
            self.is_deleted = true;
        } else if starts_with_any(line, &["GIT binary patch", "Binary files "]) {
            self.is_binary = true;
        }
    }

    /// Returns the file's paths in the workspace before and after the change.
    fn paths(&self, workspace: &Workspace) -> Result<(WorkspacePath, WorkspacePath)> {
        if let (Some(source), Some(destination)) = (&self.source, &self.destination) {
            return Ok((workspace.confine(source)?, workspace.confine(destination)?));
        }

        let is_prefixed = |path: &[u8], prefix: &[u8]| path == NO_FILE || path.starts_with(prefix);
        let has_prefixes = is_prefixed(&self.old_path, b"a/") && is_prefixed(&self.new_path, b"b/");
        let prefix_length = if has_prefixes { 2 } else { 0 };
        let confine =
            |path: &[u8]| workspace.confine(path.get(prefix_length..).unwrap_or_default());
        let path = confine(if self.new_path == NO_FILE { &self.old_path } else { &self.new_path })?;

        // Two different names can come without a rename header. The new name is the file to change,
        // as in `diff file.orig file`, unless only the old one exists. Then the section is a rename
        // if it has git's prefixes, and otherwise changes the old name, as in `diff file file.new`.
        match confine(&self.old_path) {
            Ok(old) if !self.is_new && !workspace.exists(&path) && workspace.exists(&old) => {
                if has_prefixes {
                    Ok((old, path))
                } else {
                    Ok((old.clone(), old))
                }
            }
            _ => Ok((path.clone(), path)),
        }
    }

    /// Appends the operations that carry out this section, each with its phase.
    fn add_operations(
        self,
        workspace: &Workspace,
        operations: &mut Vec<(Phase, PatchOperation)>,
    ) -> Result<()> {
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
            operations.push((phase, PatchOperation::new(path.clone(), action)));
        };

        if self.is_deleted {
            add(Phase::Delete, &old, PatchAction::DeleteMatching(self.hunks));
            add(Phase::Delete, &old, PatchAction::RemoveEmptyParents);
            return Ok(());
        }

        if self.is_copy {
            add(Phase::Copy, &old, PatchAction::Copy { to: new.clone(), overwrite: false });
        } else if old != new {
            add(Phase::Rename, &old, PatchAction::Move { to: new.clone(), overwrite: false });
            add(Phase::Rename, &old, PatchAction::RemoveEmptyParents);
        }

        let new_text = || self.hunks.iter().map(Hunk::new_text).collect::<String>();
        if mode == Some(LINK_MODE) && !self.hunks.is_empty() {
            // A diff shows a link as a file whose text is the link's target.
            let target = new_text().trim_end_matches('\n').to_owned();
            add(Phase::Change, &new, PatchAction::Link { target, overwrite: !self.is_new });
            return Ok(());
        }

        if self.is_new {
            add(Phase::Change, &new, PatchAction::Write { content: new_text(), overwrite: false });
        } else if !self.hunks.is_empty() {
            add(Phase::Change, &new, PatchAction::ApplyHunks(self.hunks));
        }
        if let Some(mode) = self.new_mode {
            add(Phase::Change, &new, PatchAction::SetExecutable(mode.ends_with("755")));
        }
        Ok(())
    }
}
