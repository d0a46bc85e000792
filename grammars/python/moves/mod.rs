//! Mends the imports of Python after a move.
//!
//! A relative import stays relative while both files are in one package. A module whose name
//! changes is imported under its old name with `as`, so that nothing else in the importer changes,
//! nor in the code that takes the name from there. Only dotted paths, as after `import a.b`, are
//! spelt anew where they are used.

mod from_import;
mod moved_module;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use self::moved_module::MovedModule;
use crate::layout::below;
use crate::parse::visit;
use crate::relocation::{Importer, StaleImport, TextEdit};

/// A call of a function whose name has one of these endings imports the path in its first argument.
const IMPORTING_FUNCTIONS: [&str; 10] = [
    "import_module",
    "__import__",
    "import_string",
    "importorskip",
    "find_spec",
    "patch",
    "patch.dict",
    "patch.multiple",
    "monkeypatch.setattr",
    "monkeypatch.delattr",
];

/// These are the names of a file that stand for modules.
#[derive(Default)]
struct ModuleNames<'a> {
    /// The names that will still mean their module, with the way in which the import spelt it.
    aliases: HashMap<&'a str, String>,
    /// The first names of dotted imports, such as `a` for `import a.b`.
    old_roots: HashSet<&'a str>,
    /// The first names that plain imports bind once they are mended.
    new_roots: HashSet<String>,
}

pub fn find_stale_imports(importer: &Importer<'_>) -> Vec<StaleImport> {
    let mut names = ModuleNames::default();
    let mut stale = Vec::new();
    let mut paths = Vec::new();

    visit(importer.parsed.root(), |node| {
        match node.kind() {
            "import_statement" => {
                for item in node.children_by_field_name("name", &mut node.walk()) {
                    stale.extend(check_plain_import(importer, item, &mut names));
                }
            }
            "import_from_statement" => stale.extend(from_import::check(importer, node, &mut names)),
            "assignment" => stale.extend(check_exported_names(importer, node)),
            "call" => stale.extend(check_importing_call(importer, node)),
            "attribute" => {
                if let Some(path) = names_in_path(node) {
                    paths.push(path);
                    return false;
                }
            }
            _ => {}
        }
        true
    });

    keep_roots_in_use(importer, &paths, &mut names, &mut stale);
    stale.extend(paths.iter().filter_map(|path| check_use(importer, path, &names)));
    stale
}

/// Once `import a.b` has become `import c.b`, a use such as `a.other` needs an import of `a`.
fn keep_roots_in_use(
    importer: &Importer<'_>,
    paths: &[Vec<Range<usize>>],
    names: &mut ModuleNames<'_>,
    stale: &mut [StaleImport],
) {
    let text_of = |bytes: &Range<usize>| &importer.source[bytes.clone()];
    for path in paths {
        let root = text_of(&path[0]);
        let is_unbound = names.old_roots.contains(root) && !names.new_roots.contains(root);
        let stays = || {
            MovedModule::innermost(importer, root, path[1..].iter().map(text_of))
                .and_then(|(module, _)| module.present_spelling())
                .is_some_and(|spelling| first_name(&spelling) == root)
        };
        let is_its_import = |edit: &&mut TextEdit| {
            let before = importer.source[..edit.bytes.start].trim_end();
            let after = importer.source[edit.bytes.end..].trim_start();
            first_name(text_of(&edit.bytes)) == root
                && (before.ends_with("import") || before.ends_with(','))
                && !after.starts_with("as ")
        };

        if is_unbound
            && stays()
            && let Some(edit) =
                stale.iter_mut().flat_map(|import| &mut import.edits).find(is_its_import)
        {
            edit.text = format!("{root}, {}", edit.text);
            names.new_roots.insert(root.to_owned());
        }
    }
}

/// Checks a package's `__all__`, in which a name that nothing binds stands for a module.
fn check_exported_names(importer: &Importer<'_>, assignment: Node<'_>) -> Option<StaleImport> {
    let target = importer.text(assignment.child_by_field_name("left")?);
    let list = assignment.child_by_field_name("right").filter(|_| target == "__all__")?;
    let string = list.named_children(&mut list.walk()).find(|string| {
        let name = importer.text(*string).trim_matches(['"', '\'']);
        MovedModule::submodule(importer, ".", name).is_some_and(|module| module.is_stale())
            && !has_variable(importer, name)
    })?;
    let is_package = importer.old_path.ends_with("__init__.py");
    is_package.then(|| StaleImport::unmendable(string.start_byte(), "`__all__` names the module"))
}

