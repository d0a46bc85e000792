//! Applies the rules in `commands.toml` to a command line.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use workgate_base::risk::Category;

use super::{CommandLine, git};

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("commands.toml")).expect("a test reads the table")
});

/// What the rules need to know about the folder in which the command would run.
pub trait Surroundings {
    fn has_path(&self, path: &str) -> bool;
    /// Whether the project has installed a tool of this name.
    fn has_tool(&self, name: &str) -> bool;
}

#[derive(Default)]
pub struct Assessment {
    pub findings: Vec<Finding>,
    /// How many words of the line say what it does, rather than to what.
    pub prefix_length: usize,
}

/// One reason why a command is high risk.
pub struct Finding {
    /// The program that a rule recognised, which a wrapper may have been asked to run.
    program: Option<String>,
    pub categories: Vec<Category>,
    pub effect: String,
    pub preview: Option<Preview>,
    pub operands: Vec<String>,
}

/// What can be looked up to tell a person exactly what is at stake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preview {
    UncommittedChanges,
    ChangesInNamedFiles,
    UntrackedFiles,
    UnpushedCommits,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    /// Read by the test that holds the table to covering every allowed command.
    #[cfg_attr(not(test), expect(dead_code, reason = "see above"))]
    harmless: String,
    /// Command lines whose arguments are another command line.
    wrappers: Vec<String>,
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    programs: String,
    #[serde(default)]
    subcommands: Vec<String>,
    #[serde(default)]
    with: String,
    #[serde(default)]
    without: String,
    when: Option<Condition>,
    categories: Vec<Category>,
    effect: String,
    preview: Option<Preview>,
    #[cfg_attr(not(test), expect(dead_code, reason = "the examples are for the tests"))]
    matches: Vec<String>,
    #[cfg_attr(not(test), expect(dead_code, reason = "the examples are for the tests"))]
    spares: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Condition {
    NamesAPath,
    NamesAMissingTool,
    GitIsReconfigured,
    GitIsUnknown,
    GitStoresARiskySetting,
}

/// `words` are the program's name and its arguments.
pub fn assess(
    words: &[String],
    variables: &BTreeMap<String, String>,
    surroundings: &dyn Surroundings,
) -> Assessment {
    let mut assessment = Assessment::default();
    let line = CommandLine(words);
    assessment.add_matches(line, 0, surroundings);

    if let Some(start) = wrapped_command_place(line) {
        // Any later word may be the wrapped program, and a shell's script holds many.
        let scripts =
            words[start..].iter().flat_map(|word| word.split(['\n', ';', '&', '|', '(', ')']));
        let inner: Vec<String> =
            scripts.flat_map(|script| shlex::split(script).unwrap_or_default()).collect();
        let is_word_for_word = inner == words[start..];
        // Python's `-mpip` is `-m pip`.
        let inner: Vec<String> =
            inner.iter().map(|word| word.trim_start_matches("-m").into()).collect();
        for place in 0..inner.len() {
            let offset = if is_word_for_word { start + place } else { words.len() };
            assessment.add_matches(CommandLine(&inner[place..]), offset, surroundings);
        }
    }

    if line.program() == "git" && !variables.keys().all(|name| git::is_harmless_variable(name)) {
        assessment
            .add_effect(Category::CodeExecution, "sets variables that can make git run a program");
        assessment.prefix_length = words.len();
    }
    if assessment.findings.is_empty() {
        assessment.prefix_length = line.next_words(1).last().map_or(words.len(), |place| place + 1);
    }
    assessment.prefix_length = assessment.prefix_length.min(words.len());
    assessment
}

impl Assessment {
    pub fn categories(&self) -> impl Iterator<Item = Category> {
        self.findings.iter().flat_map(|finding| finding.categories.iter().copied())
    }

    pub fn add_effect(&mut self, category: Category, effect: &str) {
        self.findings.push(Finding {
            program: None,
            categories: vec![category],
            effect: effect.to_owned(),
            preview: None,
            operands: Vec::new(),
        });
    }

    fn add_matches(
        &mut self,
        line: CommandLine<'_>,
        offset: usize,
        surroundings: &dyn Surroundings,
    ) {
        for rule in &TABLE.rule {
            if let Some(end) = rule.end_of_match(line, surroundings) {
                self.findings.push(rule.finding(line, end));
                self.prefix_length = self.prefix_length.max(offset + rule.prefix_length(line, end));
            }
        }
    }
}

impl Finding {
    /// Whether the command itself is known to talk to its remote or registry. One that merely
    /// asks for the network, or wraps such a command, has no claim to credentials.
    pub fn is_about_its_service(&self, command: &str) -> bool {
        let own = CommandLine(&[command.to_owned()]).program().to_owned();
        self.program == Some(own) && self.categories.contains(&Category::NetworkAccess)
    }
}

