//! Mends the imports of a Go package whose files have all moved to another folder.
//!
//! The package keeps its name, so no use of it changes. An import spells that name out if the new
//! path does not end with it, as `goimports` would.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{locate, module_path, usual_name};
use crate::ProjectLayout;
use crate::layout::{below, file_name, folder_of, folders_above, join};
use crate::parse::visit;
use crate::relocation::{Importer, StaleImport};

pub fn find_stale_imports(importer: &Importer<'_>) -> Vec<StaleImport> {
    let mut stale = Vec::new();
    visit(importer.parsed.root(), |node| {
        match node.kind() {
            "package_clause" => stale.extend(check_own_package(importer, node)),
            "import_spec" => stale.extend(check_import(importer, node)),
            _ => {}
        }
        matches!(node.kind(), "source_file" | "import_declaration" | "import_spec_list")
    });
    stale
}

/// A file that leaves the rest of its package behind, or joins one of another name, needs more than
/// new imports.
fn check_own_package(importer: &Importer<'_>, clause: Node<'_>) -> Option<StaleImport> {
    let relocation = importer.relocation;
    if !importer.has_changed_folder() {
        return None;
    }

    let new_folder = folder_of(importer.new_path);
    let companions = sources_of(importer.old_path, ".", relocation.before);
    let is_torn =
        companions.iter().any(|file| folder_of(&relocation.path_after(file)) != new_folder);

    let own_name = importer.text(clause.named_child(0)?).trim_end_matches("_test");
    let has_other_name =
        |file: &String| declared_name(file, relocation.after).is_some_and(|name| name != own_name);
    let is_misplaced =
        sources_of(importer.new_path, ".", relocation.after).iter().any(has_other_name);

    (is_torn || is_misplaced)
        .then(|| StaleImport::unmendable(clause.start_byte(), "it is in another package now"))
}

fn check_import(importer: &Importer<'_>, import: Node<'_>) -> Option<StaleImport> {
    let relocation = importer.relocation;
    let string = import.child_by_field_name("path")?;
    let old_path = importer.text(string).trim_matches(['"', '`']);

    let old_files = sources_of(importer.old_path, old_path, relocation.before);
    let new_files: Vec<_> = old_files.iter().map(|file| relocation.path_after(file)).collect();
    let present_files = sources_of(importer.new_path, old_path, relocation.after);
    // If a part of the package is still there, the files that have left it are reported instead.
    if new_files.is_empty() || new_files.iter().any(|file| present_files.contains(file)) {
        return None;
    }

    let new_folders: BTreeSet<_> = new_files.iter().map(|file| folder_of(file)).collect();
    let new_path = import_path_of(&new_files[0], relocation.after)
        .filter(|_| new_folders.len() == 1 && may_import(importer.new_path, &new_files[0]));
    let spelling = new_path.map(|path| {
        let quoted = importer.text(string).replacen(old_path, &path, 1);
        let name = declared_name(&new_files[0], relocation.after).filter(|name| {
            import.child_by_field_name("name").is_none() && usual_name(&path) != Some(name)
        });
        name.map_or(quoted.clone(), |name| format!("{name} {quoted}"))
    });
    Some(StaleImport::respelt(string.byte_range(), present_files.is_empty(), spelling))
}

/// What lies in a folder named `internal` is only for the folder that holds that one.
fn may_import(importer: &str, file: &str) -> bool {
    let mut internal = folders_above(file).filter(|top| file_name(top) == "internal");
    internal.all(|top| below(importer, folder_of(top)).is_some())
}

/// Returns the files of a package, without its tests and the scripts that no build includes.
fn sources_of(from: &str, import_path: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let is_script =
        |file: &str| layout.manifest(file).is_some_and(|text| text.contains("//go:build ignore"));
    let mut files = locate(from, import_path, layout);
    files.retain(|file| !file.ends_with("_test.go") && !is_script(file));
    files
}

/// Returns the import path of a file's package, by the nearest `go.mod` above it.
fn import_path_of(file: &str, layout: &dyn ProjectLayout) -> Option<String> {
    folders_above(file).find_map(|top| {
        let module = module_path(&join(top, "go.mod"), layout)?;
        Some(join(&module, &folder_of(file)[top.len()..]))
    })
}

fn declared_name(file: &str, layout: &dyn ProjectLayout) -> Option<String> {
    let text = layout.manifest(file)?;
    let name_in = |line: &str| {
        let mut words = line.strip_prefix("package ")?.split_whitespace();
        let name = words.next()?;
        // A comment above the clause may have a line of prose that begins with the same word.
        words.next().is_none_or(|next| next.starts_with('/')).then(|| name.to_owned())
    };
    text.lines().find_map(name_in)
}
