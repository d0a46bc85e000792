//! TypeScript, TSX and JavaScript. The TSX grammar reads JavaScript too, so one query serves all.

mod gaps;
mod imports;
mod modules;

use std::sync::OnceLock;

use crate::extract::Extraction;
use crate::syntax::Part::{Field, First, Last};
use crate::syntax::{Shape, Syntax};
use crate::tree::Node;
use crate::*;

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

const LIBRARY: Library = Library {
    opaque: &[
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
    pointers: &["Omit", "Pick", "Readonly", "Partial", "Required", "NonNullable", "NoInfer"],
    futures: &["Promise", "PromiseLike"],
    keeps: &["concat", "filter", "reverse", "slice", "sort", "toSorted", "values"],
    pairs: &["entries"],
    loops_over_pairs: true,
    unwraps: &["at", "find", "findLast", "get", "pop", "shift"],
    visits: &["every", "filter", "find", "findIndex", "flatMap", "forEach", "map", "some", "then"],
    ..Library::EMPTY
};

const fn dialect(
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
) -> Language {
    Language {
        name,
        family: "javascript",
        extensions,
        lookup: Lookup {
            own_members: OwnMembers::InEnums,
            has_scripts: true,
            is_structural: true,
            constructor: Some("constructor"),
            ..Lookup::LEXICAL
        },
        library: LIBRARY,
        locate: modules::locate,
        syntax: Syntax {
            query_parts: &[include_str!("query.scm")],
            shapes: SHAPES,
            envelopes: &[
                "export_statement",
                "lexical_declaration",
                "variable_declaration",
                "ambient_declaration",
                "expression_statement",
            ],
            hoists: true,
            expand: gaps::bridge,
            infers_callbacks: true,
            read_directive: imports::read,
            lower,
            ..Syntax::new(grammar)
        },
        compiled: OnceLock::new(),
    }
}

fn lower<'a>(file: &mut Extraction<'a>, node: Node<'a>) -> Option<ExprId> {
    let field = |name| node.field(name);
    match node.kind() {
        "predefined_type" => match file.text(node) {
            "any" | "unknown" | "object" => None,
            "void" | "never" => Some(file.intern(Expr::Nothing)),
            _ => Some(file.intern(Expr::Builtin)),
        },
        "this_type" => Some(file.own_type(node.start_byte())),
        "binary_expression" if ["||", "??"].contains(&field("operator")?.kind()) => {
            Some(file.any_of(node.children(), Extraction::lower))
        }
        "as_expression" if node.children().count() == 1 => Some(file.lower(First.of(node)?)),
        "member_expression" if file.text(field("property")?) == "prototype" => {
            Some(file.lower(field("object")?))
        }
        "identifier" | "member_expression"
            if ["exports", "module.exports"].contains(&file.text(node))
                && file.locals_named(node).is_none() =>
        {
            Some(file.intern(Expr::OwnFile))
        }
        "member_expression" => member_of_inline_type(file, field("object")?, field("property")?),
        "await_expression" if file.text(Last.of(node)?.field("function")?) == "import" => {
            imports::required(file, Last.of(node)?)
        }
        "call_expression" if file.text(field("function")?) == "require" => {
            imports::required(file, node)
        }
        "call_expression" if field("type_arguments").is_some() => {
            let callee = file.lower(field("function")?);
            let result = file.intern(Expr::Call(callee));
            Some(file.with_types_of(node, result))
        }
        // Of several overloads, the last is as a rule the most general.
        "object_type" | "interface_body" => {
            let is_a_call = |member: &Node<'a>| {
                ["call_signature", "construct_signature"].contains(&member.kind())
            };
            Some(file.lower(node.children().filter(is_a_call).last()?))
        }
        _ => None,
    }
}

/// `options.name`, where `options` is declared as `{ name: … }`. Such a type has no symbol.
fn member_of_inline_type<'a>(
    file: &mut Extraction<'a>,
    object: Node<'a>,
    name: Node<'a>,
) -> Option<ExprId> {
    let object = Some(object).filter(|object| object.kind() == "identifier")?;
    let local = *file.scopes.lookup(file.text(object), object.start_byte(), true)?.last()?;
    let origin =
        Some(&file.scopes.locals[local].origin).filter(|origin| origin.steps.is_empty())?;
    let inline = Last.of(origin.declared_type?).filter(|node| node.kind() == "object_type")?;

    let mut names = inline.children().filter_map(|member| member.field("name"));
    let declared = names.find(|declared| file.text(*declared) == file.text(name))?;
    let id = file.symbols_at(declared.start_byte()).next()?;
    (file.facts.name_of(id) == file.text(name)).then(|| file.intern(Expr::Symbol(id)))
}
