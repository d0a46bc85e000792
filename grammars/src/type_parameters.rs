//! Declares type parameters, such as `T` in `fn show<T: Display>(item: T)`, and lowers their uses.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::extract::Extractor;
use crate::tree::{Node, NodeId};
use crate::{Expr, ExprId, SymbolId};

/// This is one type parameter of a generic declaration.
pub struct TypeParameter<'a> {
    /// The bytes of the declaration, in all of which the parameter is visible.
    declaration: Range<usize>,
    /// The parameter's index among the type parameters of the declaration.
    position: u8,
    bounds: Vec<Node<'a>>,
    /// The lowered parameter, which is cached here when it is first needed.
    lowered: Option<ExprId>,
}

/// A type bound constrains a type parameter, as `T: Display` does.
pub struct TypeBound<'a> {
    pub parameter_name: Node<'a>,
    pub bound: Node<'a>,
}

impl<'a> Extractor<'a> {
    /// Declares the type parameters with these names, and attaches their bounds to them.
    pub(crate) fn declare_type_parameters(&mut self, names: &[Node<'a>], bounds: &[TypeBound<'a>]) {
        let mut counts_by_declaration = FxHashMap::<NodeId, u8>::default();
        for &name in names {
            let list = name.self_and_ancestors().find(|outer| is_parameter_list(*outer));
            let Some(declaration) = list.and_then(Node::parent) else { continue };

            let count = counts_by_declaration.entry(declaration.id()).or_default();
            let parameter = TypeParameter {
                declaration: declaration.byte_range(),
                position: *count,
                bounds: Vec::new(),
                lowered: None,
            };
            *count = count.saturating_add(1);

            self.ignore(name);
            let text = self.text(name);
            self.type_parameters.entry(text).or_default().push(parameter);
        }

        for &TypeBound { parameter_name, bound } in bounds {
            let text = self.text(parameter_name);
            if let Some(parameter) = self.find_type_parameter(text, parameter_name.start_byte()) {
                parameter.bounds.push(bound);
            }
        }
    }

    /// Lowers the type parameter that a name means at a place. Returns `None` if it means none.
    pub(crate) fn lower_type_parameter(&mut self, name: &str, offset: usize) -> Option<ExprId> {
        let placeholder = self.intern(Expr::Unknown);
        let parameter = self.find_type_parameter(name, offset)?;
        if let Some(cached) = parameter.lowered {
            return Some(cached);
        }

        // The placeholder ends the recursion if a bound names its own parameter: `T: Add<T>`.
        parameter.lowered = Some(placeholder);
        let declaration = parameter.declaration.clone();
        let position = parameter.position;
        let bounds = parameter.bounds.clone();

        let bound = self.any_of(bounds.into_iter(), Self::instance_of);
        let declaring_symbol = self
            .symbols_at(declaration.start)
            .find(|id| self.symbol_spans[*id as usize].bytes == declaration)
            .unwrap_or(SymbolId::MAX);
        let lowered = self.intern(Expr::TypeParameter { of: declaring_symbol, position, bound });

        self.find_type_parameter(name, offset)?.lowered = Some(lowered);
        Some(lowered)
    }

    /// Returns the innermost type parameter of this name that is visible at a place.
    fn find_type_parameter(&mut self, name: &str, offset: usize) -> Option<&mut TypeParameter<'a>> {
        let candidates = self.type_parameters.get_mut(name)?;
        let started_count =
            candidates.partition_point(|parameter| parameter.declaration.start <= offset);
        candidates[..started_count]
            .iter_mut()
            .rfind(|parameter| parameter.declaration.contains(&offset))
    }
}

/// Whether a node is a list of parameters. Python's list of type parameters is known only by the
/// field that it fills.
fn is_parameter_list(node: Node<'_>) -> bool {
    node.kind().ends_with("parameters")
        || node.kind().ends_with("parameter_list")
        || node.parent().and_then(|parent| parent.field("type_parameters")) == Some(node)
}
