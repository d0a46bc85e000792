//! Follows one module of Python through a move, and spells its new name.
//!
//! A module is known here by its *path*, which has no extension and no `__init__`: `shop/models`.

use crate::layout::{ProjectLayout, below, first_existing, folder_of, folders_above, join};
use crate::python::PYTHON;
use crate::python::modules::{candidate_files, is_root, locate};
use crate::relocation::{Importer, route_between};
use crate::{Expr, Facts};

/// This is a module as one import spells it, and what has become of the module.
pub(super) struct MovedModule<'a> {
    importer: &'a Importer<'a>,
    pub spelling: String,
    old_path: String,
    /// This is `None` for a module that is not in view, such as a compiled or generated one.
    old_file: Option<String>,
    /// This is `None` if the file is no longer one of Python.
    pub new_path: Option<String>,
}

impl<'a> MovedModule<'a> {
    /// Returns `None` for an absolute name that is no module of the project.
    pub fn find(importer: &'a Importer<'a>, spelling: &str) -> Option<Self> {
        let relocation = importer.relocation;
        let old_path = path_of(importer.old_path, spelling, relocation.before)?;
        let old_file = first_existing(candidate_files("", &old_path), relocation.before).pop();
        let new_path = match &old_file {
            Some(file) => module_path_of(&relocation.path_after(file)),
            None => Some(relocation.path_after(&old_path)),
        };
        Some(Self { importer, spelling: spelling.to_owned(), old_path, old_file, new_path })
    }

    /// Follows names from a module for as long as they are submodules. Returns the last module, and
    /// the number of names that lead to it.
    pub fn innermost<'n>(
        importer: &'a Importer<'a>,
        start: &str,
        names: impl Iterator<Item = &'n str>,
    ) -> Option<(Self, usize)> {
        let mut found = Self::find(importer, start).map(|module| (module, 0));
        let mut spelling = start.to_owned();
        for (depth, name) in (1..).zip(names.take(16).filter(|name| !name.is_empty())) {
            match Self::submodule(importer, &spelling, name) {
                Some(module) => found = Some((module, depth)),
                // A package needs no `__init__.py`, and is then found only through its modules.
                None if found.is_none() => {}
                None => break,
            }
            spelling = append_name(&spelling, name);
        }
        found
    }

    /// Returns the module that `from package import name` gives, if it gives one.
    pub fn submodule(importer: &'a Importer<'a>, package: &str, name: &str) -> Option<Self> {
        let module = Self::find(importer, &append_name(package, name))?;
        (module.old_file.is_some() && !(module.is_stale() && module.is_hidden_by_its_package(name)))
            .then_some(module)
    }

    /// Whether the old spelling no longer leads to the module.
    pub fn is_stale(&self) -> bool {
        !self.is_reached_by(&self.spelling)
    }

    pub fn leads_nowhere(&self) -> bool {
        let Importer { new_path, relocation, .. } = self.importer;
        self.old_file.is_some() && locate(new_path, &self.spelling, relocation.after).is_empty()
    }

    /// Returns the old spelling if that is still right, and else a new one.
    pub fn present_spelling(&self) -> Option<String> {
        if self.is_stale() { self.respell() } else { Some(self.spelling.clone()) }
    }

    /// Returns a spelling that leads to the module's new place, if there is one.
    pub fn respell(&self) -> Option<String> {
        let new_path = self.new_path.as_deref()?;
        let relative = self.relative_spelling(new_path);
        let absolute = self
            .roots_for(new_path)
            .into_iter()
            .filter_map(|root| Some(below(new_path, &root)?.replace('/', ".")));
        relative.into_iter().chain(absolute).find(|spelling| {
            spelling.split('.').all(is_name_or_empty) && self.is_reached_by(spelling)
        })
    }

    fn is_reached_by(&self, spelling: &str) -> bool {
        let path = path_of(self.importer.new_path, spelling, self.importer.relocation.after);

        // A package that moves into `src` is installed from there, but a lone module is not.
        let is_lone_arrival = self.new_path.as_deref() == Some(&join("src", spelling))
            && self.old_file == Some(format!("{spelling}.py"))
            && !self.importer.new_path.starts_with("src/");
        path.is_some() && path == self.new_path && !is_lone_arrival
    }

    /// Returns the relative spelling, if the old one was relative and one package holds both files.
    fn relative_spelling(&self, new_path: &str) -> Option<String> {
        let Importer { old_path, relocation, .. } = self.importer;
        let importer_path = self.importer.new_path;
        let old_anchor =
            folders_above(old_path).nth(leading_dots(&self.spelling).checked_sub(1)?)?;

        // A package's own modules name it by dots alone, but a module beside it needs its name.
        let (levels_up, rest) = route_between(folder_of(importer_path), new_path);
        let anchor = folders_above(importer_path).nth(levels_up)?;
        let is_package = |folder: &str| folder == old_anchor || !is_root(folder, relocation.after);
        let is_in_package = std::iter::once(anchor).chain(folders_above(anchor)).any(is_package);
        is_in_package.then(|| format!("{}{}", ".".repeat(levels_up + 1), rest.replace('/', ".")))
    }

    /// Lists the folders from which an absolute name may start, the likeliest first.
    fn roots_for(&self, new_path: &str) -> Vec<String> {
        let after = self.importer.relocation.after;
        let mut roots = Vec::new();
        if let Some(old_root) = self.old_path.strip_suffix(&self.spelling.replace('.', "/")) {
            let old_root = old_root.trim_end_matches('/');
            roots.extend((!self.spelling.starts_with("src.")).then(|| join(old_root, "src")));
            roots.push(old_root.to_owned());
        }

        // A folder within a package is part of it even without an `__init__.py` of its own.
        let above: Vec<_> = folders_above(new_path).collect();
        let top_package = above.iter().rposition(|folder| !is_root(folder, after));
        roots.extend(above.get(top_package.map_or(0, |top| top + 1)).map(|root| root.to_string()));
        roots.retain(|root| is_root(root, after));
        roots
    }

    /// Whether the package gives the module's name another meaning, as `from .save import save` in
    /// its `__init__.py` does.
    fn is_hidden_by_its_package(&self, name: &str) -> bool {
        let package_file = join(folder_of(&self.old_path), "__init__.py");
        let before = self.importer.relocation.before;
        let text =
            before.manifest(&package_file).filter(|_| package_file != self.importer.old_path);
        let Some(facts) =
            text.filter(|text| text.contains(name)).and_then(|text| PYTHON.extract(&text))
        else {
            return false;
        };

        let is_defined = facts.symbols.iter().any(|symbol| {
            symbol.parent.is_none() && symbol.is_shown() && facts.text(symbol.name) == name
        });
        let is_own_module = |spelling: &str| {
            path_of(&package_file, spelling, before).is_some_and(|path| path == self.old_path)
        };
        let mut imports = facts
            .imports
            .iter()
            .filter(|import| import.name.is_some_and(|id| facts.text(id) == name));
        is_defined
            || imports.any(|import| !module_in(&facts, import.target).is_some_and(is_own_module))
    }
}