/// Whether the file has this name other than in a dotted path or a plain `import`.
fn has_variable(importer: &Importer<'_>, name: &str) -> bool {
    let mut is_found = false;
    visit(importer.parsed.root(), |node| {
        is_found |= node.kind() == "identifier" && importer.text(node) == name;
        let is_path = node.kind() == "attribute" && names_in_path(node).is_some();
        !is_found && !is_path && node.kind() != "import_statement"
    });
    is_found
}

/// Checks one item of `import a.b, c as d`.
fn check_plain_import<'a>(
    importer: &Importer<'a>,
    item: Node<'_>,
    names: &mut ModuleNames<'a>,
) -> Option<StaleImport> {
    let path = item.child_by_field_name("name").unwrap_or(item);
    let spelling = importer.text(path);
    let module = MovedModule::find(importer, spelling).filter(MovedModule::is_stale);
    let mut new_spelling = module.as_ref().and_then(MovedModule::respell);

    if let Some(alias) = item.child_by_field_name("alias") {
        names.aliases.insert(importer.text(alias), spelling.to_owned());
    } else if spelling.contains('.') {
        new_spelling.take_if(|new| {
            first_name(new) != first_name(spelling) && has_variable(importer, first_name(new))
        });
        names.old_roots.insert(first_name(spelling));
        names.new_roots.insert(first_name(new_spelling.as_deref().unwrap_or(spelling)).to_owned());
    } else {
        names.aliases.insert(spelling, spelling.to_owned());
        names.new_roots.extend(module.is_none().then(|| spelling.to_owned()));
        new_spelling = new_spelling.map(|new| format!("{new} as {spelling}"));
    }
    Some(StaleImport::respelt(path.byte_range(), module?.leads_nowhere(), new_spelling))
}

/// Checks the string in a call such as `import_module("a.b")` or `mock.patch("a.b.name")`.
fn check_importing_call(importer: &Importer<'_>, call: Node<'_>) -> Option<StaleImport> {
    let function = importer.text(call.child_by_field_name("function")?);
    let is_named = |name: &&str| {
        function.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'))
    };
    IMPORTING_FUNCTIONS.into_iter().find(is_named)?;

    let string = call.child_by_field_name("arguments")?.named_child(0)?;
    let content = string.named_child(1).filter(|content| content.kind() == "string_content")?;
    let (first, rest) =
        importer.text(content).split_once('.').unwrap_or((importer.text(content), ""));
    if first.is_empty() || importer.text(content).contains(['/', ' ']) {
        return None;
    }

    let (module, _) = MovedModule::innermost(importer, first, rest.split('.'))?;
    let bytes = content.start_byte()..content.start_byte() + module.spelling.len();
    module.is_stale().then(|| StaleImport::respelt(bytes, module.leads_nowhere(), module.respell()))
}

/// Checks a use such as `a.b.save`, in which a name after the first may be a module too.
fn check_use(
    importer: &Importer<'_>,
    path: &[Range<usize>],
    names: &ModuleNames<'_>,
) -> Option<StaleImport> {
    let text_of = |bytes: &Range<usize>| &importer.source[bytes.clone()];
    let first = text_of(&path[0]);
    let is_absolute = names.old_roots.contains(first);
    let start = if is_absolute { first } else { names.aliases.get(first)? };

    let (module, depth) = MovedModule::innermost(importer, start, path[1..].iter().map(text_of))?;
    let old_names: Vec<_> = path[..=depth].iter().map(text_of).collect();

    let new_spelling = if is_absolute {
        module.present_spelling().filter(|new| names.new_roots.contains(first_name(new)))
    } else if depth == 0 {
        return None;
    } else {
        let new_start = MovedModule::find(importer, start)?.new_path?;
        let rest = module.new_path.as_ref().and_then(|new_path| below(new_path, &new_start));
        rest.map(|rest| format!("{first}.{}", rest.replace('/', ".")))
    };

    let bytes = path[0].start..path[depth].end;
    (new_spelling != Some(old_names.join(".")))
        .then(|| StaleImport::respelt(bytes, module.leads_nowhere(), new_spelling))
}

/// Returns the names in `a.b.c`, or `None` if it begins with anything but a name.
fn names_in_path(attribute: Node<'_>) -> Option<Vec<Range<usize>>> {
    let mut names = Vec::new();
    let mut object = attribute;
    while object.kind() == "attribute" {
        names.push(object.child_by_field_name("attribute")?.byte_range());
        object = object.child_by_field_name("object")?;
    }
    names.push(object.byte_range());
    names.reverse();
    (object.kind() == "identifier").then_some(names)
}

fn first_name(dotted: &str) -> &str {
    dotted.split('.').next().unwrap_or(dotted)
}
