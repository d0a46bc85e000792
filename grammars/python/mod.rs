//! Describes Python.

mod annotations;
mod modules;
mod moves;

use std::sync::OnceLock;

use self::annotations::{lower_annotation, read_quoted_type};
use crate::extract::Extractor;
use crate::syntax::ChildSelector::{Field, First, Last};
use crate::syntax::{Shape, Syntax, is_capitalised, looks_like_class_name};
use crate::tree::Node;
use crate::{Expr, ExprId, ImplicitMemberAccess, Language, LookupRules, StandardLibrary, Usage};

pub static PYTHON: Language = Language {
    name: "python",
    family: "python",
    extensions: &["py", "pyi"],
    lookup: LookupRules {
        implicit_member_access: ImplicitMemberAccess::OutsideMethods,
        package_file: Some("__init__.py"),
        constructor: Some("__init__"),
        ..LookupRules::LEXICAL
    },
    library: StandardLibrary {
        opaque_types: &[
            "Any",
            "object",
            "TypeVar",
            "Callable",
            "Mock",
            "MagicMock",
            "SimpleNamespace",
        ],
        pointer_types: &["Final", "ClassVar", "Annotated", "Required", "NotRequired"],
        future_types: &["Awaitable", "Coroutine", "Future", "Task"],
        same_content_methods: &["copy", "values"],
        pair_methods: &["items"],
        unwrap_methods: &["get", "pop", "popleft", "setdefault"],
        is_constructor: |name| {
            is_capitalised(name) || ["dict", "list", "set", "str", "tuple", "open"].contains(&name)
        },
        ..StandardLibrary::EMPTY
    },
    locate: modules::locate,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: SHAPES,
        this_keywords: &["self"],
        own_type_keywords: &["cls", "Self"],
        definition_wrappers: &["decorated_definition", "expression_statement"],
        hoists_locals: true,
        read_directive,
        lower_special_case,
        find_stale_imports: Some(moves::find_stale_imports),
        ..Syntax::new(|| tree_sitter_python::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

const SHAPES: &[(&str, Shape)] = &[
    ("identifier", Shape::Name),
    ("attribute", Shape::Member(Field("object"), Field("attribute"))),
    ("member_type", Shape::Member(First, Last)),
    ("call", Shape::Call(Field("function"))),
    ("decorator", Shape::Call(First)),
    ("parenthesized_expression type as_pattern_target", Shape::Wrapper(First)),
    ("assignment named_expression", Shape::Wrapper(Last)),
    ("await", Shape::Awaited(First)),
    ("subscript", Shape::Content(Field("value"))),
    ("generic_type", Shape::Generic),
    ("string concatenated_string integer float true false", Shape::Literal),
    ("dictionary dictionary_comprehension set_comprehension", Shape::Literal),
    ("none", Shape::Nothing),
    ("tuple expression_list pattern_list tuple_pattern", Shape::Tuple),
    ("list set", Shape::List),
    ("conditional_expression", Shape::Either(&[First, Last])),
    ("boolean_operator union_type", Shape::Either(&[])),
    ("lambda", Shape::Lambda),
    ("keyword_argument keyword_pattern", Shape::Pair(First, Last)),
    ("dotted_name", Shape::Tokens),
];

/// Reads an import, a name in `__all__`, or a type in quotes.
fn read_directive<'a>(extractor: &mut Extractor<'a>, directive: Node<'a>) {
    extractor.ignore(directive);
    match directive.kind() {
        // A string in `__all__` exports a name, so it is a reference to that name.
        "string_content" => {
            let target = extractor.free_name(extractor.text(directive), directive.start_byte());
            extractor.add_reference(directive.byte_range(), Usage::Import, target);
        }
        "string" => read_quoted_type(extractor, directive),
        _ => read_import(extractor, directive),
    }
}

/// Reads `import a, b` or `from module import a, b`.
fn read_import<'a>(extractor: &mut Extractor<'a>, statement: Node<'a>) {
    let from_module = statement.field("module_name");
    for item in statement.children().filter(|item| Some(*item) != from_module) {
        match from_module {
            Some(module) => import_from_module(extractor, module, item),
            None => import_module(extractor, item),
        }
    }
}

