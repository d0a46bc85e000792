//! Mends one statement of the form `from module import a, b as c`.
//!
//! An item may be a module of its own, which can move apart from the others. Such an item then gets
//! a statement of its own, above the old one.

use std::ops::Range;

use tree_sitter::Node;

use super::ModuleNames;
use super::moved_module::{MovedModule, append_name};
use crate::relocation::{Importer, StaleImport, TextEdit};

/// An item is one imported name as it has to be spelt after the move.
struct Item {
    bytes: Range<usize>,
    /// The module after `from`. It is empty for a top-level module, which needs a plain `import`.
    source: String,
    /// The name, with its `as` if it has one.
    text: String,
}

pub(super) fn check<'a>(
    importer: &Importer<'a>,
    statement: Node<'_>,
    names: &mut ModuleNames<'a>,
) -> Option<StaleImport> {
    let source = statement.child_by_field_name("module_name")?;
    let spelling = importer.text(source);
    let package = MovedModule::find(importer, spelling);

    let mut items = Vec::new();
    let mut stale_modules = Vec::new();
    let mut cursor = statement.walk();
    for node in
        statement.named_children(&mut cursor).filter(|node| *node != source && !node.is_extra())
    {
        let name = importer.text(node.child_by_field_name("name").unwrap_or(node));
        let bound_name =
            node.child_by_field_name("alias").map_or(name, |alias| importer.text(alias));

        let submodule = MovedModule::submodule(importer, spelling, name);
        if submodule.is_some() || package.is_none() {
            names.aliases.insert(bound_name, append_name(spelling, name));
        }
        let module = submodule.as_ref().or(package.as_ref());
        stale_modules
            .extend(module.filter(|module| module.is_stale()).map(MovedModule::leads_nowhere));

        let new_spelling = module.map_or(Some(spelling.to_owned()), MovedModule::present_spelling);
        items.push(new_spelling.map(|new_spelling| {
            let (source, new_name) = if submodule.is_some() {
                split_last_name(&new_spelling)
            } else {
                (&*new_spelling, name)
            };
            let text = match new_name {
                _ if new_name == name => importer.text(node).to_owned(),
                _ if new_name == bound_name => new_name.to_owned(),
                _ => format!("{new_name} as {bound_name}"),
            };
            Item { bytes: node.byte_range(), source: source.to_owned(), text }
        }));
    }
    if stale_modules.is_empty() {
        return None;
    }

    let items: Option<Vec<Item>> = items.into_iter().collect();
    let edits = items.map(|items| rewrite(importer, statement, source, &items)).unwrap_or_default();
    let leads_nowhere = stale_modules.contains(&true);
    Some(StaleImport { offset: statement.start_byte(), leads_nowhere, edits, remark: None })
}

/// Keeps the statement for the items whose source it has, or else for the first item's source.
fn rewrite(
    importer: &Importer<'_>,
    statement: Node<'_>,
    source: Node<'_>,
    items: &[Item],
) -> Vec<TextEdit> {
    let sources = || items.iter().map(|item| item.source.as_str()).filter(|each| !each.is_empty());
    let kept_source = sources().find(|each| *each == importer.text(source)).or(sources().next());
    let (kept, leaving): (Vec<_>, Vec<_>) =
        (0..items.len()).partition(|index| Some(&*items[*index].source) == kept_source);

    let before = &importer.source[..statement.start_byte()];
    let indent = before.rsplit('\n').next().unwrap_or_default();
    let begins_its_line = indent.trim().is_empty();
    let separator = if begins_its_line { format!("\n{indent}") } else { "; ".to_owned() };
    let mut new_statements = leaving.iter().map(|index| items[*index].as_statement());

    let Some(kept_source) = kept_source else {
        let text = new_statements.collect::<Vec<_>>().join(&separator);
        return vec![TextEdit { bytes: statement.byte_range(), text }];
    };

    // A comment such as `# noqa` is about the items of its line, and so goes along with them.
    let mut above = String::new();
    for index in &leaving {
        let comment = comment_after(importer, items[*index].bytes.end).filter(|_| begins_its_line);
        above.extend([
            &new_statements.next().unwrap_or_default(),
            comment.unwrap_or(""),
            &separator,
        ]);
    }

    let start = statement.start_byte();
    vec![
        TextEdit { bytes: start..start, text: above },
        TextEdit { bytes: source.byte_range(), text: kept_source.to_owned() },
        shorten_list(importer, items, &kept),
    ]
}

/// Returns the edit that leaves the `kept` items, each with the text that followed it.
fn shorten_list(importer: &Importer<'_>, items: &[Item], kept: &[usize]) -> TextEdit {
    let last = &items[items.len() - 1];
    let mut bytes = items[0].bytes.start..last.bytes.end;

    let mut text = String::new();
    for (position, &index) in kept.iter().enumerate() {
        text.push_str(&items[index].text);
        let Some(next) = items.get(index + 1) else { break };
        let gap = &importer.source[items[index].bytes.end..next.bytes.start];
        if position + 1 < kept.len() {
            text.push_str(&gap.replace("\r\n", "\n"));
            continue;
        }

        // With an item on each line, the lines after the last kept one go whole.
        let rest_of_line = importer.source[last.bytes.end..].lines().next().unwrap_or_default();
        let ends_its_line = rest_of_line.trim_start_matches([',', ' ']).starts_with('#')
            || rest_of_line.trim_start_matches([',', ' ']).is_empty();
        if gap.contains('\n') && !gap.contains('\\') && ends_its_line {
            text.push_str(gap.lines().next().unwrap_or_default());
            bytes.end += rest_of_line.len();
        }
    }
    TextEdit { bytes, text }
}

impl Item {
    fn as_statement(&self) -> String {
        match &*self.source {
            "" => format!("import {}", self.text),
            source => format!("from {source} import {}", self.text),
        }
    }
}

/// Returns the comment at the end of the line that holds an offset, with the spaces before it.
fn comment_after<'a>(importer: &Importer<'a>, offset: usize) -> Option<&'a str> {
    let line = importer.source[offset..].lines().next()?;
    let code = &line[..line.find('#')?];
    (!code.contains(';')).then(|| &line[code.trim_end().len()..])
}

/// Splits `a.b.c` into `a.b` and `c`, and `..c` into `..` and `c`.
fn split_last_name(spelling: &str) -> (&str, &str) {
    let name = spelling.rsplit('.').next().unwrap_or(spelling);
    let start = &spelling[..spelling.len() - name.len()];
    let is_only_dots = start.chars().all(|letter| letter == '.');
    (if is_only_dots { start } else { &start[..start.len() - 1] }, name)
}
