//! Finds the places that a rename has to change. None that may mean the symbol is passed over in
//! silence.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::hash::Hash;
use workgate_base::wording;
use workgate_grammars::{Expr, Position, Shorthand};
use workgate_workspace::WorkspacePath;
use workgate_workspace::search::line_around;

use super::occurrences;
use super::rename::{FileRenaming, Renaming, Uncertain};
use crate::index::{
    Codebase, Confidence, Entity, FileId, Finder, Index, Mention, Site, Status, Wanted,
};
use crate::lsp::{Finding, LanguageServers, Source};

/// How long language servers get to settle the uncertain places.
const SETTLING_TIME: Duration = Duration::from_secs(25);
const MOST_LISTED: usize = 20;

pub struct Renamer<'a> {
    pub index: &'a Arc<Index>,
    pub servers: &'a LanguageServers,
    pub context: &'a CallContext,
}

/// All that the index says, taken out of it so that it need not wait for a language server.
#[derive(Default)]
struct Survey {
    name: String,
    sources: BTreeMap<WorkspacePath, (String, Hash)>,
    definitions: Vec<Place>,
    resolved: Vec<Place>,
    possible: Vec<Place>,
    /// Places that no language server can settle: namesakes that an interface may tie to the
    /// symbol, and uses that mean another type's member as well.
    entangled: Vec<Place>,
    notes: Vec<String>,
}

#[derive(Clone)]
struct Place {
    path: WorkspacePath,
    at: Position,
    shorthand: Option<Shorthand>,
}

impl Renamer<'_> {
    pub fn prepare(&self, wanted: Wanted<'_>, new: &str, uncertain: Uncertain) -> Result<Renaming> {
        let is_in_a_name = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
        let bare = new.strip_prefix('#').unwrap_or(new);
        if bare.is_empty() || bare.starts_with(char::is_numeric) || !bare.chars().all(is_in_a_name)
        {
            return Err(Error::invalid(
                format!("`{new}` is not a name"),
                "Give the plain new name, without its type's.",
            ));
        }
        let mut survey =
            Survey::of(&*self.index.current(self.context)?, wanted, new, self.context)?;
        let unsettled = self.settle(&mut survey);

        let (listed, count) =
            (survey.list(&unsettled), wording::count(unsettled.len(), "uncertain place"));
        match uncertain {
            _ if unsettled.is_empty() => {}
            Uncertain::Refuse => {
                return Err(Error::new(
                    Code::Ambiguous,
                    format!("nothing was renamed, because of {count}:\n{listed}"),
                    "If they all mean this symbol, pass possible: \"include\". Else pass \
                     \"skip\", and change those that do with replace operations after the rename.",
                ));
            }
            Uncertain::Include => {
                survey.notes.push(format!("Also renamed {count}:\n{listed}"));
                survey.resolved.extend(unsettled);
            }
            Uncertain::Skip => survey.notes.push(format!("Left {count}:\n{listed}")),
        }
        survey.into_renaming(new)
    }

    /// Asks where each possible place is defined, and returns those that stay uncertain.
    fn settle(&self, survey: &mut Survey) -> Vec<Place> {
        let context = self.context.within(SETTLING_TIME);
        let (mut unsettled, mut is_available) = (survey.entangled.clone(), true);
        for place in std::mem::take(&mut survey.possible) {
            let source = Source { path: &place.path, text: &survey.sources[&place.path].0 };
            let ask = || {
                self.servers
                    .with(source, &context, |session| {
                        session.definition(source, place.at, &context)
                    })
                    .ok()
            };
            let found = is_available.then(ask).flatten();
            is_available = found.is_some();

            let found = found.unwrap_or_default();
            let is_among = |finding: &Finding, places: &[Place]| {
                places.iter().any(|place| {
                    place.path.to_string() == finding.path && place.at.line == finding.line
                })
            };
            let is_ours = |finding: &Finding| is_among(finding, &survey.definitions);
            // A key that the server takes for a definition may still have to fit the symbol.
            let is_vague = |finding: &Finding| {
                is_among(finding, &survey.entangled)
                    || is_among(finding, std::slice::from_ref(&place))
            };
            if !found.is_empty() && found.iter().all(is_ours) {
                survey.resolved.push(place);
            } else if found.is_empty()
                || found.iter().any(|finding| is_ours(finding) || is_vague(finding))
            {
                unsettled.push(place);
            }
        }
        unsettled.sort_by(|a, b| (&a.path, a.at).cmp(&(&b.path, b.at)));
        unsettled
    }
}

