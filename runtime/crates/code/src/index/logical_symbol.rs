//! Groups the definitions that a person thinks of as one symbol, such as a function with its
//! prototypes and overloads, or a property with its accessors.

use std::hash::Hash;

use workgate_grammars::{
    Expr, Facts, ImplicitMemberAccess, OpenTypes, Reference, SymbolKind, TextId, Usage,
};

use super::{Codebase, DefinitionSite};

/// A logical symbol is what a person means by one symbol, although it may be defined or declared in
/// several places.
#[derive(Clone)]
pub struct LogicalSymbol {
    /// The site that is shown to users. A definition is preferred to a mere declaration.
    pub main: DefinitionSite,
    /// All of the symbol's sites, including `main`.
    pub sites: Vec<DefinitionSite>,
}

/// A shared name says how a definition may be one symbol with those in other files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SharedName {
    pub name: LinkName,
    /// Whether the definition expects others, as a prototype or a part of a namespace does.
    is_partial: bool,
}

/// This is what all parts of one symbol have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum LinkName {
    /// The symbol is an open type, or a member of one.
    Continued { family: &'static str, namespace: String, full_name: String },
    /// The symbol has external linkage.
    Linked { qualified_name: String, is_macro: bool },
}

impl SharedName {
    pub(super) fn is_same_symbol(&self, other: &Self) -> bool {
        self.name == other.name && (self.is_partial || other.is_partial)
    }
}

impl Codebase {
    /// Returns the logical symbol to which a definition belongs.
    pub fn logical_symbol(&self, site: DefinitionSite) -> LogicalSymbol {
        let name = self.name(site);
        let mut sites = if self.has_external_linkage(site) || self.may_be_continued(site) {
            self.definitions_named(name)
        } else {
            self.definitions_in(site.file, name).collect()
        };
        sites.retain(|other| self.are_same_symbol(site, *other));

        let with_body = sites.iter().copied().filter(|other| !self.symbol(*other).is_declaration);
        let main = with_body.min_by_key(|other| {
            let is_in_another_file = other.file != site.file;
            (is_in_another_file, self.display_order(*other))
        });
        LogicalSymbol { main: main.unwrap_or(site), sites }
    }

    /// Returns a key that sorts the most informative sites first. A body says more than its
    /// prototype, and a method says more than a field that binds it, as in
    /// `this.save = this.save.bind(this)`.
    pub(super) fn display_order(&self, site: DefinitionSite) -> impl Ord + use<> {
        let symbol = self.symbol(site);
        (symbol.is_declaration, symbol.kind == SymbolKind::Field)
    }

    /// Whether two definitions belong to the same logical symbol.
    pub(super) fn are_same_symbol(&self, a: DefinitionSite, b: DefinitionSite) -> bool {
        if a == b {
            return true;
        }
        if !self.symbol(a).is_shown() || !self.symbol(b).is_shown() || self.name(a) != self.name(b)
        {
            return false;
        }

        if a.file == b.file {
            return self.name_in_file(a) == self.name_in_file(b);
        }
        let names = self.shared_name(a).zip(self.shared_name(b));
        names.is_some_and(|(first, second)| first.is_same_symbol(&second))
    }

    /// Returns what tells the symbols of one file apart. That is the full name, unless a field and
    /// a method can share a name.
    pub(super) fn name_in_file(&self, site: DefinitionSite) -> impl Eq + Hash + use<> {
        let is_kept_apart = self.language(site.file).lookup.keeps_fields_apart
            && self.symbol(site).kind == SymbolKind::Field;
        (self.facts(site.file).full_name(site.id), is_kept_apart)
    }

    /// Returns `None` for a definition whose symbol cannot have parts in other files.
    pub(super) fn shared_name(&self, site: DefinitionSite) -> Option<SharedName> {
        if self.may_be_continued(site) {
            let name = LinkName::Continued {
                family: self.language(site.file).family,
                namespace: self.namespace_of(site.file).to_owned(),
                full_name: self.facts(site.file).full_name(site.id),
            };
            return Some(SharedName { name, is_partial: true });
        }

        let kind = self.symbol(site).kind;
        self.has_external_linkage(site).then(|| SharedName {
            name: LinkName::Linked {
                qualified_name: self.qualified_name(site),
                is_macro: kind == SymbolKind::Macro,
            },
            is_partial: kind == SymbolKind::Module || self.awaits_body(site),
        })
    }

