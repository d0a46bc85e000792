//! Finds a workspace's packages, and which of them a change can break.

use std::collections::BTreeSet;

use workgate_workspace::WorkspacePath;

use super::toolchain::{Check, Links, PackageFolder, Reach, Toolchain};
use super::{PlannedStage, cargo, cmake, dotnet, go, java, make, node, php, python, ruby};

/// The toolchains, in the order in which the stages of one folder run.
const TOOLCHAINS: [&Toolchain; 11] = [
    &cargo::CARGO,
    &go::GO,
    &node::NODE,
    &python::PYTHON,
    &cmake::CMAKE,
    &java::MAVEN,
    &java::GRADLE,
    &dotnet::DOTNET,
    &php::COMPOSER,
    &ruby::RUBY,
    &make::MAKE,
];

/// The packages of a workspace, sorted by folder.
pub struct Packages(Vec<Package>);

/// A `Package` is a folder that one toolchain checks.
struct Package {
    folder: WorkspacePath,
    toolchain: &'static Toolchain,
    /// The package's own stages, or those of the package that it is a part of.
    stages: Vec<PlannedStage>,
    links: Links,
}

impl Packages {
    pub fn find(root: &PackageFolder<'_>) -> Self {
        let mut found = BTreeSet::new();
        for path in root.files() {
            let toolchain = TOOLCHAINS.iter().position(|toolchain| toolchain.has_manifest(path));
            found.extend(path.parent().zip(toolchain));
        }
        // Python needs no manifest to have tests. A test outside every Python package makes the
        // root a package.
        let python = TOOLCHAINS.iter().position(|toolchain| **toolchain == python::PYTHON);
        let python = python.expect("Python is a toolchain");
        let is_owned =
            |path: &WorkspacePath| path.ancestors().any(|folder| found.contains(&(folder, python)));
        if root.files().any(|path| python::is_test(path) && !is_owned(path)) {
            found.insert((WorkspacePath::root(), python));
        }

        let mut packages = Vec::<Package>::new();
        for (path, toolchain) in found {
            let (folder, toolchain) = (root.at(&path), TOOLCHAINS[toolchain]);
            let whole = packages.iter().rfind(|outer| {
                outer.toolchain == toolchain
                    && path.is_within(&outer.folder)
                    && (toolchain.is_part_of)(&folder, &root.at(&outer.folder))
            });
            let stages =
                whole.map_or_else(|| stages_of(&folder, toolchain), |whole| whole.stages.clone());
            let links = (toolchain.links)(&folder);
            packages.push(Package { folder: path, toolchain, stages, links });
        }
        Self(packages)
    }

    pub fn all_stages(&self) -> Vec<PlannedStage> {
        stages_without_repeats(&self.0)
    }

    /// Whether a stage of this name checks the package in this folder.
    pub fn has_stage(&self, folder: &WorkspacePath, name: &str) -> bool {
        let here = self.0.iter().filter(|package| package.folder == *folder);
        here.flat_map(|package| &package.stages).any(|stage| stage.name == name)
    }

