//! Reads the rules in `commands.toml`, and finds those that apply to a command line. The head of
//! that file explains how a rule is written.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;
use workgate_base::risk::Category;
use workgate_base::wording;

use super::{CommandLine, git};

/// A rule's effect names this many operands, and counts the rest.
const MAX_NAMED_OPERANDS: usize = 8;

static TABLE: LazyLock<RiskTable> = LazyLock::new(|| {
    toml::from_str(include_str!("commands.toml")).expect("a test reads the table")
});

/// This is what the rules need to know about where and how the command would run.
pub trait Surroundings {
    fn has_path(&self, path: &str) -> bool;

    /// Whether the project has installed a tool of this name.
    fn has_tool(&self, name: &str) -> bool;

    /// Whether whatever the command starts is judged when it starts, by way of shims.
    fn has_shims(&self) -> bool;

    /// Whether the user has added this program to the allow-list.
    fn is_added_by_user(&self, program: &str) -> bool;
}

/// A preview kind names what can be looked up to tell the user exactly what is at stake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PreviewKind {
    UncommittedChanges,
    ChangesInNamedFiles,
    UntrackedFiles,
    UnpushedCommits,
}

/// A match is a rule together with a command line to which it applies.
pub(super) struct RuleMatch<'a> {
    rule: &'static RiskRule,
    line: CommandLine<'a>,
    /// The index of the word after the subcommand, or after the program if the rule names none.
    operands_start: usize,
}

/// This is the content of `commands.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RiskTable {
    /// The programs that need no rule. Only a test reads this, to check that the table covers
    /// every allowed command.
    #[cfg_attr(not(test), expect(dead_code, reason = "see above"))]
    harmless: String,
    /// The commands whose arguments are another command line.
    wrappers: Vec<String>,
    /// The programs that do nothing but run another from the `PATH`, where its shim is.
    launchers: String,
    rule: Vec<RiskRule>,
}

/// A rule describes one kind of high-risk command. The lists that are strings here hold words
/// separated by spaces.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RiskRule {
    programs: String,
    #[serde(default)]
    subcommands: Vec<String>,
    /// The options of which the line must have one, if any are listed.
    #[serde(default)]
    with: String,
    /// The options of which the line must have none.
    #[serde(default)]
    without: String,
    when: Option<Condition>,
    categories: Vec<Category>,
    effect: String,
    preview: Option<PreviewKind>,
    #[serde(default)]
    undoable: bool,
    shims: Option<ShimCondition>,
    #[serde(default)]
    writes: Vec<OutsidePath>,
    #[cfg_attr(not(test), expect(dead_code, reason = "the examples are for the tests"))]
    matches: Vec<String>,
    #[cfg_attr(not(test), expect(dead_code, reason = "the examples are for the tests"))]
    spares: Vec<String>,
}

/// An outside path is a place beyond the workspace that an approved command needs to write.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutsidePath {
    /// A path that may begin with a variable, such as `$CARGO_HOME/bin`.
    Folder(String),
    File(String),
    /// The folder that this command prints.
    PrintedBy(Vec<String>),
}

/// A shim condition limits a rule to commands with shims, or to those without.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ShimCondition {
    With,
    Without,
}

/// A condition is a part of a rule that takes code to check.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Condition {
    /// An operand is a path that exists, or looks like a pattern for paths.
    NamesAPath,
    /// The first operand is a tool that the project has not installed.
    NamesAMissingTool,
    /// An option before the subcommand changes git's configuration or where it looks.
    GitIsReconfigured,
    /// Git's subcommand is an alias or an extension.
    GitIsUnknown,
    /// `git config` stores something that is not known to be harmless.
    GitStoresARiskySetting,
}

/// Returns the rules that apply to the line, in the order of the table.
pub(super) fn matching_rules<'a>(
    line: CommandLine<'a>,
    surroundings: &dyn Surroundings,
) -> Vec<RuleMatch<'a>> {
    let table: &'static RiskTable = &TABLE;
    let mut matches = Vec::new();
    for rule in &table.rule {
        if let Some(operands_start) = rule.operands_start_if_applies(line, surroundings) {
            matches.push(RuleMatch { rule, line, operands_start });
        }
    }
    matches
}

