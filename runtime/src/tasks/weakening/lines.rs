//! Cuts a text into lines of code that are the same however a formatter has wrapped them.

use std::sync::LazyLock;

use regex::Regex;

use super::rules::is_comment;

/// Matches a bracket, or a string, whose brackets do not count.
static BRACKET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|[()\[\]]"#).expect("the pattern is valid")
});

/// Returns the lines that are neither empty, in a comment nor under `#if 0`, with each wrapped
/// one joined up.
pub fn lines_of_code(text: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    let mut open_brackets = 0;
    let mut is_in_comment = false;
    let mut is_compiled_out = false;
    for line in text.lines() {
        let was_in_comment = is_in_comment;
        is_in_comment =
            (is_in_comment || line.trim_start().starts_with("/*")) && !line.contains("*/");
        is_compiled_out = (is_compiled_out || line.starts_with("#if 0")) && !line.starts_with("#e");
        if was_in_comment || is_compiled_out || is_comment(line) || line.trim().is_empty() {
            continue;
        }

        match lines.last_mut().filter(|last| open_brackets > 0 && goes_on_in(last, line)) {
            Some(last) => {
                last.push(' ');
                last.push_str(line.trim());
            }
            None => {
                open_brackets = 0;
                lines.push(line.trim_end().to_owned());
            }
        }
        for found in BRACKET.find_iter(line).map(|found| found.as_str()) {
            open_brackets += i32::from(matches!(found, "(" | "["));
            open_brackets -= i32::from(matches!(found, ")" | "]"));
        }
    }
    lines
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub fn is_attribute(line: &str) -> bool {
    ["@", "#[", "["].iter().any(|start| line.trim_start().starts_with(start))
}

/// Whether a line with an open bracket goes on in the next. One that opens a function does not.
fn goes_on_in(line: &str, next: &str) -> bool {
    let opens_a_function = line.ends_with(") {") || line.ends_with("=> {") || line.ends_with("){");
    let is_inside =
        indentation(next) > indentation(line) || next.trim_start().starts_with([')', ']', '}']);
    is_inside && !opens_a_function
}
