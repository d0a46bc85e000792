//! Paths that get special treatment because of their name. Case is ignored throughout, since
//! some file systems ignore it.

use bstr::ByteSlice;

use super::WorkspacePath;

/// Files and folders from which the user's editor, shell or agent takes code to run.
pub const RUNS_CODE: [&str; 8] = [
    ".mcp.json",
    ".envrc",
    ".vscode",
    ".zed",
    ".claude",
    ".codex",
    ".cursor/mcp.json",
    ".gemini/settings.json",
];

const SECRET_NAMES: [&str; 11] = [
    ".env",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    ".htpasswd",
    ".dev.vars",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const SECRET_ENDINGS: [&str; 8] =
    [".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore"];
const EXAMPLE_WORDS: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

impl WorkspacePath {
    pub fn is_secret(&self) -> bool {
        let name = self.name().to_ascii_lowercase();
        let is_example = || {
            let mut words = name.split(|byte| b"._-".contains(byte));
            words.any(|word| EXAMPLE_WORDS.iter().any(|known| known.as_bytes() == word))
        };
        let is_env_file = name.starts_with(b".env.") || name.ends_with(b".env");
        if is_env_file {
            return !is_example();
        }
        SECRET_NAMES.iter().any(|known| known.as_bytes() == name)
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with_str(ending))
            || [".aws/credentials", ".git/config"].iter().any(|ending| self.ends_with(ending))
    }

    /// Whether this is `.git` or lies in one.
    pub fn is_git_data(&self) -> bool {
        self.names().any(|name| name.eq_ignore_ascii_case(b".git"))
    }

    /// Whether this very entry is one of [`RUNS_CODE`].
    pub fn is_code_hook(&self) -> bool {
        RUNS_CODE.iter().any(|ending| self.ends_with(ending))
    }

    /// Whether this is one of [`RUNS_CODE`] or lies in one.
    pub fn runs_code(&self) -> bool {
        self.is_code_hook() || self.ancestors().any(|folder| folder.is_code_hook())
    }

    /// Whether this is a folder, such as `.cursor`, of which only one file is in [`RUNS_CODE`].
    pub fn may_hold_a_code_hook(&self) -> bool {
        let mut folders = RUNS_CODE.iter().filter_map(|hook| hook.split_once('/'));
        folders.any(|(folder, _)| self.ends_with(folder))
    }

    /// Whether, by the conventions of any language, this is a file of tests or lies among them.
    pub fn is_test(&self) -> bool {
        const WORDS: [&[u8]; 5] = [b"test", b"tests", b"spec", b"specs", b"conftest"];
        let mut words = self.as_bytes().split(|byte| b"/._-".contains(byte));
        words.any(|word| {
            WORDS.contains(&word) || word.ends_with(b"Test") || word.ends_with(b"Tests")
        })
    }

    /// Whether a name below `folder` begins with a dot.
    pub fn is_hidden_below(&self, folder: &Self) -> bool {
        let rest = self.below(folder).unwrap_or_default();
        memchr::memchr_iter(b'.', rest).any(|at| at == 0 || rest[at - 1] == b'/')
    }

    fn ends_with(&self, ending: &str) -> bool {
        let mut names = self.names().rev();
        ending.rsplit('/').all(|expected| {
            names.next().is_some_and(|name| name.eq_ignore_ascii_case(expected.as_bytes()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_files_are_told_from_their_examples() {
        for path in [".env", "a/.env.local", "prod.env", "k/id_rsa", "tls/Server.PEM"] {
            assert!(WorkspacePath::root().join(path).unwrap().is_secret(), "{path}");
        }
        for path in [".env.example", "sample.env", "id_rsa.pub", "env.rs", "key.rs", ".envrc"] {
            assert!(!WorkspacePath::root().join(path).unwrap().is_secret(), "{path}");
        }
    }

    #[test]
    fn files_that_run_code_are_known_at_any_depth() {
        for path in [".envrc", "a/.VSCode/tasks.json", ".cursor/mcp.json", ".claude"] {
            assert!(WorkspacePath::root().join(path).unwrap().runs_code(), "{path}");
        }
        for path in [".cursor/rules/a.mdc", "mcp.json", "vscode/tasks.json"] {
            assert!(!WorkspacePath::root().join(path).unwrap().runs_code(), "{path}");
        }
    }
}
