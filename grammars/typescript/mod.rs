//! Describes TypeScript, TSX and JavaScript. The TSX grammar reads JavaScript too, so one query
//! serves all three.

mod gaps;
mod imports;
mod modules;
mod moves;
mod packages;
mod specifiers;
mod tsconfig;

use std::sync::OnceLock;

use crate::components::Framework;
use crate::extract::Extractor;
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{Shape, Syntax};
use crate::tree::Node;
use crate::{Expr, ExprId, ImplicitMemberAccess, Language, LookupRules, StandardLibrary};

pub static TYPESCRIPT: Language = dialect("typescript", &["ts", "mts", "cts"], || {
    tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()
});
pub static TSX: Language = dialect("tsx", &["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into());
pub static JAVASCRIPT: Language = dialect("javascript", &["js", "jsx", "mjs", "cjs"], || {
    tree_sitter_typescript::LANGUAGE_TSX.into()
});

const SHAPES: &[(&str, Shape)] = &[
    ("identifier property_identifier private_property_identifier type_identifier", Shape::Name),
    ("shorthand_property_identifier shorthand_property_identifier_pattern", Shape::Shorthand),
    ("member_expression nested_type_identifier nested_identifier", Shape::Member(First, Last)),
    ("call_expression decorator", Shape::Call(First)),
    ("jsx_opening_element jsx_self_closing_element", Shape::Call(Field("name"))),
    ("new_expression", Shape::New(Field("constructor"))),
    ("as_expression", Shape::Cast(Last)),
    (
        "parenthesized_expression type_annotation parenthesized_type readonly_type",
        Shape::Wrapper(Last),
    ),
    ("assignment_expression sequence_expression constraint", Shape::Wrapper(Last)),
    ("non_null_expression satisfies_expression instantiation_expression", Shape::Wrapper(First)),
    ("assignment_pattern object_assignment_pattern literal_type", Shape::Wrapper(First)),
    ("subscript_expression", Shape::Content(Field("object"))),
    ("await_expression", Shape::Awaited(Last)),
    ("generic_type", Shape::Generic),
    ("string template_string number regex true false", Shape::Literal),
    ("null undefined", Shape::Nothing),
    ("array_pattern", Shape::Tuple),
    ("tuple_type", Shape::TupleType),
    ("array", Shape::List),
    ("array_type", Shape::ListType(First)),
    ("ternary_expression", Shape::Either(&[Field("consequence"), Field("alternative")])),
    ("union_type intersection_type", Shape::Either(&[])),
    ("function_type call_signature construct_signature", Shape::FunctionType(Last)),
    ("constructor_type", Shape::FunctionType(Last)),
    ("arrow_function function_expression", Shape::Lambda),
    ("object_pattern", Shape::Record),
    ("pair pair_pattern jsx_attribute", Shape::Pair(First, Last)),
];

const LIBRARY: StandardLibrary = StandardLibrary {
    opaque_types: &[
        "window",
        "globalThis",
        "global",
        "ReturnType",
        "InstanceType",
        "Extract",
        "Exclude",
        "Awaited",
        "Proxy",
    ],
    pointer_types: &["Omit", "Pick", "Readonly", "Partial", "Required", "NonNullable", "NoInfer"],
    future_types: &["Promise", "PromiseLike"],
    same_content_methods: &["concat", "filter", "reverse", "slice", "sort", "toSorted", "values"],
    pair_methods: &["entries"],
    loops_over_pairs: true,
    unwrap_methods: &["at", "find", "findLast", "get", "pop", "shift"],
    visitor_methods: &[
        "every",
        "filter",
        "find",
        "findIndex",
        "flatMap",
        "forEach",
        "map",
        "some",
        "sort",
        "then",
    ],
    folding_methods: &["reduce", "reduceRight", "sort"],
    ..StandardLibrary::EMPTY
};

/// Describes a kind of component, which is read through its translation to TypeScript.
pub const fn component_dialect(
    name: &'static str,
    extensions: &'static [&'static str],
    framework: Framework,
) -> Language {
    let mut language = dialect(name, extensions, || tree_sitter_typescript::LANGUAGE_TSX.into());
    language.syntax.framework = Some(framework);
    language
}

/// Describes one of the three languages, which differ only in their extensions and their grammar.
const fn dialect(
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
) -> Language {
    Language {
        name,
        family: "javascript",
        extensions,
        lookup: LookupRules {
            implicit_member_access: ImplicitMemberAccess::InEnums,
            has_scripts: true,
            is_structural: true,
            constructor: Some("constructor"),
            ..LookupRules::LEXICAL
        },
        library: LIBRARY,
        locate: modules::locate,
        syntax: Syntax {
            query_parts: &[include_str!("query.scm")],
            shapes: SHAPES,
            definition_wrappers: &[
                "export_statement",
                "lexical_declaration",
                "variable_declaration",
                "ambient_declaration",
                "expression_statement",
            ],
            lacks_export: imports::lacks_export,
            hoists_locals: true,
            preprocess: gaps::preprocess,
            infers_callback_types: true,
            read_directive: imports::read_directive,
            lower_special_case,
            find_stale_imports: Some(moves::find_stale_imports),
            ..Syntax::new(grammar)
        },
        compiled: OnceLock::new(),
    }
}

/// Lowers built-in types, CommonJS modules, and other forms that no shape describes.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    match node.kind() {
        "predefined_type" => match extractor.text(node) {
            "any" | "unknown" | "object" => None,
            "void" | "never" => Some(extractor.intern(Expr::Nothing)),
            _ => Some(extractor.intern(Expr::Builtin)),
        },
        "this_type" => Some(extractor.own_type_at(node.start_byte())),
        "binary_expression" if matches!(node.field("operator")?.kind(), "||" | "??") => {
            Some(extractor.any_of(node.children(), Extractor::lower))
        }
        // `value as const` names no type.
        "as_expression" if node.children().count() == 1 => Some(extractor.lower(First.of(node)?)),
        // `User.prototype` has the members of `User`.
        "member_expression" if extractor.text(node.field("property")?) == "prototype" => {
            Some(extractor.lower(node.field("object")?))
        }
        "identifier" | "member_expression" if is_exports_object(extractor, node) => {
            Some(extractor.intern(Expr::OwnFile))
        }
        "member_expression" => {
            lower_member_of_inline_type(extractor, node.field("object")?, node.field("property")?)
        }
        "await_expression" => {
            let call = Last.of(node)?;
            let is_import = extractor.text(call.field("function")?) == "import";
            if is_import { imports::lower_require(extractor, call) } else { None }
        }
        "call_expression" => lower_special_call(extractor, node),
        // A type with a call signature is read as that function. Of several overloads, the last is
        // as a rule the most general.
        "object_type" | "interface_body" => {
            let signatures = node
                .children()
                .filter(|member| matches!(member.kind(), "call_signature" | "construct_signature"));
            Some(extractor.lower(signatures.last()?))
        }
        _ => None,
    }
}

