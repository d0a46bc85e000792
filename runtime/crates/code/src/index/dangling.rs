//! Finds the imports and references that a change has left without a target.
//!
//! The index is shown the changed files as they were, to learn what led to the things that are now
//! gone. Those references are then resolved again. The resolver does not know everything, so one
//! that leads nowhere counts only if nothing else could be giving it a meaning.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_grammars::{Facts, Symbol, Usage, language_of};
use workgate_workspace::WorkspacePath;

use super::parts::NameRole;
use super::resolver::{ResolvedValue, Resolver};
use super::state::IndexState;
use super::store::FileEntry;
use super::{Codebase, DefinitionSite, FileId, Index, facts_of};
use crate::syntax::Problem;

/// The words by which a file can give a meaning to names that it does not spell.
pub(super) const CATCH_ALL_WORDS: [&str; 9] = [
    "__getattr__",
    "__get",
    "__call",
    "Deref",
    "Proxy",
    "method_missing",
    "define_method",
    "class_eval",
    "delegate",
];

/// These are the texts of one source file before and after a change.
pub struct FileVersions {
    pub path: WorkspacePath,
    pub earlier: String,
    /// The present text, or `None` if the file is gone.
    pub present: Option<String>,
}

/// A loss is a file that is gone, or that no longer has some of its names.
struct Loss {
    versions: FileVersions,
    earlier_entry: FileEntry,
    names: BTreeSet<String>,
}

/// A use is a name or an import on one line, which led into the project before the change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    path: WorkspacePath,
    line: Line,
    /// The name that was used, or `None` for the import of a module.
    name: Option<String>,
}

/// A line is known by its number, unless its file has changed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Number(u32),
    Text(String),
}

impl Index {
    /// Returns the places that the changes have left dangling, each with its file. Fails if
    /// not all of them could be looked for.
    pub fn dangling_references(
        self: &Arc<Self>,
        changes: Vec<FileVersions>,
        context: &CallContext,
    ) -> Result<Vec<(WorkspacePath, Problem)>> {
        let losses: Vec<_> = changes.into_iter().filter_map(Loss::of).collect();
        if losses.is_empty() {
            return Ok(Vec::new());
        }

        let code = self.current_snapshot(context)?;
        let earlier_uses = code.before(&losses).uses_of(&losses, context)?;
        let found = code.dangling_among(&earlier_uses, &losses, context);
        // To a resolver that has given up, everything leads nowhere.
        context.check()?;
        code.check_complete()?;
        Ok(found)
    }
}

impl Loss {
    fn of(versions: FileVersions) -> Option<Self> {
        let present = versions.present.as_deref().unwrap_or_default();
        let [earlier_lines, present_lines] =
            [&versions.earlier, present].map(|text| text.lines().collect::<HashSet<_>>());
        if words_of(present).any(|word| CATCH_ALL_WORDS.contains(&word)) {
            return None;
        }

        // A new line with a name in it may define that in a way that the index cannot read.
        let new_lines = present_lines.difference(&earlier_lines);
        let mut kept: HashSet<_> =
            new_lines.flat_map(|line| words_of(without_comment(line))).collect();

        // A name can be lost only with a line that has it, and most edits lose none.
        let old_lines = earlier_lines.difference(&present_lines);
        let dropped: HashSet<_> =
            old_lines.flat_map(|line| words_of(line)).filter(|word| !kept.contains(word)).collect();
        if dropped.is_empty() || !may_define_any(&versions, &present_lines, &dropped) {
            return None;
        }
        let facts = facts_of(&versions.path, &versions.earlier)?;
        let is_dropped = |name| words_of(name).any(|word| dropped.contains(word));
        if versions.present.is_some() && !names_in(&facts).any(is_dropped) {
            return None;
        }

        let present_facts = facts_of(&versions.path, present)?;
        let wildcards =
            |facts: &Facts| facts.imports.iter().filter(|import| import.name.is_none()).count();
        if wildcards(&present_facts) > wildcards(&facts) {
            return None;
        }

        kept.extend(names_in(&present_facts));
        kept.extend(members_of_subtypes(&facts, &present_facts));
        let lost = names_in(&facts).filter(|name| !kept.contains(name));
        let names: BTreeSet<_> = lost.map(str::to_owned).collect();

        let is_loss = versions.present.is_none() || !names.is_empty();
        let hash = Hash::of(&versions.earlier);
        is_loss.then(|| Self {
            versions,
            earlier_entry: FileEntry::in_memory(None, hash, Some(facts)),
            names,
        })
    }
}