impl Rule {
    /// The place after the subcommand, if the rule applies.
    fn end_of_match(
        &self,
        line: CommandLine<'_>,
        surroundings: &dyn Surroundings,
    ) -> Option<usize> {
        if !self.programs.split(' ').any(|name| name == line.program()) {
            return None;
        }
        let end = match &self.subcommands[..] {
            [] => 1,
            subcommands => subcommands.iter().find_map(|name| line.after_subcommand(name))?,
        };

        let has_trigger =
            self.with.is_empty() || self.with.split(' ').any(|option| line.may_have(option));
        let is_excused = self.without.split_whitespace().any(|option| line.surely_has(option));
        let holds = match self.when {
            None => !line.surely_has("--help"),
            Some(Condition::NamesAPath) => line
                .operands(end)
                .any(|word| word.contains(['*', '?', ':']) || surroundings.has_path(word)),
            Some(Condition::NamesAMissingTool) => {
                let tools = line.next_words(end);
                !tools.is_empty()
                    && !tools.iter().any(|&place| surroundings.has_tool(&line.0[place]))
            }
            Some(Condition::GitIsReconfigured) => git::is_reconfigured(line),
            Some(Condition::GitIsUnknown) => git::need(line).is_none(),
            Some(Condition::GitStoresARiskySetting) => git::stores_a_risky_setting(line, end),
        };
        (has_trigger && !is_excused && holds).then_some(end)
    }

    fn finding(&self, line: CommandLine<'_>, end: usize) -> Finding {
        let is_offline = line.surely_has("--offline") || line.surely_has("--no-index");
        let mut categories = self.categories.clone();
        categories.retain(|category| !(is_offline && *category == Category::NetworkAccess));

        let operands: Vec<String> = line.operands(end).map(str::to_owned).collect();
        let named = workgate_base::wording::some_of(&operands, 8);
        let effect =
            match self.effect.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?))) {
                Some((before, (otherwise, after))) if operands.is_empty() => {
                    [before, otherwise, after].concat()
                }
                Some((before, (_, after))) => [before, &named, after].concat(),
                None => self.effect.clone(),
            };
        Finding {
            program: Some(line.program().to_owned()),
            categories,
            effect,
            preview: self.preview,
            operands,
        }
    }

    /// Where the operands are themselves what runs, a lasting rule has to name them.
    fn prefix_length(&self, line: CommandLine<'_>, end: usize) -> usize {
        if self.categories.contains(&Category::CodeExecution) {
            line.0.len()
        } else if self.subcommands.is_empty()
            || matches!(self.when, Some(Condition::NamesAMissingTool))
        {
            line.next_words(end).last().map_or(line.0.len(), |place| place + 1)
        } else {
            end
        }
    }
}

fn wrapped_command_place(line: CommandLine<'_>) -> Option<usize> {
    TABLE.wrappers.iter().find_map(|wrapper| match wrapper.split_once(' ') {
        None => (wrapper == line.program()).then_some(1),
        Some((program, _)) if program != line.program() => None,
        Some((_, option)) if option.starts_with('-') => line.may_have(option).then_some(1),
        Some((_, subcommand)) => line.after_subcommand(subcommand),
    })
}

#[cfg(test)]
mod tests {
    use super::super::DEFAULT_COMMANDS;
    use super::*;

    /// A project with the file `f` and with `tsc` installed.
    struct Project;

    impl Surroundings for Project {
        fn has_path(&self, path: &str) -> bool {
            ["f", "."].contains(&path)
        }

        fn has_tool(&self, name: &str) -> bool {
            name == "tsc"
        }
    }

    fn check(line: &str) -> Assessment {
        assess(&shlex::split(line).unwrap(), &BTreeMap::new(), &Project)
    }

    #[test]
    fn each_rule_matches_its_examples_and_what_it_spares_is_low_risk() {
        for rule in &TABLE.rule {
            assert!(!rule.matches.is_empty() && !rule.spares.is_empty(), "{}", rule.effect);
            for line in &rule.matches {
                let words = shlex::split(line).unwrap();
                assert!(rule.end_of_match(CommandLine(&words), &Project).is_some(), "{line}");
            }
            for line in &rule.spares {
                assert_eq!(check(line).categories().next(), None, "{line}");
            }
        }
    }

    #[test]
    fn every_allowed_command_has_a_rule_or_is_declared_harmless() {
        let ruled = TABLE.rule.iter().flat_map(|rule| rule.programs.split(' '));
        let known: Vec<&str> = ruled.chain(TABLE.harmless.split_whitespace()).collect();
        for command in DEFAULT_COMMANDS {
            assert!(known.contains(&CommandLine(&[command.to_owned()]).program()), "{command}");
        }
    }

    #[test]
    fn wrappers_do_not_hide_what_they_run() {
        for line in [
            "python -m pip install x",
            "python3 -Im pip --quiet install x",
            "python -mpip install x",
            "uv run --no-sync pip install x",
            "poetry run python -m pip uninstall x",
            "bundle exec git reset --hard",
            "env A=1 timeout 5 git push",
            "sh -c 'make && git clean -fd'",
        ] {
            assert!(check(line).categories().next().is_some(), "{line}");
        }
        for line in ["python -m pytest -k install", "uv run pytest", "sh -c 'git status'", "ls -l"]
        {
            assert_eq!(check(line).categories().next(), None, "{line}");
        }
    }

    #[test]
    fn a_lasting_rule_covers_the_subcommand_or_whatever_decides_what_runs() {
        for (line, prefix) in [
            ("npm install left-pad", 2),
            ("npm --prefix a i b", 4),
            ("python -m pip install x", 4),
            ("npx cowsay hello", 2),
            ("python fetch.py --all", 2),
            ("git -c core.pager=x log -1", 5),
        ] {
            assert_eq!(check(line).prefix_length, prefix, "{line}");
        }
    }

    #[test]
    fn working_offline_needs_no_network() {
        let categories: Vec<_> = check("npm install --offline").categories().collect();
        assert_eq!(categories, [Category::DependencyChange]);
    }
}
