//! Tells whether a script or a recipe has failed before its last step. An old failure there keeps
//! the later steps from running, whatever the change has done to them.

use std::sync::LazyLock;

use regex::Regex;

use super::Tasks;
use super::places::PathResolver;

/// Matches a script of several steps, as a package manager prints it before it runs it.
static CHAIN: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^[>$] (?<earlier>.*)&& *(?<last>.*)$"));
static OTHER_SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(npm|pnpm|yarn|bun) (run )?(-\S+ )*(?<name>\S+)"));
static TEST_STEP: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(test|tests|unit|spec|e2e|mocha|jest|vitest|tape|tap|ava)\b"));

/// Matches what Make says of a line that has failed, and of a target that it has given up.
static MAKE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\*\*\* \[(?<file>[^:\]]+):(?<line>\d+): |Target '(?<target>.+)' not remade")
});

impl Tasks {
    pub(super) fn has_steps_left(
        &self,
        output: &str,
        has_failed_tests: bool,
        resolver: &PathResolver<'_>,
    ) -> bool {
        // A generated Makefile is not among the files, and its steps are none of the project's.
        let read = |file: &str| self.workspace.read_text(&resolver.resolve(file)?);
        script_has_steps_left(output, has_failed_tests) || recipe_has_steps_left(output, read)
    }
}

fn script_has_steps_left(output: &str, has_failed_tests: bool) -> bool {
    CHAIN.captures_iter(output).any(|chain| {
        let has_begun = |script: regex::Captures<'_>| {
            let heading = format!(r"(?m)^> \S* ?{}( /.*)?$", regex::escape(&script["name"]));
            regex(&heading).is_match(output)
        };
        // If tests have failed, and no earlier step runs any, the last step has run.
        let is_last_the_only_test = has_failed_tests && !TEST_STEP.is_match(&chain["earlier"]);
        !is_last_the_only_test && !OTHER_SCRIPT.captures(&chain["last"]).is_some_and(has_begun)
    })
}

fn recipe_has_steps_left(output: &str, read: impl Fn(&str) -> Option<String>) -> bool {
    let mut makefile = String::new();
    MAKE_ERROR.captures_iter(output).any(|error| {
        if let Some(file) = error.name("file") {
            makefile = read(file.as_str()).unwrap_or_default();
        }
        let lines: Vec<_> = makefile.lines().collect();
        let index = match error.name("target") {
            Some(target) => {
                let rule = format!("{}:", target.as_str());
                lines.iter().position(|line| line.starts_with(&rule))
            }
            None => error["line"].parse().ok().and_then(|number: usize| number.checked_sub(1)),
        };

        let mut rest = lines.iter().skip(index.unwrap_or(lines.len()));
        let step_end = rest.find(|line| !line.ends_with('\\'));
        step_end.is_some() && rest.next().is_some_and(|next| next.starts_with('\t'))
    })
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_has_steps_left_unless_its_last_is_known_to_have_run() {
        for (output, has_failed_tests, expected) in [
            ("> mocha", true, false),
            ("> eslint . && mocha", true, false),
            ("> eslint . && prettier -c .", false, true),
            ("> mocha && tsd", true, true),
            ("> npm run unit && npm run e2e\n> p@1.0.0 unit\n", true, true),
            ("> npm run unit && npm run e2e\n> unit\n> p@1.0.0 e2e\n", true, false),
        ] {
            assert_eq!(script_has_steps_left(output, has_failed_tests), expected, "{output}");
        }
    }

    #[test]
    fn a_recipe_has_steps_left_unless_its_last_line_has_failed() {
        let makefile = "all: a\ntest: a\n\tlast\na:\n\tone\n\ttwo \\\n\t  goes on\n";
        for (output, expected) in [
            ("*** [Makefile:5: a] Error 1", true),
            ("*** [Makefile:6: a] Error 1", false),
            ("*** [Makefile:6: a] Error 1\nTarget 'all' not remade", false),
            ("*** [Makefile:6: a] Error 1\nTarget 'test' not remade", true),
        ] {
            let read = |_: &str| Some(makefile.to_owned());
            assert_eq!(recipe_has_steps_left(output, read), expected, "{output}");
        }
    }
}
