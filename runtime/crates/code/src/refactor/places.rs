//! Finds, in the index, the places that a rename may have to change, and checks that the new name
//! is free.

use std::collections::BTreeMap;

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_grammars::{Expr, Position, Shorthand, ShorthandForm};
use workgate_workspace::search::line_around;
use workgate_workspace::{WorkspacePath, splice};

use super::capture::line_with_lost_name;
use super::doctests::references_in_doctests;
use super::rename::{FileRenaming, Renaming};
use super::word_positions;
use crate::index::{
    Codebase, Confidence, DefinitionSite, FileId, FoundReference, LogicalSymbol, ReferenceFinder,
    SymbolQuery, TextMentions, facts_of,
};

const MAX_LISTED_PLACES: usize = 20;
const MAX_LISTED_LINE_BYTES: usize = 100;

/// These are the places where a symbol's name stands, grouped by how surely they mean the symbol.
///
/// Everything is copied out of the index, so that the index need not wait for a language server.
#[derive(Default)]
pub(super) struct RenamePlaces {
    old_name: String,
    /// The content of each file that has a place.
    files: BTreeMap<WorkspacePath, FileContent>,
    /// The definitions of the symbol, of its overrides and of its constructors.
    pub(super) definitions: Vec<Place>,
    /// The uses that are known to mean the symbol.
    pub(super) resolved: Vec<Place>,
    /// The uses that may mean the symbol, which a language server may be able to settle.
    pub(super) possible: Vec<Place>,
    /// The places that no language server can settle. They are definitions of the same name that an
    /// interface may tie to the symbol, uses that mean another type's member as well, and words in
    /// files that no grammar reads.
    pub(super) entangled: Vec<Place>,
    /// Remarks for the caller, which end up in [`Renaming::notes`].
    pub(super) notes: Vec<String>,
}

/// A place is one occurrence of the old name in a file.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) path: WorkspacePath,
    pub(super) at: Position,
    /// If the name is a shorthand, as in `Point { x }`, this says which part means the symbol.
    shorthand: Option<Shorthand>,
}

/// This is the text from which the index took a file's facts, with the hash of the file's bytes.
struct FileContent {
    text: String,
    hash: Hash,
}

impl RenamePlaces {
    /// Collects the places of the `wanted` symbol. Fails if the index is not complete yet, or if
    /// `new_name` is taken.
    pub(super) fn find(
        code: &Codebase,
        wanted: SymbolQuery<'_>,
        new_name: &str,
        context: &CallContext,
    ) -> Result<Self> {
        code.check_complete()?;

        let mut finder = ReferenceFinder::new(code, context);
        let symbol = finder.giver_of_name(code.find(wanted)?);
        let family = finder.override_family(&symbol)?;
        let mut places = Self {
            old_name: code.name(family.main).to_owned(),
            notes: code.summary().caveats_on_uses(),
            ..Self::default()
        };

        for site in family.sites.iter().copied().chain(finder.constructors(&family)) {
            places.add_definition(code, site)?;
        }
        for site in finder.structural_matches(&family) {
            let place = places.load_place(code, site.file, code.symbol(site).name_at, None)?;
            places.entangled.push(place);
        }

        let mut mentions = finder.incoming(&family)?;
        // A use through an alias is spelt differently, and keeps its spelling.
        mentions.retain(|mention| {
            code.facts(mention.file).text(mention.reference.name) == places.old_name
        });
        for mention in &mentions {
            places.add_use(code, mention)?;
        }

        for in_file in code.text_mentions(&places.old_name, context)? {
            places.add_text_mentions(in_file);
        }

        if places.old_name != new_name {
            refuse_clash(code, &mut finder, &family, &mentions, new_name)?;
            places.refuse_capture(code, new_name, context)?;
        }

        // These come last, as the checks above would not find them among their files' references.
        for (file, reference, confidence) in references_in_doctests(code, &family, context)? {
            let place = places.load_place(code, file, reference.at, reference.shorthand)?;
            match confidence {
                Confidence::Resolved => places.resolved.push(place),
                Confidence::Possible => places.entangled.push(place),
            }
        }
        context.check()?;
        Ok(places)
    }

    /// Returns the text of a file that has a place.
    pub(super) fn text_of(&self, path: &WorkspacePath) -> &str {
        &self.files[path].text
    }

    /// Lists places for the caller, one on each line, with the source text around them.
    pub(super) fn describe(&self, places: &[Place]) -> String {
        let mut lines = Vec::new();
        for place in places.iter().take(MAX_LISTED_PLACES) {
            let excerpt = line_around(self.line_of(place), place.at.column);
            let text = wording::shorten(&excerpt, MAX_LISTED_LINE_BYTES);
            lines.push(format!("{}:{}:{} {text}", place.path, place.at.line, place.at.column));
        }
        if places.len() > MAX_LISTED_PLACES {
            let unlisted = places.len() - MAX_LISTED_PLACES;
            lines.push(format!("and {unlisted} more, which find_references lists"));
        }
        lines.join("\n")
    }

    /// Builds the renaming that changes the definitions and the resolved uses.
    pub(super) fn into_renaming(self, new_name: &str) -> Result<Renaming> {
        let mut files = BTreeMap::new();
        for (path, places) in self.certain_places() {
            files.insert(path.clone(), self.file_renaming(path, &places)?);
        }
        Ok(Renaming { old: self.old_name, new: new_name.to_owned(), files, notes: self.notes })
    }

