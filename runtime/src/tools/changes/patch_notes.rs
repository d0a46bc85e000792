//! Words the notes on what a patch may have got wrong: names that it has left behind, and lines
//! that a placeholder has taken the place of.

use std::sync::LazyLock;

use regex::Regex;
use workgate_code::syntax::is_source;
use workgate_workspace::git::FileDiff;
use workgate_workspace::search::TextQuery;
use workgate_workspace::tree::Selection;

use crate::tools::prelude::*;

const MAX_FILES_NAMED: usize = 5;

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

/// Says which files still contain a symbol's old name after a rename, if any do.
pub fn note_on_old_name(call: &Call<'_>, name: &str) -> Option<String> {
    let places =
        places_of(call, &format!(r"\b{{start-half}}{}\b{{end-half}}", regex::escape(name)))?;
    Some(format!("`{name}` still stands in {places}. Check that none of that means the symbol."))
}

/// Says which files still name the old place of a file or folder after a move, if any do.
pub fn note_on_old_place(
    call: &Call<'_>,
    from: &WorkspacePath,
    to: &WorkspacePath,
) -> Option<String> {
    let (old, new) = (names_of(from), names_of(to));
    let is_index_of_old = new.split_last().is_some_and(|(last, folder)| {
        folder == old && matches!(last.as_str(), "index" | "__init__")
    });
    if is_index_of_old || old == new {
        return None;
    }

    // Enough of the path's end is sought to tell the old place from the new.
    let shared = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let sought = &old[old.len().saturating_sub((shared + 1).max(2))..];
    let names: Vec<_> = sought.iter().map(|name| regex::escape(name)).collect();
    let is_folder = call.workspace().stamp(to).ok()?.is_some_and(|stamp| stamp.is_folder());

    // A lone name is too common a word, and a folder of a file's name is another place.
    let start =
        if sought.len() > shared.max(1) { r"\b{start-half}" } else { r"(?:^|[^\w/.-]|\./)" };
    let mut patterns = vec![match &names[..] {
        [name] if is_folder => format!("{start}{name}/"),
        [_] => format!(r"{start}{}\b", regex::escape(&from.to_string())),
        _ if is_folder => format!(r"{start}{}\b", names.join("/")),
        _ => format!(r"{start}{}(?:$|[^\w/-])", names.join("/")),
    }];
    if from.has_extension("py")
        || to.join("__init__.py").is_some_and(|it| call.workspace().exists(&it))
    {
        let (name, package) = names.split_last()?;
        patterns.push(match package.join(r"\.") {
            package if package.is_empty() => format!(r#"["']{name}[.:]\w"#),
            package => format!(r"{start}{package}(?:\.| import (?:\w+, *)*){name}\b"),
        });
    }

    let places = places_of(call, &patterns.join("|"))?;
    Some(format!("`{}` still stands in {places}.", sought.join("/")))
}

/// Returns the names in a path, without the extension of a source file.
fn names_of(path: &WorkspacePath) -> Vec<String> {
    let text = path.to_string();
    let stem = text.rsplit_once('.').filter(|_| is_source(path)).map_or(&*text, |(stem, _)| stem);
    stem.split('/').map(str::to_owned).collect()
}

/// Lists the files that have a match of the pattern, if there are any.
fn places_of(call: &Call<'_>, pattern: &str) -> Option<String> {
    match files_with(call, pattern) {
        Ok(paths) if paths.is_empty() => None,
        Ok(paths) => Some(wording::list_at_most(paths, MAX_FILES_NAMED)),
        // The change has been made, and an error would tell the caller that it has not.
        Err(_) => Some("places that search_text finds".to_owned()),
    }
}

/// Source maps are passed over, since they are generated and quote the whole source.
fn files_with(call: &Call<'_>, pattern: &str) -> Result<Vec<WorkspacePath>> {
    let root = WorkspacePath::root();
    let selection = Selection { includes_hidden: true, ..Selection::all_below(&root) };
    let files = call.project.file_list.select_where(selection, call.context(), |path, stamp| {
        stamp.is_file() && !path.has_extension("map")
    })?;

    let is_regex = true;
    let is_case_sensitive = true;
    let query = TextQuery::new(pattern, is_regex, is_case_sensitive, 0)?;

    // The empty range asks for no lines, only for each file's count of them.
    let findings = query.run(&call.project.trigram_filters, files, 0..0, call.context())?;
    Ok(findings.counts.into_iter().map(|(path, _)| path).collect())
}
