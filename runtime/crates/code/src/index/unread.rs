//! Finds a name in the source files that no grammar reads, so that no answer passes over them in
//! silence. All that can be said of such a place is that it may mean the symbol.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;
use workgate_base::context::CallContext;
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_grammars::{LineIndex, Position};
use workgate_workspace::{WorkspacePath, text};

use super::Codebase;
use crate::refactor::word_offsets;

/// The extensions of programming languages that have no grammar here.
const CODE_EXTENSIONS: &str = "ada adb ads asm bash bat cgi cjsx clj cljc cljs cmake coffee cr \
    cu cuh dart el elm erl ex exs f f90 fish fs fsi fsx gd gjs glsl gradle groovy gts gvy \
    hack hlsl hrl hs inc inl ino ipp ipynb jbuilder jl lisp lua m metal ml mli mm nim nix pas \
    pl pm ps1 psm1 purs pxd pyw pyx r res rkt s sc scala scm sh sol swift tcc tcl thor tpp v \
    vala vb wgsl y zig zsh";

/// The extensions of pages and templates, which may name code.
const MARKUP_EXTENSIONS: &str = "ascx aspx axaml cshtml eex ejs erb ftl fxml gohtml gsp haml \
    handlebars hbs heex htm html j2 jinja jinja2 jsp liquid marko mdx mustache njk phtml pug qml \
    razor riot slim templ tmpl tpl twig xaml xhtml";

/// A file without an extension is code if it has one of these names, or is in one of these folders.
const SCRIPT_NAMES: &str = "BUILD Capfile Dangerfile Fastfile Gemfile Guardfile Jenkinsfile \
    Podfile Procfile Rakefile SConscript SConstruct Snakefile Vagrantfile artisan";
const SCRIPT_FOLDERS: [&str; 6] = ["bin", "exe", "libexec", "script", "scripts", "tools"];

/// Matches the parts of a page that may be code: the marks of template languages, scripts, and the
/// values of attributes.
static CODE_IN_HTML: LazyLock<Regex> = LazyLock::new(|| {
    let marks = r"\{\{.*?\}\}|\{%.*?%\}|<[%?].*?[%?]>|\$\{.*?\}|@\w+ ?\(.*?\)";
    let pattern = format!(r#"(?is){marks}|<script\b.*?</script|=\s*"[^"]*"|=\s*'[^']*'"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

/// This is the kind of a source file that no grammar reads, which goes by its extension.
#[derive(Clone, Copy)]
pub(super) struct UnreadKind {
    /// This is empty for a script that has none.
    pub extension: &'static str,
}

/// These are the places at which a name stands in one file that has no facts.
pub struct TextMentions {
    pub path: WorkspacePath,
    pub text: String,
    /// The hash of the file's bytes.
    pub hash: Hash,
    pub places: Vec<Position>,
}

impl UnreadKind {
    pub(super) fn of(path: &WorkspacePath) -> Option<Self> {
        static EXTENSIONS: LazyLock<FxHashMap<&[u8], &str>> = LazyLock::new(|| {
            let all = CODE_EXTENSIONS.split(' ').chain(MARKUP_EXTENSIONS.split(' '));
            all.map(|extension| (extension.as_bytes(), extension)).collect()
        });

        let Some(last_dot) = path.name().iter().rposition(|byte| *byte == b'.') else {
            let folder = path.names().rev().nth(1).unwrap_or_default();
            let is_script = SCRIPT_NAMES.split(' ').any(|known| known.as_bytes() == path.name())
                || SCRIPT_FOLDERS.iter().any(|known| known.as_bytes() == folder);
            return is_script.then_some(Self { extension: "" });
        };
        let extension = EXTENSIONS.get(&*path.name()[last_dot + 1..].to_ascii_lowercase())?;
        Some(Self { extension })
    }

    pub(super) fn is_markup(self) -> bool {
        MARKUP_EXTENSIONS.split(' ').any(|known| known == self.extension)
    }
}

impl Codebase {
    /// Returns the whole-word uses of a name in the source files that no grammar reads or that the
    /// parser gave up on, sorted by path.
    pub fn text_mentions(&self, name: &str, context: &CallContext) -> Result<Vec<TextMentions>> {
        let without_facts = self.state.unread.iter().chain(&self.state.skipped);
        let mut mentions = Vec::new();
        for path in self.possible_holders(without_facts, name, context)? {
            context.check()?;
            let bytes = self.read(&path).unwrap_or_default();
            let text = text::readable(&bytes).unwrap_or_default();

            let places = places_of(name, &path, &text);
            if !places.is_empty() {
                let (hash, text) = (Hash::of(&bytes), text.into_owned());
                mentions.push(TextMentions { path, text, hash, places });
            }
        }
        Ok(mentions)
    }

    /// Returns those of the files that may have a word and may be shown, sorted by path.
    pub(crate) fn possible_holders<'p>(
        &self,
        paths: impl Iterator<Item = &'p WorkspacePath>,
        word: &str,
        context: &CallContext,
    ) -> Result<Vec<WorkspacePath>> {
        let shown = paths.filter(|path| !self.state.workspace.hides_as_secret(path)).cloned();
        let (mut holders, mut on_disk): (Vec<_>, Vec<_>) =
            shown.partition(|path| self.state.layout.overlay.0.contains_key(path));
        self.state.filters.retain_possible_holders(&mut on_disk, word, context)?;
        holders.extend(on_disk);
        holders.sort();
        Ok(holders)
    }
}

/// In a page, the names of tags and the words of its prose are left out.
fn places_of(name: &str, path: &WorkspacePath, text: &str) -> Vec<Position> {
    let mut offsets: Vec<_> = word_offsets(text, name).collect();
    let is_page = UnreadKind::of(path).is_some_and(|kind| kind.extension.starts_with("htm"));
    if is_page && !offsets.is_empty() {
        let code: Vec<_> = CODE_IN_HTML.find_iter(text).map(|found| found.range()).collect();
        offsets.retain(|offset| {
            let next = code.partition_point(|bytes| bytes.end <= *offset);
            code.get(next).is_some_and(|bytes| bytes.contains(offset))
        });
    }

    let lines = LineIndex::new(text);
    offsets.into_iter().map(|offset| lines.position_of(offset)).collect()
}