    fn add_definition(&mut self, code: &Codebase, site: DefinitionSite) -> Result<()> {
        let at = code.symbol(site).name_at;
        // In `const { size } = box`, the definition is also a key, and the key must stay.
        let references = &code.facts(site.file).references;
        let is_also_key = references.iter().any(|key| key.at == at && key.shorthand.is_some());
        let shorthand = is_also_key.then_some(Shorthand::Value(ShorthandForm::Field));

        let place = self.load_place(code, site.file, at, shorthand)?;
        self.definitions.push(place);
        Ok(())
    }

    fn add_use(&mut self, code: &Codebase, mention: &FoundReference) -> Result<()> {
        let reference = mention.reference;
        let place = self.load_place(code, mention.file, reference.at, reference.shorthand)?;
        match mention.confidence {
            Confidence::Resolved if mention.has_other_targets => self.entangled.push(place),
            Confidence::Resolved => self.resolved.push(place),
            Confidence::Possible => self.possible.push(place),
        }
        Ok(())
    }

    fn add_text_mentions(&mut self, TextMentions { path, text, hash, places }: TextMentions) {
        let place = |at| Place { path: path.clone(), at, shorthand: None };
        self.entangled.extend(places.into_iter().map(place));
        self.files.insert(path, FileContent { text, hash });
    }

    /// Creates a place, and reads its file if it is the first place there.
    fn load_place(
        &mut self,
        code: &Codebase,
        file: FileId,
        at: Position,
        shorthand: Option<Shorthand>,
    ) -> Result<Place> {
        let path = code.path(file).clone();
        if !self.files.contains_key(&path) {
            let (text, hash) = code.source(file)?;
            self.files.insert(path.clone(), FileContent { text, hash });
        }
        Ok(Place { path, at, shorthand })
    }

    /// Returns the definitions and the resolved uses in each file.
    fn certain_places(&self) -> BTreeMap<&WorkspacePath, Vec<&Place>> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for place in self.definitions.iter().chain(&self.resolved) {
            by_path.entry(&place.path).or_default().push(place);
        }
        by_path
    }

    /// Tries the rename on each file, and fails if the new name means something else there.
    fn refuse_capture(&self, code: &Codebase, new_name: &str, context: &CallContext) -> Result<()> {
        for (path, places) in self.certain_places() {
            context.check()?;
            let text = self.text_of(path);
            let edits = self.file_renaming(path, &places)?.edits(text, &self.old_name, new_name);
            let renamed = splice(text.as_bytes(), edits.unwrap_or_default());

            if let Some(file) = code.id_of(path)
                && let Some(after) = facts_of(path, &String::from_utf8_lossy(&renamed))
                && let Some(line) = line_with_lost_name(
                    code.facts(file),
                    &after,
                    places.iter().map(|place| place.at),
                    new_name,
                )
            {
                return Err(name_taken(new_name, path, line));
            }
        }
        Ok(())
    }

    fn line_of(&self, place: &Place) -> &str {
        self.text_of(&place.path).lines().nth(place.at.line as usize - 1).unwrap_or_default()
    }

    /// Identifies each place of one file by its index among the occurrences of the old name.
    fn file_renaming(&self, path: &WorkspacePath, places: &[&Place]) -> Result<FileRenaming> {
        let content = &self.files[path];
        let occurrences: Vec<_> = word_positions(&content.text, &self.old_name).collect();

        let mut places_by_index = BTreeMap::new();
        for place in places {
            // The occurrence may begin after the place, since a destructor's name begins with `~`.
            let index = occurrences.partition_point(|position| *position < place.at);
            let is_at_place = |position: &Position| {
                position.line == place.at.line && position.column <= place.at.column + 1
            };
            if !occurrences.get(index).is_some_and(is_at_place) {
                let places = self.describe(std::slice::from_ref(place));
                return Err(Error::invalid(
                    format!("`{}` is not spelt as a plain name at {places}", self.old_name),
                    "Spell it out there first, or use replace operations.",
                ));
            }
            places_by_index.insert(index, place.shorthand);
        }

        Ok(FileRenaming {
            hash: content.hash,
            occurrence_count: occurrences.len(),
            places: places_by_index,
        })
    }
}

/// Fails if the new name is taken, either in the symbol's own scope or at the top level of a file
/// that uses the symbol by its plain name.
fn refuse_clash(
    code: &Codebase,
    finder: &mut ReferenceFinder<'_>,
    family: &LogicalSymbol,
    mentions: &[FoundReference],
    new_name: &str,
) -> Result<()> {
    if let Some(taken) = finder.conflicting_definition(family, new_name) {
        let line = code.symbol(taken).name_at.line;
        return Err(name_taken(new_name, code.path(taken.file), line));
    }

    for &FoundReference { file, reference, confidence, .. } in mentions {
        let target = code.facts(file).expression(reference.target);
        if confidence == Confidence::Resolved
            && matches!(target, Expr::Name(..) | Expr::TypeName(..))
            && let Some(line) = code.line_of_binding(file, new_name)
        {
            return Err(name_taken(new_name, code.path(file), line));
        }
    }
    Ok(())
}

fn name_taken(name: &str, path: &WorkspacePath, line: u32) -> Error {
    Error::new(
        Code::AlreadyExists,
        format!("`{name}` already means something at {path}:{line}"),
        "Choose another name, or rename that first.",
    )
}
