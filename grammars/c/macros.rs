//! Blanks out the macros that decorate C and C++ declarations.
//!
//! Libraries put macros where the grammar allows nothing, as in `class LIB_API Path`. Without those
//! macros, the grammar can parse the declarations.

use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::{ErasedMacro, PreprocessedSource};

/// Each pattern matches a decorated declaration. Its one group is the macro with its arguments.
static DECORATED_DECLARATIONS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let patterns = [
        // `class LIB_API Path {`
        r"(?:class|struct) +(MACRO) +\w+\s*(?:final\s*)?[:{]",
        // `static LIB_API int f(`
        r"(?m)^[ \t]*(?:(?:static|extern|inline) +)*(MACRO)\s+(?:[\w:<>,]+[ *&]+)+[\w:~]+ *\(",
        // `void f() const LIB_LOCKED(mutex);`
        r"(?m)^[ \t]*[\w:<>,]+[ *&]+[^\n=;#]*\)(?: const)?\s+(MACRO(?:\([\w ,.>&-]*\))?)\s*[;{]",
    ];
    patterns.map(|pattern| {
        let pattern = pattern.replace("MACRO", "(?:[A-Z][A-Z0-9]*_[A-Z0-9_]*|[A-Z]*EXPORT)");
        Regex::new(&pattern).expect("the pattern is valid")
    })
});

/// A match that starts with one of these keywords is no declaration. In `if (a) LOG_ERROR(b);`, the
/// macro is a statement of its own.
const STATEMENT_KEYWORDS: [&str; 5] = ["if", "else", "for", "while", "return"];

/// Returns the source without its decorating macros, or `None` if it has none.
pub fn preprocess(source: &str) -> Option<PreprocessedSource> {
    let mut preprocessed = PreprocessedSource::unchanged(source);
    for found in DECORATED_DECLARATIONS.iter().flat_map(|pattern| pattern.captures_iter(source)) {
        let decoration = found.get(1)?;
        if STATEMENT_KEYWORDS.contains(&first_word(&found[0])) {
            continue;
        }

        preprocessed.text[decoration.range()].fill(b' ');
        let name_end = decoration.start() + first_word(decoration.as_str()).len();
        // The arguments are blanked out too, so no code is left in them.
        let erased =
            ErasedMacro { name: decoration.start()..name_end, arguments: name_end..name_end };
        preprocessed.erased_macros.push(erased);
    }

    if preprocessed.erased_macros.is_empty() { None } else { Some(preprocessed) }
}

fn first_word(text: &str) -> &str {
    let ends_word = |character: char| !character.is_alphanumeric() && character != '_';
    text.trim_start().split(ends_word).next().unwrap_or_default()
}
