//! Reads Python's type annotations. They are written as ordinary expressions but have their own
//! meaning: `list[User]` is a generic type, and not an item of `list`.

use crate::extract::Extractor;
use crate::syntax::ChildSelector::{First, Last};
use crate::syntax::is_capitalised;
use crate::tree::Node;
use crate::words::Certainty;
use crate::{Expr, ExprId};

/// The search for the generic type around a string looks at this many nodes, starting with the
/// string.
const MAX_NODES_TO_GENERIC: usize = 4;

/// Lowers an expression as the type that it spells.
pub fn lower_annotation<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> ExprId {
    extractor.descend(|extractor| match node.kind() {
        "type" => Some(lower_annotation(extractor, First.of(node)?)),
        // These are unions, such as `User | None`.
        "binary_operator" | "union_type" => {
            Some(extractor.any_of(node.children(), lower_annotation))
        }
        "string" => lower_quoted_type(extractor, node),
        "subscript" | "generic_type" => lower_generic_type(extractor, node),
        _ => Some(extractor.lower(node)),
    })
}

/// Records the names in a type that is written in quotes, such as `"User"`, as references.
///
/// As the argument of a generic type, a string may be mere text, as in `Annotated[int, "metres"]`.
/// Its names are then only guesses, unless the generic type is known to take types.
pub fn read_quoted_type<'a>(extractor: &mut Extractor<'a>, string: Node<'a>) {
    let mut nearby = string.self_and_ancestors().take(MAX_NODES_TO_GENERIC);
    let generic = nearby.find(|outer| matches!(outer.kind(), "generic_type" | "subscript"));
    let generic_path = generic.and_then(|generic| First.of(generic));

    let certainty = match generic_path.and_then(|path| extractor.text(path).rsplit('.').next()) {
        Some("Literal") => return,
        Some("Optional" | "Union") | None => Certainty::Certain,
        Some(name) if is_capitalised(name) => Certainty::Guess,
        // A name in lower case is taken for a built-in container, such as `list`.
        Some(_) => Certainty::Certain,
    };

    for content in string.children().filter(|child| child.kind() == "string_content") {
        for word in extractor.words_in(content) {
            extractor.add_word_reference(word, certainty);
        }
    }
}

/// Lowers the dotted name with which a type in quotes starts: `models.Page` in
/// `"models.Page[User]"`.
fn lower_quoted_type<'a>(extractor: &mut Extractor<'a>, string: Node<'a>) -> Option<ExprId> {
    let content = extractor.text(string).trim_matches(['"', '\'']);
    let mut names = content.split(['[', ' ']).next()?.split('.');

    let mut path = extractor.free_name(names.next()?, string.start_byte());
    for name in names {
        path = extractor.member_expr(path, name);
    }
    Some(path)
}

/// Lowers a type with arguments, such as `dict[str, User]`.
fn lower_generic_type<'a>(extractor: &mut Extractor<'a>, node: Node<'a>) -> Option<ExprId> {
    let generic = First.of(node)?;
    let arguments: Vec<_> = if node.kind() == "subscript" {
        node.children().skip(1).collect()
    } else {
        Last.of(node)?.children().collect()
    };

    match extractor.text(generic).rsplit('.').next()? {
        "Optional" | "Union" => Some(extractor.any_of(arguments.into_iter(), lower_annotation)),
        // A `type[User]` is the class itself. It is read as a `User`, which has the same members.
        "type" | "Type" => Some(lower_annotation(extractor, *arguments.first()?)),
        _ => {
            let mut applied = extractor.lower(generic);
            for argument in arguments {
                let argument_type = lower_annotation(extractor, argument);
                let value = extractor.intern(Expr::Instance(argument_type));
                applied = extractor.intern(Expr::Generic(applied, value));
            }
            Some(applied)
        }
    }
}
