//! Symbols by a name that is only roughly known.

use workgate_workspace::WorkspacePath;

use super::entity::dotted;
use super::{Codebase, Site};

/// How well a name fits a query, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    ButForCase,
    Prefix,
    Words,
    Fuzzy,
}

struct Query<'a> {
    text: &'a str,
    folded: String,
    words: Vec<String>,
    /// The words run together.
    letters: String,
}

impl Codebase {
    /// Best first, with one site for each entity. Guesses appear only when nothing else fits.
    pub fn matching(&self, query: &str, within: &WorkspacePath) -> Vec<Site> {
        let dotted = dotted(query);
        let (owner, name) = dotted.rsplit_once('.').unwrap_or(("", &dotted));
        let (query, owner) = (Query::new(name), owner.to_lowercase());
        let is_wanted = |site: &Site| {
            let has_the_owner = || {
                let whole = self.facts(site.file).full_name(site.id).to_lowercase();
                whole.rsplit_once('.').is_some_and(|(owners, _)| owners.ends_with(&owner))
            };
            self.symbol(*site).is_shown()
                && self.path(site.file).is_within(within)
                && (owner.is_empty() || has_the_owner())
        };

        let find = |fit_of: &dyn Fn(&str) -> Option<Fit>| {
            let mut found = Vec::new();
            for (name, fit) in
                self.definitions.names().filter_map(|name| Some((name, fit_of(name)?)))
            {
                let sites = self.definitions.all(name).iter().map(|&(file, id)| Site { file, id });
                found.extend(sites.filter(is_wanted).map(|site| (fit, site)));
            }
            found
        };
        let mut found = find(&|name| query.fit(name));
        if found.is_empty() {
            found = find(&|name| query.resembles(name).then_some(Fit::Fuzzy));
        }

        found.sort_by_cached_key(|&(fit, site)| {
            let (symbol, path) = (self.symbol(site), self.path(site.file));
            let plainness = (path.is_test(), symbol.kind.is_data(), symbol.is_declaration);
            (fit, plainness, self.name(site).len(), path, self.name(site), site.id)
        });
        let mut sites: Vec<_> = found.into_iter().map(|(_, site)| site).collect();
        sites.dedup_by(|a, b| self.are_one(*a, *b));
        sites
    }
}

impl<'a> Query<'a> {
    fn new(text: &'a str) -> Self {
        let mut spaced = String::new();
        let mut last = ' ';
        for letter in text.chars() {
            spaced.extend((letter.is_uppercase() && last.is_lowercase()).then_some(' '));
            spaced.extend(letter.to_lowercase());
            last = letter;
        }
        let words = spaced.split([' ', '_', '-']).filter(|word| !word.is_empty());
        let words: Vec<_> = words.map(str::to_owned).collect();
        Self { text, folded: text.to_lowercase(), letters: words.concat(), words }
    }

    fn fit(&self, name: &str) -> Option<Fit> {
        let folded = name.to_lowercase();
        let has_the_words =
            || !self.words.is_empty() && self.words.iter().all(|word| folded.contains(word));
        match folded.strip_prefix(&self.folded) {
            Some("") if name == self.text => Some(Fit::Exact),
            Some("") => Some(Fit::ButForCase),
            Some(_) => Some(Fit::Prefix),
            None => has_the_words().then_some(Fit::Words),
        }
    }

    /// A slip of the fingers, or an abbreviation that keeps half of the letters.
    fn resembles(&self, name: &str) -> bool {
        let (given, name) = (&self.letters, name.replace('_', "").to_lowercase());
        let slips = given.len() / 5;
        let is_abbreviation = || {
            let mut letters = name.chars();
            name.len() <= 2 * given.len()
                && given.chars().all(|wanted| letters.any(|letter| letter == wanted))
        };
        let is_misspelt = || {
            name.len().abs_diff(given.len()) <= slips && strsim::osa_distance(given, &name) <= slips
        };
        given.len() > 3 && (is_abbreviation() || is_misspelt())
    }
}
