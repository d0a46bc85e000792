//! Finds the symbol that a caller names, and explains the failure if none or several fit.

use std::time::Duration;

use rustc_hash::FxHashSet;
use workgate_base::context::CallContext;
use workgate_base::error::{Code, Error, Result};
use workgate_base::wording;
use workgate_grammars::{Facts, SymbolId};
use workgate_workspace::WorkspacePath;
use workgate_workspace::search::check_query_length;

use super::parts::NameRole;
use super::{Codebase, DefinitionSite, FileId, LogicalSymbol};

/// The error for an ambiguous name lists at most this many of the symbols that fit.
const MAX_CANDIDATES_LISTED: usize = 12;
/// The error for an unknown name suggests at most this many similar symbols.
const MAX_SUGGESTIONS: usize = 5;
const SUGGESTION_TIMEOUT: Duration = Duration::from_secs(5);

/// A symbol query is a symbol as a caller names it.
#[derive(Clone, Copy)]
pub struct SymbolQuery<'a> {
    /// A plain name such as `save`, or a qualified one such as `User.save` or `User::save`.
    pub symbol: &'a str,
    /// The file of the definition, or a folder above it.
    pub within: &'a WorkspacePath,
    /// Any line of the definition.
    pub line: Option<u32>,
}

impl SymbolQuery<'_> {
    /// Returns the name without its qualifiers, such as `save` for `User.save`.
    pub(crate) fn plain_name(self) -> String {
        last_component(&to_dotted_name(self.symbol)).to_owned()
    }

    /// Returns the definitions in one file that fit the query.
    ///
    /// A definition whose whole qualified name was given wins over the others. So `add` means the
    /// function and not the method, which can be asked for as `Node.add`.
    pub(crate) fn definitions_in(self, facts: &Facts) -> Vec<SymbolId> {
        let dotted = to_dotted_name(self.symbol);
        let name = last_component(&dotted);
        let mut found: Vec<_> = facts
            .shown_symbols()
            .filter(|id| facts.name_of(*id) == name && self.fits(facts, *id, &dotted))
            .collect();

        if found.iter().any(|id| facts.qualified_name(*id) == dotted) {
            found.retain(|id| facts.qualified_name(*id) == dotted);
        }
        found
    }

    /// Whether a symbol that has the right plain name also fits the query's line and qualifiers.
    fn fits(self, facts: &Facts, id: SymbolId, dotted: &str) -> bool {
        let symbol = facts.symbol(id);
        let lines = symbol.start_line..=symbol.end_line;
        if !symbol.is_shown() || self.line.is_some_and(|line| !lines.contains(&line)) {
            return false;
        }

        // The leading dots keep `User.save` from matching `SuperUser.save`.
        let is_qualified = dotted.contains('.');
        !is_qualified || format!(".{}", facts.full_name(id)).ends_with(&format!(".{dotted}"))
    }
}

impl Codebase {
    /// Returns the one symbol that fits a query. It is an error if none or several do.
    pub fn find(&self, query: SymbolQuery<'_>) -> Result<LogicalSymbol> {
        check_query_length(query.symbol)?;
        let mut symbols = self.find_all(query);

        // If all candidates are in one file, an exact qualified name decides between them.
        if let [first, others @ ..] = &symbols[..]
            && !others.is_empty()
            && others.iter().all(|other| other.main.file == first.main.file)
        {
            let preferred = query.definitions_in(self.facts(first.main.file));
            symbols.retain(|symbol| preferred.contains(&symbol.main.id));
        }

        match symbols.len() {
            0 => Err(self.not_found_error(query)),
            1 => Ok(symbols.remove(0)),
            _ => Err(self.ambiguity_error(query.symbol, &symbols)),
        }
    }

    /// Returns every symbol that fits a query. They are sorted by path, except that fields and mere
    /// declarations come last.
    pub fn find_all(&self, query: SymbolQuery<'_>) -> Vec<LogicalSymbol> {
        let mut symbols = Vec::new();
        let mut covered_sites = FxHashSet::<DefinitionSite>::default();
        for site in self.sites_that_fit(query) {
            if covered_sites.contains(&site) {
                continue;
            }

            // A caller who gives a line or the very file means that site, even a prototype.
            let mut symbol = self.logical_symbol(site);
            if query.line.is_some() || self.path(site.file) == query.within {
                symbol.main = site;
            }
            covered_sites.extend(symbol.sites.iter().copied());
            symbols.push(symbol);
        }
        symbols
    }