/// Returns the names of the programs that get a shim: those that a rule can ask about.
pub fn shimmed_programs() -> BTreeSet<&'static str> {
    let rules = TABLE.rule.iter().filter(|rule| rule.shims != Some(ShimCondition::Without));
    let programs = rules.flat_map(|rule| rule.programs.split(' '));
    // Python runs pip as a module, and ssh has to be told of the proxy.
    programs.chain(["pip3", "python", "python3", "ssh"]).collect()
}

/// If the line runs another command, returns the index at or after which that command starts.
pub(super) fn wrapped_command_start(
    line: CommandLine<'_>,
    surroundings: &dyn Surroundings,
) -> Option<usize> {
    if TABLE.launchers.split(' ').any(|name| name == line.program()) {
        return (!surroundings.has_shims()).then_some(1);
    }
    // A wrapper is written as `npx`, as `python -m` or as `uv run`.
    TABLE.wrappers.iter().find_map(|wrapper| match wrapper.split_once(' ') {
        None => (wrapper == line.program()).then_some(1),
        Some((program, _)) if program != line.program() => None,
        Some((_, option)) if option.starts_with('-') => line.may_have(option).then_some(1),
        Some((_, subcommand)) => line.index_after_subcommand(subcommand),
    })
}

impl RuleMatch<'_> {
    pub fn program(&self) -> &str {
        self.line.program()
    }

    pub fn operands(&self) -> Vec<String> {
        self.line.operands(self.operands_start).map(str::to_owned).collect()
    }

    pub fn preview(&self) -> Option<PreviewKind> {
        self.rule.preview
    }

    pub fn writes(&self) -> &'static [OutsidePath] {
        &self.rule.writes
    }

    pub fn is_undoable(&self) -> bool {
        self.rule.undoable
    }

    /// Returns the rule's categories, but without network access if the line says to stay offline.
    pub fn categories(&self) -> Vec<Category> {
        let mut categories = self.rule.categories.clone();
        if self.line.surely_has("--offline") || self.line.surely_has("--no-index") {
            categories.retain(|category| *category != Category::NetworkAccess);
        }
        categories
    }

    /// Returns the rule's effect with the operands in place of its braces. Without any operands,
    /// the text between the braces stays.
    pub fn effect(&self, operands: &[String]) -> String {
        let template = &self.rule.effect;
        let Some((before, rest)) = template.split_once('{') else {
            return template.clone();
        };
        let Some((fallback, after)) = rest.split_once('}') else {
            return template.clone();
        };

        if operands.is_empty() {
            format!("{before}{fallback}{after}")
        } else {
            let named_operands = wording::list_at_most(operands, MAX_NAMED_OPERANDS);
            format!("{before}{named_operands}{after}")
        }
    }

    /// Returns how many leading words of the line a lasting rule has to name. That is usually up
    /// to the subcommand, but takes in the operands where they are themselves what runs.
    pub fn prefix_length(&self) -> usize {
        let rule = self.rule;
        let first_operand_decides =
            rule.subcommands.is_empty() || matches!(rule.when, Some(Condition::NamesAMissingTool));

        if rule.categories.contains(&Category::CodeExecution) {
            self.line.0.len()
        } else if first_operand_decides {
            self.line.length_through_next_operand(self.operands_start)
        } else {
            self.operands_start
        }
    }
}

impl RiskRule {
    /// Returns the index after the subcommand if the rule applies to the line, and else `None`.
    fn operands_start_if_applies(
        &self,
        line: CommandLine<'_>,
        surroundings: &dyn Surroundings,
    ) -> Option<usize> {
        if !self.programs.split(' ').any(|name| name == line.program()) {
            return None;
        }
        let fits_shims = match self.shims {
            None => true,
            Some(ShimCondition::With) => surroundings.has_shims(),
            Some(ShimCondition::Without) => {
                !surroundings.has_shims() || surroundings.is_added_by_user(line.program())
            }
        };
        fits_shims.then_some(())?;

        let operands_start = if self.subcommands.is_empty() {
            1
        } else {
            self.subcommands.iter().find_map(|name| line.index_after_subcommand(name))?
        };

        let has_required_option =
            self.with.is_empty() || self.with.split(' ').any(|option| line.may_have(option));
        let has_exempting_option =
            self.without.split_whitespace().any(|option| line.surely_has(option));
        let meets_condition = match self.when {
            Some(condition) => condition.holds(line, operands_start, surroundings),
            None => !line.asks_for_help(operands_start),
        };

        let applies = has_required_option && !has_exempting_option && meets_condition;
        applies.then_some(operands_start)
    }
}

