//! The `find_references` tool lists the uses of a symbol, or the symbols that it uses itself.

use std::fmt::Write;

use workgate_code::index::{
    Codebase, Confidence, DefinitionSite, FoundReference, IndexSummary, LogicalSymbol,
    ReferenceFinder, TextMentions,
};
use workgate_grammars::{Position, Usage};
use workgate_workspace::search::line_around;

use super::{NamedSymbol, SymbolSummary, current_page, open_index, with_index_summary};
use crate::tools::prelude::*;

pub struct FindReferences;

/// The arguments name the symbol, and say which of its references to list.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    named: NamedSymbol,
    /// outgoing: what the symbol itself uses.
    #[serde(default)]
    direction: Direction,
    /// Only these.
    confidence: Option<Confidence>,
}

// Whether to list the references to the symbol, those in its own text, or both.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Direction {
    #[default]
    Incoming,
    Outgoing,
    Both,
}

/// The result holds one page of the references, with the resolved ones first.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    symbol: SymbolSummary,
    references: Vec<QuotedReference>,
    total_results: usize,
    resolved_count: usize,
    /// The first few members that override the symbol, and how many more there are.
    overridden_by: Option<String>,
    index: IndexSummary,
    #[serde(skip)]
    window: ReportWindow,
}

/// One reference, along with its line of source.
#[derive(Clone, Serialize, JsonSchema)]
struct QuotedReference {
    path: WorkspacePath,
    line: u32,
    column: u32,
    #[serde(rename = "type")]
    usage: String,
    confidence: Confidence,
    /// The qualified name of the symbol in which the reference stands.
    within: Option<String>,
    text: String,
    /// What an outgoing reference means: a qualified name if it is resolved, else a plain one.
    target: Option<String>,
}

/// A mention that the index found, with the direction in which it was looked for.
struct DirectedMention {
    mention: FoundReference,
    is_outgoing: bool,
}

impl Tool for FindReferences {
    const NAME: &str = "find_references";
    const DESCRIPTION: &str = "Calls, imports and other uses of a symbol. `resolved` ones are \
        bound to it; `possible` ones follow, where the name fits but the receiver's type is \
        unknown. For callers of callers, use impact_analysis.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const IS_PRELOADED: bool = true;
    const PAGING: Paging = Paging::Items { default: 100 };

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let entity = arguments.named.find(call, &code)?;
        let mut finder = ReferenceFinder::new(&code, call.context());

        let mentions = find_mentions(&mut finder, &entity, &arguments)?;
        let resolved_count =
            mentions.partition_point(|found| found.mention.confidence == Confidence::Resolved);

        let wants_text = arguments.direction != Direction::Outgoing
            && arguments.confidence != Some(Confidence::Resolved);
        let name = code.name(entity.main);
        let in_text =
            if wants_text { code.text_mentions(name, call.context())? } else { Vec::new() };
        let words = in_text.iter().flat_map(|file| file.places.iter().map(move |at| (file, *at)));
        let words: Vec<_> = words.collect();

        // The words in files that no grammar reads are listed after all else.
        let places = mentions
            .iter()
            .map(|found| (code.path(found.mention.file), found.mention.reference.at.line));
        let places: Vec<_> =
            places.chain(words.iter().map(|(file, at)| (&file.path, at.line))).collect();
        let (page, window) = current_page(call, &mentions, &places);
        let mut references = quote_references(&code, page)?;

        let wanted = call.wanted_range();
        let words_on_page =
            (mentions.len()..).zip(&words).filter(|(index, _)| wanted.contains(index));
        references.extend(words_on_page.map(|(_, (file, at))| QuotedReference::in_text(file, *at)));

        let overriders = finder.overriders(entity.main);
        let overrider_names = overriders.iter().map(|site| code.qualified_name(*site));
        Ok(Output {
            symbol: SymbolSummary::new(&code, entity.main),
            references,
            total_results: places.len(),
            resolved_count,
            overridden_by: (!overriders.is_empty())
                .then(|| wording::list_at_most(overrider_names, 8)),
            index: code.summary(),
            window,
        })
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let rows = self.references.iter().map(QuotedReference::row);
        let possible = self.total_results - self.resolved_count;
        let view = View::default()
            .text(format!("{}: {} resolved, {possible} possible", self.symbol, self.resolved_count))
            .optional("overridden by", self.overridden_by.as_ref())
            .rows(&["place", "type", "confidence", "within", "text"], rows)
            .or_as_text(format_by_file(&self.references));
        with_index_summary(view, &self.index, IndexSummary::caveats_on_uses)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.references);
    }

    fn window(&self) -> Option<ReportWindow> {
        Some(self.window)
    }
}

