//! Describes Kotlin, which shares its packages with Java. The members of a companion object count
//! as those of its class.

use std::sync::OnceLock;

use crate::extract::Extractor;
use crate::layout::locate_nothing;
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{PreprocessedSource, Shape, Syntax, is_capitalised, looks_like_class_name};
use crate::tree::Node;
use crate::values::ValueSource;
use crate::{Expr, ExprId, ImplicitMemberAccess, Language, LookupRules, StandardLibrary, Usage};

pub static KOTLIN: Language = Language {
    name: "kotlin",
    family: "java",
    extensions: &["kt", "kts"],
    lookup: LookupRules {
        implicit_member_access: ImplicitMemberAccess::Everywhere,
        has_namespaces: true,
        ..LookupRules::LEXICAL
    },
    library: StandardLibrary {
        opaque_types: &["Any"],
        same_type_methods: &["also", "apply", "copy"],
        same_content_methods: &[
            "asSequence",
            "distinct",
            "filter",
            "reversed",
            "sortedBy",
            "take",
            "toList",
            "toSet",
        ],
        unwrap_methods: &["find", "first", "firstOrNull", "get", "getValue", "last", "single"],
        visitor_methods: &[
            "all",
            "any",
            "filter",
            "find",
            "first",
            "firstOrNull",
            "flatMap",
            "forEach",
            "map",
            "mapNotNull",
            "sortedBy",
        ],
        // Any other unbound name may be a package, or a member of a lambda's receiver.
        provides_name: looks_like_class_name,
        ..StandardLibrary::EMPTY
    },
    locate: locate_nothing,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        preprocess,
        read_directive,
        lower_special_case,
        ..Syntax::new(|| tree_sitter_kotlin_ng::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

const SHAPES: &[(&str, Shape)] = &[
    ("identifier", Shape::Name),
    ("navigation_expression", Shape::Member(First, Last)),
    ("call_expression constructor_invocation", Shape::Call(First)),
    ("as_expression", Shape::Cast(Field("right"))),
    ("parenthesized_expression parenthesized_type type_projection block", Shape::Wrapper(Last)),
    ("nullable_type explicit_delegation", Shape::Wrapper(First)),
    ("unary_expression", Shape::Wrapper(Field("argument"))),
    ("index_expression", Shape::Content(First)),
    ("string_literal multiline_string_literal number_literal float_literal", Shape::Literal),
    ("throw_expression return_expression", Shape::Nothing),
    ("function_type", Shape::FunctionType(Last)),
    ("lambda_literal", Shape::Lambda),
];

/// The grammar wants a line break after the last member of a class, so it fails on
/// `interface Job { fun run() }`. A line break before a closing brace is valid anywhere.
fn preprocess(source: &str) -> Option<PreprocessedSource> {
    let mut preprocessed = PreprocessedSource::unchanged(source);
    let mut line_start = 0;
    for line in source.split_inclusive('\n') {
        let code = line.split("//").next().unwrap_or(line);
        for (space, _) in code.match_indices(" }") {
            preprocessed.text[line_start + space] = b'\n';
        }
        line_start += line.len();
    }
    Some(preprocessed)
}

/// Reads a `package` or `import` statement, a lambda, the outer name in a type such as `Map.Entry`,
/// or the `$` before a name in a string.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    match directive.kind() {
        "package_header" => {
            extractor.ignore(directive);
            let path = Last.of(directive).map(|path| extractor.text(path));
            extractor.facts.namespace = path.map(|path| extractor.intern_text(path));
        }
        "import" => drop(read_import(extractor, directive)),
        "lambda_literal" => {
            if First.of(directive).is_none_or(|first| first.kind() != "lambda_parameters") {
                extractor.scopes.bind_variable(directive, "it", ValueSource::default());
            }
        }
        "identifier" => drop(read_nested_type(extractor, directive)),
        _ => read_name_in_string(extractor, directive.end_byte()),
    }
}