/// Appends a name to the spelling of its package, which may be only dots.
pub(super) fn append_name(package: &str, name: &str) -> String {
    let separator = if package.ends_with('.') { "" } else { "." };
    format!("{package}{separator}{name}")
}

/// Returns the module that an import's target is, if it turns out to be one.
fn module_in(facts: &Facts, target: crate::ExprId) -> Option<&str> {
    match facts.expression(target) {
        Expr::Module(spelling) => Some(facts.text(spelling)),
        Expr::Fallback(_, submodule) => module_in(facts, submodule),
        _ => None,
    }
}

/// Returns the path of the module that a file spells so. A relative one need not exist.
fn path_of(from: &str, spelling: &str, layout: &dyn ProjectLayout) -> Option<String> {
    match leading_dots(spelling) {
        0 => module_path_of(&locate(from, spelling, layout).pop()?),
        dots => Some(join(folders_above(from).nth(dots - 1)?, &spelling.replace('.', "/"))),
    }
}

fn module_path_of(file: &str) -> Option<String> {
    let stem = file.strip_suffix(".py").or(file.strip_suffix(".pyi"))?;
    let is_package = stem.rsplit('/').next() == Some("__init__");
    Some(if is_package { folder_of(stem) } else { stem }.to_owned())
}

fn leading_dots(spelling: &str) -> usize {
    spelling.len() - spelling.trim_start_matches('.').len()
}

fn is_name_or_empty(word: &str) -> bool {
    !word.starts_with(char::is_numeric)
        && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}
