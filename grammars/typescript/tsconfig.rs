//! Reads the options of `tsconfig.json` and `jsconfig.json` that say where modules are.

use std::sync::Arc;

use serde_json::Value;

use super::modules::{best_match, strings_in};
use super::packages::Package;
use crate::layout::{ProjectLayout, below, folder_of, folders_above, join};

/// At most this many files are read along `extends`, or along `references`.
const MAX_CONFIG_FILES: usize = 16;

/// These are the options of the projects that a source file may belong to, the likeliest first.
pub struct CompilerOptions(Vec<Project>);

/// A project is one configuration file, followed by all that it extends. The first file that has an
/// option decides it.
struct Project(Vec<ConfigFile>);

struct ConfigFile {
    folder: String,
    content: Arc<Value>,
}

impl CompilerOptions {
    /// Reads the nearest configuration above a file, and those that it references. Vite's templates
    /// have all of their options in the latter.
    pub fn of_file(path: &str, layout: &dyn ProjectLayout) -> Self {
        let nearest = folders_above(path)
            .flat_map(|folder| [join(folder, "tsconfig.json"), join(folder, "jsconfig.json")])
            .find(|candidate| layout.has_file(candidate));

        let mut files = Vec::from_iter(nearest);
        let mut projects = Vec::new();
        while let Some(file) = files.get(projects.len()).cloned()
            && projects.len() < MAX_CONFIG_FILES
        {
            let project = Project::read(&file, layout);
            // A project in another folder is a dependency, which has no say over this file.
            let referenced = project
                .references()
                .filter(|other| folders_above(path).any(|folder| folder == folder_of(other)));
            files.extend(referenced.filter(|other| !files.contains(other)).collect::<Vec<_>>());
            projects.push(project);
        }

        projects.sort_by_key(|project| !project.may_include(path));
        Self(projects)
    }

    /// Applies `paths` and `baseUrl` to a module that is not relative.
    pub fn bases_of(&self, module: &str) -> Vec<String> {
        self.0.iter().flat_map(|project| project.bases_of(module)).collect()
    }

    /// Whether `paths` have an entry for a module.
    pub fn has_alias(&self, module: &str) -> bool {
        let mut maps = self.0.iter().filter_map(|project| project.option("paths"));
        maps.any(|(paths, _)| best_match(paths, module).is_some())
    }

    /// Returns the modules that `paths` map to a base path, the shortest first.
    pub fn aliases_of(&self, base: &str) -> Vec<String> {
        let mut aliases: Vec<_> = self.0.iter().flat_map(|each| each.aliases_of(base)).collect();
        aliases.sort_by_key(String::len);
        aliases
    }

    /// Returns a path, and the same path in each of the other `rootDirs`.
    pub fn bases_in_other_roots(&self, path: &str) -> Vec<String> {
        let mut bases = vec![path.to_owned()];
        for roots in self.0.iter().map(|project| project.folders("rootDirs")) {
            for rest in roots.iter().filter_map(|root| below(path, root)) {
                bases.extend(roots.iter().map(|root| join(root, rest)));
            }
        }
        bases
    }

    /// Returns what may stand between a module's name and its extension, such as `.ios`.
    pub fn module_suffixes(&self) -> Vec<&str> {
        let given = self.0.iter().find_map(|project| project.option("moduleSuffixes"));
        given.map_or(vec![""], |(suffixes, _)| strings_in(suffixes))
    }

    /// Returns the paths from which a file in `outDir` or `declarationDir` may be compiled.
    pub fn sources_of(&self, built: &str) -> Vec<String> {
        let mut sources = Vec::new();
        for project in &self.0 {
            let outputs = [project.folders("outDir"), project.folders("declarationDir")].concat();
            let mut roots = project.folders("rootDir");
            roots.extend(project.0.first().map(|own| join(&own.folder, "src")));

            for rest in outputs.iter().filter_map(|output| below(built, output)) {
                sources.extend(roots.iter().map(|root| join(root, rest)));
            }
        }
        sources
    }
}

