//! Works around the gaps in the TypeScript grammar.
//!
//! The grammar cannot parse some valid code, and loses whole declarations to it. So the parser is
//! given a text of the same length that avoids those forms, and that means the same to the index.

use std::ops::Range;

use crate::syntax::PreprocessedSource;

/// After `in` or `out`, one of these shows that the word is a variable, as in `[a, out as T]`.
const WORD_OPERATORS: [&str; 5] = ["as ", "in ", "instanceof ", "satisfies ", "extends "];

/// Returns the source with the forms that the grammar lacks rewritten, or `None` if it has none.
pub fn preprocess(source: &str) -> Option<PreprocessedSource> {
    // Most files need no change, so the source is copied only for the first one.
    let mut preprocessed: Option<PreprocessedSource> = None;
    let mut overwrite = |bytes: Range<usize>, filler: u8| {
        let copy = preprocessed.get_or_insert_with(|| PreprocessedSource::unchanged(source));
        copy.text[bytes].fill(filler);
    };

    for (offset, _) in source.match_indices(['<', ',', '`', '*']) {
        if let Some(modifiers) = variance_modifiers_after(source, offset) {
            overwrite(modifiers, b' ');
        }
        if starts_generic_signature(source, offset) {
            // The semicolon takes the place of the last byte of the indentation.
            overwrite(offset - 1..offset, b';');
        }
        // The grammar knows `export *`, but not `export type *`.
        if source[..=offset].ends_with("export type *") {
            overwrite(offset - "type ".len()..offset, b' ');
        }
        // In a template that is a type, the grammar takes an escaped backtick for the end.
        if is_escaped_backtick(source, offset) {
            overwrite(offset - 1..offset + 1, b'_');
        }
    }
    preprocessed
}

/// Returns the bytes of `in` and `out` before a type parameter, as in `Box<in out T>`. `offset` is
/// that of the `<` or `,` before them.
fn variance_modifiers_after(source: &str, offset: usize) -> Option<Range<usize>> {
    let parameter = source[offset..].strip_prefix(['<', ','])?.trim_start();
    let rest = parameter.strip_prefix("in ").unwrap_or(parameter);
    let rest = rest.strip_prefix("out ").unwrap_or(rest);

    let has_modifiers = rest.len() < parameter.len()
        && rest.starts_with(char::is_alphabetic)
        && !WORD_OPERATORS.iter().any(|operator| rest.starts_with(operator));
    has_modifiers.then(|| source.len() - parameter.len()..source.len() - rest.len())
}

/// Whether the `<` at `offset` starts an indented line, after a line that lacks a semicolon:
///
/// ```text
/// interface Parser {
///   (text: string): Node
///   <T>(text: string): T
/// }
/// ```
///
/// The grammar takes such a `<T>` for type arguments of the line before it, unless a semicolon is
/// put between them. Lines of JSX start in the same way, but there a semicolon is just more text.
fn starts_generic_signature(source: &str, offset: usize) -> bool {
    let (before, after) = source.split_at(offset);
    let Some(inside) = after.strip_prefix('<') else { return false };
    if !inside.starts_with(|first: char| first.is_alphabetic() || matches!(first, '\r' | '\n')) {
        return false;
    }

    let starts_indented_line =
        !before.ends_with('\n') && before.trim_end_matches([' ', '\t']).ends_with('\n');
    if !starts_indented_line {
        return false;
    }

    // The code before the line must end in the way that a type or a value can.
    let code = without_trailing_comments(before);
    !code.ends_with("=>")
        && code.ends_with(|last: char| last.is_alphanumeric() || "_>])}\"'".contains(last))
}

fn is_escaped_backtick(source: &str, offset: usize) -> bool {
    let backslashes = source[..offset].bytes().rev().take_while(|byte| *byte == b'\\');
    source[offset..].starts_with('`') && backslashes.count() % 2 == 1
}

/// Removes the whitespace and the comments with which a text ends.
fn without_trailing_comments(text: &str) -> &str {
    let mut code = text.trim_end();
    while let Some(comment_start) = start_of_trailing_comment(code) {
        code = code[..comment_start].trim_end();
    }
    code
}

/// Returns the offset of the block comment that ends a text, or of its last line if that is a `//`
/// comment.
fn start_of_trailing_comment(text: &str) -> Option<usize> {
    if let Some(before_end) = text.strip_suffix("*/") {
        // An example in a doc comment may have comments of its own, in lines that start with `*`.
        let mut openings = before_end.rmatch_indices("/*").map(|(offset, _)| offset);
        return openings.find(|offset| {
            let line = before_end[..*offset].rsplit('\n').next().unwrap_or_default();
            !line.trim_start().starts_with('*')
        });
    }

    let line_start = text.rfind('\n').map_or(0, |newline| newline + 1);
    text[line_start..].trim_start().starts_with("//").then_some(line_start)
}
