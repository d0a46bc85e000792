//! Works out what `receiver.name` means.

use workgate_grammars::SymbolKind;

use super::hierarchy::Ancestor;
use super::names::DEFAULT_EXPORT;
use super::resolved_value::{TypeArguments, retain_preferred, substitute_in_arguments, union_of};
use super::{Alternatives, ExternalItem, ResolvedValue, Resolver};
use crate::index::{DefinitionSite, FileId};

/// A lookup passes through at most this many variables, aliases and pointers in a row.
const MAX_INDIRECTIONS: usize = 6;

/// This describes a search for a member, as it is passed from one receiver to the next.
#[derive(Clone, Copy)]
struct MemberSearch<'c> {
    /// The file that contains the expression. The rules of its language apply.
    from: FileId,
    name: &'c str,
    /// The number of receivers that the search has passed through.
    indirections: usize,
}

impl<'c> Resolver<'c> {
    /// Returns what `receiver.name` means in the file `from`, for any of the receivers.
    pub(super) fn resolve_member(
        &mut self,
        from: FileId,
        receivers: Alternatives<'c>,
        name: &'c str,
    ) -> Alternatives<'c> {
        let found = self.member_of_any(receivers, MemberSearch { from, name, indirections: 0 });

        // `require(…)` means the default export or else the module itself, so a default export
        // that is missing must not count as unknown.
        if name == DEFAULT_EXPORT { found } else { self.unknown_if_empty(found) }
    }

    /// Returns the field that a key sets, such as `name` in `User(name="Ada")`. If the callee is a
    /// function, the key names a parameter, which is no symbol.
    pub(super) fn resolve_field_key(
        &mut self,
        from: FileId,
        mut callees: Alternatives<'c>,
        name: &'c str,
    ) -> Alternatives<'c> {
        // An alias builds the type for which it stands.
        let library = &self.code.language(from).library;
        let aliases: Vec<_> = callees
            .extract_if(.., |callee| self.kind_of(callee) == Some(SymbolKind::Type))
            .collect();
        for alias in aliases {
            callees.extend(self.instance_of(library, vec![alias]));
        }

        union_of(callees, |callee| match callee {
            ResolvedValue::Symbol(site, _) | ResolvedValue::Object(site, _)
                if !self.code.symbol(site).kind.is_callable() =>
            {
                self.fields_set_by_key(from, site, name)
            }
            ResolvedValue::Unknown | ResolvedValue::Uncertain => vec![callee],
            _ => Vec::new(),
        })
    }

    /// Returns the member that a type declares or inherits under a name. `given` holds the type's
    /// arguments.
    pub(super) fn declared_member(
        &mut self,
        site: DefinitionSite,
        given: &TypeArguments<'c>,
        name: &'c str,
    ) -> Alternatives<'c> {
        let hierarchy = self.hierarchy(site);
        let members = self.nearest_members(&hierarchy.ancestors, name);
        self.with_arguments_of_type(members, site, given)
    }

    /// Returns the members with a name that are written in a symbol's body, or are attached to it
    /// one by one, as Go's methods are. Constructors that have their type's name are left out.
    pub(super) fn direct_members(
        &mut self,
        parent: DefinitionSite,
        name: &str,
    ) -> Vec<DefinitionSite> {
        let code = self.code;
        let parent_symbol = code.symbol(parent);

        let mut members = if code.is_open_type(parent) {
            self.members_of_all_parts(parent, name)
        } else {
            let sites = code.definitions_in(parent.file, name);
            // What is local to a function is not a member of it.
            let is_member = |site: &DefinitionSite| {
                let symbol = code.symbol(*site);
                symbol.parent == Some(parent.id) && symbol.is_local == parent_symbol.is_local
            };
            sites.filter(is_member).collect()
        };

        if parent_symbol.kind != SymbolKind::Extension {
            let attachments = self.attached_to(parent);
            members.extend(attachments.iter().copied().filter(|site| code.name(*site) == name));
        }

        members.retain(|site| {
            code.symbol(*site).kind != SymbolKind::Extension && !code.is_named_after_its_type(*site)
        });
        self.without_later_parts(members)
    }

    /// Puts its first part in the place of each type that has several.
    pub(super) fn without_later_parts(
        &mut self,
        sites: Vec<DefinitionSite>,
    ) -> Vec<DefinitionSite> {
        let mut sites: Vec<_> = sites.into_iter().map(|site| self.first_part(site)).collect();
        sites.dedup();
        sites
    }

    fn members_of_all_parts(
        &mut self,
        open_type: DefinitionSite,
        name: &str,
    ) -> Vec<DefinitionSite> {
        let code = self.code;
        let whole = self.first_part(open_type);
        let is_member = |site: &DefinitionSite| {
            let parent = code.parent(*site).filter(|outer| code.name(*outer) == code.name(whole));
            !code.symbol(*site).is_local
                && parent.is_some_and(|part| self.first_part(part) == whole)
        };

        code.definitions_named(name).into_iter().filter(is_member).collect()
    }

    fn fields_set_by_key(
        &mut self,
        from: FileId,
        built_type: DefinitionSite,
        key: &'c str,
    ) -> Alternatives<'c> {
        let mut fields = self.declared_member(built_type, &Vec::new(), key);
        fields.retain(|member| self.kind_of(member).is_some_and(SymbolKind::is_data));

        // If the type has an `__init__`, the key names a parameter of that, which may or may not
        // end up in the field.
        let constructor = self.code.language(from).lookup.constructor;
        let has_constructor = constructor.is_some_and(|constructor| {
            !self.declared_member(built_type, &Vec::new(), constructor).is_empty()
        });
        if has_constructor && !fields.is_empty() {
            fields.push(ResolvedValue::Uncertain);
        }
        fields
    }

    /// Returns what `super.name` means inside a type.
    fn inherited_member(&mut self, site: DefinitionSite, name: &'c str) -> Alternatives<'c> {
        // The first ancestor is the type itself.
        let hierarchy = self.hierarchy(site);
        let members = self.nearest_members(hierarchy.ancestors.get(1..).unwrap_or_default(), name);
        self.with_arguments_of_type(members, site, &Vec::new())
    }

    /// Gives each member that was found in a type's hierarchy the type arguments of its own parent.
    /// `given` holds the arguments of the type `site`.
    fn with_arguments_of_type(
        &self,
        mut members: Alternatives<'c>,
        site: DefinitionSite,
        given: &TypeArguments<'c>,
    ) -> Alternatives<'c> {
        for value in &mut members {
            let ResolvedValue::Symbol(member, arguments) = value else { continue };
            let kind = self.code.symbol(*member).kind;

            // A nested class has type parameters of its own, unlike an associated type.
            *arguments = if kind.is_type() && kind != SymbolKind::Type {
                Vec::new()
            } else if self.code.parent(*member) == Some(site) {
                given.clone()
            } else {
                substitute_in_arguments(arguments, site, given)
            };
        }
        members
    }

    /// Looks for a member in each of the receivers. Every indirection comes back through here.
    fn member_of_any(
        &mut self,
        receivers: Alternatives<'c>,
        mut search: MemberSearch<'c>,
    ) -> Alternatives<'c> {
        if search.indirections > MAX_INDIRECTIONS {
            return vec![ResolvedValue::Unknown];
        }
        search.indirections += 1;

        let receivers = self.prefer_fields(receivers);
        let mut found = union_of(&receivers, |receiver| self.member_of(receiver, search));

        // Several symbols or files are not different values that the receiver may have, but
        // namesakes, such as a type and a module. It is enough that one of them has the member.
        let are_namesakes = receivers.len() > 1
            && receivers.iter().all(|receiver| {
                matches!(receiver, ResolvedValue::Symbol(..) | ResolvedValue::File(_))
            });
        if are_namesakes && found.iter().any(ResolvedValue::is_in_project) {
            found.retain(|value| *value != ResolvedValue::Unknown);
        }

        // Two files of one Go package can define a name only for different builds.
        let are_files = receivers.iter().all(|receiver| matches!(receiver, ResolvedValue::File(_)));
        if are_namesakes && are_files { self.mark_if_ambiguous(found) } else { found }
    }

    fn member_of(
        &mut self,
        receiver: &ResolvedValue<'c>,
        search: MemberSearch<'c>,
    ) -> Alternatives<'c> {
        let MemberSearch { from, name, .. } = search;
        match receiver {
            ResolvedValue::File(file) => {
                let found = self.member_of_file(*file, name);
                if !found.is_empty() || name == DEFAULT_EXPORT {
                    return found;
                }

                // After `module.exports = api`, the module's members are those of `api`.
                let default_export = self.member_of_file(*file, DEFAULT_EXPORT);
                self.member_of_any(default_export, search)
            }
            ResolvedValue::Namespace(namespace) => {
                // What the project does not define in a namespace comes from a library.
                let found = self.member_of_namespace(from, namespace, name);
                let owner = namespace.rsplit(['.', '\\']).next().unwrap_or_default();
                let external = ExternalItem { name, owner, arguments: Vec::new() };
                found_or(found, ResolvedValue::External(external))
            }
            ResolvedValue::Symbol(site, arguments) => {
                self.member_of_symbol(*site, arguments, search)
            }
            ResolvedValue::Object(site, arguments) => {
                self.member_of_object(*site, arguments, search)
            }
            ResolvedValue::Inherited(site) => {
                found_or(self.inherited_member(*site, name), ResolvedValue::Unknown)
            }
            ResolvedValue::TypeParameter { bounds, .. } => {
                // For `T: Shape + Clone`, it is enough that one bound has the member.
                let mut found = self.member_of_any(bounds.to_vec(), search);
                retain_preferred(&mut found, ResolvedValue::is_in_project);
                found_or(found, ResolvedValue::Unknown)
            }
            ResolvedValue::External(item) => {
                // In `Shop.Orders.Cart`, what was taken for a library is the name of a namespace.
                let found = self.member_of_namespace_ending(from, item.name, name);
                if !found.is_empty() {
                    return found;
                }
                self.member_of_external(item, ResolvedValue::External, search)
            }
            ResolvedValue::ExternalObject(item) => {
                self.member_of_external(item, ResolvedValue::ExternalMember, search)
            }
            other => other.unknown_result(),
        }
    }

    /// Looks for a member of a module, a type, a variant, a variable or a function.
    fn member_of_symbol(
        &mut self,
        site: DefinitionSite,
        arguments: &TypeArguments<'c>,
        search: MemberSearch<'c>,
    ) -> Alternatives<'c> {
        let kind = self.code.symbol(site).kind;
        if kind == SymbolKind::Module {
            return self.member_of_module(site, search.name);
        }

        // `User::new` is looked up in the same way as a member of an instance of `User`.
        let symbol = ResolvedValue::Symbol(site, arguments.clone());
        if kind.is_type() {
            let library = &self.code.language(search.from).library;
            let objects = self.instance_of(library, vec![symbol]);
            return self.member_of_any(objects, search);
        }

        // The symbol may have members of its own, as in `const api = { load() {} }`.
        let own_members = self.direct_members(site, search.name);
        if !own_members.is_empty() {
            if let Some(declared) = self.member_of_declared_type(site, search) {
                return declared;
            }
            return own_members
                .into_iter()
                .map(|member| ResolvedValue::Symbol(member, arguments.clone()))
                .collect();
        }

        let values = if kind == SymbolKind::Variant {
            self.enum_object_of(site, arguments.clone())
        } else {
            self.held_values(vec![symbol])
        };
        self.member_of_any(values, search)
    }

    /// Looks for a member of a value of one of the project's types.
    fn member_of_object(
        &mut self,
        site: DefinitionSite,
        arguments: &TypeArguments<'c>,
        search: MemberSearch<'c>,
    ) -> Alternatives<'c> {
        if let Some(declared) = self.member_of_declared_type(site, search) {
            return declared;
        }

        // Whatever the type has settles the search, except for a field in a language with `Deref`:
        // the target of that may still have a method of the same name.
        let library = &self.code.language(search.from).library;
        let mut found = self.declared_member(site, arguments, search.name);
        let has_only_fields =
            found.iter().all(|member| self.kind_of(member) == Some(SymbolKind::Field));
        if !found.is_empty() && (!has_only_fields || library.deref_target.is_none()) {
            return found;
        }
        let has_field = !found.is_empty();

        let deref_targets = match library.deref_target {
            Some(target_name) => self.declared_member(site, arguments, target_name),
            None => Vec::new(),
        };
        if !deref_targets.is_empty() {
            let target_objects = self.instance_of(library, deref_targets);
            let mut target_members = self.member_of_any(target_objects, search);
            if has_field {
                target_members
                    .retain(|member| self.kind_of(member).is_some_and(SymbolKind::is_callable));
            }
            found.append(&mut target_members);
        } else if !has_field {
            // A subclass, a macro or the running code may have added the member.
            found.push(ResolvedValue::Unknown);
        }

        // A method such as a derived `clone` has no definition, but is known to return this type.
        if !found.iter().any(ResolvedValue::is_in_project)
            && library.same_type_methods.contains(&search.name)
        {
            let result = [ResolvedValue::Object(site, arguments.clone())].into();
            found.push(ResolvedValue::Function { result, parameters: None });
        }
        found
    }

    /// Looks for a member of an external type or of a value of it. `wrap` makes the value that
    /// stands for the library's own member, which is always among the results.
    fn member_of_external(
        &mut self,
        item: &ExternalItem<'c>,
        wrap: fn(ExternalItem<'c>) -> ResolvedValue<'c>,
        search: MemberSearch<'c>,
    ) -> Alternatives<'c> {
        let MemberSearch { from, name, .. } = search;
        let library = &self.code.language(from).library;

        // The project may add members to the type, as in `impl Shape for String`.
        let hierarchy = self.hierarchy_of_external(from, item.name);
        let mut found = self.nearest_members(&hierarchy.ancestors, name);

        // In `users.remove(0).save()`, what was taken for a container is really its content.
        if item.is_presumed_container() && !library.has_method(name) {
            let content_members = self.member_of_any(item.content(), search);
            found.extend(content_members.into_iter().filter(ResolvedValue::is_in_project));
        }

        // The library's type may have a member of that name too, which would come first.
        if !found.is_empty() {
            found.push(ResolvedValue::Uncertain);
        }

        if library.opaque_types.contains(&item.name) {
            found.push(ResolvedValue::Unknown);
        } else {
            let member = ExternalItem { name, owner: item.name, arguments: item.arguments.clone() };
            found.push(wrap(member));
        }
        found
    }

    /// Looks for a member in a variable's declared type, which comes before the members of the
    /// literal that it holds. After `const api: Api = { load() {} }`, `api.load` means `Api.load`.
    ///
    /// Returns `None` if the symbol is no variable, or if nothing of the project's is found.
    fn member_of_declared_type(
        &mut self,
        variable: DefinitionSite,
        search: MemberSearch<'c>,
    ) -> Option<Alternatives<'c>> {
        if !self.code.symbol(variable).kind.is_data() {
            return None;
        }

        let values = self.held_values(vec![ResolvedValue::symbol(variable)]);
        let found = self.member_of_any(values, search);
        found.iter().any(ResolvedValue::is_in_project).then_some(found)
    }

    /// Returns the members with a name from the first group of ancestors that has any.
    ///
    /// Where a field and a method can share a name, a field does not hide a method further up. The
    /// result is then the nearest field and the nearest other member.
    fn nearest_members(&mut self, ancestors: &[Ancestor<'c>], name: &'c str) -> Alternatives<'c> {
        let code = self.code;
        let is_field = |site: DefinitionSite| code.symbol(site).kind == SymbolKind::Field;

        let mut found: Alternatives<'c> = Vec::new();
        for group in ancestors.chunk_by(|_, next| next.is_searched_with_previous) {
            let has_nearer_field = !found.is_empty();
            let mut members = Vec::new();
            for ancestor in group {
                for site in self.direct_members(ancestor.site, name) {
                    let is_hidden = has_nearer_field && is_field(site);
                    if !is_hidden {
                        members.push((site, ancestor));
                    }
                }
            }

            let ends_search = members.iter().any(|(site, _)| {
                !is_field(*site) || !code.language(site.file).lookup.keeps_fields_apart
            });

            let candidates = members
                .into_iter()
                .map(|(site, ancestor)| ResolvedValue::Symbol(site, ancestor.arguments.clone()))
                .collect();
            found.extend(self.mark_if_ambiguous(candidates));

            if ends_search {
                break;
            }
        }
        found
    }
}

/// Returns what was found, or the fallback if nothing was.
fn found_or<'c>(found: Alternatives<'c>, fallback: ResolvedValue<'c>) -> Alternatives<'c> {
    if found.is_empty() { vec![fallback] } else { found }
}