/// Reads one item of `from module import …`, which is `name`, `name as alias` or `*`.
fn import_from_module<'a>(extractor: &mut Extractor<'a>, module: Node<'a>, item: Node<'a>) {
    let module_name = extractor.text(module);
    let module = extractor.module_expr(module_name);
    if item.kind() == "wildcard_import" {
        extractor.add_import(item, None, module);
        return;
    }

    let name = item.field("name").unwrap_or(item);
    let name_text = extractor.text(name);
    let member = extractor.member_expr(module, name_text);

    // A folder without `__init__.py` is a package too. It has no members, but only submodules.
    let separator = if module_name.ends_with('.') { "" } else { "." };
    let submodule = extractor.module_expr(&format!("{module_name}{separator}{name_text}"));

    let target = extractor.intern(Expr::Fallback(member, submodule));
    extractor.add_named_import(name, item.field("alias"), target);
}

/// Reads one item of `import …`, which is `a.b` or `a.b as alias`.
fn import_module<'a>(extractor: &mut Extractor<'a>, item: Node<'a>) {
    let path = extractor.text(item.field("name").unwrap_or(item));
    if let Some(alias) = item.field("alias") {
        let module = extractor.module_expr(path);
        extractor.add_import(item, Some(extractor.text(alias)), module);
    } else {
        // `import a.b` binds only `a`.
        let top_package = path.split('.').next().unwrap_or_default();
        let module = extractor.module_expr(top_package);
        extractor.add_import(item, Some(top_package), module);
    }
}

/// Lowers annotations, comprehensions, and the attributes, subscripts and calls that have a special
/// meaning.
fn lower_special_case<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    match node.kind() {
        "type" => Some(lower_annotation(extractor, First.of(node)?)),
        "attribute" => match extractor.text(node.field("attribute")?) {
            "__class__" => Some(lower_class_of(extractor, node.field("object")?)),
            // This is `typing.Self`.
            "Self" => Some(extractor.own_type_at(node.start_byte())),
            _ => None,
        },
        "subscript" => lower_subscript(extractor, node),
        "list_comprehension" | "generator_expression" => {
            let element = extractor.lower(node.field("body")?);
            Some(extractor.container_of([element]))
        }
        "call" => lower_known_call(extractor, node),
        _ => None,
    }
}

/// Lowers the subscripts that do not take an item out of a container.
fn lower_subscript<'a>(extractor: &mut Extractor<'a>, subscript: Node<'a>) -> Option<ExprId> {
    let index = subscript.field("subscript")?;
    let value = subscript.field("value")?;

    if index.kind() == "slice" {
        // `users[1:]` is a container like `users`.
        Some(extractor.lower(value))
    } else if extractor.text(value).rsplit('.').next().is_some_and(looks_like_class_name) {
        // `Repository[User]` is a generic type, which is used as a base class or in an alias.
        Some(lower_annotation(extractor, subscript))
    } else {
        None
    }
}

/// Lowers a call of a standard function whose result follows from its first argument.
fn lower_known_call<'a>(extractor: &mut Extractor<'a>, call: Node<'a>) -> Option<ExprId> {
    let first_argument = || First.of(call.field("arguments")?);
    match extractor.text(call.field("function")?) {
        "type" if call.field("arguments")?.children().count() == 1 => {
            Some(lower_class_of(extractor, first_argument()?))
        }
        "copy.copy" | "copy.deepcopy" | "deepcopy" | "sorted" | "reversed" => {
            Some(extractor.lower(first_argument()?))
        }
        "cast" | "typing.cast" | "t.cast" => {
            let target_type = lower_annotation(extractor, first_argument()?);
            Some(extractor.intern(Expr::Instance(target_type)))
        }
        _ => None,
    }
}

/// Returns the class of an object, as `type(object)` and `object.__class__` do.
fn lower_class_of<'a>(extractor: &mut Extractor<'a>, object: Node<'a>) -> ExprId {
    let object = extractor.lower(object);
    match extractor.facts.expression(object) {
        Expr::Instance(class) => class,
        _ => extractor.intern(Expr::Unknown),
    }
}
