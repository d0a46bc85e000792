//! Finds a module among the project's own packages, by their `package.json`.

use std::sync::Arc;

use serde_json::Value;

use super::modules::{best_match, strings_in};
use super::tsconfig::CompilerOptions;
use crate::layout::{ProjectLayout, folder_of, folders_above, join};

const MANIFEST: &str = "package.json";
const DEPENDENCY_LISTS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];
const ENTRY_POINT_FIELDS: [&str; 6] = ["source", "types", "typings", "svelte", "module", "main"];

/// A package is a folder with a `package.json`.
pub struct Package {
    pub folder: String,
    manifest: Arc<Value>,
}

/// Returns the base paths of a module that names a package, or one of the `imports` of the package
/// around `from`.
pub fn bases_of(from: &str, module: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    if !module.starts_with('#') {
        let found = Package::of_module(from, module, layout);
        return found
            .map(|(package, subpath)| package.bases_of(subpath, layout))
            .unwrap_or_default();
    }

    let Some(package) = Package::around(from, layout) else { return Vec::new() };
    let mut bases = Vec::new();
    for target in targets_in(&package.manifest["imports"], module) {
        if target.starts_with('.') {
            bases.extend(package.with_sources(vec![target], layout));
        } else if !target.starts_with('#') {
            bases.extend(bases_of(from, &target, layout));
        }
    }
    bases
}

impl Package {
    pub fn at(folder: &str, layout: &dyn ProjectLayout) -> Option<Self> {
        let manifest = layout.json_manifest(&join(folder, MANIFEST))?;
        Some(Self { folder: folder.to_owned(), manifest })
    }

    /// Returns the innermost package that holds a file.
    pub fn around(path: &str, layout: &dyn ProjectLayout) -> Option<Self> {
        folders_above(path).find_map(|folder| Self::at(folder, layout))
    }

    /// Returns the package with which a module's name begins, and the rest, such as `/store`.
    pub fn of_module<'a>(
        from: &str,
        module: &'a str,
        layout: &dyn ProjectLayout,
    ) -> Option<(Self, &'a str)> {
        let slashes_in_name = usize::from(module.starts_with('@'));
        let name_end = module.match_indices('/').nth(slashes_in_name).map(|(offset, _)| offset);
        let (name, subpath) = module.split_at(name_end.unwrap_or(module.len()));

        let importer = Self::around(from, layout);
        let linked = importer.as_ref().and_then(|importer| importer.linked_as(name, layout));
        let itself = importer.filter(|importer| importer.manifest["name"] == name);
        Some((linked.or(itself).or_else(|| Self::named(name, layout))?, subpath))
    }

    /// Whether other code may import this subpath, such as `/store`.
    pub fn exports(&self, subpath: &str) -> bool {
        let exports = &self.manifest["exports"];
        exports.is_null() || !targets_in(exports, &format!(".{subpath}")).is_empty()
    }

    /// Returns the base paths that the package's folder stands for.
    pub fn entry_points(&self, layout: &dyn ProjectLayout) -> Vec<String> {
        let fields = ENTRY_POINT_FIELDS.iter().filter_map(|field| self.manifest[field].as_str());
        self.with_sources(fields.map(str::to_owned).collect(), layout)
    }

    fn named(name: &str, layout: &dyn ProjectLayout) -> Option<Self> {
        let manifests = layout.files_ending(MANIFEST);
        let mut packages = manifests.iter().filter_map(|path| Self::at(folder_of(path), layout));
        packages.find(|package| package.manifest["name"] == name)
    }

    /// Follows a dependency such as `"ui": "file:../ui"` or `"ui": "workspace:@shop/ui@*"`.
    fn linked_as(&self, name: &str, layout: &dyn ProjectLayout) -> Option<Self> {
        let version =
            DEPENDENCY_LISTS.iter().find_map(|list| self.manifest[list][name].as_str())?;
        match version.split_once(':')? {
            ("file" | "link" | "portal" | "workspace", path) if path.starts_with('.') => {
                Self::at(&join(&self.folder, path), layout)
            }
            ("file" | "link" | "portal", path) => Self::at(&join(&self.folder, path), layout),
            ("workspace" | "npm", other) => Self::named(other.rsplit_once('@')?.0, layout),
            _ => None,
        }
    }

    /// Returns the base paths of one of the package's modules. `subpath` is empty for the main one.
    fn bases_of(&self, subpath: &str, layout: &dyn ProjectLayout) -> Vec<String> {
        let exports = &self.manifest["exports"];
        let mut targets = targets_in(exports, &format!(".{subpath}"));
        if let Some(path) = subpath.strip_prefix('/') {
            let versions = self.manifest["typesVersions"].as_object().into_iter().flatten();
            targets.extend(versions.flat_map(|(_, paths)| targets_in(paths, path)));
        } else {
            targets.extend(strings_in(exports).into_iter().map(str::to_owned));
        }

        // Where it is not known how the exported files are built, the sources are taken to be in
        // `src`. They are preferred to anything that was built from them.
        let mut bases = self.with_sources(targets, layout);
        let sources = join(&self.folder, "src");
        bases.push(join(&sources, subpath));
        bases.sort_by_key(|base| !base.starts_with(&sources));
        bases.push(join(&self.folder, subpath));
        bases
    }

    /// Returns the files from which these paths in the package are compiled, and then the paths.
    fn with_sources(&self, paths: Vec<String>, layout: &dyn ProjectLayout) -> Vec<String> {
        let options = CompilerOptions::of_file(&join(&self.folder, MANIFEST), layout);
        let built: Vec<_> = paths.iter().map(|path| join(&self.folder, path)).collect();
        let sources = built.iter().flat_map(|path| options.sources_of(path));
        sources.chain(built.iter().cloned()).collect()
    }
}

/// Returns the paths to which a map such as `exports` leads from a module.
fn targets_in(map: &Value, module: &str) -> Vec<String> {
    let Some((entry, wildcard)) = best_match(map, module) else { return Vec::new() };
    strings_in(entry).into_iter().map(|target| target.replace('*', wildcard)).collect()
}
