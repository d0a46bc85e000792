//! Gives new code the indentation of the place where it goes.

/// Moves `content` so that its first line has the indentation `indent`. If the file `uses_tabs`,
/// the content's own levels of spaces become tabs. The result has no blank lines around it, and has
/// `\n` between its lines.
pub(crate) fn reindented(content: &str, indent: &str, uses_tabs: bool) -> String {
    let lines: Vec<_> =
        content.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
    let old_indent = lines.first().map_or("", |first| indent_of(first));
    let spaces_per_tab = if uses_tabs { spaces_per_level(&lines, old_indent) } else { None };

    let mut moved = Vec::new();
    for &line in &lines {
        if line.trim().is_empty() {
            moved.push(String::new());
        } else if let Some(relative) = line.strip_prefix(old_indent) {
            let relative = match spaces_per_tab {
                Some(width) => indented_with_tabs(relative, width),
                None => relative.to_owned(),
            };
            moved.push(format!("{indent}{relative}"));
        } else {
            // Only text in a string stands further left than its definition, so it must not move.
            moved.push(line.to_owned());
        }
    }
    moved.join("\n")
}

/// Returns the spaces and tabs with which a line begins.
pub(crate) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Guesses the width of one level of indentation. It is the smallest number of spaces, above one,
/// by which a line goes beyond `base_indent`.
fn spaces_per_level(lines: &[&str], base_indent: &str) -> Option<usize> {
    let relative_lines = lines.iter().filter_map(|line| line.strip_prefix(base_indent));
    relative_lines.map(leading_spaces).filter(|spaces| *spaces > 1).min()
}

fn indented_with_tabs(line: &str, spaces_per_tab: usize) -> String {
    let tabs = leading_spaces(line) / spaces_per_tab;
    format!("{}{}", "\t".repeat(tabs), &line[tabs * spaces_per_tab..])
}

fn leading_spaces(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