    /// Returns the line at which a file's top level defines a name, or else the line at which the
    /// file imports it.
    pub(crate) fn line_of_binding(&self, file: FileId, name: &str) -> Option<u32> {
        let facts = self.facts(file);
        for site in self.definitions_in(file, name) {
            let symbol = self.symbol(site);
            if symbol.is_shown() && symbol.parent.is_none() && symbol.owner.is_none() {
                return Some(symbol.name_at.line);
            }
        }

        let import_index = self.imports_in(file, name).next()?;
        Some(facts.imports[import_index as usize].line)
    }

    /// Returns the definitions that fit a query, with the most informative first.
    fn sites_that_fit(&self, query: SymbolQuery<'_>) -> Vec<DefinitionSite> {
        let dotted = to_dotted_name(query.symbol);
        let name = last_component(&dotted);
        let mut files = self.sorted_files_with(&[NameRole::Definition, NameRole::Field], name);
        files.retain(|file| self.path(*file).is_within(query.within));
        let named = files.into_iter().flat_map(|file| self.definitions_in(file, name));
        let mut sites: Vec<_> =
            named.filter(|site| query.fits(self.facts(site.file), site.id, &dotted)).collect();

        // `Point` means the class. Its constructor of the same name is asked for as `Point.Point`.
        let is_plain_name = name == dotted;
        if is_plain_name && !sites.iter().all(|site| self.is_named_after_its_type(*site)) {
            sites.retain(|site| !self.is_named_after_its_type(*site));
        }

        sites.sort_by_key(|site| self.display_order(*site));
        sites
    }

    fn ambiguity_error(&self, name: &str, symbols: &[LogicalSymbol]) -> Error {
        let candidates = symbols.iter().map(|candidate| {
            let symbol = self.symbol(candidate.main);
            let qualified_name = self.qualified_name(candidate.main);
            let path = self.path(candidate.main.file);
            format!("\n{} {qualified_name} at {path}:{}", symbol.kind, symbol.name_at.line)
        });
        let list = wording::list_at_most(candidates, MAX_CANDIDATES_LISTED);

        // Each candidate starts a new line, so the commas between them are taken out again.
        let count = symbols.len();
        let message = format!("`{name}` fits {count} symbols:{list}").replace(", \n", "\n");
        Error::new(
            Code::Ambiguous,
            message,
            "Give the qualified name, or add the definition's `path`, and if need be its `line`.",
        )
    }

    fn not_found_error(&self, query: SymbolQuery<'_>) -> Error {
        let place =
            if query.within.is_root() { String::new() } else { format!(" in {}", query.within) };
        let line = query.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        let message = format!("there is no symbol `{}`{place}{line}", query.symbol);

        let context = CallContext::with_timeout(SUGGESTION_TIMEOUT);
        let similar = self.search_symbols(&query.plain_name(), &WorkspacePath::root(), &context);
        let suggestions: Vec<_> = similar
            .unwrap_or_default()
            .into_iter()
            .take(MAX_SUGGESTIONS)
            .map(|site| format!("{} in {}", self.qualified_name(site), self.path(site.file)))
            .collect();
        let advice = if suggestions.is_empty() {
            "Locals and libraries' symbols are not indexed. Try search_text.".to_owned()
        } else {
            format!("Did you mean: {}?", wording::list(suggestions))
        };

        let mut hints = self.summary().caveats_on_symbols();
        hints.push(advice);
        Error::new(Code::NotFound, message, hints.join(" "))
    }
}

/// Converts a qualified name from any language's spelling to the one that results have. For
/// example, `User::save()` becomes `User.save`.
pub(super) fn to_dotted_name(name: &str) -> String {
    let name = name.trim().trim_end_matches("()");
    name.replace("::", ".").replace(['\\', '/'], ".")
}

fn last_component(dotted_name: &str) -> &str {
    dotted_name.rsplit('.').next().unwrap_or_default()
}
