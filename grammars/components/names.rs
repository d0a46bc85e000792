//! Gives a meaning to the names that a component uses although its scripts do not bind them.
//!
//! In plain TypeScript such a name is a global. In a component it may also be a property, a method
//! among Vue's options, a Svelte store, or something that a framework imports unasked.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Framework;
use crate::{Expr, Facts, Import, Reference, Symbol, SymbolId, SymbolKind, TextId};

/// Changes the targets of the free names in the facts of a component's translation.
pub fn bind_free_names(facts: &mut Facts, framework: Framework, first_line_of_template: u32) {
    let bound = bound_names(facts);
    let members = own_members(facts);

    for index in 0..facts.references.len() {
        let mut reference = facts.references[index];
        let Expr::Name(name, scope) = facts.expression(reference.target) else { continue };
        let text = facts.text(name);
        if bound.contains_key(text) {
            continue;
        }

        // `$count` is the value of the store `count`.
        let store = text.strip_prefix('$').and_then(|store| bound.get(store));
        if let Some(&store) = store.filter(|_| framework == Framework::Svelte) {
            reference.name = store;
            reference.at.column += 1;
            reference.target = facts.add_expression(Expr::Name(store, scope));
        } else if let Some(&member) = members.get(&name)
            && framework == Framework::Vue
            && reference.at.line >= first_line_of_template
        {
            reference.target = facts.add_expression(Expr::Symbol(member));
        }
        facts.references[index] = reference;
    }

    let unknown = facts.add_expression(Expr::Unknown);
    for index in 0..facts.expressions.len() {
        if let Expr::Name(name, None) = facts.expressions[index]
            && !bound.contains_key(facts.text(name))
        {
            facts.expressions[index] = Expr::Member(unknown, name);
        }
    }

    // What other files import by default is the component as a whole.
    let name = Some(facts.add_text("default"));
    let target = facts.add_expression(Expr::OwnFile);
    facts.imports.push(Import { name, target, line: 1, within: None, condition: None });
}

/// Returns the names that the scripts define or import at their top level.
fn bound_names(facts: &Facts) -> FxHashMap<String, TextId> {
    let is_member = |kind| matches!(kind, SymbolKind::Method | SymbolKind::Field);
    let symbols = facts.shown_symbols().map(|id| facts.symbol(id));
    let defined = symbols.filter(|symbol| symbol.parent.is_none() && !is_member(symbol.kind));

    let imported = facts.imports.iter().filter_map(|import| import.name);
    let names = defined.map(|symbol| symbol.name).chain(imported);
    names.map(|name| (facts.text(name).to_owned(), name)).collect()
}

/// Returns the members that belong to no type or variable, and so to the component: the methods in
/// `export default { methods: { … } }`, and the fields in `defineProps<{ … }>()`.
fn own_members(facts: &Facts) -> FxHashMap<TextId, SymbolId> {
    let holders_of_properties: FxHashSet<_> = facts
        .references
        .iter()
        .filter(|reference| facts.text(reference.name) == "defineProps")
        .map(|reference| reference.within)
        .collect();

    // A watcher is named after what it watches, and no template can call it.
    let is_group =
        |key: &&Reference| matches!(facts.text(key.name), "computed" | "methods" | "watch");
    let groups: Vec<_> = facts.references.iter().filter(is_group).collect();
    let is_watcher = |method: &Symbol| {
        let group = groups.iter().filter(|key| key.at < method.name_at).max_by_key(|key| key.at);
        group.is_some_and(|key| facts.text(key.name) == "watch")
    };

    let members = facts.shown_symbols().filter(|id| {
        let symbol = facts.symbol(*id);
        match symbol.kind {
            SymbolKind::Method => {
                symbol.parent.is_none() && symbol.owner.is_none() && !is_watcher(symbol)
            }
            SymbolKind::Field => holders_of_properties.contains(&symbol.parent),
            _ => false,
        }
    });
    members.map(|id| (facts.symbol(id).name, id)).collect()
}
