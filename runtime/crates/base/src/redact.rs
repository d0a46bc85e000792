//! Takes tokens, keys and passwords out of errors, logs and command output.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

pub const MASK: &str = "[REDACTED]";

const SECRET_NAME: &str = concat!(
    r"(?i:passw(?:or)?d|passphrase|secret|token|credentials?",
    r"|(?:api|access|private|secret)[_-]?key)",
);

/// In each pattern, the one group is the secret.
static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"\b((?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-)[\w-]*[A-Z0-9][\w-]{15,})",
        r"\b((?:sk-|[sr]k_(?:live|test)_|xox[abeprs]-|AIza)[\w-]{16,})",
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
        r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)",
        r"(?i:authorization)[\x22']?[:=] *[\x22']?(?:\w+ +)?([\w.~+/=-]{8,})",
        r"\bBearer +([\w.~+/=-]{16,})",
        r"://[^\s/:@]*:([^\s/@]+)@",
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(.*?)\s*(?:-----END |\z)",
        // `token: Token` and `token = next()` are code, so a bare value must look like data.
        &format!(r"{SECRET_NAME}[\x22']? *[:=] *[\x22']([^\s\x22']{{4,}})[\x22']"),
        &format!(r"{SECRET_NAME}=([^\s\x22'&,;=(){{}}]{{4,}})"),
        &format!(r"{SECRET_NAME}(?:: | = |:)([\w+/=-]{{3,}}[0-9][\w+/=!@#$%^&*-]*)"),
        r"--(?:password|token|secret|api-key) +([^\s-]\S{3,})",
    ];
    RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("the patterns are valid")
});

pub fn redact(text: &str) -> String {
    String::from_utf8_lossy(&redact_bytes(text.as_bytes())).into_owned()
}

pub fn redact_bytes(text: &[u8]) -> Cow<'_, [u8]> {
    SECRETS.replace_all(text, |found: &Captures<'_>| {
        let whole = found.get_match();
        let secret = found.iter().skip(1).flatten().next().unwrap_or(whole);
        let before = &text[whole.start()..secret.start()];
        let after = &text[secret.end()..whole.end()];
        if is_argument_in_code(before, secret.as_bytes()) {
            return whole.as_bytes().to_vec();
        }
        [before, MASK.as_bytes(), after].concat()
    })
}

/// As in `connect(api_key=self.api_key, token=None)`, which tracebacks and diffs are full of.
fn is_argument_in_code(label: &[u8], value: &[u8]) -> bool {
    let (label, value) = (label.to_ascii_lowercase(), value.to_ascii_lowercase());
    label.strip_suffix(b"=").is_some_and(|name| {
        let repeats_the_name = value.strip_suffix(name).is_some_and(|start| {
            start.is_empty() || start.ends_with(b".") || start.ends_with(b"_")
        });
        repeats_the_name
            || [&b"self."[..], b"this."].iter().any(|owner| value.starts_with(owner))
            || [&b"none"[..], b"null", b"true", b"false"].contains(&&*value)
    })
}

/// Whether an environment variable or argument with this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    const WORDS: [&str; 7] = ["KEY", "KEYS", "PASS", "PAT", "AUTH", "DSN", "JWT"];
    const ENDINGS: [&str; 10] = [
        "TOKEN",
        "SECRET",
        "SECRETS",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIAL",
        "CREDENTIALS",
        "APIKEY",
        "COOKIE",
    ];
    let name = name.to_ascii_uppercase();
    let is_telling =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|end| word.ends_with(end));
    name.ends_with("_PWD") || name.split(['_', '-', '.', ':']).any(is_telling)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_their_surroundings_kept() {
        let github = format!("using ghp_{}", "aB3".repeat(12));
        for (text, expected) in [
            (github.as_str(), "using [REDACTED]"),
            ("DB_PASSWORD=hunter22 ok", "DB_PASSWORD=[REDACTED] ok"),
            ("password: hunter22", "password: [REDACTED]"),
            (r#"{"api_key": "abcdef"}"#, r#"{"api_key": "[REDACTED]"}"#),
            ("postgres://me:pw@db/x", "postgres://me:[REDACTED]@db/x"),
            ("Authorization: Basic dXNlcjpwdw==", "Authorization: Basic [REDACTED]"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nAAA\nBBB\n-----END RSA PRIVATE KEY-----",
                "-----BEGIN RSA PRIVATE KEY-----\n[REDACTED]\n-----END RSA PRIVATE KEY-----",
            ),
        ] {
            assert_eq!(redact(text), expected);
        }
    }

    #[test]
    fn ordinary_compiler_output_is_left_alone() {
        for text in [
            "fn next(token: Token) -> Secret",
            "let token = lexer.next();",
            "connect(api_key=self.key, password=db_password, token=None)",
            "Unexpected token: '}'",
            "npm_config_user_agent_string_for_all",
            "test_password_reset ... ok",
            "http://localhost:8000/a@b",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn names_of_secrets_are_told_from_ordinary_ones() {
        for name in ["GITHUB_TOKEN", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "SSH_AUTH_SOCK"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["PATH", "PWD", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "maxTokens"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