impl Project {
    fn read(path: &str, layout: &dyn ProjectLayout) -> Self {
        let mut files = Vec::new();
        // Of several files that one extends, the last comes first.
        let mut unread = vec![path.to_owned()];
        while let Some(path) = unread.pop()
            && files.len() < MAX_CONFIG_FILES
        {
            let Some(content) = layout.json_manifest(&path) else { continue };
            let extended = strings_in(&content["extends"]);
            unread.extend(extended.iter().filter_map(|name| locate_config(&path, name, layout)));
            files.push(ConfigFile { folder: folder_of(&path).to_owned(), content });
        }
        Self(files)
    }

    fn references(&self) -> impl Iterator<Item = String> {
        self.0.first().into_iter().flat_map(|own| {
            let references = own.content["references"].as_array().into_iter().flatten();
            references.filter_map(|reference| {
                let path = join(&own.folder, reference["path"].as_str()?);
                Some(if path.ends_with(".json") { path } else { join(&path, "tsconfig.json") })
            })
        })
    }

    /// Whether a file lies where one of the project's `files` or `include` patterns begins.
    fn may_include(&self, path: &str) -> bool {
        let lists = ["files", "include"].map(|name| {
            self.0.iter().find_map(|file| Some((file.content.get(name)?, &file.folder)))
        });
        let includes_path = |(patterns, folder): (&Value, &String)| {
            strings_in(patterns).into_iter().any(|pattern| {
                let start = pattern.split(['*', '?']).next().unwrap_or(pattern);
                path.starts_with(&self.resolve(folder, start))
            })
        };
        lists == [None, None] || lists.into_iter().flatten().any(includes_path)
    }

    fn bases_of(&self, module: &str) -> Vec<String> {
        let base_url = self.folders("baseUrl").pop();
        let mut bases = Vec::new();
        if let Some((paths, folder)) = self.option("paths")
            && let Some((targets, wildcard)) = best_match(paths, module)
        {
            let folder = base_url.as_deref().unwrap_or(folder);
            for target in strings_in(targets) {
                bases.push(self.resolve(folder, &target.replace('*', wildcard)));
            }
        }

        bases.extend(base_url.map(|folder| join(&folder, module)));
        bases
    }

    fn aliases_of(&self, base: &str) -> Vec<String> {
        let Some((Value::Object(paths), folder)) = self.option("paths") else { return Vec::new() };
        let base_url = self.folders("baseUrl").pop();
        let folder = base_url.as_deref().unwrap_or(folder);

        let alias_by = |pattern: &str, target: &str| {
            let target = self.resolve(folder, target);
            let (prefix, suffix) = target.split_once('*')?;
            Some(pattern.replace('*', base.strip_prefix(prefix)?.strip_suffix(suffix)?))
        };
        let aliases = paths.iter().flat_map(|(pattern, targets)| {
            strings_in(targets).into_iter().filter_map(|target| alias_by(pattern, target))
        });
        aliases.collect()
    }

    /// Returns one of the `compilerOptions`, with the folder of the file that sets it.
    fn option(&self, name: &str) -> Option<(&Value, &str)> {
        self.0.iter().find_map(|file| {
            Some((file.content["compilerOptions"].get(name)?, file.folder.as_str()))
        })
    }

    /// Returns the folder or folders that an option names.
    fn folders(&self, name: &str) -> Vec<String> {
        let Some((value, folder)) = self.option(name) else { return Vec::new() };
        strings_in(value).into_iter().map(|path| self.resolve(folder, path)).collect()
    }

    /// Follows a path from a folder. `${configDir}` is the folder of the project's own file.
    fn resolve(&self, folder: &str, path: &str) -> String {
        match path.strip_prefix("${configDir}").zip(self.0.first()) {
            Some((rest, own)) => join(&own.folder, rest),
            None => join(folder, path),
        }
    }
}

/// Finds the file that `extends` names, by its path or in one of the project's packages.
fn locate_config(from: &str, name: &str, layout: &dyn ProjectLayout) -> Option<String> {
    let base = if name.starts_with('.') {
        join(folder_of(from), name)
    } else {
        let (package, subpath) = Package::of_module(from, name, layout)?;
        join(&package.folder, subpath)
    };
    let candidates = [format!("{base}.json"), join(&base, "tsconfig.json"), base];
    candidates.into_iter().find(|path| layout.has_file(path))
}
