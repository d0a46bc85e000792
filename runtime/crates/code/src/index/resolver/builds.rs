//! Chooses among definitions of which a build has only one, such as those under `#[cfg(unix)]` and
//! `#[cfg(windows)]`.

use workgate_grammars::{Condition, Expr};

use super::resolved_value::retain_preferred;
use super::{Alternatives, ResolvedValue, Resolver};
use crate::index::{DefinitionSite, FileId};

impl<'c> Resolver<'c> {
    /// Removes the items that the usual build leaves out, unless that would remove all of them.
    ///
    /// Returns whether any was removed. Another build may use such an item, so the caller then adds
    /// [`ResolvedValue::Unknown`] to its result, and references to the item stay possible.
    pub(super) fn remove_inactive<T>(
        &self,
        items: &mut Vec<T>,
        condition_of: impl Fn(&T) -> (FileId, Option<Condition>),
    ) -> bool {
        let count_before = items.len();
        if count_before > 1 {
            retain_preferred(items, |item| {
                let (file, condition) = condition_of(item);
                condition.is_none_or(|condition| !self.is_inactive(file, condition))
            });
        }
        items.len() < count_before
    }

    /// Whether the usual build leaves out the code under a condition, such as a `#[cfg(…)]`.
    fn is_inactive(&self, file: FileId, condition: Condition) -> bool {
        let facts = self.code.facts(file);
        let mut unchecked = vec![condition];
        while let Some(condition) = unchecked.pop() {
            match facts.expression(condition) {
                Expr::Nothing => return true,
                Expr::Either(outer, inner) => unchecked.extend([outer, inner]),
                // A macro that puts its items under a false condition is marked by having a value.
                Expr::Macro(name) => {
                    let definition = self.nearest_macro(file, facts.text(name));
                    if definition.is_some_and(|site| self.code.symbol(site).value.is_some()) {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    }

    /// Adds [`ResolvedValue::Uncertain`] if the candidates include different symbols of which only
    /// one can be meant. A function and a type of one name do not compete, as usage tells them
    /// apart, and neither does a symbol that the usual build leaves out.
    pub(super) fn mark_if_ambiguous(&self, mut candidates: Alternatives<'c>) -> Alternatives<'c> {
        let mut sites: Vec<_> = candidates.iter().filter_map(ResolvedValue::site).collect();
        if self.remove_inactive(&mut sites, |site| self.condition_of(*site)) {
            candidates.retain(|value| value.site().is_none_or(|site| sites.contains(&site)));
            candidates.push(ResolvedValue::Unknown);
        }

        let compete = |a: DefinitionSite, b: DefinitionSite| {
            let first_kind = self.code.symbol(a).kind;
            let second_kind = self.code.symbol(b).kind;
            first_kind.is_callable() == second_kind.is_callable()
                && first_kind.is_type() == second_kind.is_type()
                && !self.code.are_same_symbol(a, b)
        };
        if let [first, others @ ..] = &sites[..]
            && others.iter().any(|other| compete(*first, *other))
        {
            candidates.push(ResolvedValue::Uncertain);
        }
        candidates
    }

    /// Returns a definition's condition, or else that of the `mod` statement for its file. The
    /// result also names the file in which the condition is written.
    fn condition_of(&self, site: DefinitionSite) -> (FileId, Option<Condition>) {
        let code = self.code;
        let own = code.symbol(site).condition;
        if own.is_some() || !code.language(site.file).lookup.has_unimported_modules {
            return (site.file, own);
        }

        for parent in code.locate_module(site.file, "..") {
            let facts = code.facts(parent);
            for import in facts.imports.iter().filter(|import| import.condition.is_some()) {
                if let Expr::Module(spelling) = facts.expression(import.target)
                    && code.locate_module(parent, facts.text(spelling)).contains(&site.file)
                {
                    return (parent, import.condition);
                }
            }
        }
        (site.file, None)
    }
}
