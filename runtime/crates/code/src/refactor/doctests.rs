//! Finds a symbol in the examples of Rust's doc comments, which `cargo test` compiles.
//!
//! The examples of a file are shown to the index as a file of their own, in which each name has the
//! line and the column that it has in the comment.

use std::collections::BTreeMap;
use std::sync::Arc;

use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_grammars::Reference;
use workgate_workspace::text;

use super::word_offsets;
use crate::index::{
    Codebase, Confidence, FileId, FileOverlay, LogicalSymbol, OverlaidFile, ReferenceFinder,
};

/// A code block is an example in Rust if each word after its fence begins with one of these.
const RUST_ATTRIBUTES: [&str; 7] =
    ["rust", "no_run", "should_panic", "ignore", "edition", "compile_fail", "standalone_crate"];

/// Returns the references to a symbol in examples, each with the file whose comment has it.
pub(super) fn references_in_doctests(
    code: &Codebase,
    symbol: &LogicalSymbol,
    context: &CallContext,
) -> Result<Vec<(FileId, Reference, Confidence)>> {
    let is_rust = |file: &FileId| code.language(*file).name == "rust";
    if !is_rust(&symbol.main.file) {
        return Ok(Vec::new());
    }

    let name = code.name(symbol.main);
    let rust_files = code.files().filter(is_rust).map(|file| code.path(file));
    let mut overlay = FileOverlay::default();
    let mut commented_files = BTreeMap::new();
    for path in code.possible_holders(rust_files, name, context)? {
        let bytes = code.read(&path)?;
        let examples = examples_in(&text::readable(&bytes).unwrap_or_default());
        if word_offsets(&examples, name).next().is_some()
            && let Some(file) = code.id_of(&path)
            && let Some(stand_in) = path.join("doctests.rs")
        {
            overlay.0.insert(stand_in.clone(), OverlaidFile::Bytes(Arc::new(examples.into())));
            commented_files.insert(stand_in, file);
        }
    }
    if commented_files.is_empty() {
        return Ok(Vec::new());
    }

    let code = code.overlaid_with(&overlay);
    let found = ReferenceFinder::new(&code, context).incoming(symbol)?;
    let in_examples = found.into_iter().filter_map(|found| {
        let file = *commented_files.get(code.path(found.file))?;
        let has_the_name = code.facts(found.file).text(found.reference.name) == name;
        has_the_name.then_some((file, found.reference, found.confidence))
    });
    Ok(in_examples.collect())
}

/// Returns a text with as many lines as `source`, in which each example is a function's body.
fn examples_in(source: &str) -> String {
    let mut examples = String::new();
    // Within a code block, this says whether the block is Rust.
    let mut open_block = None;

    for (number, line) in source.lines().enumerate() {
        let trimmed = line.trim_start();
        let doc = trimmed.strip_prefix("///").or(trimmed.strip_prefix("//!")).map(str::trim_start);
        let fence = doc.and_then(|doc| doc.strip_prefix("```").or(doc.strip_prefix("~~~")));

        match (open_block, doc, fence) {
            (None, _, Some(attributes)) => {
                open_block = Some(is_rust_block(attributes));
                examples.push_str(&format!("fn example_{number}() {{"));
            }
            (Some(_), _, Some(_)) => {
                open_block = None;
                examples.push('}');
            }
            (Some(true), Some(doc), None) => {
                // A line that begins with `# ` is compiled, though it is not shown.
                let code = if doc == "#" { "" } else { doc.strip_prefix("# ").unwrap_or(doc) };
                let margin = line.chars().count() - code.chars().count();
                examples.extend([&" ".repeat(margin), code]);
            }
            _ => {}
        }
        examples.push('\n');
    }
    examples
}

fn is_rust_block(attributes: &str) -> bool {
    let mut words = attributes.split([',', ' ', '`', '~']).filter(|word| !word.is_empty());
    words.all(|word| RUST_ATTRIBUTES.iter().any(|known| word.starts_with(known)))
}