impl Condition {
    fn holds(
        self,
        line: CommandLine<'_>,
        operands_start: usize,
        surroundings: &dyn Surroundings,
    ) -> bool {
        match self {
            Self::NamesAPath => line
                .operands(operands_start)
                .any(|word| word.contains(['*', '?', ':']) || surroundings.has_path(word)),
            Self::NamesAMissingTool => {
                let candidates = line.next_operand_candidates(operands_start);
                let is_installed =
                    candidates.iter().any(|&index| surroundings.has_tool(&line.0[index]));
                !candidates.is_empty() && !is_installed
            }
            Self::GitIsReconfigured => git::is_reconfigured(line),
            Self::GitIsUnknown => git::required_access(line).is_none(),
            Self::GitStoresARiskySetting => git::stores_a_risky_setting(line, operands_start),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::super::{Assessment, DEFAULT_COMMANDS, assess};
    use super::*;

    /// This folder holds the file `f`, and has `tsc` installed.
    struct ExampleFolder {
        has_shims: bool,
    }

    impl Surroundings for ExampleFolder {
        fn has_path(&self, path: &str) -> bool {
            ["f", "."].contains(&path)
        }

        fn has_tool(&self, name: &str) -> bool {
            name == "tsc"
        }

        fn has_shims(&self) -> bool {
            self.has_shims
        }

        fn is_added_by_user(&self, _: &str) -> bool {
            false
        }
    }

    fn assess_line(line: &str) -> Assessment {
        assess(&shlex::split(line).unwrap(), &BTreeMap::new(), &ExampleFolder { has_shims: false })
    }

    #[test]
    fn fuzzed_command_lines_are_assessed() {
        let examples = TABLE.rule.iter().flat_map(|rule| rule.matches.iter().chain(&rule.spares));
        workgate_test_harness::fuzz(&examples.collect::<Vec<_>>(), |line| {
            let as_words = line.split(' ').map(str::to_owned).collect();
            for words in super::super::commands_in_script(line).chain([as_words]) {
                let folder = ExampleFolder { has_shims: words.len() % 2 == 0 };
                let assessment = assess(&words, &BTreeMap::new(), &folder);
                assert!(assessment.prefix_length <= words.len());

                let line = CommandLine(&words);
                git::required_access(line);
                git::stored_setting(line);
                git::folder_options(line).count();
            }
        });
    }

    #[test]
    fn each_rule_matches_its_examples_and_what_it_spares_is_low_risk() {
        for rule in &TABLE.rule {
            assert!(!rule.matches.is_empty() && !rule.spares.is_empty(), "{}", rule.effect);
            for line in &rule.matches {
                let words = git::without_option_values(&shlex::split(line).unwrap());
                let folder = ExampleFolder { has_shims: rule.shims == Some(ShimCondition::With) };
                assert!(
                    rule.operands_start_if_applies(CommandLine(&words), &folder).is_some(),
                    "{line}"
                );
            }
            for line in &rule.spares {
                assert_eq!(assess_line(line).categories().next(), None, "{line}");
            }
        }
    }

    #[test]
    fn every_allowed_command_has_a_rule_or_is_declared_harmless() {
        let with_rules = TABLE.rule.iter().flat_map(|rule| rule.programs.split(' '));
        let known: Vec<&str> = with_rules.chain(TABLE.harmless.split_whitespace()).collect();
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
            assert!(assess_line(line).categories().next().is_some(), "{line}");
        }
        for line in ["python -m pytest -k install", "uv run pytest", "sh -c 'git status'", "ls -l"]
        {
            assert_eq!(assess_line(line).categories().next(), None, "{line}");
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
            assert_eq!(assess_line(line).prefix_length, prefix, "{line}");
        }
    }

    #[test]
    fn working_offline_needs_no_network() {
        let categories: Vec<_> = assess_line("npm install --offline").categories().collect();
        assert_eq!(categories, [Category::DependencyChange]);
    }
}
