//! Lists the places from which a type gets its members: its own body, blocks that are written
//! elsewhere, and the types that it inherits from.

use std::rc::Rc;

use workgate_grammars::SymbolKind;

use super::resolved_value::{TypeArguments, substitute_in_arguments};
use super::{ResolvedValue, Resolver};
use crate::index::parts::BLANKET_IMPL_KEY;
use crate::index::{DefinitionSite, FileId};

/// A hierarchy takes on no inherited ancestors beyond this number. A larger one is generated code,
/// or runs in circles.
const MAX_ANCESTORS: usize = 256;

/// A type's hierarchy lists everything in which the type's members are looked for.
#[derive(Default)]
pub(crate) struct TypeHierarchy<'c> {
    /// The ancestors in the order of lookup. For a type of the project, the first is the type
    /// itself.
    pub ancestors: Vec<Ancestor<'c>>,
    /// The names of the types from outside the project that the type inherits from.
    pub(crate) external_bases: Vec<&'c str>,
}

/// An ancestor is a type or an `impl` block that contributes members to a hierarchy.
#[derive(Clone)]
pub(crate) struct Ancestor<'c> {
    pub site: DefinitionSite,
    /// The ancestor's type arguments, in terms of the parameters of the hierarchy's own type. For
    /// `class Stack<T> extends List<T>`, the argument of `List` is the `T` of `Stack`.
    pub arguments: TypeArguments<'c>,
    /// Whether this ancestor forms a group with the one before it, so that neither hides the
    /// members of the other.
    pub(crate) is_searched_with_previous: bool,
}

impl<'c> TypeHierarchy<'c> {
    pub(crate) fn contains(&self, site: DefinitionSite) -> bool {
        self.ancestors.iter().any(|ancestor| ancestor.site == site)
    }

    /// Returns a hierarchy that holds only one type or block.
    fn of_only(site: DefinitionSite) -> Self {
        Self { ancestors: vec![Ancestor::new(site)], external_bases: Vec::new() }
    }

    /// Appends the hierarchy of a base type, to which the subtype gives these type arguments.
    fn inherit(&mut self, base: DefinitionSite, given: &TypeArguments<'c>, inherited: &Self) {
        self.external_bases.extend(&inherited.external_bases);

        // In a diamond, the shared ancestor moves to the end, after both of its subtypes.
        let own_site = self.ancestors.first().map(|own| own.site);
        self.ancestors
            .retain(|known| Some(known.site) == own_site || !inherited.contains(known.site));

        let room = MAX_ANCESTORS.saturating_sub(self.ancestors.len());
        for ancestor in inherited.ancestors.iter().take(room) {
            let arguments = if ancestor.site == base {
                given.clone()
            } else {
                substitute_in_arguments(&ancestor.arguments, base, given)
            };
            self.ancestors.push(Ancestor { arguments, ..*ancestor });
        }
    }

    /// Whether the type meets the bounds of a blanket implementation.
    ///
    /// It must have all the bounds that the project defines, and at least one bound of any sort.
    /// An external bound that it lacks is passed over, as a library may implement that unseen.
    fn meets_bounds(&self, bounds: &[ResolvedValue<'c>]) -> bool {
        let mut meets_any = false;
        for bound in bounds {
            match bound {
                ResolvedValue::Object(site, _) if self.contains(*site) => meets_any = true,
                ResolvedValue::Object(..) => return false,
                ResolvedValue::ExternalObject(item) => {
                    meets_any |= self.external_bases.contains(&item.name);
                }
                _ => {}
            }
        }
        meets_any
    }
}

impl Ancestor<'_> {
    /// Returns an ancestor that has no type arguments, and begins a new group.
    fn new(site: DefinitionSite) -> Self {
        Self { site, arguments: Vec::new(), is_searched_with_previous: false }
    }
}

impl<'c> Resolver<'c> {
    /// Returns the hierarchy of one of the project's types, or of an `impl` block.
    pub(crate) fn hierarchy(&mut self, site: DefinitionSite) -> Rc<TypeHierarchy<'c>> {
        if let Some(cached) = self.hierarchy_cache.get(&site) {
            return Rc::clone(cached);
        }
        // If the bases lead back to this type, they find this placeholder and the recursion ends.
        self.hierarchy_cache.insert(site, Rc::new(TypeHierarchy::of_only(site)));

