//! Describes C#. A file is taken to declare one namespace, and to see any others that it opens.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::extract::Extractor;
use crate::layout::locate_nothing;
use crate::parse::{Deadline, parse};
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{PreprocessedSource, Shape, Syntax};
use crate::tree::Node;
use crate::words::Certainty;
use crate::{
    Expr, ExprId, GLOBAL_IMPORT, ImplicitMemberAccess, Language, LookupRules, OpenTypes,
    StandardLibrary, TextId, Usage,
};

pub static CSHARP: Language = Language {
    name: "csharp",
    family: "csharp",
    extensions: &["cs"],
    lookup: LookupRules {
        implicit_member_access: ImplicitMemberAccess::Everywhere,
        has_namespaces: true,
        has_global_imports: true,
        open_types: OpenTypes::Partial,
        ..LookupRules::LEXICAL
    },
    library: StandardLibrary {
        opaque_types: &["dynamic"],
        future_types: &["Task", "ValueTask"],
        same_type_methods: &["ConfigureAwait"],
        optional_types: &["Nullable"],
        same_content_methods: &[
            "AsEnumerable",
            "Concat",
            "Distinct",
            "OrderBy",
            "OrderByDescending",
            "Reverse",
            "Skip",
            "Take",
            "ThenBy",
            "ToArray",
            "ToList",
            "Where",
        ],
        unwrap_methods: &[
            "Dequeue",
            "Find",
            "First",
            "FirstOrDefault",
            "GetValueOrDefault",
            "Last",
            "LastOrDefault",
            "Peek",
            "Pop",
            "Single",
            "SingleOrDefault",
        ],
        visitor_methods: &[
            "All",
            "Any",
            "Count",
            "Find",
            "First",
            "FirstOrDefault",
            "ForEach",
            "GroupBy",
            "OrderBy",
            "OrderByDescending",
            "Select",
            "SelectMany",
            "Single",
            "Sum",
            "Where",
        ],
        provides_name: |name| name.starts_with(char::is_uppercase),
        ..StandardLibrary::EMPTY
    },
    locate: locate_nothing,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        super_keywords: &["base"],
        preprocess,
        read_directive,
        lower_special_case,
        ..Syntax::new(|| tree_sitter_c_sharp::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

static BRANCH_DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[ \t]*#[ \t]*(?:if|elif|else|endif)\b.*").expect("valid"));

const SHAPES: &[(&str, Shape)] = &[
    ("identifier implicit_parameter", Shape::Name),
    (
        "member_access_expression member_binding_expression",
        Shape::Member(Field("expression"), Field("name")),
    ),
    ("qualified_name", Shape::Member(Field("qualifier"), Field("name"))),
    ("invocation_expression", Shape::Call(Field("function"))),
    ("object_creation_expression", Shape::New(Field("type"))),
    ("attribute", Shape::New(Field("name"))),
    ("cast_expression array_creation_expression", Shape::Cast(Field("type"))),
    ("as_expression", Shape::Cast(Field("right"))),
    ("parenthesized_expression conditional_access_expression argument", Shape::Wrapper(Last)),
    ("assignment_expression ref_type scoped_type", Shape::Wrapper(Last)),
    ("postfix_unary_expression with_expression", Shape::Wrapper(First)),
    ("nullable_type tuple_element primary_constructor_base_type", Shape::Wrapper(First)),
    ("element_access_expression", Shape::Content(Field("expression"))),
    ("await_expression", Shape::Awaited(Last)),
    ("generic_name", Shape::Generic),
    ("string_literal verbatim_string_literal interpolated_string_expression", Shape::Literal),
    ("integer_literal real_literal boolean_literal typeof_expression", Shape::Literal),
    ("predefined_type", Shape::BuiltinType),
    ("null_literal throw_expression", Shape::Nothing),
    ("tuple_type", Shape::TupleType),
    ("array_type", Shape::ListType(Field("type"))),
    ("conditional_expression", Shape::Either(&[Field("consequence"), Field("alternative")])),
    ("lambda_expression", Shape::Lambda),
];

/// The grammar reads only the first branch of an `#if`. Without the directives it reads all, one
/// after the other. Returns `None` if they do not fit together in that way.
fn preprocess(source: &str) -> Option<PreprocessedSource> {
    let directives: Vec<_> = BRANCH_DIRECTIVE.find_iter(source).collect();
    directives.iter().find(|directive| directive.as_str().contains("el"))?;

    let mut preprocessed = PreprocessedSource::unchanged(source);
    for directive in directives {
        preprocessed.text[directive.range()].fill(b' ');
    }
    let tree = parse(&tree_sitter_c_sharp::LANGUAGE.into(), &preprocessed.text, Deadline::new())?;
    (!tree.root_node().has_error()).then_some(preprocessed)
}

/// Reads a `using`, a branch that was not parsed, or the name of a namespace or an attribute.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    match directive.parent().map(Node::kind) {
        _ if directive.kind() == "preproc_else" => {
            for word in extractor.words_in(directive) {
                extractor.add_word_reference(word, Certainty::Guess);
            }
        }
        _ if directive.kind() == "using_directive" => drop(read_using(extractor, directive)),
        Some("attribute") => read_attribute(extractor, directive),
        _ => read_namespace(extractor, directive),
    }
}

