//! Says what has failed in a command, and tells new failures from those of another run.

use std::sync::LazyLock;

use regex::Regex;
use workgate_base::wording;
use workgate_code::syntax::Problem;

const MAX_MESSAGE_BYTES: usize = 400;

/// Matches a line in which a program says that something is wrong.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)fail|\berror\b|assert|not ok|\.\w+:\d+: ").expect("the pattern is valid")
});

/// A failure is a test that failed, or a diagnostic of a checker.
#[derive(Clone)]
pub struct Failure {
    pub problem: Problem,
    /// What tells this way of failing from another. Numbers in a sign do not count, since lines
    /// move and times vary.
    signs: Vec<String>,
}

/// A comparison sorts the failures of one run by whether another run has them too.
pub struct Comparison {
    pub new: Vec<Failure>,
    pub shared: Vec<Failure>,
}

/// An identity says whether a problem is about the same test or line as one of another run.
pub type Identity<'a> = &'a dyn Fn(&Problem, &Problem) -> bool;

impl Failure {
    /// Makes a test's failure. Its sign is the first word of its message, such as the exception's
    /// type. A test is thus not excused by one that failed for a quite different reason.
    pub fn of_test(name: &str, place: Option<Problem>, message: &str) -> Self {
        let ends_word = |letter: char| !letter.is_alphanumeric() && !"_.".contains(letter);
        let first_word = message.split(ends_word).find(|word| !word.is_empty());
        let problem = Problem {
            test: Some(name.split_whitespace().collect::<Vec<_>>().join(" ")),
            message: wording::shorten(message, MAX_MESSAGE_BYTES),
            ..place.unwrap_or_default()
        };
        Self { problem, signs: first_word.into_iter().map(str::to_owned).collect() }
    }

    pub fn of_diagnostic(problem: Problem) -> Self {
        Self { signs: vec![problem.message.clone()], problem }
    }

    /// Takes every complaint in a program's output for a sign.
    pub fn with_signs_in(self, output: &str) -> Self {
        let complaints = output.lines().filter(|line| COMPLAINT.is_match(line));
        Self { signs: complaints.map(|line| line.trim().to_owned()).collect(), ..self }
    }

    /// Takes each of a test's messages for a sign, so that one more makes the failure a new one.
    pub fn repeated(mut self, messages: usize) -> Self {
        self.signs.extend(vec!["so many messages".to_owned(); messages.saturating_sub(1)]);
        self
    }

    pub fn is_of_a_test(&self) -> bool {
        self.problem.test.is_some()
    }

    pub fn is_of_same_test(&self, other: &Self) -> bool {
        self.is_of_a_test() && self.problem.test == other.problem.test
    }

    /// Returns a sign that this failure has more often than the other.
    fn sign_beyond(&self, other: &Self) -> Option<&str> {
        let mut others: Vec<_> = other.signs.iter().map(|sign| without_numbers(sign)).collect();
        let is_unmatched = |sign: &&String| {
            let sign = without_numbers(sign);
            let position = others.iter().position(|other| *other == sign);
            position.map(|position| others.swap_remove(position)).is_none()
        };
        self.signs.iter().find(is_unmatched).map(String::as_str)
    }
}

impl Comparison {
    /// Pairs each failure with one of the others that it repeats. The identities are tried in turn.
    pub fn new(failures: &[Failure], others: &[Failure], identities: &[Identity<'_>]) -> Self {
        let mut comparison = Self { new: failures.to_vec(), shared: Vec::new() };
        let mut unclaimed: Vec<_> = others.iter().collect();
        for is_same in identities {
            let claims_one = |failure: &mut Failure| {
                let is_repeated = |other: &&Failure| {
                    is_same(&failure.problem, &other.problem)
                        && failure.sign_beyond(other).is_none()
                };
                let index = unclaimed.iter().position(is_repeated);
                index.map(|index| unclaimed.remove(index)).is_some()
            };
            comparison.shared.extend(comparison.new.extract_if(.., claims_one));
        }

        for failure in &mut comparison.new {
            let namesake = unclaimed.iter().find(|other| failure.is_of_same_test(other));
            if let Some(sign) = namesake.and_then(|other| failure.sign_beyond(other)) {
                let sign = wording::shorten(sign, MAX_MESSAGE_BYTES);
                failure.problem.message +=
                    &format!(" (it failed before too, but without `{sign}`)");
            }
        }
        comparison
    }
}

/// Returns the problems to show for these failures. A package or a group that has failed says
/// nothing beside the tests in it, and is left out.
pub fn problems_of(failures: &[Failure]) -> Vec<Problem> {
    let has_message = |problem: &&Problem| !problem.message.is_empty();
    let problems = || failures.iter().map(|failure| &failure.problem);
    let is_any_explained = problems().any(|problem| has_message(&problem));
    problems().filter(|problem| !is_any_explained || has_message(problem)).cloned().collect()
}

fn without_numbers(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_digit(), "")
}
