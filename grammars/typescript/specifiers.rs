//! Finds the places where a file names another by a string: in imports, in the calls that load or
//! mock a module, in comments that TypeScript reads, and in a component's markup.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::parse::visit;
use crate::relocation::Importer;

/// Matches the functions whose first argument names a module or a file.
static LOADER: LazyLock<Regex> = LazyLock::new(|| {
    let loaders = r"import|require(\.resolve|\.context)?|import\.meta\.(resolve|glob)|URL";
    let mocks = r"(jest|vi)\.(\w*[mM]ock\w*|(require|import)Actual)|mock\.module|proxyquire";
    Regex::new(&format!("^({loaders}|{mocks})$")).expect("the pattern is valid")
});

/// Matches a path in `/// <reference path="…">`, and in the imports of JSDoc.
static PATH_IN_COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:<reference\s+path\s*=\s*|\bimport\(\s*|@import\s.*\bfrom\s+)["']([^"'\n]+)"#)
        .expect("the pattern is valid")
});

/// Matches a path in a component's tags and styles. A bare name there is a URL, and no module.
static PATH_IN_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r#"\ssrc=["']|@(?:import|use|forward)\s+["']|\b(?:url|import|require)\(\s*["']?"#;
    Regex::new(&format!(r#"(?:{starts})((?:\.\.?|[@~]|\$lib)/[^"'\s){{]+)"#))
        .expect("the pattern is valid")
});

/// A specifier is the text of one string that names a file, without its quotes.
pub(super) struct Specifier {
    pub bytes: Range<usize>,
    /// Whether the rest of the path is computed or is a glob, so that this is only its folder.
    pub is_partial: bool,
}

pub(super) fn specifiers_in(importer: &Importer<'_>) -> Vec<Specifier> {
    let mut strings = Vec::new();
    visit(importer.parsed.root(), |node| {
        strings.extend(strings_named_by(importer, node));
        true
    });
    let mut specifiers: Vec<_> =
        strings.into_iter().filter_map(|string| specifier_in(importer, string)).collect();

    let mut add_matches = |pattern: &Regex, region: Range<usize>| {
        let found = pattern.captures_iter(&importer.source[region.clone()]);
        for path in found.filter_map(|groups| groups.get(1)) {
            let bytes = region.start + path.start()..region.start + path.end();
            specifiers.push(Specifier { bytes, is_partial: false });
        }
    };
    for comment in &importer.parsed.comments {
        add_matches(&PATH_IN_COMMENT, comment.clone());
    }
    if importer.language.is_component() {
        let mut markup_start = 0;
        for script in importer.language.scripts(importer.source) {
            add_matches(&PATH_IN_MARKUP, markup_start..script.bytes.start);
            markup_start = script.bytes.end;
        }
        add_matches(&PATH_IN_MARKUP, markup_start..importer.source.len());
    }
    specifiers
}

/// Returns the expressions by which a node names modules.
fn strings_named_by<'a>(importer: &Importer<'_>, node: Node<'a>) -> Vec<Node<'a>> {
    let named = match node.kind() {
        "import_statement" | "export_statement" | "import_require_clause" => {
            node.child_by_field_name("source")
        }
        // This is `declare module "./store"`.
        "module" => node.child_by_field_name("name"),
        "call_expression" | "new_expression" => loaded_by(importer, node),
        _ => None,
    };
    match named {
        Some(list) if list.kind() == "array" => list.named_children(&mut list.walk()).collect(),
        other => Vec::from_iter(other),
    }
}

fn loaded_by<'a>(importer: &Importer<'_>, call: Node<'a>) -> Option<Node<'a>> {
    let callee = call.child_by_field_name("function").or(call.child_by_field_name("constructor"));
    let callee = importer.text(callee?);
    let arguments = call.child_by_field_name("arguments").filter(|_| LOADER.is_match(callee))?;
    if callee == "URL" && !importer.text(arguments).contains("import.meta.url") {
        return None;
    }
    arguments.named_children(&mut arguments.walk()).find(|argument| !argument.is_extra())
}

/// Reads `"./a"`, and the folder with which `"./pages/" + name` or `"./pages/*.vue"` begins.
fn specifier_in(importer: &Importer<'_>, expression: Node<'_>) -> Option<Specifier> {
    let mut string = expression;
    while string.kind() == "binary_expression" {
        string = string.child_by_field_name("left")?;
    }
    if !matches!(string.kind(), "string" | "template_string") {
        return None;
    }

    let quoted = importer.text(string);
    let text = quoted.get(1..quoted.len().checked_sub(1)?)?.trim_start_matches('!');
    let start = string.end_byte() - 1 - text.len();
    let fixed_length =
        [text.find('*'), text.find("${"), text.find('{')].into_iter().flatten().min();

    let is_partial = fixed_length.is_some() || string != expression;
    let length = if is_partial {
        text[..fixed_length.unwrap_or(text.len())].rfind('/')?
    } else {
        text.len()
    };
    Some(Specifier { bytes: start..start + length, is_partial })
}
