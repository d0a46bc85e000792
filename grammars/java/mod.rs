//! Describes Java. Its imports name packages and not files, so packages are read as namespaces.

use std::sync::OnceLock;

use crate::extract::Extractor;
use crate::layout::locate_nothing;
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{Shape, Syntax, is_capitalised, looks_like_class_name};
use crate::tree::Node;
use crate::{ExprId, ImplicitMemberAccess, Language, LookupRules, StandardLibrary, Usage};

pub static JAVA: Language = Language {
    name: "java",
    family: "java",
    extensions: &["java"],
    lookup: LookupRules {
        implicit_member_access: ImplicitMemberAccess::Everywhere,
        has_namespaces: true,
        keeps_fields_apart: true,
        ..LookupRules::LEXICAL
    },
    library: StandardLibrary {
        same_content_methods: &[
            "filter",
            "findFirst",
            "iterator",
            "sorted",
            "stream",
            "toList",
            "values",
        ],
        unwrap_methods: &[
            "get",
            "getOrDefault",
            "next",
            "orElse",
            "orElseThrow",
            "peek",
            "poll",
            "pop",
        ],
        visitor_methods: &[
            "allMatch",
            "anyMatch",
            "filter",
            "flatMap",
            "forEach",
            "ifPresent",
            "map",
        ],
        // Any other unbound name may be a package, or a member that is inherited through an
        // anonymous class or from a library.
        provides_name: |name| name == "java" || looks_like_class_name(name),
        ..StandardLibrary::EMPTY
    },
    locate: locate_nothing,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        read_directive,
        ..Syntax::new(|| tree_sitter_java::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

const SHAPES: &[(&str, Shape)] = &[
    ("identifier type_identifier", Shape::Name),
    ("field_access scoped_type_identifier method_reference", Shape::Member(First, Last)),
    ("method_invocation", Shape::MemberCall(Field("object"), Field("name"))),
    ("object_creation_expression", Shape::New(Field("type"))),
    ("cast_expression", Shape::Cast(Field("type"))),
    ("parenthesized_expression wildcard annotated_type", Shape::Wrapper(Last)),
    ("array_access", Shape::Content(First)),
    ("generic_type", Shape::Generic),
    ("string_literal decimal_integer_literal class_literal", Shape::Literal),
    ("integral_type floating_point_type boolean_type", Shape::BuiltinType),
    ("null_literal void_type", Shape::Nothing),
    ("array_type", Shape::ListType(Field("element"))),
    ("ternary_expression", Shape::Either(&[Field("consequence"), Field("alternative")])),
    ("type_bound catch_type", Shape::Either(&[])),
    ("lambda_expression", Shape::Lambda),
    ("element_value_pair", Shape::Pair(First, Last)),
];

/// Reads a `package` or an `import` statement.
fn read_directive<'a>(extractor: &mut Extractor<'a>, statement: Node<'a>) {
    let Some(path) = statement.children().find(|child| child.kind().ends_with("identifier")) else {
        return;
    };
    let path_text = extractor.text(path);
    extractor.ignore(statement);

    if statement.kind() == "package_declaration" {
        extractor.facts.namespace = Some(extractor.intern_text(path_text));
        return;
    }

    let target = read_import_path(extractor, path);
    let is_wildcard = statement.children().any(|child| child.kind() == "asterisk");
    let name = if is_wildcard { None } else { path_text.rsplit('.').next() };
    extractor.add_import(statement, name, target);
}

/// Lowers a path such as `java.util.Map.Entry`, and records each name after the package as a
/// reference. By convention a package's names are in lower case, so the first capital ends it.
fn read_import_path<'a>(extractor: &mut Extractor<'a>, path: Node<'a>) -> ExprId {
    let path_text = extractor.text(path);
    if path_text.split('.').any(is_capitalised)
        && let Some(scope) = path.field("scope")
        && let Some(name) = path.field("name")
    {
        let scope = read_import_path(extractor, scope);
        let target = extractor.member_expr(scope, extractor.text(name));
        extractor.add_reference(name.byte_range(), Usage::Import, target);
        target
    } else {
        extractor.namespace_expr(path_text)
    }
}
