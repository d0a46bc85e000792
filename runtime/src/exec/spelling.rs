//! Tells what the agent has written into a command itself from what a script or a test does.
//!
//! This reads the text loosely, and also finds what is only quoted or commented out. That gives the
//! agent nothing, since it could as well have run what it wrote.

use parking_lot::Mutex;

use super::CommandRequest;
use crate::approval::risk::commands_in_script;

/// The spelling of a command is what its own text names.
pub struct Spelling {
    /// The command as one line, with its variables.
    text: String,
    /// The simple commands in it that have not been started yet, without their redirections.
    unused: Mutex<Vec<Vec<String>>>,
    taken_subcommands: Mutex<Vec<String>>,
}

impl Spelling {
    pub fn of(request: &CommandRequest) -> Self {
        let scripts = request.words.iter().flat_map(|word| commands_in_script(word));
        let mut commands: Vec<_> = scripts.chain([request.words.clone()]).collect();
        for words in &mut commands {
            let is_redirection = |word: &String| {
                word.trim_start_matches(|digit: char| digit.is_ascii_digit())
                    .starts_with(['<', '>'])
            };
            words.truncate(words.iter().position(is_redirection).unwrap_or(words.len()));
        }
        Self {
            text: request.line(),
            unused: Mutex::new(commands),
            taken_subcommands: Mutex::default(),
        }
    }

    /// Whether the text spells out exactly these words. Each place counts once, so that a test
    /// cannot repeat what the line runs after it.
    pub fn take(&self, words: &[String]) -> bool {
        // Variables, a keyword or a program such as `env` may come first.
        let mut unused = self.unused.lock();
        let found = unused.iter().position(|command| command.ends_with(words));
        found.map(|index| unused.remove(index)).is_some()
    }

    /// Like [`Self::take`], for git with this subcommand and any arguments.
    pub fn take_git(&self, subcommand: &str) -> bool {
        let mut taken = self.taken_subcommands.lock();
        taken.push(subcommand.to_owned());
        let times_spelt = self.words().filter(|word| *word == subcommand).count();
        self.words().any(|word| word == "git")
            && taken.iter().filter(|earlier| *earlier == subcommand).count() <= times_spelt
    }

    /// Whether the text assigns to this variable.
    pub fn sets(&self, variable: &str) -> bool {
        self.words().any(|word| word.split_once('=').is_some_and(|(name, _)| name == variable))
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.text
            .split(|character: char| character.is_whitespace() || ";&|()'\"".contains(character))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_counts_once_and_only_with_the_very_words_of_the_line() {
        let line = "if A=1 npm install 'left-pad' 2>&1 | tail; then npm add $X; fi";
        let request = CommandRequest {
            words: vec![line.to_owned()],
            is_shell_line: true,
            ..CommandRequest::default()
        };
        let spelling = Spelling::of(&request);
        let take = |words| spelling.take(&shlex::split(words).unwrap());

        assert!(!take("npm install") && !take("npm install left-pad other") && !take("npm add x"));
        assert!(take("npm install left-pad") && !take("npm install left-pad"));
        assert!(spelling.sets("A") && !spelling.sets("X"));
    }
}
