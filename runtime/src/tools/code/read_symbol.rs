//! The `read_symbol` tool returns the source of symbols, and on request the code around them.

use std::collections::{BTreeMap, HashSet};

use workgate_code::index::{
    Codebase, Confidence, DefinitionSite, FoundReference, IndexSummary, LogicalSymbol,
    ReferenceFinder,
};
use workgate_grammars::Usage;

use super::{NamedSymbol, SYMBOL_COLUMNS, SymbolSummary, open_index, with_index_summary};
use crate::call::SharedText;
use crate::tools::prelude::*;
use crate::tools::several::{FailedRead, read_each};

const MAX_IMPORT_LINE_BYTES: usize = 200;

pub struct ReadSymbol;

/// The arguments name the symbols, and say how much to show with each.
#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// A name, or Type.member.
    symbol: Option<String>,
    /// Several at once; each may begin with its file, as a.py:name.
    #[serde(default)]
    symbols: Vec<String>,
    /// Where it is defined.
    path: Option<String>,
    /// Tells overloads apart.
    line: Option<u32>,
    /// minimal: its source. signature: no body, but its members. dependencies: adds the signatures
    /// of what it uses. editable: adds its type and the imports that it uses. full: all, and its
    /// callers.
    #[serde(default)]
    context: ContextLevel,
}

// How much is shown with a symbol. The description of `context` above explains each choice.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ContextLevel {
    #[default]
    Minimal,
    Signature,
    Dependencies,
    Editable,
    Full,
}

/// The result holds the definition of `symbol`, or those of `symbols`.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    single: Option<Definition>,
    symbols: Option<Vec<Definition>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<FailedRead>,
    index: IndexSummary,
}

/// A definition is a symbol's source, and the optional parts that `context` asks for.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Definition {
    #[serde(flatten)]
    symbol: SymbolSummary,
    source: SharedText,
    /// The hash of the whole file.
    sha256: String,
    /// The places of the symbol's other definitions, such as overloads and prototypes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_at: Vec<String>,
    enclosing: Option<SymbolSummary>,
    imports: Option<Vec<String>>,
    members: Option<Vec<SymbolSummary>>,
    dependencies: Option<Vec<SymbolSummary>>,
    callers: Option<Vec<SymbolSummary>>,
    /// Whether the caller gave the qualified name, which the text then need not repeat.
    #[serde(skip)]
    was_named_in_full: bool,
}

impl Tool for ReadSymbol {
    const NAME: &str = "read_symbol";
    const DESCRIPTION: &str = "Read functions, types or constants by name, with their doc \
        comments. If a name is unsure, use code_search; for other lines, read_file.";
    const SCOPE: ToolScope = ToolScope::Readonly;
    const IS_PRELOADED: bool = true;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, arguments: Arguments) -> Result<Output> {
        let Arguments { symbol, symbols, path, line, context } = arguments;
        let code = open_index(call)?;
        let read = |name: &str| {
            let (own_path, symbol) = split_off_path(name);
            let path = own_path.map(str::to_owned).or(path.clone());
            let named = NamedSymbol { symbol: symbol.to_owned(), path, line };
            let mut definition = Definition::read(call, &code, &named.find(call, &code)?, context)?;
            definition.was_named_in_full = definition.symbol.qualified_name == symbol;
            Ok(definition)
        };

        let mut output =
            Output { single: None, symbols: None, errors: Vec::new(), index: code.summary() };
        if symbols.is_empty() {
            output.single = Some(read(&required(symbol, "symbol")?)?);
        } else {
            let names: Vec<_> = symbol.iter().chain(&symbols).collect();
            let (definitions, errors) = read_each(call, &names, read)?;
            (output.symbols, output.errors) = (Some(definitions), errors);
        }
        Ok(output)
    }
}

impl Report for Output {
    fn view(&self) -> View {
        let mut view = View::default().text(FailedRead::describe(&self.errors));
        for definition in self.single.iter().chain(self.symbols.iter().flatten()) {
            view = definition.add_to(view);
        }
        with_index_summary(view, &self.index, IndexSummary::caveats)
    }

