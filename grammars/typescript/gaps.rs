//! Valid TypeScript that the grammar cannot read, and loses whole declarations to. The parser is
//! shown a text of the same length that means the same to the index.

use std::ops::Range;

use crate::syntax::Expansion;

pub fn bridge(source: &str) -> Option<Expansion> {
    let mut text = None;
    for (at, _) in source.match_indices(['<', ',', '`', '*']) {
        let changes = [
            variance_after(source, at).map(|marks| (marks, b' ')),
            begins_a_member(source, at).then(|| (at - 1..at, b';')),
            exports_all_types(source, at).then(|| (at - "type ".len()..at, b' ')),
            is_an_escaped_backtick(source, at).then(|| (at - 1..at + 1, b'_')),
        ];
        for (bytes, filling) in changes.into_iter().flatten() {
            text.get_or_insert_with(|| source.as_bytes().to_vec())[bytes].fill(filling);
        }
    }
    Some(Expansion { text: text?, macros: Vec::new() })
}

/// The `in` and `out` before a type parameter.
fn variance_after(source: &str, at: usize) -> Option<Range<usize>> {
    let marked = source[at..].strip_prefix(['<', ','])?.trim_start();
    let rest =
        ["in ", "out "].iter().fold(marked, |rest, mark| rest.strip_prefix(mark).unwrap_or(rest));

    // In `[a, out as T]`, `out` is a variable.
    let operators = ["as ", "in ", "instanceof ", "satisfies ", "extends "];
    let is_marked = rest.len() < marked.len()
        && rest.starts_with(char::is_alphabetic)
        && !operators.iter().any(|operator| rest.starts_with(operator));
    is_marked.then(|| source.len() - marked.len()..source.len() - rest.len())
}

/// Without semicolons, a generic signature is taken for type arguments of the line before it. In
/// JSX, where lines begin alike, a semicolon is just more text.
fn begins_a_member(source: &str, at: usize) -> bool {
    let (before, after) = source.split_at(at);
    let is_generic = after.strip_prefix('<').is_some_and(|rest| {
        rest.starts_with(|first: char| first.is_alphabetic() || ['\r', '\n'].contains(&first))
    });
    if !is_generic
        || before.ends_with('\n')
        || !before.trim_end_matches([' ', '\t']).ends_with('\n')
    {
        return false;
    }
    let code = without_last_comments(before);
    !code.ends_with("=>")
        && code.ends_with(|last: char| last.is_alphanumeric() || "_>])}\"'".contains(last))
}

fn exports_all_types(source: &str, at: usize) -> bool {
    source[..=at].ends_with("export type *")
}

/// In a template that is a type, it would end the template.
fn is_an_escaped_backtick(source: &str, at: usize) -> bool {
    let backslashes = source[..at].bytes().rev().take_while(|byte| *byte == b'\\');
    source[at..].starts_with('`') && backslashes.count() % 2 == 1
}

fn without_last_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_end();
        let line_start = text.rfind('\n').map_or(0, |end| end + 1);
        let comment = match text.strip_suffix("*/") {
            // An example in a doc comment may have comments of its own.
            Some(inside) => inside.rmatch_indices("/*").map(|(at, _)| at).find(|at| {
                let line = inside[..*at].rsplit('\n').next().unwrap_or_default();
                !line.trim_start().starts_with('*')
            }),
            None => text[line_start..].trim_start().starts_with("//").then_some(line_start),
        };
        match comment {
            Some(start) => text = &text[..start],
            None => return text,
        }
    }
}
