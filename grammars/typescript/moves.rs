//! Mends the imports of TypeScript and JavaScript after a move.
//!
//! A relative path stays relative and an alias stays an alias, as far as one reaches the new place.
//! An extension, or a final `/index`, is spelt out only if it was before.

use super::modules::{locate, without_extension};
use super::packages::Package;
use super::specifiers::specifiers_in;
use super::tsconfig::CompilerOptions;
use crate::ProjectLayout;
use crate::layout::{below, file_name, folder_of, folders_above, join};
use crate::relocation::{Importer, StaleImport, route_between};

/// The extension by which an import names the file that a source is compiled to.
const COMPILED_EXTENSIONS: [(&str, &str); 4] =
    [(".ts", ".js"), (".tsx", ".js"), (".mts", ".mjs"), (".cts", ".cjs")];

/// This is how a specifier ends, in terms of the file that it means.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// `./store.ts`
    OwnExtension,
    /// `./store.js`, for `store.ts`
    CompiledExtension,
    /// `./store`, for `store.ts`
    NoExtension,
    /// `./store`, for `store/index.ts`
    Folder,
}

/// A move is what has become of the file that one specifier means.
struct MovedImport<'a> {
    importer: &'a Importer<'a>,
    module: &'a str,
    old_target: String,
    new_target: String,
}

pub fn find_stale_imports(importer: &Importer<'_>) -> Vec<StaleImport> {
    let relocation = importer.relocation;
    let mut stale = Vec::new();
    for specifier in specifiers_in(importer) {
        // A bundler's query, as in `./logo.svg?raw`, is no part of the path.
        let module = importer.source[specifier.bytes.clone()].split('?').next().unwrap_or_default();
        let bytes = specifier.bytes.start..specifier.bytes.start + module.len();

        let old_target = file_of(importer.old_path, module, relocation.before);
        let Some(old_target) = old_target.filter(|_| !specifier.is_partial) else {
            if let Some((leads_nowhere, path)) = follow_place(importer, module) {
                stale.push(StaleImport::respelt(bytes, leads_nowhere, Some(path)));
            }
            continue;
        };

        let new_target = relocation.path_after(&old_target);
        if new_target == old_target && importer.new_path == importer.old_path {
            continue;
        }
        let present_target = file_of(importer.new_path, module, relocation.after);
        if present_target.as_ref() != Some(&new_target) {
            let spelling = MovedImport { importer, module, old_target, new_target }.respell();
            stale.push(StaleImport::respelt(bytes, present_target.is_none(), spelling));
        }
    }
    stale
}

impl MovedImport<'_> {
    /// Returns the first spelling that leads to the new target.
    fn respell(&self) -> Option<String> {
        let Importer { new_path, relocation, .. } = self.importer;
        let ending = Ending::of(self.module, &self.old_target);
        let bases = ending.bases_of(&self.new_target);

        let mut spellings = Vec::new();
        if !is_relative(self.module) {
            spellings.extend(self.aliases_for(&bases, ending)?);
        }

        // A relative path must not reach into another package, which has its own name for that.
        let package_of = |path| Package::around(path, relocation.after).map(|found| found.folder);
        if is_relative(self.module) || package_of(new_path) == package_of(&self.new_target) {
            spellings.extend(bases.iter().map(|base| relative_path(folder_of(new_path), base)));
        }

        spellings.into_iter().find(|module| {
            file_of(new_path, module, relocation.after).as_ref() == Some(&self.new_target)
                && self.is_exported(module)
        })
    }

    /// Spells each base path with the import's own alias, and then with the project's others.
    /// Returns `None` if a manifest maps the whole specifier to its file, and so has to be changed.
    fn aliases_for(&self, bases: &[String], ending: Ending) -> Option<Vec<String>> {
        let old_bases = ending.bases_of(&self.old_target);
        let (alias, folder) = old_bases.iter().find_map(|base| alias_in(self.module, base))?;
        let options =
            CompilerOptions::of_file(self.importer.new_path, self.importer.relocation.after);

        let own = bases.iter().filter_map(|base| Some(join(alias, below(base, folder)?)));
        Some(own.chain(bases.iter().flat_map(|base| options.aliases_of(base))).collect())
    }

    /// Whether a package's `exports` allow a specifier. Locating a module does not ask that.
    fn is_exported(&self, module: &str) -> bool {
        let Importer { new_path, relocation, .. } = self.importer;
        let is_alias = || CompilerOptions::of_file(new_path, relocation.after).has_alias(module);
        Package::of_module(new_path, module, relocation.after)
            .is_none_or(|(package, subpath)| package.exports(subpath) || is_alias())
    }
}

