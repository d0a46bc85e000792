//! What an expression can stand for.

use std::rc::Rc;

use workgate_grammars::{ExprId, Library};

use crate::index::{FileId, Site};

/// More alternatives than this say nothing.
const MOST_ALTERNATIVES: usize = 256;

/// Any one of these. Empty for a value that has no members, such as `null`.
pub type Meaning<'c> = Vec<Thing<'c>>;

/// For each type parameter, a value of its argument.
pub type Arguments<'c> = Vec<Rc<[Thing<'c>]>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Thing<'c> {
    Unknown,
    /// Says that the others beside it are candidates, of which the text does not tell one.
    Doubt,
    File(FileId),
    Namespace(&'c str),
    /// What a definition names. The arguments are a type's own, and for a member its parent's.
    Symbol(Site, Arguments<'c>),
    /// A value of one of the project's types.
    Object(Site, Arguments<'c>),
    /// What this type inherits.
    Inherited(Site),
    /// A function that returns this. Its parameters are seldom needed, so they are not worked out.
    Function(Rc<[Thing<'c>]>, Option<(FileId, ExprId)>),
    /// A type parameter, or a value of it.
    Parameter {
        of: Site,
        position: u8,
        bound: Rc<[Thing<'c>]>,
    },
    /// A module, type or function that is not the project's.
    Outside(Foreign<'c>),
    /// A value of such a type.
    OutsideObject(Foreign<'c>),
    /// A member of such a value, with its type's name and arguments.
    Provided(Foreign<'c>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Foreign<'c> {
    /// Empty for the types of literals.
    pub name: &'c str,
    /// The name of what it is a member of, or of the method that gave it.
    pub owner: &'c str,
    pub arguments: Arguments<'c>,
}

impl<'c> Thing<'c> {
    pub fn symbol(site: Site) -> Self {
        Self::Symbol(site, Vec::new())
    }

    pub fn site(&self) -> Option<Site> {
        match self {
            Self::Symbol(site, _) => Some(*site),
            _ => None,
        }
    }

    pub fn is_ours(&self) -> bool {
        matches!(self, Self::File(_) | Self::Symbol(..) | Self::Object(..))
    }

    /// What is known of anything that is made from this, when nothing more can be said.
    pub fn obscured(&self) -> Meaning<'c> {
        vec![if *self == Self::Doubt { Self::Doubt } else { Self::Unknown }]
    }

    pub fn with_argument(mut self, argument: Meaning<'c>) -> Self {
        if let Self::Symbol(_, arguments) | Self::Outside(Foreign { arguments, .. }) = &mut self {
            arguments.push(argument.into());
        }
        self
    }
}

impl<'c> Foreign<'c> {
    pub fn named(name: &'c str) -> Self {
        Self { name, owner: "", arguments: Vec::new() }
    }

    /// What indexing or unwrapping gives.
    pub fn content(&self) -> Meaning<'c> {
        match &self.arguments[..] {
            [] => vec![Thing::Unknown],
            [.., value] if self.is_map() => value.to_vec(),
            parts if self.is_tuple() => flat_map(parts, |part| part.to_vec()),
            [first, ..] => first.to_vec(),
        }
    }

    /// What a loop gives. For a map that is keys, values or pairs, as the language has it.
    pub fn element(&self, library: &Library) -> Meaning<'c> {
        match self.is_map() {
            true if library.loops_over_pairs => self.pair(),
            true => vec![Thing::Unknown],
            false => self.content(),
        }
    }

    /// What one of its methods gives.
    pub fn result_of(self, method: &'c str, library: &Library) -> Meaning<'c> {
        let is_in = |methods: &[&str]| methods.contains(&method);
        let is_optional = self.name.is_empty() || library.optionals.contains(&self.name);
        let holding = |content: Meaning<'c>| {
            let container = Self { name: "", owner: method, arguments: vec![content.into()] };
            vec![Thing::OutsideObject(container)]
        };
        match method {
            _ if is_in(library.copies) && !is_optional => vec![Thing::OutsideObject(self)],
            _ if is_in(library.keeps) => holding(self.content()),
            _ if is_in(library.iterates) => holding(self.element(library)),
            _ if is_in(library.pairs) => holding(self.pair()),
            _ if is_in(library.unwraps) => self.content(),
            _ if is_in(library.copies) => vec![Thing::OutsideObject(self)],
            _ => vec![Thing::Unknown],
        }
    }

    /// Whether only a method's name says that it is a container. `Vec::remove` gives the content
    /// itself, where `HashMap::remove` gives an `Option`.
    pub fn is_presumed(&self) -> bool {
        self.name.is_empty() && !self.owner.is_empty()
    }

    /// A key or a place, with its value.
    fn pair(&self) -> Meaning<'c> {
        let key = match &self.arguments[..] {
            [key, _] if self.is_map() => Rc::clone(key),
            _ => [Thing::Unknown].into(),
        };
        let arguments = vec![key, self.content().into()];
        vec![Thing::OutsideObject(Self { arguments, ..Self::named("") })]
    }

    /// The type of a list's literal is a tuple of one.
    pub fn is_tuple(&self) -> bool {
        matches!(self.name, "" | "tuple" | "Tuple")
    }

    fn is_map(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        ["map", "dict", "mapping", "record", "entry"].iter().any(|ending| name.ends_with(ending))
    }
}

/// All alternatives, each once.
pub fn flat_map<'c, T>(
    items: impl IntoIterator<Item = T>,
    each: impl FnMut(T) -> Meaning<'c>,
) -> Meaning<'c> {
    let mut all = Vec::new();
    for thing in items.into_iter().flat_map(each) {
        if all.len() == MOST_ALTERNATIVES {
            return vec![Thing::Unknown];
        }
        if !all.contains(&thing) {
            all.push(thing);
        }
    }
    all
}

/// Keeps only the preferred items, unless there are none.
pub fn prefer<T>(items: &mut Vec<T>, is_preferred: impl FnMut(&T) -> bool) {
    let choices: Vec<_> = items.iter().map(is_preferred).collect();
    if choices.contains(&true) {
        let mut choices = choices.into_iter();
        items.retain(|_| choices.next() == Some(true));
    }
}

/// Puts the arguments in the place of the type parameters of `owner`.
pub fn substitute<'c>(meaning: &[Thing<'c>], owner: Site, given: &Arguments<'c>) -> Meaning<'c> {
    if given.is_empty() {
        return meaning.to_vec();
    }
    let within = |arguments| substitute_each(arguments, owner, given);
    let foreign = |foreign: &'_ Foreign<'c>| Foreign {
        arguments: substitute_each(&foreign.arguments, owner, given),
        ..*foreign
    };
    flat_map(meaning, |thing| {
        vec![match thing {
            Thing::Parameter { of, position, .. } if *of == owner => {
                let argument = given.get(usize::from(*position));
                match argument.filter(|argument| ***argument != [Thing::Unknown]) {
                    Some(argument) => return argument.to_vec(),
                    None => thing.clone(),
                }
            }
            Thing::Symbol(site, arguments) => Thing::Symbol(*site, within(arguments)),
            Thing::Object(site, arguments) => Thing::Object(*site, within(arguments)),
            Thing::Function(result, parameters) => {
                Thing::Function(substitute(result, owner, given).into(), *parameters)
            }
            Thing::Outside(named) => Thing::Outside(foreign(named)),
            Thing::OutsideObject(named) => Thing::OutsideObject(foreign(named)),
            other => other.clone(),
        }]
    })
}

pub fn substitute_each<'c>(
    arguments: &Arguments<'c>,
    owner: Site,
    given: &Arguments<'c>,
) -> Arguments<'c> {
    arguments.iter().map(|argument| substitute(argument, owner, given).into()).collect()
}