    /// Returns the stages that check a change to these files: those of their packages, of the
    /// packages that depend on these, and of the packages above whose checks may cover them. With
    /// no such package, they are the stages of the outermost ones.
    pub fn stages_for<'a>(
        &self,
        paths: impl Iterator<Item = &'a WorkspacePath>,
    ) -> Vec<PlannedStage> {
        let mut chosen: BTreeSet<_> = paths.flat_map(|path| self.owners(path)).collect();

        let mut unvisited = Vec::from_iter(chosen.clone());
        while let Some(changed) = unvisited.pop() {
            let dependents = self.select(|package| package.depends_on(&self.0[changed]));
            unvisited.extend(dependents.into_iter().filter(|index| chosen.insert(*index)));
        }
        chosen
            .extend(self.select(|outer| chosen.iter().any(|inner| outer.covers(&self.0[*inner]))));

        if chosen.iter().all(|index| self.0[*index].stages.is_empty()) {
            chosen.extend(self.outermost(&WorkspacePath::root()));
        }
        stages_without_repeats(self.in_build_order(chosen))
    }

    /// Returns the packages so that each comes after those whose builds it may use.
    fn in_build_order(&self, chosen: BTreeSet<usize>) -> Vec<&Package> {
        let mut waiting: Vec<_> = chosen.into_iter().map(|index| &self.0[index]).collect();
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |package: &&Package| !waiting.iter().any(|other| package.may_use(other));
            // In a cycle, any package may come first.
            ordered.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)));
        }
        ordered
    }

    /// Returns the packages that own a file: the nearest ones of the file's own language, or else
    /// the nearest of any. A file above all packages, such as their shared settings, belongs to the
    /// packages below it.
    fn owners(&self, path: &WorkspacePath) -> Vec<usize> {
        let nearest = |is_wanted: &dyn Fn(&Package) -> bool| {
            let mut by_folder = path.ancestors().map(|folder| {
                self.select(|package| package.folder == folder && is_wanted(package))
            });
            by_folder.find(|here| !here.is_empty())
        };
        let with_stages =
            nearest(&|package| package.has_stages() && package.toolchain.has_source(path))
                .or_else(|| nearest(&Package::has_stages))
                .unwrap_or_else(|| self.outermost(&path.parent().unwrap_or_default()));

        // A package with no checks of its own still has those that depend on it.
        let named = nearest(&|package| package.links.name.is_some());
        let without_stages =
            named.into_iter().flatten().filter(|index| !self.0[*index].has_stages());
        without_stages.chain(with_stages).collect()
    }

    /// Returns the packages with stages within `folder` that lie inside no other such package of
    /// the same toolchain.
    fn outermost(&self, folder: &WorkspacePath) -> Vec<usize> {
        self.select(|package| {
            let holds_it = |outer: &Package| {
                outer.toolchain == package.toolchain && outer.has_stages() && outer.holds(package)
            };
            package.folder.is_within(folder) && package.has_stages() && !self.0.iter().any(holds_it)
        })
    }

    fn select(&self, is_wanted: impl Fn(&Package) -> bool) -> Vec<usize> {
        (0..self.0.len()).filter(|index| is_wanted(&self.0[*index])).collect()
    }
}

impl Package {
    fn has_stages(&self) -> bool {
        !self.stages.is_empty()
    }

    fn holds(&self, inner: &Self) -> bool {
        inner.folder != self.folder && inner.folder.is_within(&self.folder)
    }

    fn depends_on(&self, other: &Self) -> bool {
        let is_used = |name| self.links.dependencies.contains(name);
        self.toolchain == other.toolchain && other.links.name.as_ref().is_some_and(is_used)
    }

    fn may_use(&self, other: &Self) -> bool {
        other.folder != self.folder && (self.depends_on(other) || self.covers(other))
    }

    fn covers(&self, inner: &Self) -> bool {
        match self.toolchain.reach {
            Reach::None => false,
            Reach::SameToolchain => self.toolchain == inner.toolchain && self.holds(inner),
            Reach::Any => inner.folder.is_within(&self.folder),
        }
    }
}

/// A toolchain is known by its manifests, of which no two have the same.
impl PartialEq for Toolchain {
    fn eq(&self, other: &Self) -> bool {
        self.manifests == other.manifests
    }
}

/// Returns a package's stages. A target in its Makefile takes the place of the usual command,
/// except that the usual tests stay in reserve.
fn stages_of(folder: &PackageFolder<'_>, toolchain: &'static Toolchain) -> Vec<PlannedStage> {
    let stage_of = |check: Check| PlannedStage {
        is_usual: !check.is_projects_own,
        toolchains: Some(vec![toolchain]),
        ..PlannedStage::new(check.name, check.words, folder.path.clone())
    };

    let targets = make::checks_among_targets(folder);
    let mut stages = Vec::new();
    for usual in (toolchain.checks)(folder).into_iter().map(stage_of) {
        match targets.iter().find(|own| own.name == usual.name && usual.is_usual) {
            Some(target) if usual.is_test() => stages
                .extend([stage_of(target.clone()), PlannedStage { is_in_reserve: true, ..usual }]),
            Some(target) => stages.push(stage_of(target.clone())),
            None => stages.push(usual),
        }
    }
    stages
}

/// Returns the packages' stages. A command that several of them have runs once, for all.
fn stages_without_repeats<'a>(
    packages: impl IntoIterator<Item = &'a Package>,
) -> Vec<PlannedStage> {
    let mut stages = Vec::<PlannedStage>::new();
    for stage in packages.into_iter().flat_map(|package| &package.stages) {
        let is_same =
            |other: &&mut PlannedStage| other.folder == stage.folder && other.words == stage.words;
        match stages.iter_mut().find(is_same).and_then(|same| same.toolchains.as_mut()) {
            Some(toolchains) => toolchains.extend(stage.toolchains.iter().flatten()),
            None => stages.push(stage.clone()),
        }
    }
    stages
}