    /// Whether a symbol is a declaration whose own file has no body for it. A body with another
    /// number of parameters is that of an overload.
    fn awaits_body(&self, site: DefinitionSite) -> bool {
        let facts = self.facts(site.file);
        let comma_count = |id| facts.text(facts.symbol(id).signature).matches(',').count();
        let is_its_body = |DefinitionSite { id, .. }| {
            let other = facts.symbol(id);
            other.kind == SymbolKind::Function
                && !other.is_declaration
                && other.parent == self.symbol(site).parent
                && comma_count(id) == comma_count(site.id)
        };
        self.symbol(site).is_declaration
            && !self.definitions_in(site.file, self.name(site)).any(is_its_body)
    }

    /// Whether a symbol is a type that may have further parts in any file.
    pub(super) fn is_open_type(&self, site: DefinitionSite) -> bool {
        let symbol = self.symbol(site);
        let is_open = match self.language(site.file).lookup.open_types {
            OpenTypes::None => false,
            OpenTypes::Partial => self.facts(site.file).text(symbol.signature).contains("partial "),
            OpenTypes::All => true,
        };
        is_open && symbol.kind.is_type() && symbol.is_shown()
    }

    /// Whether a symbol is an open type, or a member of one.
    fn may_be_continued(&self, site: DefinitionSite) -> bool {
        self.is_open_type(site) || self.parent(site).is_some_and(|outer| self.is_open_type(outer))
    }

    /// Whether other files can refer to a symbol without having seen its definition, as they can
    /// in C and C++.
    pub(super) fn has_external_linkage(&self, site: DefinitionSite) -> bool {
        // `static` makes a symbol private to its file, but means something else on a method.
        let symbol = self.symbol(site);
        let is_private = symbol.kind != SymbolKind::Method
            && self.facts(site.file).text(symbol.signature).starts_with("static ");
        self.language(site.file).lookup.is_linked && !is_private
    }

    /// Whether a symbol is a function or variable that a JavaScript module keeps to itself, so that
    /// only its plain name in that file can mean it.
    pub(super) fn is_private_to_its_module(&self, symbol: &LogicalSymbol) -> bool {
        let facts = self.facts(symbol.main.file);
        let is_script = facts.imports.is_empty();
        !is_script
            && symbol.sites.iter().all(|site| self.symbol(*site).lacks_export)
            && !is_handed_out(facts, self.symbol(symbol.main).name)
    }

    /// Whether a symbol is a constructor that has the name of its type, as in Java and C++.
    pub(super) fn is_named_after_its_type(&self, site: DefinitionSite) -> bool {
        let facts = self.facts(site.file);
        let symbol = self.symbol(site);
        let owner_name = symbol.owner.and_then(|owner| facts.last_name(owner));
        let type_name = owner_name.or_else(|| symbol.parent.map(|parent| facts.name_of(parent)));

        symbol.kind == SymbolKind::Method
            && self.language(site.file).lookup.implicit_member_access
                == ImplicitMemberAccess::Everywhere
            && type_name == Some(self.name(site))
    }
}

/// Whether a file gives a value to others under its own name, by `export { a }`, `{ a }`,
/// `{ a: a }` or `exports.a = a`.
fn is_handed_out(facts: &Facts, name: TextId) -> bool {
    let is_member = |used: &Reference| matches!(facts.expression(used.target), Expr::Member(..));
    let is_key_then_value = |key: &Reference, value: &Reference| {
        let is_key = is_member(key) && key.usage != Usage::Call;
        is_key && !is_member(value) && key.at.line == value.at.line
    };

    let uses: Vec<_> = facts.references.iter().filter(|used| used.name == name).collect();
    uses.iter().any(|used| used.usage == Usage::Import || used.shorthand.is_some())
        || uses.windows(2).any(|pair| is_key_then_value(pair[0], pair[1]))
}
