//! Describes C and C++. A `.h` file is read as C++, whose grammar accepts most of C too.

mod macros;

use std::sync::OnceLock;

use crate::extract::Extractor;
use crate::layout::{first_existing, folders_above, join};
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{Shape, Syntax, is_capitalised};
use crate::tree::Node;
use crate::words::Certainty;
use crate::{ExprId, ImplicitMemberAccess, Language, LookupRules, ProjectLayout, StandardLibrary};

pub static C: Language =
    dialect("c", &["c"], || tree_sitter_c::LANGUAGE.into(), &[include_str!("c.scm")]);
pub static CPP: Language = dialect(
    "cpp",
    &["h", "C", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
    || tree_sitter_cpp::LANGUAGE.into(),
    &[include_str!("c.scm"), include_str!("cpp.scm")],
);

const SHAPES: &[(&str, Shape)] = &[
    ("identifier type_identifier field_identifier namespace_identifier", Shape::Name),
    ("field_expression", Shape::Member(Field("argument"), Field("field"))),
    ("qualified_identifier", Shape::Member(Field("scope"), Field("name"))),
    ("call_expression", Shape::Call(Field("function"))),
    ("new_expression compound_literal_expression", Shape::New(Field("type"))),
    ("cast_expression", Shape::Cast(Field("type"))),
    ("parenthesized_expression pointer_expression reference_declarator", Shape::Wrapper(Last)),
    ("pointer_declarator array_declarator", Shape::Wrapper(Field("declarator"))),
    ("type_descriptor", Shape::Wrapper(Field("type"))),
    ("struct_specifier union_specifier enum_specifier", Shape::Wrapper(Field("name"))),
    // An array, like a pointer, is taken to have the type of what it holds.
    ("subscript_expression", Shape::Wrapper(Field("argument"))),
    ("template_type template_function template_method", Shape::Generic),
    ("string_literal number_literal", Shape::Literal),
    ("primitive_type sized_type_specifier", Shape::BuiltinType),
    ("null", Shape::Nothing),
    ("conditional_expression", Shape::Either(&[Field("consequence"), Field("alternative")])),
    ("field_designator", Shape::Pair(First, Last)),
    ("lambda_expression", Shape::Lambda),
];

/// Describes C or C++, which differ only in their grammar and their query.
const fn dialect(
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    query_parts: &'static [&'static str],
) -> Language {
    Language {
        name,
        family: "c",
        extensions,
        lookup: LookupRules {
            implicit_member_access: ImplicitMemberAccess::Everywhere,
            is_linked: true,
            ..LookupRules::LEXICAL
        },
        library: StandardLibrary {
            pointer_types: &["unique_ptr", "shared_ptr", "optional"],
            same_type_methods: &["get", "value"],
            unwrap_methods: &["at", "back", "front", "top"],
            ..StandardLibrary::EMPTY
        },
        locate,
        syntax: Syntax {
            query_parts,
            shapes: SHAPES,
            super_keywords: &[],
            definition_wrappers: &["template_declaration", "type_definition"],
            preprocess: macros::preprocess,
            read_directive,
            lower_special_case,
            ..Syntax::new(grammar)
        },
        compiled: OnceLock::new(),
    }
}

/// Reads an `#include`, a `#define`, an `#undef` or a `using` declaration.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    let Some(operand) = First.of(directive) else { return };
    match directive.kind() {
        "preproc_include" => {
            let path = extractor.text(operand).trim_matches(['"', '<', '>']);
            let header = extractor.module_expr(path);
            extractor.add_import(directive, None, header);
        }
        "preproc_def" | "preproc_function_def" | "preproc_call" => {
            read_macro_body(extractor, directive);
        }
        _ => read_using(extractor, directive, operand),
    }
}

/// Reads `using a::b`, which imports `b`, or `using namespace a`, which imports all names of `a`.
fn read_using<'a>(extractor: &mut Extractor<'a>, declaration: Node<'a>, path: Node<'a>) {
    let target = extractor.lower(path);
    let is_namespace = extractor.text(declaration).contains("namespace ");
    let name = if is_namespace { None } else { extractor.text(path).rsplit("::").next() };
    extractor.add_import(declaration, name, target);
}

/// Records the names in the body of a `#define`, or after an `#undef`. The grammar leaves that text
/// as a single token.
fn read_macro_body<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    let Some(body) = directive.field("value").or(directive.field("argument")) else { return };
    let parameters: Vec<_> = match directive.field("parameters") {
        Some(list) => list.children().map(|name| extractor.text(name)).collect(),
        None => Vec::new(),
    };

    for word in extractor.words_in(body) {
        if parameters.contains(&word.name) {
            continue;
        }

        // A name that is called or capitalised counts as a reference, unless `#` or `##` works on
        // it. Any other may be a name that the macro declares, or finds where it is used.
        let is_pasted = word.before.ends_with('#') || word.after.trim_start().starts_with('#');
        let is_certain = (word.is_called() || is_capitalised(word.name)) && !is_pasted;
        let certainty = if is_certain { Certainty::Certain } else { Certainty::Guess };
        extractor.add_word_reference(word, certainty);
    }
}

/// Lowers `static_cast<T>(x)`, the other casts, `make_unique<T>()` and `make_shared<T>()` to a
/// value of the type `T`.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    if node.kind() != "call_expression" {
        return None;
    }

    let callee = node.field("function")?;
    let (name, _) = extractor.text(callee).split_once('<')?;
    let returns_type_argument =
        name.ends_with("_cast") || name.ends_with("make_unique") || name.ends_with("make_shared");
    if !returns_type_argument {
        return None;
    }

    // In `std::make_unique<T>`, the template is the last part of a path.
    let template = match callee.field("name") {
        Some(last_part) if last_part.kind() == "template_function" => last_part,
        _ => callee,
    };
    let type_argument = First.of(template.field("arguments")?)?;
    Some(extractor.instance_of(type_argument))
}

/// Finds a header in the folders above the including file, or in their `include` folders. The
/// build's include paths are unknown, so a header elsewhere counts if it is the only one that fits.
fn locate(from: &str, header: &str, layout: &dyn ProjectLayout) -> Vec<String> {
    let anywhere = layout.files_ending(header);
    if anywhere.len() == 1 {
        return anywhere;
    }

    let nearby = folders_above(from)
        .flat_map(|folder| [join(folder, header), join(folder, &format!("include/{header}"))]);
    first_existing(nearby, layout)
}