impl Line {
    /// Returns a line of a file. `text_of` selects the version in which the number counts.
    fn of(
        path: &WorkspacePath,
        number: u32,
        losses: &[Loss],
        text_of: fn(&FileVersions) -> Option<&str>,
    ) -> Self {
        let loss = losses.iter().find(|loss| loss.versions.path == *path);
        let line = loss.and_then(|loss| text_of(&loss.versions)?.lines().nth(number as usize - 1));
        line.map_or(Self::Number(number), |line| Self::Text(line.trim().to_owned()))
    }
}

impl Use {
    fn earlier(code: &Codebase, file: FileId, number: u32, losses: &[Loss]) -> Self {
        let path = code.path(file);
        let line = Line::of(path, number, losses, |versions| Some(&versions.earlier));
        Self { path: path.clone(), line, name: None }
    }
}

impl Codebase {
    /// Returns this codebase with the earlier versions of some files put back.
    fn before(&self, losses: &[Loss]) -> Self {
        let mut state = IndexState::clone(&self.state);
        for loss in losses {
            state.update_layout(&loss.versions.path, true);
        }
        let entry_of = |loss: &Loss| (loss.versions.path.clone(), Some(loss.earlier_entry.clone()));
        state.set_entries(losses.iter().map(entry_of));
        Self::new(Arc::new(state))
    }

    /// Returns the uses that lead to the lost names and files for certain.
    fn uses_of(&self, losses: &[Loss], context: &CallContext) -> Result<BTreeSet<Use>> {
        let names: BTreeSet<_> = losses.iter().flat_map(|loss| &loss.names).collect();
        let mut places = Vec::new();
        for name in names {
            places.extend(self.files_with(NameRole::Use, name).iter().map(|file| (*file, name)));
        }
        places.sort_unstable();
        let mut uses = self.map_chunks(&places, |code, places| {
            context.check().map(|()| code.uses_of_names(places, losses, context))
        })?;

        if losses.iter().any(|loss| loss.versions.present.is_none()) {
            uses.extend(self.map_chunks(&Vec::from_iter(self.files()), |code, files| {
                context.check().map(|()| code.imports_of_lost_files(files, losses))
            })?);
        }
        Ok(uses.into_iter().collect())
    }

    /// Looks for each name in the file that comes with it.
    fn uses_of_names(
        &self,
        places: &[(FileId, &String)],
        losses: &[Loss],
        context: &CallContext,
    ) -> Vec<Use> {
        let is_lost = |target: &ResolvedValue<'_>| {
            target.site().is_some_and(|site| !self.may_be_inherited(site))
        };
        let mut resolver = Resolver::new(self, context);
        let mut uses = Vec::new();
        for &(file, name) in places {
            let name_id = self.id_of_used(file, name);
            let references = self.facts(file).references.iter();
            for reference in references.filter(|reference| Some(reference.name) == name_id) {
                let targets = resolver.target_of(file, reference);
                if !targets.is_empty() && targets.iter().all(is_lost) {
                    let place = Use::earlier(self, file, reference.at.line, losses);
                    uses.push(Use { name: Some(name.clone()), ..place });
                }
            }
        }
        uses
    }

    fn imports_of_lost_files(&self, files: &[FileId], losses: &[Loss]) -> Vec<Use> {
        let mut uses = Vec::new();
        for &file in files {
            for (line, module) in imported_modules(self.facts(file)) {
                if self.imports_any(file, module, losses) {
                    uses.push(Use::earlier(self, file, line, losses));
                }
            }
        }
        uses
    }

    /// Returns those of the earlier uses that are still there, and now lead nowhere.
    fn dangling_among(
        &self,
        earlier_uses: &BTreeSet<Use>,
        losses: &[Loss],
        context: &CallContext,
    ) -> Vec<(WorkspacePath, Problem)> {
        let mut resolver = Resolver::new(self, context);
        let mut found = Vec::new();
        for path in earlier_uses.iter().map(|earlier| &earlier.path).collect::<BTreeSet<_>>() {
            let Some(file) = self.id_of(path) else { continue };
            let was_used = |number, name: Option<&str>| {
                let line = Line::of(path, number, losses, |versions| versions.present.as_deref());
                earlier_uses.contains(&Use {
                    path: path.clone(),
                    line,
                    name: name.map(str::to_owned),
                })
            };

            let mut problems = Vec::new();
            for (line, module) in imported_modules(self.facts(file)) {
                if was_used(line, None) && self.locate_module(file, module).is_empty() {
                    problems.push(Problem::at(
                        path,
                        line,
                        1,
                        &format!("the module `{module}` is gone"),
                    ));
                }
            }

            let facts = self.facts(file);
            for reference in &facts.references {
                let (name, at) = (facts.text(reference.name), reference.at);
                // A plain name that leads out of the project may now mean a built-in one.
                let is_nothing = |target: &ResolvedValue<'_>| match reference.usage {
                    Usage::Import => !target.is_in_project(),
                    _ => *target == ResolvedValue::Unknown,
                };
                if was_used(at.line, Some(name))
                    && resolver.target_of(file, reference).iter().all(is_nothing)
                {
                    let message = format!("`{name}` is no longer defined where this expects it");
                    problems.push(Problem::at(path, at.line, at.column, &message));
                }
            }

            let (text, _) = self.source(file).unwrap_or_default();
            problems.retain(|problem| !problem.line.is_some_and(|line| is_tried(&text, line)));
            found.extend(problems.into_iter().map(|problem| (path.clone(), problem)));
        }
        found
    }

    fn imports_any(&self, from: FileId, module: &str, losses: &[Loss]) -> bool {
        let is_lost =
            |file: &FileId| losses.iter().any(|loss| loss.versions.path == *self.path(*file));
        self.locate_module(from, module).iter().any(is_lost)
    }

    /// Whether a member's type extends or implements another, which may have that member too.
    fn may_be_inherited(&self, member: DefinitionSite) -> bool {
        self.parent(member).is_some_and(|parent| !self.symbol(parent).bases.is_empty())
    }
}

