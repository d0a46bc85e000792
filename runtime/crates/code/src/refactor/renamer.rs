//! Prepares a rename. The index finds the places, and language servers are asked about the places
//! of which the index is unsure. No place that may mean the symbol is passed over in silence.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;

use super::places::{Place, RenamePlaces};
use super::rename::{Renaming, UncertainPlacePolicy};
use crate::index::{FileOverlay, Index, SymbolQuery};
use crate::lsp::{AnnotatedLocation, LanguageServers, TextDocument};

/// Language servers get this long, in total, to settle the uncertain places of a rename.
const SETTLING_TIMEOUT: Duration = Duration::from_secs(25);

/// The renamer holds the services that are needed to prepare a rename during one call.
pub struct Renamer<'a> {
    pub index: &'a Arc<Index>,
    pub servers: &'a LanguageServers,
    pub context: &'a CallContext,
    /// What the earlier operations of the same patch make of the files.
    pub overlay: &'a FileOverlay,
}

/// This is what a language server's answer says about a place that may mean the renamed symbol.
enum PlaceMeaning {
    RenamedSymbol,
    OtherSymbol,
    Uncertain,
}

impl Renamer<'_> {
    /// Finds the places to change in order to rename the `wanted` symbol. `policy` decides what
    /// happens to the places that stay uncertain.
    pub fn prepare(
        &self,
        wanted: SymbolQuery<'_>,
        new_name: &str,
        policy: UncertainPlacePolicy,
    ) -> Result<Renaming> {
        check_name(new_name)?;

        // The snapshot holds off updates of the index, so it is dropped before a server is asked.
        let mut places = {
            let mut snapshot = self.index.current_snapshot(self.context)?;
            if !self.overlay.0.is_empty() {
                snapshot = snapshot.overlaid_with(self.overlay);
            }
            let places = RenamePlaces::find(&snapshot, wanted, new_name, self.context)?;
            snapshot.check_complete()?;
            places
        };

        let uncertain = self.settle_possible_places(&mut places);
        if !uncertain.is_empty() {
            apply_policy(policy, uncertain, &mut places)?;
        }
        places.into_renaming(new_name)
    }

    /// Asks a language server where the name at each possible place is defined. A place that means
    /// the symbol becomes resolved. Returns all the places that stay uncertain, in order.
    fn settle_possible_places(&self, places: &mut RenamePlaces) -> Vec<Place> {
        let context = self.context.within(SETTLING_TIMEOUT);
        let mut uncertain = places.entangled.clone();
        let overlaid_paths: HashSet<_> = self.overlay.0.keys().map(ToString::to_string).collect();
        // After one question fails, no more are asked.
        let mut is_server_available = true;

        for place in std::mem::take(&mut places.possible) {
            let mut definitions = Vec::new();
            if is_server_available && !self.overlay.0.contains_key(&place.path) {
                let source = TextDocument { path: &place.path, text: places.text_of(&place.path) };
                let answer = self.servers.with_session(source, &context, |session| {
                    session.definition(source, place.at, &context)
                });
                match answer {
                    Ok(found) => definitions = found,
                    Err(_) => is_server_available = false,
                }
            }

            // A server knows the files as they are on disk, so its lines may be out of date.
            if definitions.iter().any(|definition| overlaid_paths.contains(&definition.path)) {
                definitions.clear();
            }

            match meaning_of(&place, &definitions, places) {
                PlaceMeaning::RenamedSymbol => places.resolved.push(place),
                PlaceMeaning::Uncertain => uncertain.push(place),
                PlaceMeaning::OtherSymbol => {}
            }
        }

        uncertain.sort_by(|a, b| (&a.path, a.at).cmp(&(&b.path, b.at)));
        uncertain
    }
}

/// Fails unless `name` is a plain identifier. It may begin with `#`, as a private member does in
/// JavaScript, and end with `?` or `!`, as a method may in Ruby.
fn check_name(name: &str) -> Result<()> {
    let is_name_character =
        |character: char| character.is_alphanumeric() || "_$".contains(character);
    let bare = name.strip_prefix('#').or(name.strip_suffix(['?', '!'])).unwrap_or(name);
    if bare.is_empty() || bare.starts_with(char::is_numeric) || !bare.chars().all(is_name_character)
    {
        return Err(Error::invalid(
            format!("`{name}` is not a name"),
            "Give the plain new name, without its type's.",
        ));
    }
    Ok(())
}

/// Judges a place by the definitions that a language server gave for it.
fn meaning_of(
    place: &Place,
    definitions: &[AnnotatedLocation],
    places: &RenamePlaces,
) -> PlaceMeaning {
    if definitions.is_empty() {
        return PlaceMeaning::Uncertain;
    }

    let is_renamed_symbol = |definition: &AnnotatedLocation| {
        places.definitions.iter().any(|own| is_on_line_of(definition, own))
    };
    if definitions.iter().all(is_renamed_symbol) {
        return PlaceMeaning::RenamedSymbol;
    }

    // A server may take a key for its own definition, and the key may still have to fit the symbol.
    let is_inconclusive = |definition: &AnnotatedLocation| {
        places.entangled.iter().any(|entangled| is_on_line_of(definition, entangled))
            || is_on_line_of(definition, place)
    };
    if definitions.iter().any(is_renamed_symbol) || definitions.iter().any(is_inconclusive) {
        PlaceMeaning::Uncertain
    } else {
        PlaceMeaning::OtherSymbol
    }
}

fn is_on_line_of(definition: &AnnotatedLocation, place: &Place) -> bool {
    place.path.to_string() == definition.path && place.at.line == definition.line
}

/// Refuses, includes or skips the uncertain places. In each case the caller is told of them.
fn apply_policy(
    policy: UncertainPlacePolicy,
    uncertain: Vec<Place>,
    places: &mut RenamePlaces,
) -> Result<()> {
    let listed = places.describe(&uncertain);
    let count = wording::count(uncertain.len(), "uncertain place");
    match policy {
        UncertainPlacePolicy::Refuse => {
            return Err(Error::new(
                Code::Ambiguous,
                format!("nothing was renamed, because of {count}:\n{listed}"),
                "If they all mean this symbol, pass possible: \"include\". Else pass \
                 \"skip\", and change those that do with replace operations after the rename.",
            ));
        }
        UncertainPlacePolicy::Include => {
            places.notes.push(format!("Also renamed {count}:\n{listed}"));
            places.resolved.extend(uncertain);
        }
        UncertainPlacePolicy::Skip => places.notes.push(format!("Left {count}:\n{listed}")),
    }
    Ok(())
}
