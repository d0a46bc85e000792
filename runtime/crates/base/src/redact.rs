//! Takes tokens, keys and passwords out of errors, logs and command output.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// The text that takes the place of a secret.
pub const MASK: &str = "[REDACTED]";

/// A pattern for the names that a secret is typically assigned to, such as `password`.
const SECRET_NAME: &str = concat!(
    r"(?i:passw(?:or)?d|passphrase|secret|token|credentials?",
    r"|(?:api|access|private|secret)[_-]?key)",
);

/// Matches any known form of secret. Each alternative has exactly one capture group, which is the
/// secret itself; the rest of the match is context that stays.
static SECRET_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        // These tokens are known by their issuer's prefix.
        r"\b((?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-)[\w-]*[A-Z0-9][\w-]{15,})",
        r"\b((?:sk-|[sr]k_(?:live|test)_|xox[abeprs]-|AIza)[\w-]{16,})",
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
        // This is a JSON Web Token.
        r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)",
        // These are credentials in an HTTP header or a URL.
        r"(?i:authorization)[\x22']?[:=] *[\x22']?(?:\w+ +)?([\w.~+/=-]{8,})",
        r"\bBearer +([\w.~+/=-]{16,})",
        r"://[^\s/:@]*:([^\s/@]+)@",
        // This is the body of a private key, even one whose end was cut off.
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(.*?)\s*(?:-----END |\z)",
        // These are values that are assigned to a secret's name. `token: Token` and
        // `token = next()` are code, so a value without quotes must look like data.
        &format!(r"{SECRET_NAME}[\x22']? *[:=] *[\x22']([^\s\x22']{{4,}})[\x22']"),
        &format!(r"{SECRET_NAME}=([^\s\x22'&,;=(){{}}]{{4,}})"),
        &format!(r"{SECRET_NAME}(?:: | = |:)([\w+/=-]{{3,}}[0-9][\w+/=!@#$%^&*-]*)"),
        // This is the value of a command-line flag.
        r"--(?:password|token|secret|api-key) +([^\s-]\S{3,})",
        r"--[a-z-]+-(?:password|pass|token|secret)[ =][\x22']?([^\s\x22'<-][^\s\x22']*)",
        // This is a variable whose name ends in a word that is too short to count inside others.
        r"\b[A-Z0-9_]+_(?:PASS|PWD|PAT|KEY|AUTH)=[\x22']?([^\s\x22'&;$][^\s\x22'&;]*)",
        // These are curl's login, which `1000:1000` is not, and a cookie.
        r"(?:^|\s)(?:-u ?|--user[ =])[\x22']?[A-Za-z][\w.@-]*:([^\s\x22'/][^\s\x22']*)",
        r"\b(?i:cookie): *([\w.-]+=[^\r\n\x22']+)",
    ];
    RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("the patterns are valid")
});

/// Replaces each secret in the text with [`MASK`].
pub fn redact(text: &str) -> String {
    String::from_utf8_lossy(&redact_bytes(text.as_bytes())).into_owned()
}

/// Like [`redact`], for text that need not be UTF-8.
pub fn redact_bytes(text: &[u8]) -> Cow<'_, [u8]> {
    SECRET_PATTERN.replace_all(text, |captures: &Captures<'_>| {
        let whole = captures.get_match();
        // Only the group of the alternative that matched is set.
        let secret = captures.iter().skip(1).flatten().next().unwrap_or(whole);
        let before = &text[whole.start()..secret.start()];
        let after = &text[secret.end()..whole.end()];

        if is_argument_in_code(before, secret.as_bytes()) || is_version(before, secret.as_bytes()) {
            return whole.as_bytes().to_vec();
        }
        [before, MASK.as_bytes(), after].concat()
    })
}

/// Replaces the secrets in a program's argument. It is judged together with the one
/// before it, since in `-u admin:hunter2` that is what makes it a secret.
pub fn redact_after(previous: &str, argument: &str) -> String {
    if previous.starts_with("--") && !previous.contains('=') && is_secret_name(previous) {
        return MASK.to_owned();
    }
    let pair = redact(&format!("{previous} {argument}"));
    pair.strip_prefix(&format!("{previous} ")).map_or_else(|| redact(argument), str::to_owned)
}

/// Whether an environment variable or argument with this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    // These count only as whole words.
    const WORDS: [&str; 7] = ["KEY", "KEYS", "PASS", "PAT", "AUTH", "DSN", "JWT"];
    // These also count at the end of a longer word, as in `PGPASSWORD`.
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
    let suggests_secret =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending));
    name.ends_with("_PWD") || name.split(['_', '-', '.', ':']).any(suggests_secret)
}

/// Whether an apparent secret is only a keyword argument in source code, as in
/// `connect(api_key=self.api_key, token=None)`. Tracebacks and diffs are full of those.
///
/// `label` is the part of the match before the value, such as `token=`.
fn is_argument_in_code(label: &[u8], value: &[u8]) -> bool {
    let label = label.to_ascii_lowercase();
    let value = value.to_ascii_lowercase();
    let Some(name) = label.strip_suffix(b"=") else {
        return false;
    };

    let repeats_the_name = value
        .strip_suffix(name)
        .is_some_and(|start| start.is_empty() || start.ends_with(b".") || start.ends_with(b"_"));
    let is_field = value.starts_with(b"self.") || value.starts_with(b"this.");
    let is_keyword = matches!(value.as_slice(), b"none" | b"null" | b"true" | b"false");
    repeats_the_name || is_field || is_keyword
}

/// Whether an apparent secret is the version of a package with a secret's name, as in
/// `"jsonwebtoken": "^9.0.2"`.
fn is_version(label: &[u8], value: &[u8]) -> bool {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?-u)^([~^<>=v]*\d{1,4}(\.[\dx*]{1,4}){1,2}([-+][\w.]+)?|latest|workspace:.*)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    !label.starts_with(b"://") && VERSION.is_match(value)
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
            ("DB_PASS=x make", "DB_PASS=[REDACTED] make"),
            ("curl -u admin:x a.test", "curl -u admin:[REDACTED] a.test"),
            ("login --client-secret x -v", "login --client-secret [REDACTED] -v"),
            ("curl -H 'Cookie: s=x; t=y' a.test", "curl -H 'Cookie: [REDACTED]' a.test"),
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
            r#""jsonwebtoken": "^9.0.2", "csrf-token": "1.x", "get-token": "workspace:*""#,
            "docker run -u 1000:1000 a; git push -u origin a:b; DB_PASS=$X",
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
