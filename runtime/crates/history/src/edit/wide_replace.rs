//! Replaces every match in all the files that some globs select.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_workspace::notebook::{Notebook, is_notebook};
use workgate_workspace::search::PathPatterns;
use workgate_workspace::text::Text;
use workgate_workspace::tree::{FileList, Selection};
use workgate_workspace::{ByteEdit, Workspace, WorkspacePath, splice};

use super::Plan;
use super::replace::{ExpectedMatches, Replacement};
use super::summary::{EditSummary, Sample};
use crate::store::PathState;

/// The new texts are all held in memory until the commit, so their sizes may add up to this.
const MAX_TOTAL_BYTES: usize = 512 << 20;

/// A wide replacement is a replacement, and the files to which it applies.
pub struct WideReplacement {
    pub replacement: Replacement,
    pub expected: ExpectedMatches,
    pub included: PathPatterns,
    pub excluded: PathPatterns,
    /// The name of the files' text encoding, if the caller gave one.
    pub encoding: Option<String>,
}

/// A survey says which of the selected files on disk have matches, and which are left out.
#[derive(Default)]
pub struct FileSurvey {
    selected_count: usize,
    with_matches: BTreeSet<WorkspacePath>,
    left_out: BTreeMap<WorkspacePath, Omission>,
    caveat: Option<String>,
}

/// This is the reason why a selected file is not searched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Omission {
    Secret,
    Ignored,
    Binary,
    TooLarge,
    NotUtf8,
    Unreadable,
}

/// These are the matches in one file.
struct FileMatches {
    count: usize,
    edits: Vec<ByteEdit>,
    sample: Sample,
}

impl WideReplacement {
    /// Searches the files on disk. That takes most of the time, and needs no lock.
    pub fn survey(
        &self,
        workspace: &Workspace,
        file_list: &FileList,
        context: &CallContext,
    ) -> Result<FileSurvey> {
        let root = WorkspacePath::root();
        let everything = Selection {
            includes_hidden: true,
            includes_ignored: true,
            ..Selection::all_below(&root)
        };
        let selected = file_list.select_where(everything, context, |path, stamp| {
            stamp.is_file() && self.selects(path)
        })?;
        let mut survey = FileSurvey { caveat: selected.caveat(), ..FileSurvey::default() };

        let listing = file_list.listing();
        let worktrees = listing.nested_worktrees();
        let inspect = |path: &WorkspacePath| {
            let is_listed = listing.entries.get(path).is_some_and(|entry| !entry.is_ignored);
            if !is_listed || worktrees.iter().any(|top| path.is_within(top)) {
                return Err(Omission::Ignored);
            }
            let read = || context.check().and(workspace.read(path, workspace.size_limit_for(path)));
            let text = self.searchable_text(workspace, path, read)?;
            // An error in a file that has a match comes up again when the file is edited.
            Ok(!matches!(self.find(path, &text), Ok(None)))
        };

        let paths = selected.into_paths();
        let findings: Vec<_> = paths.par_iter().map(inspect).collect();
        context.check()?;
        survey.selected_count = paths.len();
        for (path, finding) in paths.into_iter().zip(findings) {
            match finding {
                Ok(has_matches) => survey.with_matches.extend(has_matches.then_some(path)),
                Err(omission) => survey.left_out.extend([(path, omission)]),
            }
        }
        Ok(survey)
    }

    /// Adds the replacements to a plan. Files that its earlier steps have changed are searched as
    /// they will be.
    pub fn apply(&self, plan: &mut Plan<'_>, survey: &FileSurvey) -> Result<EditSummary> {
        let mut left_out = survey.left_out.clone();
        let mut paths = survey.with_matches.clone();
        paths.extend(plan.changed_paths().into_iter().filter(|path| self.selects(path)));
        paths.retain(|path| left_out.get(path) != Some(&Omission::Ignored));

        let mut counts = Vec::new();
        let mut samples = Vec::new();
        let mut total_bytes = 0;
        for path in paths {
            left_out.remove(&path);
            if !matches!(plan.planned_state(&path)?, PathState::File { .. }) {
                continue;
            }
            let text = match self.searchable_text(plan.workspace, &path, || plan.read(&path)) {
                Ok(text) => text,
                Err(omission) => {
                    left_out.insert(path, omission);
                    continue;
                }
            };
            let found = self.find(&path, &text).map_err(|error| error.within(&path))?;
            let Some(FileMatches { count, edits, sample }) = found else { continue };

            total_bytes += text.body.len();
            total_bytes += edits.iter().map(|edit| edit.replacement.len()).sum::<usize>();
            check_total(total_bytes)?;
            plan.edit_bytes(&path, self.encoding.as_deref(), |_| Ok(edits))?;
            samples.push(sample);
            counts.push((path, count));
        }

        let notes = describe_omissions(&left_out).into_iter().chain(survey.caveat.clone());
        let notes: Vec<_> = notes.collect();
        if counts.is_empty() {
            return Err(no_match(survey, &notes));
        }

        let match_count = counts.iter().map(|(_, count)| count).sum();
        self.expected.check(match_count, || {
            wording::list_at_most(
                counts.iter().map(|(path, count)| format!("{count} in {path}")),
                10,
            )
        })?;
        notes.into_iter().for_each(|note| plan.note(note));
        Ok(EditSummary::new(match_count, samples))
    }