fn read_namespace<'a>(extractor: &mut Extractor<'a>, name: Node<'a>) {
    extractor.ignore(name);
    let declarations = name.self_and_ancestors().filter(|outer| is_namespace(*outer));
    let mut names: Vec<_> =
        declarations.filter_map(|outer| Some(extractor.text(outer.field("name")?))).collect();
    names.reverse();
    let full_name = names.join(".");

    // Of `namespace A { namespace B { … } }`, it is the inner one that has the file's types.
    let is_inside_first =
        |first| full_name.starts_with(&format!("{}.", extractor.facts.text(first)));
    if extractor.facts.namespace.is_none_or(is_inside_first) {
        extractor.facts.namespace = Some(extractor.facts.add_text(&full_name));
    }

    // Code also sees the namespaces around its own, out to the global one.
    let ends = full_name.match_indices('.').map(|(dot, _)| dot);
    for end in ends.chain([0]) {
        let outer = extractor.namespace_expr(&full_name[..end]);
        extractor.add_import(name, None, outer);
    }
}

/// Reads `using A.B`, `using static A.B.C` or `using D = A.B.C`, any of which may be `global`.
fn read_using<'a>(extractor: &mut Extractor<'a>, statement: Node<'a>) -> Option<()> {
    let has_keyword = |keyword| statement.all_children().any(|child| child.kind() == keyword);
    let path = Last.of(statement)?;
    let alias = statement.field("name");

    let target = if has_keyword("static") || alias.is_some() {
        extractor.lower(path)
    } else {
        extractor.ignore(path);
        extractor.namespace_expr(extractor.text(path).trim_start_matches("global::"))
    };

    if let Some(alias) = alias {
        extractor.ignore(alias);
    } else if has_keyword("global") {
        extractor.add_import(statement, Some(GLOBAL_IMPORT), target);
    }
    extractor.add_import(statement, alias.map(|alias| extractor.text(alias)), target);
    Some(())
}

/// Records `[Audit]` as a use of `AuditAttribute` too.
fn read_attribute<'a>(extractor: &mut Extractor<'a>, name: Node<'a>) {
    if !extractor.text(name).ends_with("Attribute") {
        let (long_name, target) = attribute_class(extractor, name);
        extractor.add_reference(name.byte_range(), Usage::Call, target).name = long_name;
    }
}

/// Returns the name `AuditAttribute` for the attribute `Audit`, and the type of that name.
fn attribute_class<'a>(extractor: &mut Extractor<'a>, name: Node<'a>) -> (TextId, ExprId) {
    let long_name = extractor.facts.add_text(&format!("{}Attribute", extractor.text(name)));
    (long_name, extractor.intern(Expr::TypeName(long_name, None)))
}

/// Lowers the names of types, `?.`, `??`, and calls with type arguments.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    match node.kind() {
        "identifier" if node.parent()?.kind() == "attribute" => {
            let as_written = extractor.lower_type_name(node);
            let (_, with_suffix) = attribute_class(extractor, node);
            Some(extractor.intern(Expr::Fallback(as_written, with_suffix)))
        }
        "identifier" if is_in_place_of_type(node) => Some(extractor.lower_type_name(node)),
        "predefined_type" if extractor.text(node) == "object" => {
            Some(extractor.intern(Expr::Unknown))
        }
        "alias_qualified_name" => Some(extractor.lower_type_name(node.field("name")?)),
        // This is `.name` in `user?.name`.
        "member_binding_expression" => {
            let is_before = |object: &Node<'a>| object.end_byte() <= node.start_byte();
            let mut accesses =
                node.self_and_ancestors().filter_map(|outer| outer.field("condition"));
            let object = accesses.find(is_before)?;
            extractor.lower_member_access(Some(object), node.field("name")?)
        }
        "binary_expression" if node.field("operator")?.kind() == "??" => {
            Some(extractor.any_of(node.children(), Extractor::lower))
        }
        "invocation_expression" => lower_generic_call(extractor, node),
        _ => None,
    }
}

/// Lowers a call such as `services.Get<User>()`.
fn lower_generic_call<'a>(extractor: &mut Extractor<'a>, call: Node<'a>) -> Option<ExprId> {
    let callee = call.field("function")?;
    let generic = Some(callee.field("name").unwrap_or(callee))
        .filter(|name| name.kind() == "generic_name")?;

    let mut method = extractor.lower(callee);
    while let Expr::Generic(inner, _) = extractor.facts.expression(method) {
        method = inner;
    }
    let result = extractor.intern(Expr::Call(method));
    Some(extractor.with_type_arguments(Last.of(generic), result))
}

/// Whether only a type can stand where a name does. That matters for `public User User { get; }`.
fn is_in_place_of_type(name: Node<'_>) -> bool {
    let mut whole = name;
    while let Some(outer) = whole.parent() {
        match outer.kind() {
            "generic_name" => whole = outer,
            "type_argument_list" | "base_list" | "qualified_name" => return true,
            "as_expression" | "is_expression" => return outer.field("right") == Some(whole),
            _ => return ["type", "returns"].iter().any(|field| outer.field(field) == Some(whole)),
        }
    }
    false
}

fn is_namespace(node: Node<'_>) -> bool {
    node.kind().ends_with("namespace_declaration")
}
