//! Libraries put macros where the grammar allows nothing: `class LIB_API Path`, `LIB_API int f()`,
//! `void f() LIB_LOCKED(mutex);`. Blanking those lets it see the declarations.

use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::Expansion;

/// Each has one group: the macro with its arguments.
static DECORATIONS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let patterns = [
        r"(?:class|struct) +(MACRO) +\w+\s*(?:final\s*)?[:{]",
        r"(?m)^[ \t]*(?:(?:static|extern|inline) +)*(MACRO)\s+(?:[\w:<>,]+[ *&]+)+[\w:~]+ *\(",
        r"(?m)^[ \t]*[\w:<>,]+[ *&]+[^\n=;#]*\)(?: const)?\s+(MACRO(?:\([\w ,.>&-]*\))?)\s*[;{]",
    ];
    patterns.map(|pattern| {
        let pattern = pattern.replace("MACRO", "(?:[A-Z][A-Z0-9]*_[A-Z0-9_]*|[A-Z]*EXPORT)");
        Regex::new(&pattern).expect("the pattern is valid")
    })
});

/// After one of these, a macro is a statement of its own.
const KEYWORDS: [&str; 5] = ["if", "else", "for", "while", "return"];

pub fn expand(source: &str) -> Option<Expansion> {
    let mut expansion = Expansion { text: source.as_bytes().to_vec(), macros: Vec::new() };
    for found in DECORATIONS.iter().flat_map(|pattern| pattern.captures_iter(source)) {
        let decoration = found.get(1)?;
        if KEYWORDS.contains(&first_word(&found[0])) {
            continue;
        }
        let name_end = decoration.start() + first_word(decoration.as_str()).len();
        expansion.text[decoration.range()].fill(b' ');
        expansion.macros.push((decoration.start()..name_end, name_end..name_end));
    }
    (!expansion.macros.is_empty()).then_some(expansion)
}

fn first_word(text: &str) -> &str {
    let mut words =
        text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.next().unwrap_or_default()
}
