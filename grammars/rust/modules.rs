//! Reads Rust's `mod` and `use` statements, and finds the files that they name.

use crate::extract::Extractor;
use crate::layout::{ProjectLayout, first_existing, folder_of, folders_above, join};
use crate::syntax::ChildSelector::{First, Last};
use crate::tree::Node;
use crate::{Expr, ExprId, Usage};

/// A file with one of these names is the module of its folder, so its child modules lie beside it.
const FOLDER_MODULE_FILES: [&str; 3] = ["mod.rs", "lib.rs", "main.rs"];

/// Reads `mod name;` as an import of the module's file.
pub fn read_mod<'a>(extractor: &mut Extractor<'a>, statement: Node<'a>) {
    let Some(name) = statement.field("name") else { return };
    let name_text = extractor.text(name);

    // Inside `mod a { mod b { … } }`, the file lies in the folder `a/b`.
    let folder = match extractor.module_at(name.start_byte()) {
        Some(id) => extractor.facts.full_name(id).replace('.', "/") + "/",
        None => String::new(),
    };
    let file = path_attribute_of(extractor, statement).unwrap_or(name_text);

    let module = extractor.module_expr(&format!("./{folder}{file}"));
    extractor.ignore(statement);
    extractor.add_import(statement, Some(name_text), module);
}

/// Records the imports in one part of a `use` statement. In `use a::{b as c}`, the part `b` has the
/// `prefix` `a` and the `alias` `c`.
pub fn read_use_tree<'a>(
    extractor: &mut Extractor<'a>,
    tree: Node<'a>,
    prefix: Option<ExprId>,
    alias: Option<Node<'a>>,
) {
    let path = tree.field("path");
    match (tree.kind(), path) {
        ("use_list", _) => {
            for item in tree.children() {
                read_use_tree(extractor, item, prefix, None);
            }
        }
        ("use_as_clause", Some(path)) => {
            read_use_tree(extractor, path, prefix, tree.field("alias"));
        }
        ("scoped_use_list", _) => {
            let prefix = extend_prefix(extractor, prefix, path);
            if let Some(list) = Last.of(tree) {
                read_use_tree(extractor, list, prefix, None);
            }
        }
        ("use_wildcard", _) => {
            if let Some(module) = extend_prefix(extractor, prefix, First.of(tree)) {
                extractor.add_import(tree, None, module);
            }
        }
        _ => {
            let target = read_path(extractor, tree, prefix);
            if let Some(name) = bound_name(extractor, tree, alias) {
                extractor.add_import(tree, Some(name), target);
            }
        }
    }
}

/// Returns the module that `crate`, `self` or `super` names, either after a prefix or at the start
/// of a path. Returns `None` for any other word.
pub fn lower_path_keyword<'a>(
    extractor: &mut Extractor<'a>,
    word: Node<'a>,
    prefix: Option<ExprId>,
) -> Option<ExprId> {
    let start = match prefix {
        Some(prefix) => prefix,
        None => extractor.own_module_at(word.start_byte()),
    };
    match extractor.text(word) {
        "crate" | "$crate" => Some(extractor.module_expr("crate")),
        "self" => Some(start),
        "super" => Some(extractor.intern(Expr::ParentModule(start))),
        _ => None,
    }
}

/// Returns the file of a module, which is spelt in one of these ways:
///
/// | `module` | means |
/// |---|---|
/// | `..` | the parent of the module `from` |
/// | `crate` | the root of the crate that has `from` |
/// | `./file.rs` | the file that a `#[path]` attribute names |
/// | `./child` | the file of `mod child;` |
/// | any other name | the library crate of that name |
pub fn locate(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let children_folder =
        if is_folder_module(from) { folder_of(from) } else { from.trim_end_matches(".rs") };

    match module {
        ".." => locate_module_of_folder(folder_of(children_folder), layout),
        "crate" => locate_crate_root(from, layout),
        _ if module.ends_with(".rs") => first_existing([join(folder_of(from), module)], layout),
        _ if module.starts_with("./") => {
            // A test or an example is a crate's root whatever its name, so its children may lie
            // beside it too.
            let paths = [join(children_folder, module), join(folder_of(from), module)];
            let files = paths.iter().flat_map(|path| [format!("{path}.rs"), join(path, "mod.rs")]);
            first_existing(files, layout)
        }
        _ => {
            let manifests = layout.files_ending("Cargo.toml");
            let roots = manifests.iter().filter_map(|path| library_root(path, module, layout));
            first_existing(roots, layout)
        }
    }
}