    fn slice(&mut self, slicer: &mut PageSlicer) {
        slicer.items(&mut self.errors);
        if let Some(definition) = &mut self.single {
            slicer.text(&mut definition.source.text);
            definition.slice_context(slicer);
        }

        // The sources come first. A symbol stays on a later page only if some of its context does.
        if let Some(definitions) = &mut self.symbols {
            let mut sources: Vec<_> = definitions
                .iter_mut()
                .map(|each| std::mem::take(&mut each.source))
                .enumerate()
                .collect();
            sources.retain(|(_, source)| !source.text.is_empty());
            slicer.share(&mut sources, |(_, source)| source);
            for (index, source) in sources {
                definitions[index].source = source;
            }
            definitions
                .retain_mut(|each| each.slice_context(slicer) || !each.source.text.is_empty());
        }
    }
}

impl Definition {
    fn read(
        call: &Call<'_>,
        code: &Codebase,
        entity: &LogicalSymbol,
        context: ContextLevel,
    ) -> Result<Self> {
        let site = entity.main;
        let symbol = SymbolSummary::new(code, site);

        let (file_text, hash) = code.source(site.file)?;
        let lines: Vec<_> = file_text.split_inclusive('\n').collect();
        let source = match context {
            ContextLevel::Signature => symbol.signature.clone(),
            _ => definition_text(&symbol, &lines),
        };

        let mut output = Self {
            symbol,
            source: source.into(),
            sha256: hash.to_string(),
            also_at: other_definitions(code, entity),
            enclosing: None,
            imports: None,
            members: None,
            dependencies: None,
            callers: None,
            was_named_in_full: false,
        };

        let mut finder = ReferenceFinder::new(code, call.context());
        if context == ContextLevel::Full {
            let incoming = finder.incoming(entity)?;
            output.callers = Some(related_symbols(code, entity, &incoming, enclosing_symbol)?);
        }
        if matches!(context, ContextLevel::Editable | ContextLevel::Full) {
            output.enclosing = code.parent(site).map(|parent| SymbolSummary::new(code, parent));
            output.imports = Some(imports_used(code, site, &lines));
        }
        if context == ContextLevel::Signature {
            let members = finder.members(site).into_iter();
            output.members = Some(members.map(|site| SymbolSummary::new(code, site)).collect());
        }
        if matches!(context, ContextLevel::Dependencies | ContextLevel::Full) {
            let outgoing = finder.outgoing(site)?;
            let targets = related_symbols(code, entity, &outgoing, |mention| mention.target)?;
            output.dependencies = Some(targets);
        }
        Ok(output)
    }

    fn add_to(&self, view: View) -> View {
        let continued = if self.source.skipped_lines > 0 { ", continued" } else { "" };
        let place =
            if self.was_named_in_full { self.symbol.place() } else { self.symbol.to_string() };
        let mut view = view
            .text(format!("[{place}, sha256 {}{continued}]", short_hash(&self.sha256)))
            .list("also at (pass `line`)", &self.also_at)
            .optional("in", self.enclosing.as_ref().map(|enclosing| &enclosing.signature))
            .text(&self.source.text);

        if let Some(imports) = &self.imports
            && !imports.is_empty()
        {
            view = view.text("imports:").text(imports.join("\n"));
        }

        let sections = [
            ("members:", &self.members),
            ("uses:", &self.dependencies),
            ("used by:", &self.callers),
        ];
        for (heading, symbols) in sections {
            if let Some(symbols) = symbols
                && !symbols.is_empty()
            {
                let rows = symbols.iter().map(SymbolSummary::row);
                view = view.text(heading).rows(SYMBOL_COLUMNS, rows);
            }
        }
        view
    }