    fn selects(&self, path: &WorkspacePath) -> bool {
        let root = WorkspacePath::root();
        self.included.match_path_or_ancestor(path, &root)
            && !self.excluded.match_path_or_ancestor(path, &root)
    }

    /// A secret file is not read, since whether it has a match would give its content away.
    fn searchable_text(
        &self,
        workspace: &Workspace,
        path: &WorkspacePath,
        read: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Text, Omission> {
        if workspace.hides_as_secret(path) {
            return Err(Omission::Secret);
        }
        let text = read().and_then(|bytes| Text::new(path, &bytes, self.encoding.as_deref()));
        let text = text.map_err(|error| match error.code {
            Code::BinaryFile => Omission::Binary,
            Code::TooLarge => Omission::TooLarge,
            _ => Omission::Unreadable,
        })?;

        if text.has_unknown_encoding && !self.replacement.needs_no_encoding() {
            return Err(Omission::NotUtf8);
        }
        Ok(text)
    }

    /// In a notebook only the cells' sources count, so that no plot or metadata is damaged.
    fn find(&self, path: &WorkspacePath, text: &Text) -> Result<Option<FileMatches>> {
        if is_notebook(path)
            && let Ok(notebook) = Notebook::parse(&text.body)
        {
            let cells = self.replacement.find_in_cells(&notebook)?;
            let Some(first) = cells.first() else { return Ok(None) };
            let mut sample = Sample::at(path, first.new_source.as_bytes(), first.first_start);
            sample.cell = Some(first.number);
            return Ok(Some(FileMatches {
                sample,
                count: cells.iter().map(|cell| cell.count).sum(),
                edits: cells.into_iter().map(|cell| cell.edit).collect(),
            }));
        }

        let matches = self.replacement.find(text)?;
        let Some(&first_start) = matches.starts.first() else { return Ok(None) };
        let new_body = splice(&text.body, matches.edits.iter().cloned());
        let first_change = matches.edits.first().map_or(first_start, |edit| edit.range.start);
        let sample = Sample::at(path, &new_body, first_change);
        Ok(Some(FileMatches { count: matches.starts.len(), edits: matches.edits, sample }))
    }
}

/// Counts the files that were left out. Those that a caller would expect to be edited are named.
fn describe_omissions(left_out: &BTreeMap<WorkspacePath, Omission>) -> Option<String> {
    let mut by_reason = BTreeMap::<Omission, Vec<&WorkspacePath>>::new();
    for (path, omission) in left_out {
        by_reason.entry(*omission).or_default().push(path);
    }

    let parts = by_reason.into_iter().map(|(omission, paths)| {
        let (count, names) = (paths.len(), wording::list_at_most(paths, 3));
        match omission {
            Omission::Secret => format!("{count} secret"),
            Omission::Ignored => format!("{count} ignored"),
            Omission::Binary => format!("{count} binary"),
            Omission::TooLarge => format!("{count} too large ({names})"),
            Omission::NotUtf8 => format!("{count} not in UTF-8, which need `encoding` ({names})"),
            Omission::Unreadable => format!("{count} unreadable ({names})"),
        }
    });
    (!left_out.is_empty()).then(|| format!("Files left out: {}.", wording::list(parts)))
}

fn no_match(survey: &FileSurvey, notes: &[String]) -> Error {
    if survey.selected_count == 0 {
        let hint = "Use globs such as *.py or src/**, which search_files can try.";
        return Error::new(Code::NoMatch, "`patterns` select no file", hint);
    }
    let files = wording::count(survey.selected_count - survey.left_out.len(), "searched file");
    let hint = format!("Case counts; search_text finds near matches. {}", notes.join(" "));
    Error::new(Code::NoMatch, format!("the search text was not found in {files}"), hint.trim_end())
}

fn check_total(total_bytes: usize) -> Result<()> {
    if total_bytes <= MAX_TOTAL_BYTES {
        return Ok(());
    }
    let limit = wording::size(MAX_TOTAL_BYTES as u64);
    let message = format!("the files to change have more than {limit}");
    Err(Error::new(Code::TooLarge, message, "Do it in parts, with narrower `patterns`."))
}