impl Survey {
    fn of(code: &Codebase, wanted: Wanted<'_>, new: &str, context: &CallContext) -> Result<Self> {
        let summary = code.summary();
        if summary.status == Status::Indexing {
            return Err(Error::new(
                Code::Conflict,
                "the project is still being indexed",
                "Repeat the call in a moment.",
            ));
        }
        let mut finder = Finder::new(code, context);
        let family = finder.family(&code.find(wanted)?)?;
        let mut survey = Self {
            name: code.name(family.main).to_owned(),
            notes: summary.caveats(),
            ..Self::default()
        };

        for site in family.sites.iter().copied().chain(finder.constructors(&family)) {
            // In `const { size } = box`, the key stays.
            let (at, references) = (code.symbol(site).name_at, &code.facts(site.file).references);
            let is_a_key = references.iter().any(|key| key.at == at && key.shorthand.is_some());
            let place = survey.place(code, site.file, at, is_a_key.then_some(Shorthand::Value))?;
            survey.definitions.push(place);
        }
        for site in finder.lookalikes(&family) {
            let place = survey.place(code, site.file, code.symbol(site).name_at, None)?;
            survey.entangled.push(place);
        }
        let mut mentions = finder.incoming(&family)?;
        // An alias keeps its own name.
        mentions
            .retain(|mention| code.facts(mention.file).text(mention.reference.name) == survey.name);
        for mention in &mentions {
            let place = survey.place(
                code,
                mention.file,
                mention.reference.at,
                mention.reference.shorthand,
            )?;
            match mention.confidence {
                _ if mention.is_shared && mention.confidence == Confidence::Resolved => {
                    survey.entangled.push(place)
                }
                Confidence::Resolved => survey.resolved.push(place),
                Confidence::Possible => survey.possible.push(place),
            }
        }
        if survey.name != new {
            survey.refuse_clash(code, &mut finder, &family, &mentions, new)?;
        }
        Ok(survey)
    }

    fn place(
        &mut self,
        code: &Codebase,
        file: FileId,
        at: Position,
        shorthand: Option<Shorthand>,
    ) -> Result<Place> {
        let path = code.path(file).clone();
        if !self.sources.contains_key(&path) {
            self.sources.insert(path.clone(), code.source(file)?);
        }
        Ok(Place { path, at, shorthand })
    }

    /// The new name must not be taken, in the symbol's own scope or where it is used by plain name.
    fn refuse_clash(
        &self,
        code: &Codebase,
        finder: &mut Finder<'_>,
        family: &Entity,
        mentions: &[Mention<'_>],
        new: &str,
    ) -> Result<()> {
        let clash = |path: &WorkspacePath, line: usize| {
            Error::new(
                Code::AlreadyExists,
                format!("`{new}` already means something at {path}:{line}"),
                "Choose another name, or rename that first.",
            )
        };
        if let Some(taken) = finder.neighbour_named(family, new) {
            return Err(clash(code.path(taken.file), code.symbol(taken).name_at.line as usize));
        }
        for Mention { file, reference, .. } in
            mentions.iter().filter(|mention| mention.confidence == Confidence::Resolved)
        {
            let (facts, path) = (code.facts(*file), code.path(*file));
            if !matches!(facts.expression(reference.target), Expr::Name(..)) {
                continue;
            }
            if let Some(line) = code.line_binding(*file, new) {
                return Err(clash(path, line as usize));
            }
            let Some(around) = reference
                .within
                .map(|id| code.symbol(Site { file: *file, id }))
                .filter(|symbol| symbol.kind.is_callable())
            else {
                continue;
            };
            // Locals are not in the index, so any plain use of the name counts as one.
            let body = (1..)
                .zip(self.sources[path].0.lines())
                .take(around.end_line as usize)
                .skip(around.name_at.line as usize - 1);
            for (number, line) in body {
                let code_part = line
                    .split(['#', '"', '\''])
                    .next()
                    .unwrap_or(line)
                    .split("//")
                    .next()
                    .unwrap_or(line);
                if occurrences(code_part, new).any(|start| {
                    !line[..start].ends_with(['.', '>', ':'])
                        && !line[start + new.len()..].starts_with('(')
                }) {
                    return Err(clash(path, number));
                }
            }
        }
        Ok(())
    }

    fn line_of(&self, place: &Place) -> &str {
        self.sources[&place.path].0.lines().nth(place.at.line as usize - 1).unwrap_or_default()
    }

    fn list(&self, places: &[Place]) -> String {
        let shown = places.iter().take(MOST_LISTED).map(|place| {
            let text = wording::shorten(&line_around(self.line_of(place), place.at.column), 100);
            format!("{}:{}:{} {text}", place.path, place.at.line, place.at.column)
        });
        let more = (places.len() > MOST_LISTED).then(|| {
            format!("and {} more, which find_references lists", places.len() - MOST_LISTED)
        });
        shown.chain(more).collect::<Vec<_>>().join("\n")
    }

    fn into_renaming(self, new: &str) -> Result<Renaming> {
        let mut by_path = BTreeMap::<_, Vec<&Place>>::new();
        self.definitions
            .iter()
            .chain(&self.resolved)
            .for_each(|place| by_path.entry(&place.path).or_default().push(place));

        let mut files = BTreeMap::new();
        for (path, places) in by_path {
            let (text, hash) = &self.sources[path];
            let positions: Vec<_> = (1..)
                .zip(text.lines())
                .flat_map(|(line, text)| {
                    occurrences(text, &self.name).map(move |start| Position {
                        line,
                        column: text[..start].chars().count() as u32 + 1,
                    })
                })
                .collect();
            // The first occurrence from there on, since a destructor's name begins with `~`.
            let ordinal = |place: &&Place| {
                let ordinal = positions.partition_point(|position| *position < place.at);
                positions
                    .get(ordinal)
                    .filter(|position| position.line == place.at.line)
                    .map(|_| (ordinal, place.shorthand))
            };
            let places = places.iter().map(ordinal).collect::<Option<_>>().ok_or_else(|| {
                Error::invalid(
                    format!("`{}` is not a plain name in {path}", self.name),
                    "Use replace operations.",
                )
            })?;
            files.insert(
                path.clone(),
                FileRenaming { hash: *hash, occurrences: positions.len(), places },
            );
        }

        Ok(Renaming { old: self.name, new: new.to_owned(), files, notes: self.notes })
    }
}