    /// Trims all but the source to the page, and returns whether any of it is there.
    fn slice_context(&mut self, slicer: &mut PageSlicer) -> bool {
        let mut is_on_page = false;
        for lines in [Some(&mut self.also_at), self.imports.as_mut()].into_iter().flatten() {
            slicer.items(lines);
            is_on_page |= !lines.is_empty();
        }

        let sections = [&mut self.members, &mut self.dependencies, &mut self.callers];
        for symbols in sections.into_iter().flatten() {
            slicer.items(symbols);
            is_on_page |= !symbols.is_empty();
        }
        is_on_page
    }
}

/// Splits `a.py:name` into its path and its symbol. The colons of `Type::member` split nothing.
fn split_off_path(name: &str) -> (Option<&str>, &str) {
    let parts = name.split_once(':').filter(|(_, symbol)| !symbol.starts_with(':'));
    parts.map_or((None, name), |(path, symbol)| (Some(path), symbol))
}

/// Takes the lines of the symbol's definition out of those of its file.
fn definition_text(symbol: &SymbolSummary, lines: &[&str]) -> String {
    let up_to_its_end = lines.iter().take(symbol.end_line as usize);
    up_to_its_end.skip(symbol.start_line as usize - 1).copied().collect()
}

/// Lists the places of the entity's definitions, apart from the one that is shown.
fn other_definitions(code: &Codebase, entity: &LogicalSymbol) -> Vec<String> {
    let others = entity.sites.iter().filter(|site| **site != entity.main);
    others.map(|site| SymbolSummary::new(code, *site).place()).collect()
}

/// Returns the symbol in whose text the mention stands, or `None` at a file's top level.
fn enclosing_symbol(mention: &FoundReference) -> Option<DefinitionSite> {
    mention.reference.within.map(|id| DefinitionSite { file: mention.file, id })
}

/// Lists the symbols at the other end of the resolved mentions, each once. The entity's own
/// definitions and members are left out.
fn related_symbols(
    code: &Codebase,
    entity: &LogicalSymbol,
    mentions: &[FoundReference],
    other_end: impl Fn(&FoundReference) -> Option<DefinitionSite>,
) -> Result<Vec<SymbolSummary>> {
    let resolved = mentions.iter().filter(|mention| mention.confidence == Confidence::Resolved);
    let is_own_member = |site: DefinitionSite| {
        site.file == entity.main.file && code.parent(site) == Some(entity.main)
    };

    let mut seen: HashSet<_> = entity.sites.iter().copied().collect();
    let sites = resolved.filter_map(other_end);
    let sites: Vec<_> = sites.filter(|site| !is_own_member(*site) && seen.insert(*site)).collect();
    SymbolSummary::of_all(code, &sites)
}

/// Quotes, with their numbers, the lines that import a name which the symbol uses. A wildcard
/// import is always among them.
fn imports_used(code: &Codebase, site: DefinitionSite, lines: &[&str]) -> Vec<String> {
    let facts = code.facts(site.file);
    let symbol = code.symbol(site);

    let uses = facts.references.iter().filter(|reference| {
        reference.usage != Usage::Import
            && (symbol.start_line..=symbol.end_line).contains(&reference.at.line)
    });
    let used_names: HashSet<_> = uses.map(|reference| reference.name).collect();

    let modules_by_line: BTreeMap<_, _> = facts
        .imports
        .iter()
        .filter(|import| import.name.is_none_or(|name| used_names.contains(&name)))
        .map(|import| (import.line as usize, facts.module_of(import)))
        .collect();

    let mut quoted = Vec::new();
    for (number, module) in modules_by_line {
        let Some(line) = lines.get(number - 1) else { continue };
        let shortened = wording::shorten(line.trim(), MAX_IMPORT_LINE_BYTES);
        // In an import of several lines, a name's own line does not say where it is from.
        let is_one_of_a_list = line.trim_end().ends_with(',');
        quoted.push(match module.filter(|module| is_one_of_a_list && !line.contains(module)) {
            Some(module) => format!("{number}: {shortened} (from {module})"),
            None => format!("{number}: {shortened}"),
        });
    }
    quoted
}