/// Finds the mentions that the arguments ask for, and puts the resolved ones first.
fn find_mentions(
    finder: &mut ReferenceFinder<'_>,
    entity: &LogicalSymbol,
    arguments: &Arguments,
) -> Result<Vec<DirectedMention>> {
    let mut mentions = Vec::new();
    if arguments.direction != Direction::Outgoing {
        let incoming = finder.incoming(entity)?.into_iter();
        mentions.extend(incoming.map(|mention| DirectedMention { mention, is_outgoing: false }));
    }
    if arguments.direction != Direction::Incoming {
        let outgoing = finder.outgoing(entity.main)?.into_iter();
        mentions.extend(outgoing.map(|mention| DirectedMention { mention, is_outgoing: true }));
    }

    if let Some(confidence) = arguments.confidence {
        mentions.retain(|found| found.mention.confidence == confidence);
    }
    mentions.sort_by_key(|found| found.mention.confidence);
    Ok(mentions)
}

/// Adds its line of source to each mention. Neighbours in one file share one reading of it.
fn quote_references(code: &Codebase, mentions: &[DirectedMention]) -> Result<Vec<QuotedReference>> {
    let mut references = Vec::new();
    for in_one_file in mentions.chunk_by(|a, b| a.mention.file == b.mention.file) {
        let (source, _) = code.source(in_one_file[0].mention.file)?;
        let lines: Vec<_> = source.lines().collect();
        for found in in_one_file {
            references.push(QuotedReference::new(code, found, &lines));
        }
    }
    Ok(references)
}

impl QuotedReference {
    /// `lines` are those of the file in which the mention was found.
    fn new(code: &Codebase, found: &DirectedMention, lines: &[&str]) -> Self {
        let FoundReference { file, reference, confidence, target, .. } = found.mention;
        let line = lines.get(reference.at.line as usize - 1).copied().unwrap_or_default();
        let target_name = found.is_outgoing.then(|| match target {
            Some(site) => code.qualified_name(site),
            None => code.facts(file).text(reference.name).to_owned(),
        });
        Self {
            path: code.path(file).clone(),
            line: reference.at.line,
            column: reference.at.column,
            usage: reference.usage.to_string(),
            confidence,
            within: reference.within.map(|id| code.qualified_name(DefinitionSite { file, id })),
            text: line_around(line, reference.at.column),
            target: target_name,
        }
    }

    fn in_text(file: &TextMentions, Position { line, column }: Position) -> Self {
        let text = file.text.lines().nth(line as usize - 1).unwrap_or_default();
        Self {
            path: file.path.clone(),
            line,
            column,
            usage: Usage::Reference.to_string(),
            confidence: Confidence::Possible,
            within: None,
            text: line_around(text, column),
            target: None,
        }
    }

    fn row(&self) -> [String; 5] {
        [
            format!("{}:{}:{}", self.path, self.line, self.column),
            self.usage.clone(),
            self.confidence.to_string(),
            self.within.clone().unwrap_or_default(),
            self.text.clone(),
        ]
    }
}

/// Formats the references for the text format, with a heading for each file and confidence.
fn format_by_file(references: &[QuotedReference]) -> String {
    let mut text = String::new();
    for group in references.chunk_by(|a, b| a.path == b.path && a.confidence == b.confidence) {
        let _ = writeln!(text, "{} ({})", group[0].path, group[0].confidence);
        for QuotedReference { line, column, usage, within, text: code, target, .. } in group {
            let other_end = match (target, within) {
                (Some(target), _) => format!(" of {target}"),
                (None, Some(within)) => format!(" in {within}"),
                (None, None) => String::new(),
            };
            let _ = writeln!(text, "{line}:{column} {usage}{other_end}: {code}");
        }
    }
    text
}
