//! Assesses a whole command: its own line, any command that it wraps, and its variables.

use std::collections::BTreeMap;

use workgate_base::risk::Category;

use super::table::{self, OutsidePath, RuleMatch};
use super::{CommandLine, PreviewKind, Surroundings, git};

/// An assessment holds the reasons why a command is high risk. Without any, it is low risk.
#[derive(Default)]
pub struct Assessment {
    pub findings: Vec<RiskFinding>,
    /// How many leading words of the line say what it does, rather than what it does it to. A
    /// lasting rule covers the commands that begin with these words.
    pub prefix_length: usize,
}

/// A finding is one reason why a command is high risk.
pub struct RiskFinding {
    /// The program that a rule recognised, which may be one that a wrapper was asked to run. It is
    /// `None` if the finding does not come from a rule.
    pub program: Option<String>,
    pub categories: Vec<Category>,
    /// What the command does, worded to follow "it", as in "installs left-pad".
    pub effect: String,
    pub preview: Option<PreviewKind>,
    /// Whether undo takes the effect back whatever the operands are. A preview may find that too.
    pub is_undoable: bool,
    /// The words after the subcommand that are not options.
    pub operands: Vec<String>,
    pub writes: &'static [OutsidePath],
}

/// Assesses the command whose program name and arguments are `words`.
pub fn assess(
    words: &[String],
    variables: &BTreeMap<String, String>,
    surroundings: &dyn Surroundings,
) -> Assessment {
    let line = CommandLine(words);
    let mut assessment = Assessment::default();
    assessment.apply_rules(line, 0, surroundings);

    if let Some(start) = table::wrapped_command_start(line, surroundings) {
        assessment.apply_rules_to_wrapped_command(words, start, surroundings);
    }

    if line.program() == "git" && !variables.keys().all(|name| git::is_harmless_variable(name)) {
        let effect = "sets variables that can make git run a program";
        assessment.add_effect(Category::CodeExecution, effect);
        assessment.prefix_length = words.len();
    }

    if assessment.findings.is_empty() {
        assessment.prefix_length = line.length_through_next_operand(1);
    }
    assessment.prefix_length = assessment.prefix_length.min(words.len());
    assessment
}

impl Assessment {
    /// Returns the categories of all findings. A category may come more than once.
    pub fn categories(&self) -> impl Iterator<Item = Category> {
        self.findings.iter().flat_map(|finding| finding.categories.iter().copied())
    }

    /// Adds a finding that does not come from a rule.
    pub fn add_effect(&mut self, category: Category, effect: &str) {
        self.findings.push(RiskFinding {
            program: None,
            categories: vec![category],
            effect: effect.to_owned(),
            preview: None,
            is_undoable: false,
            operands: Vec::new(),
            writes: &[],
        });
    }

    /// Adds a finding for each rule that applies to `line`, which starts `offset` words into the
    /// whole command.
    fn apply_rules(
        &mut self,
        line: CommandLine<'_>,
        offset: usize,
        surroundings: &dyn Surroundings,
    ) {
        let words = git::without_option_values(line.0);
        for rule_match in table::matching_rules(CommandLine(&words), surroundings) {
            self.findings.push(RiskFinding::from_match(&rule_match));
            self.prefix_length = self.prefix_length.max(offset + rule_match.prefix_length());
        }
    }

    /// Applies the rules to what a wrapper is asked to run, which is somewhere in `words[start..]`.
    /// Any of those words may be the wrapped program, and a shell's script holds many commands.
    fn apply_rules_to_wrapped_command(
        &mut self,
        words: &[String],
        start: usize,
        surroundings: &dyn Surroundings,
    ) {
        let inner_words = split_as_shell_scripts(&words[start..]);
        let is_word_for_word = inner_words == words[start..];

        // Python's `-mpip` means `-m pip`.
        let inner_words: Vec<String> =
            inner_words.iter().map(|word| word.trim_start_matches("-m").to_owned()).collect();

        for index in 0..inner_words.len() {
            // Words from inside a script have no index in the line, so the prefix is all of it.
            let offset = if is_word_for_word { start + index } else { words.len() };
            self.apply_rules(CommandLine(&inner_words[index..]), offset, surroundings);
        }
    }
}

impl RiskFinding {
    /// Whether the finding says that `command` itself talks to its remote or registry. A command
    /// that merely asks for the network, or wraps one that talks, has no claim to credentials.
    pub fn contacts_own_service(&self, command: &str) -> bool {
        let words = [command.to_owned()];
        let is_same_program = self.program.as_deref() == Some(CommandLine(&words).program());
        is_same_program && self.categories.contains(&Category::NetworkAccess)
    }

    fn from_match(rule_match: &RuleMatch<'_>) -> Self {
        let operands = rule_match.operands();
        Self {
            program: Some(rule_match.program().to_owned()),
            categories: rule_match.categories(),
            effect: rule_match.effect(&operands),
            preview: rule_match.preview(),
            is_undoable: rule_match.is_undoable(),
            operands,
            writes: rule_match.writes(),
        }
    }
}

/// Reads each word as a shell script, and returns the words of all the commands in them. A command
/// whose quotes do not balance is left out.
fn split_as_shell_scripts(scripts: &[String]) -> Vec<String> {
    scripts.iter().flat_map(|script| commands_in_script(script)).flatten().collect()
}

/// Returns the words of each command that a script spells out. This goes by the separators alone,
/// so it also finds what is only quoted.
pub fn commands_in_script(script: &str) -> impl Iterator<Item = Vec<String>> {
    script.split(['\n', ';', '&', '|', '(', ')', '`']).filter_map(shlex::split)
}
