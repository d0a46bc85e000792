//! `mod` and `use`, and the files that they name.

use crate::extract::Extraction;
use crate::layout::{Layout, first_file, folder_of, folders_above, join};
use crate::syntax::Part;
use crate::tree::Node;
use crate::{Expr, ExprId, Usage};

const MODULE_ROOTS: [&str; 3] = ["mod.rs", "lib.rs", "main.rs"];

pub fn read_module<'a>(file: &mut Extraction<'a>, statement: Node<'a>) -> Option<()> {
    let name = statement.field("name")?;
    let attributes = std::iter::successors(statement.previous(), |next| next.previous());
    let explicit = attributes
        .take_while(|before| before.kind() == "attribute_item")
        .find_map(|attribute| file.text(attribute).strip_prefix("#[path")?.split('"').nth(1));
    let inline = file
        .module_at(name.start_byte())
        .map(|id| file.facts.full_name(id).replace('.', "/") + "/");

    let spelling =
        format!("./{}{}", inline.unwrap_or_default(), explicit.unwrap_or(file.text(name)));
    let module = file.module(&spelling);
    file.ignore(statement);
    file.import(statement, Some(file.text(name)), module);
    Some(())
}

pub fn read_use<'a>(
    file: &mut Extraction<'a>,
    tree: Node<'a>,
    prefix: Option<ExprId>,
    alias: Option<Node<'a>>,
) {
    let path = tree.field("path");
    match (tree.kind(), path) {
        ("use_list", _) => tree.children().for_each(|item| read_use(file, item, prefix, None)),
        ("use_as_clause", Some(path)) => read_use(file, path, prefix, tree.field("alias")),
        ("scoped_use_list", _) => {
            let prefix = path.map(|path| follow(file, path, prefix)).or(prefix);
            Part::Last.of(tree).into_iter().for_each(|list| read_use(file, list, prefix, None));
        }
        ("use_wildcard", _) => {
            let target = Part::First.of(tree).map(|path| follow(file, path, prefix)).or(prefix);
            target.into_iter().for_each(|target| file.import(tree, None, target));
        }
        _ => {
            let target = follow(file, tree, prefix);
            // `use a::b::{self}` binds `b`.
            let list_path = || tree.parent()?.parent()?.field("path");
            let named = alias.or(if tree.kind() == "self" { list_path() } else { Some(tree) });
            if let Some(name) = named.and_then(|named| file.text(named).rsplit("::").next()) {
                file.import(tree, Some(name), target);
            }
        }
    }
}

/// The module that `crate`, `self` or `super` names after a prefix.
pub fn path_keyword<'a>(
    file: &mut Extraction<'a>,
    word: Node<'a>,
    prefix: Option<ExprId>,
) -> Option<ExprId> {
    let own = file.module_at(word.start_byte()).map_or(Expr::OwnFile, Expr::Symbol);
    let start = prefix.unwrap_or_else(|| file.intern(own));
    match file.text(word) {
        "crate" | "$crate" => Some(file.module("crate")),
        "self" => Some(start),
        "super" => Some(file.intern(Expr::ParentModule(start))),
        _ => None,
    }
}

/// What a path means after a prefix. Each name on the way is a reference.
fn follow<'a>(file: &mut Extraction<'a>, path: Node<'a>, prefix: Option<ExprId>) -> ExprId {
    let prefix = path.field("path").map(|start| follow(file, start, prefix)).or(prefix);
    let last = path.field("name").unwrap_or(path);
    path_keyword(file, last, prefix).unwrap_or_else(|| {
        let target = match prefix {
            Some(prefix) => file.member(prefix, file.text(last)),
            None => file.free_name(file.text(last), last.start_byte()),
        };
        file.refer(last.byte_range(), Usage::Import, target);
        target
    })
}

/// `module` is `./child`, `./file.rs`, `..`, `crate`, or the name of a crate.
pub fn locate(from: &str, module: &str, layout: &dyn Layout) -> Vec<String> {
    let is_a_root = MODULE_ROOTS.iter().any(|name| from.rsplit('/').next() == Some(name));
    let own_folder = if is_a_root { folder_of(from) } else { from.trim_end_matches(".rs") };
    let files_of = |folder: &str| {
        [format!("{folder}.rs")].into_iter().chain(MODULE_ROOTS.map(|name| join(folder, name)))
    };

    match module {
        ".." => first_file(files_of(folder_of(own_folder)), layout),
        "crate" => {
            let own = is_a_root.then(|| from.to_owned()).filter(|from| !from.ends_with("mod.rs"));
            let folders = folders_above(from).take_while(|folder| !folder.ends_with("src/bin"));
            let roots =
                folders.flat_map(|folder| ["lib.rs", "main.rs"].map(|name| join(folder, name)));
            first_file(own.into_iter().chain(roots).chain([from.to_owned()]), layout)
        }
        _ if module.ends_with(".rs") => first_file([join(folder_of(from), module)], layout),
        // A test or an example is a root too, whatever its name.
        _ if module.starts_with("./") => {
            let folders = [own_folder, folder_of(from)].map(|folder| join(folder, module));
            first_file(folders.iter().flat_map(|folder| files_of(folder).take(2)), layout)
        }
        _ => first_file(
            layout
                .files_ending("Cargo.toml")
                .iter()
                .filter_map(|file| library_of(file, module, layout)),
            layout,
        ),
    }
}

fn library_of(manifest: &str, wanted: &str, layout: &dyn Layout) -> Option<String> {
    // Most names are asked of most manifests in vain, and parsing is the dear part.
    let text = layout
        .manifest(manifest)
        .filter(|text| text.replace('-', "_").contains(&format!("\"{wanted}\"")))?;
    let settings: toml::Table = text.parse().ok()?;
    let setting = |table: &str, key: &str| settings.get(table)?.get(key)?.as_str();
    let name = setting("lib", "name").or(setting("package", "name"))?.replace('-', "_");
    (name == wanted)
        .then(|| join(folder_of(manifest), setting("lib", "path").unwrap_or("src/lib.rs")))
}
