//! Checks that a new name is still a use of a symbol in each place to which a rename writes it.
//!
//! It is not if a local variable there has that name, if it is a keyword, or if its case makes it
//! something else, as with `<Tag>` and `<tag>`. The file's facts then have no reference for it.

use std::collections::{BTreeMap, BTreeSet};

use workgate_grammars::{Facts, Position};

/// Returns the first line on which a rename's new name is lost. The facts are those from before and
/// after the rename, and `places` are where it has written the name.
pub(super) fn line_with_lost_name(
    before: &Facts,
    after: &Facts,
    places: impl IntoIterator<Item = Position>,
    new_name: &str,
) -> Option<u32> {
    let expected = count_by_line(positions_of(before, new_name).chain(places));
    let found = count_by_line(positions_of(after, new_name));
    let is_short = |(line, count): &(u32, usize)| found.get(line).is_none_or(|left| left < count);
    expected.into_iter().find(is_short).map(|(line, _)| line)
}

/// Returns the places at which a name is defined or used, other than as a local.
fn positions_of(facts: &Facts, name: &str) -> impl Iterator<Item = Position> {
    let definitions = facts.symbols.iter().map(|symbol| (symbol.name, symbol.name_at));
    let uses = facts.references.iter().map(|reference| (reference.name, reference.at));
    // A destructor's name begins with `~`.
    let has_the_name = move |text| facts.text(text).trim_start_matches('~') == name;
    definitions.chain(uses).filter(move |(text, _)| has_the_name(*text)).map(|(_, at)| at)
}

/// Counts the distinct positions on each line.
fn count_by_line(positions: impl Iterator<Item = Position>) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    for position in BTreeSet::from_iter(positions) {
        *counts.entry(position.line).or_default() += 1;
    }
    counts
}
