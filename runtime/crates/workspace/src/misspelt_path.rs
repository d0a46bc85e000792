//! Recognises a path that a shell, a browser or another system would read differently, so that
//! writing to it does not make a folder named `~`.

use workgate_base::error::{Code, Error};

/// Returns the error for a relative path that was probably not meant as it stands.
pub(crate) fn misspelling(input: &str) -> Option<Error> {
    let first_name = input.split(['/', '\\']).next().unwrap_or(input);
    let has_folder = first_name.len() < input.len();

    let (code, problem) = if first_name == "~" || (has_folder && first_name.starts_with('~')) {
        (Code::OutsideWorkspace, "begins with a home folder")
    } else if has_folder && is_variable(first_name) {
        (Code::InvalidArguments, "begins with a variable, and no shell reads it")
    } else if has_folder && first_name.ends_with(':') {
        (Code::InvalidArguments, "is a URL, or is on a drive of Windows")
    } else if ['"', '\'', '`'].iter().any(|&mark| input.starts_with(mark) && input.ends_with(mark))
    {
        (Code::InvalidArguments, "is in quotes, and no shell reads them")
    } else {
        return None;
    };

    let hint = "Give a path relative to the workspace, such as src/main.rs. \
                For a name that really looks like this, put ./ before it.";
    Some(Error::new(code, format!("the path {input} {problem}"), hint))
}

/// Only capitals count after a bare `$`, since web frameworks have folders such as `$id`.
fn is_variable(name: &str) -> bool {
    let is_in_capitals = |word: &str| {
        !word.is_empty() && word.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_')
    };
    name.starts_with("${")
        || name.starts_with("$(")
        || name.strip_prefix('$').is_some_and(is_in_capitals)
        || (name.len() > 2 && name.starts_with('%') && name.ends_with('%'))
}