/// Returns the line of each of a file's imports, with the module as it is spelt there.
fn imported_modules(facts: &Facts) -> impl Iterator<Item = (u32, &str)> {
    facts.imports.iter().filter_map(|import| Some((import.line, facts.module_of(import)?)))
}

/// Whether any of the dropped words may have been defined on a line that is gone.
fn may_define_any(
    versions: &FileVersions,
    present_lines: &HashSet<&str>,
    dropped: &HashSet<&str>,
) -> bool {
    let earlier = &versions.earlier;
    let old_lines = earlier.lines().filter(|line| !present_lines.contains(line));
    let words = old_lines.flat_map(words_of).filter(|word| dropped.contains(word));
    let offsets: Vec<_> =
        words.map(|word| word.as_ptr().addr() - earlier.as_ptr().addr()).collect();

    let language = language_of(versions.path.as_bytes()).filter(|_| versions.present.is_some());
    language.is_none_or(|language| language.may_define_any(earlier, &offsets))
}

/// Returns the names that a file defines or imports.
fn names_in(facts: &Facts) -> impl Iterator<Item = &str> {
    let imported = facts.imports.iter().filter_map(|import| Some(facts.text(import.name?)));
    facts.shown_symbols().map(|id| facts.name_of(id)).chain(imported)
}

/// Returns the names of the earlier members whose type now extends or implements another, which may
/// have such a member too.
fn members_of_subtypes<'a>(earlier: &'a Facts, present: &Facts) -> Vec<&'a str> {
    let subtypes = present.symbols.iter().filter(|symbol| !symbol.bases.is_empty());
    let subtypes: HashSet<_> = subtypes.map(|symbol| present.text(symbol.name)).collect();
    let is_in_subtype = |symbol: &&Symbol| {
        symbol.parent.is_some_and(|parent| subtypes.contains(earlier.name_of(parent)))
    };
    earlier.symbols.iter().filter(is_in_subtype).map(|symbol| earlier.text(symbol.name)).collect()
}

/// Whether a line stands directly in a `try` block, as an import of something optional does.
pub(super) fn is_tried(text: &str, number: u32) -> bool {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<_> = text.lines().take(number as usize).collect();
    let Some((own, before)) = lines.split_last() else { return false };
    let outer =
        before.iter().rfind(|line| !line.trim().is_empty() && indentation(line) < indentation(own));
    outer.is_some_and(|line| matches!(line.trim(), "try:" | "try {"))
}

fn without_comment(line: &str) -> &str {
    line.split("# ").next().and_then(|code| code.split("// ").next()).unwrap_or(line)
}

pub(super) fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !"_$".contains(letter))
        .filter(|word| !word.is_empty())
}