/// Returns the value of the `#[path = "…"]` attribute before a statement.
fn path_attribute_of<'a>(extractor: &Extractor<'a>, statement: Node<'a>) -> Option<&'a str> {
    let preceding =
        std::iter::successors(statement.previous_sibling(), |node| node.previous_sibling());
    let mut attributes = preceding.take_while(|node| node.kind() == "attribute_item");
    attributes.find_map(|node| extractor.text(node).strip_prefix("#[path")?.split('"').nth(1))
}

/// Returns the name that a path in a `use` statement binds, which is its alias or its last name.
fn bound_name<'a>(
    extractor: &Extractor<'a>,
    path: Node<'a>,
    alias: Option<Node<'a>>,
) -> Option<&'a str> {
    let named_by = match alias {
        Some(alias) => alias,
        // `use a::b::{self}` binds `b`.
        None if path.kind() == "self" => path.parent()?.parent()?.field("path")?,
        None => path,
    };
    extractor.text(named_by).rsplit("::").next()
}

/// Returns a prefix with a path appended to it, or the prefix alone if there is no path.
fn extend_prefix<'a>(
    extractor: &mut Extractor<'a>,
    prefix: Option<ExprId>,
    path: Option<Node<'a>>,
) -> Option<ExprId> {
    match path {
        Some(path) => Some(read_path(extractor, path, prefix)),
        None => prefix,
    }
}

/// Returns what a path means after a prefix, and records each name in the path as a reference.
fn read_path<'a>(extractor: &mut Extractor<'a>, path: Node<'a>, prefix: Option<ExprId>) -> ExprId {
    let prefix = extend_prefix(extractor, prefix, path.field("path"));
    let last = path.field("name").unwrap_or(path);
    if let Some(module) = lower_path_keyword(extractor, last, prefix) {
        return module;
    }

    let name = extractor.text(last);
    let target = match prefix {
        Some(prefix) => extractor.member_expr(prefix, name),
        None => extractor.free_name(name, last.start_byte()),
    };
    extractor.add_reference(last.byte_range(), Usage::Import, target);
    target
}

fn is_folder_module(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|file_name| FOLDER_MODULE_FILES.contains(&file_name))
}

/// Finds the module whose children lie in a folder.
fn locate_module_of_folder(folder: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let beside = format!("{folder}.rs");
    let inside = FOLDER_MODULE_FILES.map(|file_name| join(folder, file_name));
    first_existing(std::iter::once(beside).chain(inside), layout)
}

/// Finds the nearest `lib.rs` or `main.rs` above a file. If there is none, the file is taken to be
/// a crate's root itself.
fn locate_crate_root(from: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let mut candidates = Vec::new();
    if is_folder_module(from) && !from.ends_with("mod.rs") {
        candidates.push(from.to_owned());
    }

    // A program in `src/bin` is a crate of its own, so the search must not reach `src/lib.rs`.
    for folder in folders_above(from).take_while(|folder| !folder.ends_with("src/bin")) {
        candidates.push(join(folder, "lib.rs"));
        candidates.push(join(folder, "main.rs"));
    }

    // The modules of `tests/name.rs` may lie in `tests/name`.
    let is_beside_root = |folder: &&str| ends_with_target_folder(folder_of(folder));
    candidates
        .extend(folders_above(from).filter(is_beside_root).map(|folder| format!("{folder}.rs")));

    candidates.push(from.to_owned());
    first_existing(candidates, layout)
}

/// Whether each file directly in a folder is the root of a crate.
fn ends_with_target_folder(folder: &str) -> bool {
    matches!(folder.rsplit('/').next(), Some("tests" | "benches" | "examples" | "bin"))
}

/// Returns the root file of the library that a `Cargo.toml` describes, if it has this crate name.
fn library_root(
    manifest_path: &str,
    crate_name: &str,
    layout: &dyn ProjectLayout,
) -> Option<String> {
    // Most manifests are for other crates, and a search of the text is much cheaper than parsing.
    let text = layout.manifest(manifest_path)?;
    if !text.replace('-', "_").replace('\'', "\"").contains(&format!("\"{crate_name}\"")) {
        return None;
    }

    let manifest: toml::Table = text.parse().ok()?;
    let setting = |table: &str, key: &str| manifest.get(table)?.get(key)?.as_str();
    let library_name = setting("lib", "name").or(setting("package", "name"))?;
    if library_name.replace('-', "_") != crate_name {
        return None;
    }

    let root = setting("lib", "path").unwrap_or("src/lib.rs");
    Some(join(folder_of(manifest_path), root))
}
