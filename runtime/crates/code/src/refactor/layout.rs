//! Gives new code the indentation of the place where it goes.

/// Without blank lines around it, and with `\n` between its lines.
pub fn reindented(content: &str, indent: &str, uses_tabs: bool) -> String {
    let lines: Vec<_> =
        content.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
    let own = lines.first().map_or("", |first| indent_of(first));
    let relative = |line: &&'_ str| line.strip_prefix(own).map(str::to_owned);
    let levels = lines
        .iter()
        .filter_map(relative)
        .map(|line| line.len() - line.trim_start_matches(' ').len());
    let step = levels.filter(|spaces| uses_tabs && *spaces > 1).min();

    let moved = lines.iter().map(|line| match relative(line) {
        _ if line.trim().is_empty() => String::new(),
        // Only text in a string stands further left than its definition.
        None => (*line).to_owned(),
        Some(line) => {
            let spaces = line.len() - line.trim_start_matches(' ').len();
            let (tabs, width) = step.map_or((0, 0), |step| (spaces / step, step));
            format!("{indent}{}{}", "\t".repeat(tabs), &line[tabs * width..])
        }
    });
    moved.collect::<Vec<_>>().join("\n")
}

pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
