use workgate_code::index::{Codebase, Confidence, Entity, Finder, Mention, Site, Summary};
use workgate_grammars::Usage;

use super::{Named, SYMBOL_COLUMNS, Symbol, open_index, with_index};
use crate::tools::prelude::*;

pub struct ReadSymbol;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    #[serde(flatten)]
    named: Named,
    /// minimal: its source. signature: no body, but its members. dependencies: adds the signatures
    /// of what it uses. editable: adds its type and the imports that it uses. full: all, and its
    /// callers.
    #[serde(default)]
    context: Context,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Context {
    #[default]
    Minimal,
    Signature,
    Dependencies,
    Editable,
    Full,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    #[serde(flatten)]
    symbol: Symbol,
    source: String,
    sha256: String,
    /// Its other definitions, such as overloads and prototypes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_at: Vec<String>,
    enclosing: Option<Symbol>,
    imports: Option<Vec<String>>,
    members: Option<Vec<Symbol>>,
    dependencies: Option<Vec<Symbol>>,
    callers: Option<Vec<Symbol>>,
    index: Summary,
}

impl Tool for ReadSymbol {
    const NAME: &str = "read_symbol";
    const DESCRIPTION: &str = "Read one function, type or constant by name, with its doc comment. \
        If the name is unsure, use code_search; for other lines, read_file.";
    const SCOPE: Scope = Scope::Readonly;
    const PAGING: Paging = Paging::Cursor;

    type Arguments = Arguments;
    type Output = Output;

    fn run(call: &Call<'_>, Arguments { named, context }: Arguments) -> Result<Output> {
        let code = open_index(call)?;
        let entity = named.find(call, &code)?;
        let (site, symbol) = (entity.main, Symbol::new(&code, entity.main));
        let (text, hash) = code.source(site.file)?;
        let lines: Vec<_> = text.split_inclusive('\n').collect();

        let shows = |part: Context| context == part || context == Context::Full;
        let mut finder = Finder::new(&code, call.context());
        let callers = shows(Context::Full).then(|| finder.incoming(&entity)).transpose()?;
        let caller_of = |mention: &Mention<'_>| {
            mention.reference.within.map(|id| Site { file: mention.file, id })
        };
        let others = entity.sites.iter().filter(|other| **other != site);

        Ok(Output {
            source: match context {
                Context::Signature => symbol.signature.clone(),
                _ => lines
                    .iter()
                    .take(symbol.end_line as usize)
                    .skip(symbol.start_line as usize - 1)
                    .copied()
                    .collect(),
            },
            sha256: hash.to_string(),
            also_at: others.map(|other| Symbol::new(&code, *other).place()).collect(),
            enclosing: code
                .parent(site)
                .filter(|_| shows(Context::Editable))
                .map(|parent| Symbol::new(&code, parent)),
            imports: shows(Context::Editable).then(|| imports_used(&code, site, &lines)),
            members: (context == Context::Signature).then(|| {
                finder.members(site).into_iter().map(|member| Symbol::new(&code, member)).collect()
            }),
            dependencies: shows(Context::Dependencies).then(|| {
                symbols_of(&code, &entity, &finder.outgoing(site), |mention| mention.target)
            }),
            callers: callers.map(|callers| symbols_of(&code, &entity, &callers, caller_of)),
            index: code.summary(),
            symbol,
        })
    }
}

/// The symbols at one end of the resolved mentions, each once, without the entity's own parts.
fn symbols_of(
    code: &Codebase,
    entity: &Entity,
    mentions: &[Mention<'_>],
    end: impl Fn(&Mention<'_>) -> Option<Site>,
) -> Vec<Symbol> {
    let mut seen: std::collections::HashSet<_> = entity.sites.iter().copied().collect();
    let resolved = mentions.iter().filter(|mention| mention.confidence == Confidence::Resolved);
    let sites = resolved
        .filter_map(end)
        .filter(|site| code.parent(*site) != Some(entity.main) && seen.insert(*site));
    sites.map(|site| Symbol::new(code, site)).collect()
}

/// The lines, with their numbers, that import a name which the symbol uses.
fn imports_used(code: &Codebase, site: Site, lines: &[&str]) -> Vec<String> {
    let (facts, symbol) = (code.facts(site.file), code.symbol(site));
    let inside = facts.references.iter().filter(|reference| {
        reference.usage != Usage::Import
            && (symbol.start_line..=symbol.end_line).contains(&reference.at.line)
    });
    let names: std::collections::HashSet<_> = inside.map(|reference| reference.name).collect();
    let used =
        facts.imports.iter().filter(|import| import.name.is_none_or(|name| names.contains(&name)));
    let numbers: std::collections::BTreeSet<_> = used.map(|import| import.line as usize).collect();
    let numbered = numbers.into_iter().filter_map(|number| Some((number, lines.get(number - 1)?)));
    numbered
        .map(|(number, line)| format!("{number}: {}", wording::shorten(line.trim(), 200)))
        .collect()
}

impl Report for Output {
    fn view(&self) -> View {
        let mut view = View::default()
            .text(self.symbol.to_string())
            .field("sha256", &self.sha256)
            .list("also at (pass `line`)", &self.also_at)
            .optional("in", self.enclosing.as_ref().map(|enclosing| &enclosing.signature))
            .text(&self.source);
        if let Some(imports) = self.imports.as_ref().filter(|imports| !imports.is_empty()) {
            view = view.text("imports:").text(imports.join("\n"));
        }
        for (heading, symbols) in [
            ("members:", &self.members),
            ("uses:", &self.dependencies),
            ("used by:", &self.callers),
        ] {
            if let Some(symbols) = symbols.as_ref().filter(|symbols| !symbols.is_empty()) {
                view = view.text(heading).rows(SYMBOL_COLUMNS, symbols.iter().map(Symbol::row));
            }
        }
        with_index(view, &self.index)
    }

    fn cut(&mut self, cutter: &mut Cutter) {
        cutter.text(&mut self.source);
        cutter.items(&mut self.also_at);
        self.imports.iter_mut().for_each(|imports| cutter.items(imports));
        for symbols in [&mut self.members, &mut self.dependencies, &mut self.callers] {
            symbols.iter_mut().for_each(|symbols| cutter.items(symbols));
        }
    }
}