/// Whether a node is CommonJS's `exports` or `module.exports`, and not a local of that name.
fn is_exports_object<'a>(extractor: &Extractor<'a>, node: Node<'a>) -> bool {
    matches!(extractor.text(node), "exports" | "module.exports")
        && extractor.locals_named(node).is_none()
}

/// Lowers `require("module")`, and a call with type arguments such as `parse<User>(text)`.
fn lower_special_call<'a>(extractor: &mut Extractor<'a>, call: Node<'a>) -> Option<ExprId> {
    let callee = call.field("function")?;
    if extractor.text(callee) == "require" {
        imports::lower_require(extractor, call)
    } else if call.field("type_arguments").is_some() {
        let callee = extractor.lower(callee);
        let result = extractor.intern(Expr::Call(callee));
        Some(extractor.with_type_arguments(call.field("type_arguments"), result))
    } else {
        None
    }
}

/// Lowers `options.size`, where the local `options` is declared as `{ size: number }`. Such a type
/// has no symbol in which the index could look, so the member's own symbol is found here.
fn lower_member_of_inline_type<'a>(
    extractor: &mut Extractor<'a>,
    object: Node<'a>,
    member: Node<'a>,
) -> Option<ExprId> {
    let inline_type = inline_type_of(extractor, object)?;
    let member_name = extractor.text(member);

    let mut declared_names = inline_type.children().filter_map(|declared| declared.field("name"));
    let declared_name = declared_names.find(|name| extractor.text(*name) == member_name)?;
    let id = extractor.symbols_at(declared_name.start_byte()).next()?;
    if extractor.facts.name_of(id) != member_name {
        return None;
    }
    Some(extractor.intern(Expr::Symbol(id)))
}

/// Returns the type of a local that is declared with an object type in braces.
fn inline_type_of<'a>(extractor: &Extractor<'a>, name: Node<'a>) -> Option<Node<'a>> {
    if name.kind() != "identifier" {
        return None;
    }

    let hoists_locals = extractor.syntax.hoists_locals;
    let locals = extractor.scopes.lookup(extractor.text(name), name.start_byte(), hoists_locals)?;
    let source = &extractor.scopes.locals[*locals.last()?].source;
    // With steps, the declared type is that of a whole pattern, and not that of this local.
    if !source.steps.is_empty() {
        return None;
    }
    Last.of(source.declared_type?).filter(|declared| declared.kind() == "object_type")
}