/// By convention a package's names are in lower case. So it ends at the first capital, or else
/// before the last name, which is then a function's.
fn read_import<'a>(extractor: &mut Extractor<'a>, statement: Node<'a>) -> Option<()> {
    extractor.ignore(statement);
    let path = First.of(statement)?;
    let names: Vec<_> = path.children().collect();
    let is_wildcard = extractor.text(statement).trim_end_matches([';', ' ']).ends_with('*');

    let first_type = names.iter().position(|name| is_capitalised(extractor.text(*name)));
    let package_length = first_type.unwrap_or(names.len().checked_sub(usize::from(!is_wildcard))?);
    let (package, members) = names.split_at(package_length);
    let package: Vec<_> = package.iter().map(|name| extractor.text(*name)).collect();

    let mut target = extractor.namespace_expr(&package.join("."));
    for member in members {
        target = extractor.member_expr(target, extractor.text(*member));
        extractor.add_reference(member.byte_range(), Usage::Import, target);
    }

    let bound_name = path.following_siblings().next().or(names.last().copied());
    let bound_name = bound_name.filter(|_| !is_wildcard).map(|name| extractor.text(name));
    extractor.add_import(statement, bound_name, target);
    Some(())
}

/// Records the name after `outer` in a type as a member, where it would count as a name of its own.
fn read_nested_type<'a>(extractor: &mut Extractor<'a>, outer: Node<'a>) -> Option<()> {
    let name = outer.following_siblings().next()?;
    let target = lower_type_up_to(extractor, outer.parent()?, name.end_byte())?;
    extractor.ignore(name);
    extractor.add_reference(name.byte_range(), Usage::Reference, target);
    Some(())
}

/// Records `name` in `"$name"`, which the grammar takes for text. It begins at `start`.
fn read_name_in_string(extractor: &mut Extractor<'_>, start: usize) {
    let rest = &extractor.source[start..];
    let mut words = rest.split(|next: char| !next.is_alphanumeric() && next != '_');
    let Some(name) = words.next().filter(|name| !name.is_empty()) else { return };

    if extractor.scopes.lookup(name, start, false).is_none() {
        let target = extractor.free_name(name, start);
        extractor.add_reference(start..start + name.len(), Usage::Reference, target);
    }
}

/// Lowers types, `null`, `?:`, `if`, and a call whose lambda follows its arguments.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    match node.kind() {
        "user_type" => lower_type_up_to(extractor, node, node.end_byte()),
        "delegation_specifier" => {
            let base = First.of(node)?;
            let is_constructed = base.kind() == "constructor_invocation";
            Some(extractor.lower(if is_constructed { First.of(base)? } else { base }))
        }
        "identifier" if extractor.text(node) == "null" => Some(extractor.intern(Expr::Nothing)),
        "binary_expression" if node.field("operator")?.kind() == "?:" => {
            Some(extractor.any_of(node.children(), Extractor::lower))
        }
        "if_expression" => Some(extractor.any_of(node.children().skip(1), Extractor::lower)),
        "call_expression" if Last.of(node)?.kind() == "annotated_lambda" => {
            let call = First.of(node).filter(|first| first.kind() == "call_expression")?;
            Some(extractor.lower(call))
        }
        _ => None,
    }
}

/// Lowers the part of a type that lies before an offset. Its names and arguments are all children
/// of one node.
fn lower_type_up_to<'a>(
    extractor: &mut Extractor<'a>,
    user_type: Node<'a>,
    end: usize,
) -> Option<ExprId> {
    let mut parts = user_type.children().take_while(|part| part.end_byte() <= end);
    let mut lowered = extractor.lower_type_name(parts.next()?);
    for part in parts {
        lowered = if part.kind() == "type_arguments" {
            extractor.apply_type_arguments(lowered, part)
        } else {
            extractor.member_expr(lowered, extractor.text(part))
        };
    }
    Some(lowered)
}
