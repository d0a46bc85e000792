//! Words the notes on what a patch may have got wrong: names that it has left behind, and lines
//! that a placeholder has taken the place of.

use std::sync::LazyLock;

use regex::Regex;
use workgate_workspace::git::FileDiff;
use workgate_workspace::search::TextQuery;
use workgate_workspace::tree::Selection;

use crate::tools::prelude::*;

const MAX_FILES_NAMED: usize = 10;

/// Matches a line with which a model stands in for code that it has not written out.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"^\s*(#|//|/\*|\{/\*|<!--|--|;|\.\.\.|…)";
    let dots = r"(\.\.\.|…)";
    let part = r"\b(rest of|remainder of|existing|remaining|previous|other|original|more|same)\b";
    let kept = r"\b(unchanged|omitted|same as before|(stays?|remains?) the same|for brevity)\b";
    let pattern =
        format!(r"(?i){comment}(.*{kept}|.*{dots}.*{part}|.*{part}.*({dots}|\bhere\b)|\s*rest of)");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Says so if a file has lost lines where it has gained a placeholder.
pub fn note_on_placeholder(file: &FileDiff) -> Option<String> {
    if file.deletions <= file.additions {
        return None;
    }
    let mut added = file.patch.lines().filter_map(|line| line.strip_prefix('+'));
    let placeholder = added.find(|line| PLACEHOLDER.is_match(line))?;
    Some(format!(
        "{}: {} are gone, and `{}` does not bring them back. If that was not meant, undo this \
         with checkpoint_write, and use replace.",
        file.path,
        wording::count(file.deletions, "line"),
        wording::shorten(placeholder.trim(), 80),
    ))
}

/// Says which files still contain one of these names after a patch, if any do. `what` is the thing
/// that the names stood for.
pub fn note_on_remaining_names(call: &Call<'_>, names: &[String], what: &str) -> Option<String> {
    let name = names.first().map(|_| names.join("` or `"))?;
    let places = match files_with_any(call, names) {
        Ok(paths) if paths.is_empty() => return None,
        Ok(paths) => wording::list_at_most(paths, MAX_FILES_NAMED),
        // The change has been made, and an error would tell the caller that it has not.
        Err(_) => "places that search_text finds".to_owned(),
    };
    Some(format!("`{name}` still stands in {places}. Check that none of that means the {what}."))
}

/// Searches the workspace for the files that contain any of the names as a whole word.
fn files_with_any(call: &Call<'_>, names: &[String]) -> Result<Vec<WorkspacePath>> {
    let root = WorkspacePath::root();
    let selection = Selection { includes_hidden: true, ..Selection::all_below(&root) };
    let files =
        call.project.tree.select_where(selection, call.context(), |_, stamp| stamp.is_file())?;

    let names: Vec<_> = names.iter().map(|name| regex::escape(name)).collect();
    let pattern = format!(r"\b{{start-half}}(?:{})\b{{end-half}}", names.join("|"));
    let is_regex = true;
    let is_case_sensitive = true;
    let query = TextQuery::new(&pattern, is_regex, is_case_sensitive, 0)?;

    // The empty range asks for no lines, only for each file's count of them.
    let findings = query.run(&call.project.trigram_filters, files, 0..0, call.context())?;
    Ok(findings.counts.into_iter().map(|(path, _)| path).collect())
}
