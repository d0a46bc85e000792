//! Reads a command line without knowing every program's options. Where a word could be either an
//! option's value or the subcommand, both readings count.

use super::git;

/// A program's name and its arguments.
#[derive(Clone, Copy)]
pub struct CommandLine<'a>(pub &'a [String]);

impl<'a> CommandLine<'a> {
    /// Without folder or version: `.venv/bin/python3.12` is `python`.
    pub fn program(self) -> &'a str {
        let name = self.0.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
        let unversioned =
            name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        match unversioned {
            "python" | "pip" => unversioned,
            _ => name,
        }
    }

    /// Each place, from `start` on, at which the next word that is not an option may stand.
    pub fn next_words(self, start: usize) -> Vec<usize> {
        if start == 1 && self.program() == "git" {
            return git::subcommand_place(self).into_iter().collect();
        }
        let mut places = Vec::new();
        for (place, word) in self.0.iter().enumerate().skip(start) {
            if is_option(word) {
                continue;
            }
            places.push(place);
            let before = &self.0[place - 1];
            if !before.starts_with('-') || before.contains('=') || before == "--" {
                break;
            }
        }
        places
    }

    /// The place after a subcommand of one or more words, if the line has it.
    pub fn after_subcommand(self, subcommand: &str) -> Option<usize> {
        match subcommand {
            // No subcommand at all, if every word may be an option's value.
            "" => {
                let is_value = |place: &usize| self.0[place - 1].starts_with('-');
                self.next_words(1).iter().all(is_value).then_some(self.0.len())
            }
            // Build tools take several goals in a row.
            _ if subcommand.starts_with("* ") => {
                let is_goal =
                    |word: &String| word.rsplit(':').next() == subcommand.strip_prefix("* ");
                Some(self.0.iter().position(is_goal)? + 1)
            }
            _ => subcommand.split(' ').try_fold(1, |start, expected| {
                let mut places = self.next_words(start).into_iter();
                Some(places.find(|&place| self.0[place] == expected)? + 1)
            }),
        }
    }

    /// The words from `start` on that are not options.
    pub fn operands(self, start: usize) -> impl Iterator<Item = &'a str> {
        self.0.iter().skip(start).map(String::as_str).filter(|word| !is_option(word))
    }

    /// Whether the option is surely in force: spelt out, before any `--`, and not taken back.
    pub fn surely_has(self, option: &str) -> bool {
        let options = || self.0.iter().take_while(|word| *word != "--");
        let negation = format!("--no-{}", option.trim_start_matches('-'));
        let takes_back = |word: &String| *word == negation || word.starts_with("--no-dry");
        options().any(|word| word == option || has_letter(word, option))
            && !options().any(takes_back)
    }

    /// Whether the option may be given: also with a value, or shortened as git allows.
    pub fn may_have(self, option: &str) -> bool {
        // Git's own options, such as `-C`, are not its subcommand's.
        let is_git = self.program() == "git";
        let start = is_git.then(|| git::subcommand_place(self)).flatten().unwrap_or(1);
        self.0.iter().skip(start).any(|word| {
            let name = word.split('=').next().unwrap_or_default();
            let is_shortened = is_git && name.len() > 2 && option.starts_with(name);
            let is_pattern = option.strip_suffix('*').is_some_and(|start| word.starts_with(start));
            name == option || is_shortened || is_pattern || has_letter(word, option)
        })
    }
}

/// `+nightly` selects a toolchain.
fn is_option(word: &str) -> bool {
    word.starts_with(['-', '+'])
}

/// Whether `word` is a cluster of short options, such as `-fdx`, that holds `option`.
fn has_letter(word: &str, option: &str) -> bool {
    let is_cluster = |rest: &&str| rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let cluster = word.strip_prefix('-').filter(is_cluster).unwrap_or_default();
    let letter = option.strip_prefix('-').filter(|letter| letter.len() == 1 && *letter != "-");
    letter.is_some_and(|letter| cluster.contains(letter))
}
