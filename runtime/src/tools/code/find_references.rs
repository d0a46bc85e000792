use std::fmt::Write;

use workgate_code::index::{Codebase, Confidence, Finder, Mention, Site, Summary};

use super::{Named, Symbol, open_index, page_of, with_index};
use crate::tools::prelude::*;

pub struct FindReferences;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    named: Named,
    /// outgoing: what the symbol itself uses.
    #[serde(default)]
    direction: Direction,
    /// Only these.
    confidence: Option<Confidence>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Direction {
    #[default]
    Incoming,
    Outgoing,
    Both,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    symbol: Symbol,
    references: Vec<Reference>,
    total_results: usize,
    resolved_count: usize,
    /// The first few, and how many more there are.
    overridden_by: Option<String>,
    index: Summary,
    #[serde(skip)]
    window: Window,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Reference {
    path: WorkspacePath,
    line: u32,
    column: u32,
    #[serde(rename = "type")]
    usage: String,
    confidence: Confidence,
    within: Option<String>,
    text: String,
    /// What an outgoing one means: a qualified name where it is resolved, else the plain one.
    target: Option<String>,
}

impl Tool for FindReferences {
    const NAME: &str = "find_references";
    const DESCRIPTION: &str = "Calls, imports and other uses of a symbol. `resolved` ones are \
        bound to it; `possible` ones follow, where the name fits but the receiver's type is \
        unknown. For callers of callers, use impact_analysis.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Items { default: 100 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let entity = arguments.named.find(call, &code)?;
        let mut finder = Finder::new(&code, call.context());

        let mut mentions = Vec::new();
        if arguments.direction != Direction::Outgoing {
            mentions.extend(finder.incoming(&entity)?.into_iter().map(|mention| (mention, false)));
        }
        if arguments.direction != Direction::Incoming {
            mentions
                .extend(finder.outgoing(entity.main).into_iter().map(|mention| (mention, true)));
        }
        mentions.retain(|(mention, _)| {
            arguments.confidence.is_none_or(|only| mention.confidence == only)
        });
        mentions.sort_by_key(|(mention, _)| mention.confidence);

        let places = mentions
            .iter()
            .map(|(mention, _)| (code.path(mention.file), mention.reference.at.line));
        let (page, window) = page_of(call, &mentions, places.collect::<Vec<_>>());
        let mut references = Vec::new();
        for in_one_file in page.chunk_by(|a, b| a.0.file == b.0.file) {
            let (source, _) = code.source(in_one_file[0].0.file)?;
            let lines: Vec<_> = source.lines().collect();
            references.extend(in_one_file.iter().map(|(mention, is_outgoing)| {
                Reference::new(&code, mention, *is_outgoing, &lines)
            }));
        }
        let overriders = finder.overriders(entity.main);
        let names = overriders.iter().map(|site| code.qualified_name(*site));
        Ok(Output {
            overridden_by: (!overriders.is_empty()).then(|| wording::some_of(names, 8)),
            symbol: Symbol::new(&code, entity.main),
            references,
            total_results: mentions.len(),
            resolved_count: mentions
                .partition_point(|(mention, _)| mention.confidence == Confidence::Resolved),
            index: code.summary(),
            window,
        })
    }
}

impl Reference {
    fn new(code: &Codebase, mention: &Mention<'_>, is_outgoing: bool, lines: &[&str]) -> Self {
        let Mention { file, reference, confidence, target, .. } = *mention;
        let line = lines.get(reference.at.line as usize - 1).copied().unwrap_or_default();
        let spelling = || code.facts(file).text(reference.name).to_owned();
        Self {
            path: code.path(file).clone(),
            line: reference.at.line,
            column: reference.at.column,
            usage: reference.usage.to_string(),
            confidence,
            within: reference.within.map(|id| code.qualified_name(Site { file, id })),
            text: workgate_workspace::search::line_around(line, reference.at.column),
            target: is_outgoing
                .then(|| target.map_or_else(spelling, |site| code.qualified_name(site))),
        }
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self.references.iter().map(|found| {
            let place = format!("{}:{}:{}", found.path, found.line, found.column);
            [
                place,
                found.usage.clone(),
                found.confidence.to_string(),
                found.within.clone().unwrap_or_default(),
                found.text.clone(),
            ]
        });
        let possible = self.total_results - self.resolved_count;
        let view = View::default()
            .text(format!("{}: {} resolved, {possible} possible", self.symbol, self.resolved_count))
            .optional("overridden by", self.overridden_by.as_ref())
            .rows(&["place", "type", "confidence", "within", "text"], rows)
            .or_as_text(by_file(&self.references));
        with_index(view, &self.index)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.items(&mut self.references);
    }

    fn window(&self) -> Option<Window> {
        Some(self.window)
    }
}

fn by_file(references: &[Reference]) -> String {
    let mut text = String::new();
    for group in references.chunk_by(|a, b| (&a.path, a.confidence) == (&b.path, b.confidence)) {
        let _ = writeln!(text, "{} ({})", group[0].path, group[0].confidence);
        for Reference { line, column, usage, within, text: code, target, .. } in group {
            let other_end = match (target, within) {
                (Some(target), _) => format!(" of {target}"),
                (_, Some(within)) => format!(" in {within}"),
                _ => String::new(),
            };
            let _ = writeln!(text, "{line}:{column} {usage}{other_end}: {code}");
        }
    }
    text
}
