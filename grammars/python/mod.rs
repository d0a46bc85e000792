//! Python.

mod modules;

use std::sync::OnceLock;

use crate::extract::Extraction;
use crate::syntax::Part::{Field, First, Last};
use crate::syntax::{Shape, Syntax, is_a_class_name, is_capitalised};
use crate::tree::Node;
use crate::*;

pub static PYTHON: Language = Language {
    name: "python",
    family: "python",
    extensions: &["py", "pyi"],
    lookup: Lookup {
        own_members: OwnMembers::OutsideMethods,
        package_file: Some("__init__.py"),
        constructor: Some("__init__"),
        ..Lookup::LEXICAL
    },
    library: Library {
        opaque: &["Any", "object", "TypeVar", "Callable", "Mock", "MagicMock", "SimpleNamespace"],
        pointers: &["Final", "ClassVar", "Annotated", "Required", "NotRequired"],
        futures: &["Awaitable", "Coroutine", "Future", "Task"],
        keeps: &["copy", "values"],
        pairs: &["items"],
        unwraps: &["get", "pop", "popleft", "setdefault"],
        constructs: |name| {
            is_capitalised(name) || ["dict", "list", "set", "str", "tuple", "open"].contains(&name)
        },
        ..Library::EMPTY
    },
    locate: modules::locate,
    syntax: Syntax {
        query_parts: &[include_str!("query.scm")],
        shapes: &[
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
        ],
        this: &["self"],
        own_type: &["cls", "Self"],
        envelopes: &["decorated_definition", "expression_statement"],
        never_empty: &["block"],
        hoists: true,
        read_directive,
        lower,
        ..Syntax::new(|| tree_sitter_python::LANGUAGE.into())
    },
    compiled: OnceLock::new(),
};

fn read_directive<'a>(file: &mut Extraction<'a>, statement: Node<'a>) {
    file.ignore(statement);
    match statement.kind() {
        // The names in `__all__` are exported, so they are more than strings.
        "string_content" => {
            let target = file.free_name(file.text(statement), statement.start_byte());
            file.refer(statement.byte_range(), Usage::Import, target);
        }
        "string" => read_quoted_type(file, statement),
        _ => read_import(file, statement),
    }
}

/// Among a type's arguments, a string may be just that, as in `Annotated[int, "metres"]`.
fn read_quoted_type<'a>(file: &mut Extraction<'a>, string: Node<'a>) {
    let is_generic = |outer: &Node<'a>| ["generic_type", "subscript"].contains(&outer.kind());
    let generic = string.outwards().take(4).find(is_generic).and_then(|generic| First.of(generic));
    let is_sure = match generic.and_then(|name| file.text(name).rsplit('.').next()) {
        Some("Literal") => return,
        Some("Optional" | "Union") | None => true,
        Some(name) => !is_capitalised(name),
    };
    for content in string.children().filter(|part| part.kind() == "string_content") {
        file.names_in(content).for_each(|word| file.refer_to_word(word, is_sure));
    }
}

fn read_import<'a>(file: &mut Extraction<'a>, statement: Node<'a>) {
    let from = statement.field("module_name");
    for item in statement.children().filter(|item| Some(*item) != from) {
        let (name, alias) = (item.field("name").unwrap_or(item), item.field("alias"));
        match (from.map(|from| file.text(from)), alias) {
            (Some(from), _) if item.kind() == "wildcard_import" => {
                let module = file.module(from);
                file.import(item, None, module);
            }
            (Some(from), _) => {
                let module = file.module(from);
                let member = file.member(module, file.text(name));
                // A folder without `__init__.py` is a package too, and has only submodules.
                let dot = if from.ends_with('.') { "" } else { "." };
                let submodule = file.module(&format!("{from}{dot}{}", file.text(name)));
                let target = file.intern(Expr::Otherwise(member, submodule));
                file.import_named(name, alias, target);
            }
            (None, Some(alias)) => {
                let module = file.module(file.text(name));
                file.import(item, Some(file.text(alias)), module);
            }
            // `import a.b` binds `a`.
            (None, None) => {
                let package = file.text(name).split('.').next().unwrap_or_default();
                let module = file.module(package);
                file.import(item, Some(package), module);
            }
        }
    }
}

fn lower<'a>(file: &mut Extraction<'a>, node: Node<'a>) -> Option<ExprId> {
    let field = |name| node.field(name);
    match node.kind() {
        "type" => annotation(file, First.of(node)?),
        "attribute" if file.text(field("attribute")?) == "__class__" => {
            class_of(file, field("object")?)
        }
        "attribute" if file.text(field("attribute")?) == "Self" => {
            Some(file.own_type(node.start_byte()))
        }
        "subscript" if field("subscript")?.kind() == "slice" => Some(file.lower(field("value")?)),
        // A base class or an alias with its arguments.
        "subscript"
            if file.text(field("value")?).rsplit('.').next().is_some_and(is_a_class_name) =>
        {
            annotation(file, node)
        }
        "list_comprehension" | "generator_expression" => {
            let element = file.lower(field("body")?);
            let list = file.container([element]);
            Some(file.intern(Expr::Instance(list)))
        }
        "call" => {
            let argument = || First.of(field("arguments")?);
            match file.text(field("function")?) {
                "type" if field("arguments")?.children().count() == 1 => {
                    class_of(file, argument()?)
                }
                "copy.copy" | "copy.deepcopy" | "deepcopy" | "sorted" | "reversed" => {
                    Some(file.lower(argument()?))
                }
                "cast" | "typing.cast" | "t.cast" => {
                    let named = annotation(file, argument()?)?;
                    Some(file.intern(Expr::Instance(named)))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn annotation<'a>(file: &mut Extraction<'a>, node: Node<'a>) -> Option<ExprId> {
    let all_of = |file: &mut Extraction<'a>, parts: Vec<Node<'a>>| {
        file.any_of(parts.into_iter(), |file, part| {
            annotation(file, part).unwrap_or_else(|| file.intern(Expr::Unknown))
        })
    };
    match node.kind() {
        "type" => annotation(file, First.of(node)?),
        "binary_operator" | "union_type" => Some(all_of(file, node.children().collect())),
        "string" => {
            let mut names =
                file.text(node).trim_matches(['"', '\'']).split(['[', ' ']).next()?.split('.');
            let first = file.free_name(names.next()?, node.start_byte());
            Some(names.fold(first, |object, name| file.member(object, name)))
        }
        "subscript" | "generic_type" => {
            let base = First.of(node)?;
            let arguments: Vec<_> = match node.kind() {
                "subscript" => node.children().skip(1).collect(),
                _ => Last.of(node)?.children().collect(),
            };
            match file.text(base).rsplit('.').next()? {
                "Optional" | "Union" => Some(all_of(file, arguments)),
                // Its values are the class itself, whose members are an instance's too.
                "type" | "Type" => annotation(file, *arguments.first()?),
                _ => arguments.into_iter().try_fold(file.lower(base), |so_far, argument| {
                    let argument =
                        annotation(file, argument).unwrap_or_else(|| file.intern(Expr::Unknown));
                    let value = file.intern(Expr::Instance(argument));
                    Some(file.intern(Expr::Generic(so_far, value)))
                }),
            }
        }
        _ => Some(file.lower(node)),
    }
}

fn class_of<'a>(file: &mut Extraction<'a>, object: Node<'a>) -> Option<ExprId> {
    let object = file.lower(object);
    match file.facts.expression(object) {
        Expr::Instance(class) => Some(class),
        _ => Some(file.intern(Expr::Unknown)),
    }
}
