//! Reads tree-sitter's notation for queries: nodes, `(_)`, tokens in quotes, fields and `!field`,
//! alternatives, `?`, anchors, captures, `#eq?`, `#any-of?`, `#not-any-of?` and `#match?`.

use std::iter::Peekable;

use regex::Regex;

use super::{Form, Pattern, Predicate, Rule};

const TOKEN: &str = r#";.*|"(?:\\.|[^"\\])*"|[@#!]?[a-z_][a-z0-9_.-]*[:?]?|[^ \r\n]"#;

struct Reader<'a> {
    grammar: &'a tree_sitter::Language,
    tokens: Peekable<std::vec::IntoIter<&'static str>>,
    /// Of the rule that is being read, in which they may stand at any depth.
    predicates: Vec<(&'static str, Predicate)>,
}

/// `None` if the text has anything else, or names what the grammar lacks.
pub fn read(grammar: &tree_sitter::Language, parts: &[&'static str]) -> Option<Vec<Rule>> {
    let token = Regex::new(TOKEN).expect("it is valid");
    let tokens = parts.iter().flat_map(|part| token.find_iter(part)).map(|found| found.as_str());
    let tokens: Vec<_> = tokens.filter(|token| !token.starts_with(';')).collect();

    let mut reader = Reader { grammar, tokens: tokens.into_iter().peekable(), predicates: vec![] };
    let mut rules = Vec::new();
    while reader.tokens.peek().is_some() {
        let pattern = reader.pattern()?;
        rules.push(Rule { pattern, predicates: std::mem::take(&mut reader.predicates) });
    }
    Some(rules)
}

impl Reader<'_> {
    fn pattern(&mut self) -> Option<Pattern> {
        let is_anchored = self.take(".");
        let field = match self.tokens.next_if(|token| token.ends_with(':')) {
            Some(label) => Some(self.grammar.field_id_for_name(label.trim_end_matches(':'))?),
            None => None,
        };
        let is_the_end = is_anchored && self.tokens.peek() == Some(&")");
        let form = if is_the_end { Form::End } else { self.form()? };
        let is_optional = self.take("?");
        let captures = std::iter::from_fn(|| self.marked('@')).collect();
        Some(Pattern { form, field, captures, is_optional, is_anchored })
    }

    fn form(&mut self) -> Option<Form> {
        match self.tokens.next()? {
            "[" => Some(Form::Alternatives(self.patterns_until("]", &mut Vec::new())?)),
            // One pattern with its predicates.
            "(" if matches!(self.tokens.peek(), Some(&("(" | "["))) => {
                let group = self.patterns_until(")", &mut Vec::new())?;
                (group.len() == 1).then_some(Form::Alternatives(group))
            }
            "(" => {
                let kind = match self.tokens.next()? {
                    "_" => None,
                    name => Some(self.kind(name, true)?),
                };
                let mut lacks = Vec::new();
                let children = self.patterns_until(")", &mut lacks)?;
                Some(Form::Node { kind, lacks, children })
            }
            quoted => {
                let kind = Some(self.kind(&unquoted(quoted)?, false)?);
                Some(Form::Node { kind, lacks: Vec::new(), children: Vec::new() })
            }
        }
    }

    fn patterns_until(&mut self, end: &str, lacks: &mut Vec<&'static str>) -> Option<Vec<Pattern>> {
        let mut patterns = Vec::new();
        while !self.take(end) {
            if let Some(field) = self.marked('!') {
                lacks.push(field);
            } else if self.tokens.clone().nth(1)?.starts_with('#') {
                self.predicate()?;
            } else {
                patterns.push(self.pattern()?);
            }
        }
        Some(patterns)
    }

    fn predicate(&mut self) -> Option<()> {
        let (name, capture) = (self.tokens.nth(1)?, self.marked('@')?);
        let texts = self.tokens.by_ref().take_while(|token| *token != ")").map(unquoted);
        let texts: Vec<_> = texts.collect::<Option<_>>()?;
        let predicate = match name {
            "#eq?" | "#any-of?" => Predicate::AnyOf(texts),
            "#not-any-of?" => Predicate::NoneOf(texts),
            "#match?" => Predicate::Matches(Regex::new(texts.first()?).ok()?),
            _ => return None,
        };
        self.predicates.push((capture, predicate));
        Some(())
    }

    fn kind(&self, name: &str, is_named: bool) -> Option<u16> {
        let id = self.grammar.id_for_node_kind(name, is_named);
        (id != 0 && self.grammar.node_kind_is_visible(id)).then_some(id)
    }

    fn take(&mut self, wanted: &str) -> bool {
        self.tokens.next_if(|token| *token == wanted).is_some()
    }

    /// The next token without its mark, if it has that.
    fn marked(&mut self, mark: char) -> Option<&'static str> {
        self.tokens.next_if(|token| token.starts_with(mark))?.strip_prefix(mark)
    }
}

fn unquoted(token: &str) -> Option<String> {
    serde_json::from_str(token).ok()
}
