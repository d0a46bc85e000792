//! Reads a command line without knowing every program's options. Where a word could be either an
//! option's value or the subcommand, both readings count.

use super::git;

/// A command line is a program's name followed by its arguments, one word each.
#[derive(Clone, Copy)]
pub struct CommandLine<'a>(pub &'a [String]);

impl<'a> CommandLine<'a> {
    /// Returns the program's name without its folder, and for Python and pip without the version:
    /// `.venv/bin/python3.12` is `python`.
    pub fn program(self) -> &'a str {
        let name = self.0.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
        let unversioned =
            name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
        match unversioned {
            "python" | "pip" => unversioned,
            _ => name,
        }
    }

    /// Returns each index, from `start` on, at which the next operand or subcommand may stand.
    ///
    /// In `npm --prefix a install` these are the indices of `a` and `install`, because `--prefix`
    /// may or may not take a value. Git's options are known, so its subcommand has one index.
    pub fn next_operand_candidates(self, start: usize) -> Vec<usize> {
        if start == 1 && self.program() == "git" {
            return git::subcommand_index(self).into_iter().collect();
        }

        let mut candidates = Vec::new();
        for (index, word) in self.0.iter().enumerate().skip(start) {
            if is_option(word) {
                continue;
            }
            candidates.push(index);

            if !may_take_a_value(&self.0[index - 1]) {
                break;
            }
        }
        candidates
    }

    /// Returns how many leading words it takes to be sure of including the next operand from
    /// `start` on. If there is no such operand, that is the whole line.
    pub fn length_through_next_operand(self, start: usize) -> usize {
        match self.next_operand_candidates(start).last() {
            Some(last_candidate) => last_candidate + 1,
            None => self.0.len(),
        }
    }

    /// Returns the index after a subcommand of one or more words, if the line has it. As in
    /// `commands.toml`, `""` means no subcommand at all, and `"* x"` means the goal `x` anywhere.
    pub fn index_after_subcommand(self, subcommand: &str) -> Option<usize> {
        if subcommand.is_empty() {
            // The line may have no subcommand if every candidate may be an option's value.
            let candidates = self.next_operand_candidates(1);
            let may_have_none =
                candidates.iter().all(|&index| may_take_a_value(&self.0[index - 1]));
            return may_have_none.then_some(self.0.len());
        }

        // Build tools take several goals in a row, and a goal may be qualified, as in `:app:x`.
        if let Some(goal) = subcommand.strip_prefix("* ") {
            let index = self.0.iter().position(|word| word.rsplit(':').next() == Some(goal))?;
            return Some(index + 1);
        }

        let mut next_index = 1;
        for expected in subcommand.split(' ') {
            let candidates = self.next_operand_candidates(next_index);
            let index = candidates.into_iter().find(|&index| self.0[index] == expected)?;
            next_index = index + 1;
        }
        Some(next_index)
    }

    /// Returns the words from `start` on that are not options.
    pub fn operands(self, start: usize) -> impl Iterator<Item = &'a str> {
        self.0.iter().skip(start).map(String::as_str).filter(|word| !is_option(word))
    }

    /// Whether the option is surely in force: it is spelt out, stands before any `--`, and is not
    /// taken back by a `--no-` option. This is the test for options that make a command safer.
    pub fn surely_has(self, option: &str) -> bool {
        let options = || self.0.iter().take_while(|word| *word != "--");
        // Git also takes `--no-d` for `--no-dry-run`, and that for the opposite of `-n`.
        let names = [option.trim_start_matches('-'), "dry-run", "staged"];
        let takes_it_back = |word: &String| {
            let negated = word.strip_prefix("--no-");
            negated.is_some_and(|start| names.iter().any(|name| name.starts_with(start)))
        };

        let is_given = options().any(|word| word == option || is_in_cluster(option, word));
        is_given && !options().any(takes_it_back)
    }

    /// Whether the line only shows a manual. Git's is sure only straight after the subcommand,
    /// which ends before `operands_start`.
    pub fn asks_for_help(self, operands_start: usize) -> bool {
        let end = if self.program() == "git" { operands_start + 1 } else { self.0.len() };
        Self(&self.0[..end.min(self.0.len())]).surely_has("--help")
    }

    /// Whether the option may be given: also with a value, or abbreviated as git allows. A `*` at
    /// the end of `option` matches anything. This is the test for options that add a risk.
    pub fn may_have(self, option: &str) -> bool {
        // Git's own options, such as `-C`, are not its subcommand's.
        let is_git = self.program() == "git";
        let start = if is_git { git::subcommand_index(self).unwrap_or(1) } else { 1 };

        self.0.iter().skip(start).any(|word| {
            let name = word.split('=').next().unwrap_or_default();
            let is_abbreviation = is_git && name.len() > 2 && option.starts_with(name);
            let matches_wildcard =
                option.strip_suffix('*').is_some_and(|prefix| word.starts_with(prefix));
            name == option || is_abbreviation || matches_wildcard || is_in_cluster(option, word)
        })
    }
}

/// A word that starts with `+` counts as an option too, since `+nightly` selects a toolchain.
fn is_option(word: &str) -> bool {
    word.starts_with(['-', '+'])
}

/// Whether the next word may be this one's value. No program takes one after its option for being
/// quiet or verbose.
fn may_take_a_value(word: &str) -> bool {
    word.starts_with('-')
        && !word.contains('=')
        && !["--", "--quiet", "--silent", "--verbose"].contains(&word)
}

/// Whether `option` is a short option, and `word` a cluster such as `-fdx` that includes it.
fn is_in_cluster(option: &str, word: &str) -> bool {
    let Some(letter) = option.strip_prefix('-') else {
        return false;
    };
    let Some(cluster) = word.strip_prefix('-') else {
        return false;
    };

    let is_short_option = letter.len() == 1 && letter != "-";
    let is_cluster = cluster.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_short_option && is_cluster && cluster.contains(letter)
}