        let mut hierarchy = TypeHierarchy::of_only(site);
        let fill = |this: &mut Self| {
            this.add_extensions(site, &mut hierarchy);
            let parts = this.parts_of(site);
            let other_parts = parts.iter().copied().filter(|part| *part != site).map(Ancestor::new);
            for subtype in hierarchy.ancestors.clone().into_iter().chain(other_parts) {
                this.add_bases(&subtype, &mut hierarchy);
            }
            this.add_blanket_impls(site.file, &mut hierarchy);
        };
        // A type that was reached from too far below may still be worked out from nearer by.
        if self.descend(|this| this.without_open_steps(fill)).is_none() {
            self.hierarchy_cache.remove(&site);
            return Rc::new(hierarchy);
        }

        let hierarchy = Rc::new(hierarchy);
        self.hierarchy_cache.insert(site, Rc::clone(&hierarchy));
        hierarchy
    }

    /// Returns what the project adds to an external type, as `impl Shape for String` does.
    pub(super) fn hierarchy_of_external(
        &mut self,
        from: FileId,
        name: &'c str,
    ) -> TypeHierarchy<'c> {
        let code = self.code;
        let mut hierarchy = TypeHierarchy { ancestors: Vec::new(), external_bases: vec![name] };

        // A type without a name has no blocks. The empty key lists the blanket implementations.
        let attachments = if name.is_empty() { Vec::new() } else { code.attachments_named(name) };
        for site in attachments {
            // A block that has an owner is for a type of the project with the same name.
            if code.symbol(site).kind == SymbolKind::Extension && self.owners(site).is_empty() {
                let block = Ancestor { is_searched_with_previous: true, ..Ancestor::new(site) };
                hierarchy.ancestors.push(block);
            }
        }

        for subtype in hierarchy.ancestors.clone() {
            self.add_bases(&subtype, &mut hierarchy);
        }
        self.add_blanket_impls(from, &mut hierarchy);
        hierarchy
    }

    /// Returns the project's types to which a member or an `impl` block belongs. For any other
    /// symbol, this is its parent.
    pub(crate) fn owners(&mut self, site: DefinitionSite) -> Vec<DefinitionSite> {
        let code = self.code;
        let types = match (code.symbol(site).owner, code.parent(site)) {
            (Some(owner), _) => {
                self.evaluate(site.file, owner).iter().filter_map(ResolvedValue::site).collect()
            }
            (None, Some(parent)) if code.symbol(parent).kind == SymbolKind::Extension => {
                self.descend(|this| this.owners(parent)).unwrap_or_default()
            }
            (None, parent) => Vec::from_iter(parent),
        };
        types.into_iter().map(|owner| self.first_part(owner)).collect()
    }

    /// Returns the part that stands for all parts of a type. Most types have only the one.
    pub(super) fn first_part(&mut self, site: DefinitionSite) -> DefinitionSite {
        if self.code.is_open_type(site) { self.parts_of(site)[0] } else { site }
    }

    /// Returns all parts of a type that may be continued in other files, and none for any other.
    fn parts_of(&mut self, site: DefinitionSite) -> Rc<[DefinitionSite]> {
        if !self.code.is_open_type(site) {
            return Rc::default();
        }
        if !self.part_cache.contains_key(&site) {
            let parts: Rc<[_]> = self.code.logical_symbol(site).sites.into();
            self.part_cache.extend(parts.iter().map(|part| (*part, Rc::clone(&parts))));
        }
        Rc::clone(&self.part_cache[&site])
    }

    /// Returns the members and `impl` blocks that belong to a type but are written outside of it.
    pub(crate) fn attached_to(&mut self, site: DefinitionSite) -> Rc<[DefinitionSite]> {
        if let Some(cached) = self.attachment_cache.get(&site) {
            return Rc::clone(cached);
        }
        // Resolving an owner may ask for this list again, and then finds it empty.
        self.attachment_cache.insert(site, Rc::default());

        // The table goes by name, so it also has the attachments of other types of that name.
        let code = self.code;
        let mut attachments = code.attachments_named(code.name(site));
        attachments.retain(|attachment| {
            let owners = self.without_open_steps(|this| this.owners(*attachment));
            owners.iter().any(|owner| code.are_same_symbol(*owner, site))
        });

        let attachments: Rc<[DefinitionSite]> = attachments.into();
        self.attachment_cache.insert(site, Rc::clone(&attachments));
        attachments
    }

    /// Adds a type's `impl` blocks. Those without a trait are searched together with the type, and
    /// those for its traits form the next group.
    fn add_extensions(&mut self, site: DefinitionSite, hierarchy: &mut TypeHierarchy<'c>) {
        let code = self.code;
        let mut extensions = self.attached_to(site).to_vec();
        extensions.retain(|attachment| code.symbol(*attachment).kind == SymbolKind::Extension);

        let is_trait_impl = |extension: &DefinitionSite| !code.symbol(*extension).bases.is_empty();
        extensions.sort_by_key(is_trait_impl);
        let first_trait_impl = extensions.iter().position(is_trait_impl);

        for (position, extension) in extensions.into_iter().enumerate() {
            hierarchy.ancestors.push(Ancestor {
                site: extension,
                arguments: self.arguments_of_extension(extension, site),
                is_searched_with_previous: Some(position) != first_trait_impl,
            });
        }
    }

    /// Expresses the type parameters of an `impl` block by those of its type. In
    /// `impl<T> Pair<u8, T>`, the block's first parameter is the type's second.
    fn arguments_of_extension(
        &mut self,
        extension: DefinitionSite,
        extended_type: DefinitionSite,
    ) -> TypeArguments<'c> {
        let Some(owner) = self.code.symbol(extension).owner else { return Vec::new() };
        let owners = self.evaluate(extension.file, owner);
        let owner = owners.into_iter().find(ResolvedValue::is_in_project);
        let Some(ResolvedValue::Symbol(_, owner_arguments)) = owner else { return Vec::new() };

        let mut arguments: TypeArguments<'c> = Vec::new();
        for (position_in_type, argument) in (0..).zip(owner_arguments) {
            if let [ResolvedValue::TypeParameter { declared_by, position, bounds }] = &*argument
                && *declared_by == extension
            {
                let position_in_block = usize::from(*position);
                if arguments.len() <= position_in_block {
                    arguments.resize(position_in_block + 1, [ResolvedValue::Unknown].into());
                }

                let parameter = ResolvedValue::TypeParameter {
                    declared_by: extended_type,
                    position: position_in_type,
                    bounds: Rc::clone(bounds),
                };
                arguments[position_in_block] = [parameter].into();
            }
        }
        arguments
    }

    /// Adds the types that `subtype` extends or implements, each with all of its own hierarchy.
    fn add_bases(&mut self, subtype: &Ancestor<'c>, hierarchy: &mut TypeHierarchy<'c>) {
        let code = self.code;
        let library = &code.language(subtype.site.file).library;
        let mut bases = code.symbol(subtype.site).bases.clone();
        if code.language(subtype.site.file).lookup.prefers_later_bases {
            bases.reverse();
        }

        for base_expression in bases {
            let base_types = self.evaluate(subtype.site.file, base_expression);

            // Making an instance of the base looks through any aliases.
            for object in self.instance_of(library, base_types) {
                match object {
                    ResolvedValue::Object(base, given)
                        if !code.are_same_symbol(base, subtype.site) =>
                    {
                        let given =
                            substitute_in_arguments(&given, subtype.site, &subtype.arguments);
                        let base = self.first_part(base);
                        let inherited = self.hierarchy(base);
                        hierarchy.inherit(base, &given, &inherited);
                    }
                    ResolvedValue::ExternalObject(base) => hierarchy.external_bases.push(base.name),
                    _ => {}
                }
            }
        }

        hierarchy.external_bases.sort_unstable();
        hierarchy.external_bases.dedup();
    }

    /// Adds the blanket implementations whose bounds the type meets. For example,
    /// `impl<T: Read> ReadExt for T` applies to every type that implements `Read`.
    fn add_blanket_impls(&mut self, from: FileId, hierarchy: &mut TypeHierarchy<'c>) {
        let code = self.code;
        for site in code.attachments_named(BLANKET_IMPL_KEY) {
            if code.language(site.file).family != code.language(from).family {
                continue;
            }
            let Some(owner) = code.symbol(site).owner else { continue };
            let owners = self.evaluate(site.file, owner);
            let [ResolvedValue::TypeParameter { bounds, .. }] = &owners[..] else { continue };
            if !hierarchy.meets_bounds(bounds) {
                continue;
            }

            // In the block's own hierarchy, the block comes first and its trait second.
            let mut added = TypeHierarchy::of_only(site);
            self.add_bases(&Ancestor::new(site), &mut added);

            // `impl<T: Shape> Shape for &T` only hands a trait on to references, and adds nothing.
            let implemented_trait = added.ancestors.get(1);
            if implemented_trait.is_some_and(|ancestor| !hierarchy.contains(ancestor.site)) {
                added.ancestors.retain(|ancestor| !hierarchy.contains(ancestor.site));
                hierarchy.ancestors.append(&mut added.ancestors);
            }
        }
    }
}
