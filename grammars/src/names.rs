//! Lowers a single name to an expression.
//!
//! A name is *bound* if a local or a type parameter of this file gives it its meaning. Any other
//! name is *free*, and is left for the index to look up. Keywords such as `this`, `Self` and
//! `super` take their meaning from the enclosing type.

use crate::extract::Extractor;
use crate::scopes::LocalId;
use crate::tree::Node;
use crate::{Expr, ExprId, ImplicitMemberAccess, SymbolId, SymbolKind};

impl<'a> Extractor<'a> {
    /// Lowers a name that is not a keyword.
    pub(crate) fn lower_name(&mut self, name: Node<'a>) -> ExprId {
        match self.lower_bound_name(name) {
            Some(value) => value,
            None => self.free_name(self.text(name), name.start_byte()),
        }
    }

    /// Lowers a name in a place where only a type can stand.
    pub(crate) fn lower_type_name(&mut self, name: Node<'a>) -> ExprId {
        let lowered = self.lower_name(name);
        match self.facts.expression(lowered) {
            Expr::Name(name, lookup_start) => self.intern(Expr::TypeName(name, lookup_start)),
            _ => lowered,
        }
    }

    /// Lowers the name of a local or of a type parameter. Returns `None` for any other name.
    pub(crate) fn lower_bound_name(&mut self, name: Node<'a>) -> Option<ExprId> {
        match self.locals_named(name) {
            Some(locals) => Some(self.any_of(locals.into_iter(), Self::value_of_local)),
            None => self.lower_type_parameter(self.text(name), name.start_byte()),
        }
    }

    /// Returns the expression for a name that is looked up from a place, ignoring the locals there.
    pub(crate) fn free_name(&mut self, name: &'a str, offset: usize) -> ExprId {
        let can_be_member = self.can_be_implicit_member(name, offset);
        let lookup_start = self.symbols_at(offset).find(|id| {
            let symbol = self.facts.symbol(*id);
            let provides_members = symbol.kind.is_type() || symbol.owner.is_some();
            symbol.kind == SymbolKind::Module || (can_be_member && provides_members)
        });

        let name = self.intern_text(name);
        self.intern(Expr::Name(name, lookup_start))
    }

    /// Returns the bindings that may have given a name its value, or `None` if it is no local.
    pub(crate) fn locals_named(&self, name: Node<'a>) -> Option<Vec<LocalId>> {
        let locals =
            self.scopes.lookup(self.text(name), name.start_byte(), self.syntax.hoists_locals)?;

        // A variable does not hide a type of the same name, but a nested definition or import does.
        let is_variable = |id: &LocalId| self.scopes.locals[*id].source.target.is_none();
        if name.kind() == "type_identifier" && locals.iter().all(is_variable) {
            return None;
        }
        Some(locals)
    }

    /// Lowers `this`, `super`, `Self` or the language's words for them. Returns `None` for any
    /// other node.
    pub(crate) fn lower_keyword(&mut self, node: Node<'a>) -> Option<ExprId> {
        let text = self.text(node);
        let offset = node.start_byte();
        let syntax = self.syntax;

        if syntax.this_keywords.contains(&text) {
            Some(self.lower_this(text, offset))
        } else if syntax.super_keywords.contains(&text) {
            let own_type = self.own_type_at(offset);
            Some(self.intern(Expr::Inherited(own_type)))
        } else if syntax.own_type_keywords.contains(&text) && self.this_symbol_at(offset).is_some()
        {
            Some(self.own_type_at(offset))
        } else {
            None
        }
    }

    /// Returns the expression for the type that `this` has at a place.
    pub(crate) fn own_type_at(&mut self, offset: usize) -> ExprId {
        let Some(id) = self.this_symbol_at(offset) else { return self.intern(Expr::Unknown) };
        let symbol = self.facts.symbol(id);
        match symbol.owner {
            Some(owner) if !symbol.kind.is_type() => owner,
            _ => self.intern(Expr::Symbol(id)),
        }
    }

    /// Returns the expression for the innermost module around a place, which may be the file.
    pub(crate) fn own_module_at(&mut self, offset: usize) -> ExprId {
        let module = self.module_at(offset).map_or(Expr::OwnFile, Expr::Symbol);
        self.intern(module)
    }

    /// Returns the symbol that decides what `this` means at a place. That is a type, a symbol with
    /// an owner, or a variable that holds an object literal.
    pub(crate) fn this_symbol_at(&self, offset: usize) -> Option<SymbolId> {
        for id in self.symbols_at(offset).filter(|id| !self.arrow_functions.contains(id)) {
            let symbol = self.facts.symbol(id);
            if symbol.kind.has_members() || symbol.owner.is_some() {
                return Some(id);
            }

            // In a method of an object literal, `this` is that object and not a type further out.
            let parent_kind = symbol.parent.map(|parent| self.facts.symbol(parent).kind);
            let is_in_type = parent_kind.is_some_and(SymbolKind::has_members);
            if symbol.kind == SymbolKind::Method && !is_in_type {
                let is_in_variable =
                    !symbol.is_local && parent_kind.is_some_and(SymbolKind::is_data);
                return if is_in_variable { symbol.parent } else { None };
            }
        }
        None
    }

    fn lower_this(&mut self, keyword: &'a str, offset: usize) -> ExprId {
        // A parameter may declare the type, as in TypeScript's `function show(this: User)`.
        let locals =
            self.scopes.lookup(keyword, offset, self.syntax.hoists_locals).unwrap_or_default();
        let declared_type =
            locals.iter().find_map(|id| self.scopes.locals[*id].source.declared_type);

        let own_type = match declared_type {
            Some(declared_type) => self.lower(declared_type),
            None => self.own_type_at(offset),
        };
        self.intern(Expr::Instance(own_type))
    }

    /// Whether a bare name at a place can mean a member of the enclosing type.
    fn can_be_implicit_member(&self, name: &str, offset: usize) -> bool {
        let innermost_symbol = || self.symbols_at(offset).next().map(|id| self.facts.symbol(id));
        match self.language.lookup.implicit_member_access {
            ImplicitMemberAccess::Nowhere => false,
            ImplicitMemberAccess::InEnums => {
                innermost_symbol().is_some_and(|symbol| symbol.kind == SymbolKind::Variant)
            }
            // In a class body's `limit = limit`, the right side means a `limit` outside the class.
            ImplicitMemberAccess::OutsideMethods => {
                !self.scopes.is_in_local_scope(offset)
                    && innermost_symbol().is_none_or(|symbol| self.facts.text(symbol.name) != name)
            }
            ImplicitMemberAccess::Everywhere => true,
        }
    }
}