impl Ending {
    fn of(module: &str, target: &str) -> Self {
        let name = file_name(module);
        if name == file_name(target) {
            Self::OwnExtension
        } else if name == file_name(stem_of(target)) {
            Self::NoExtension
        } else if without_extension(name) == file_name(stem_of(target)) {
            Self::CompiledExtension
        } else {
            Self::Folder
        }
    }

    /// Returns the paths by which a specifier could name a file, those with this ending first.
    fn bases_of(self, file: &str) -> Vec<String> {
        let stem = stem_of(file);
        let compiled = COMPILED_EXTENSIONS.iter().find(|(own, _)| file.ends_with(own));
        let mut bases = match self {
            Self::OwnExtension => Vec::new(),
            Self::CompiledExtension => {
                Vec::from_iter(compiled.map(|(_, end)| format!("{stem}{end}")))
            }
            Self::NoExtension => vec![stem.to_owned()],
            Self::Folder => folders_above(file).chain([stem]).map(str::to_owned).collect(),
        };
        bases.push(file.to_owned());
        bases
    }
}

/// Returns the file that a specifier means when the code runs, which is never one of declarations
/// if the script that it describes lies beside it.
fn file_of(from: &str, module: &str, layout: &dyn ProjectLayout) -> Option<String> {
    if is_relative(module) && place_of(from, module).starts_with("..") {
        return None;
    }
    let file = locate(from, module, layout).pop()?;
    let script = [(".d.ts", ".js"), (".d.mts", ".mjs"), (".d.cts", ".cjs")]
        .iter()
        .find_map(|(own, script)| Some(format!("{}{script}", file.strip_suffix(own)?)));
    Some(script.filter(|script| layout.has_file(script)).unwrap_or(file))
}

/// Keeps a relative path to a folder, or to a file that is not in view, on the same place. Returns
/// whether it has lost the files that it led to, and its new spelling.
fn follow_place(importer: &Importer<'_>, module: &str) -> Option<(bool, String)> {
    // Frameworks make up modules for the folder of each file, such as `./$types`.
    if !is_relative(module) || module.contains("/$") || module.contains("/+") {
        return None;
    }

    let relocation = importer.relocation;
    let old_place = place_of(importer.old_path, module);
    let present_place = place_of(importer.new_path, module);
    let new_place = relocation.path_after(&old_place);
    if new_place == present_place {
        return None;
    }

    let leads_nowhere = !relocation.before.files_in(&old_place).is_empty()
        && relocation.after.files_in(&present_place).is_empty();
    let final_slash = if module.ends_with('/') { "/" } else { "" };
    Some((leads_nowhere, relative_path(folder_of(importer.new_path), &new_place) + final_slash))
}

/// Splits a specifier and its base path into the alias and the folder that it stands for: `@` and
/// `src` for `@/ui/button` and `src/ui/button`. Returns `None` unless both end alike.
fn alias_in<'m, 'b>(module: &'m str, base: &'b str) -> Option<(&'m str, &'b str)> {
    let (mut alias, mut folder) = (module, base);
    while !alias.is_empty() && file_name(alias) == file_name(folder) {
        (alias, folder) = (folder_of(alias), folder_of(folder));
    }
    (alias != module).then_some((alias, folder))
}

/// Returns the path that a relative specifier names. It begins with `..` if it leaves the project.
fn place_of(from: &str, module: &str) -> String {
    let mut names = Vec::new();
    for name in folder_of(from).split('/').chain(module.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.join("/")
}

fn relative_path(folder: &str, path: &str) -> String {
    let (levels_up, rest) = route_between(folder, path);
    let start = if levels_up == 0 && !rest.starts_with("..") { "./" } else { "" };
    format!("{start}{}{rest}", "../".repeat(levels_up)).trim_end_matches('/').to_owned()
}

fn is_relative(module: &str) -> bool {
    matches!(module.split('/').next(), Some("." | ".."))
}

/// Unlike [`without_extension`], this also takes the extension off a component and off JSON.
fn stem_of(file: &str) -> &str {
    let endings = [".vue", ".svelte", ".astro", ".json"];
    endings.iter().find_map(|ending| file.strip_suffix(ending)).unwrap_or(without_extension(file))
}
