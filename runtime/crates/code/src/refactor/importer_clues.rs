//! Tells from a file's words whether it may import one that has moved. Any other is not parsed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use workgate_grammars::{Language, ProjectLayout};
use workgate_workspace::WorkspacePath;

/// Matches an import that names a folder by dots alone, in JavaScript or in Python.
static ONLY_DOTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"["'`][./]+(index(\.\w+)?)?["'`]|from\s*\.+\s*import"#)
        .expect("the pattern is valid")
});

/// These are the signs by which a file may import one that has moved.
#[derive(Default)]
pub(super) struct ImporterClues {
    /// The first word of each name by which a moved file can be imported.
    words: BTreeSet<String>,
    /// The folders that a moved file stands for. The files in them can import it by dots alone.
    folders: BTreeSet<WorkspacePath>,
    has_go: bool,
}

impl ImporterClues {
    pub(super) fn of<'a>(moved: impl Iterator<Item = &'a WorkspacePath>) -> Self {
        let mut clues = Self::default();
        for path in moved {
            let word = first_word(&String::from_utf8_lossy(path.name())).to_owned();
            if matches!(&*word, "index" | "__init__" | "package") {
                clues.add_folder_of(path);
            }
            clues.has_go |= path.has_extension("go") || path.has_extension("mod");
            clues.words.insert(word);
        }
        clues
    }

    /// Adds the other names that manifests give to the moved files, as `main` and `paths` do.
    pub(super) fn add_names_from_manifests<'a>(
        &mut self,
        files: impl Iterator<Item = &'a WorkspacePath>,
        layout: &dyn ProjectLayout,
    ) {
        let own_words = self.words.clone();
        for path in files.filter(|path| names_packages(path)) {
            let Some(manifest) = layout.json_manifest(&path.to_string()) else { continue };
            let fields = ["main", "module", "types", "svelte", "exports", "imports"];
            let mut entries = fields.map(|field| &manifest[field]).to_vec();
            entries.push(&manifest["compilerOptions"]["paths"]);

            if entries.into_iter().filter(|entry| self.add_keys_to(entry, &own_words)).count() > 0 {
                self.add_folder_of(path);
                let name = manifest["name"].as_str().and_then(|name| words_of(name).last());
                self.words.extend(name.map(str::to_owned));
            }
        }
    }

    pub(super) fn may_be_importer(
        &self,
        path: &WorkspacePath,
        language: &Language,
        source: &str,
    ) -> bool {
        if language.family == "go" {
            return self.has_go;
        }
        let is_in_a_folder = path.ancestors().any(|folder| self.folders.contains(&folder));
        (is_in_a_folder && ONLY_DOTS.is_match(source))
            || words_of(source).any(|word| self.words.contains(word))
    }

    /// Adds the keys that lead to a string with one of the words. Returns whether there is any.
    fn add_keys_to(&mut self, entry: &Value, words: &BTreeSet<String>) -> bool {
        let mut is_found = false;
        match entry {
            Value::String(text) => is_found = words_of(text).any(|word| words.contains(word)),
            Value::Array(items) => {
                items.iter().for_each(|item| is_found |= self.add_keys_to(item, words))
            }
            Value::Object(fields) => {
                for (key, value) in fields {
                    if self.add_keys_to(value, words) {
                        is_found = true;
                        // Any other key is a condition such as `import`, which every file has.
                        let is_a_name = value.is_array() || key.starts_with(['.', '#']);
                        self.words
                            .extend(words_of(key).last().filter(|_| is_a_name).map(str::to_owned));
                    }
                }
            }
            _ => {}
        }
        is_found
    }

    fn add_folder_of(&mut self, path: &WorkspacePath) {
        let folder = path.parent().unwrap_or_default();
        self.words.insert(first_word(&String::from_utf8_lossy(folder.name())).to_owned());
        self.folders.insert(folder);
    }
}

fn names_packages(path: &WorkspacePath) -> bool {
    let starts: [&[u8]; 3] = [b"package.", b"tsconfig", b"jsconfig"];
    path.has_extension("json") && starts.iter().any(|start| path.name().starts_with(start))
}

fn first_word(name: &str) -> &str {
    words_of(name).next().unwrap_or_default()
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty())
}
