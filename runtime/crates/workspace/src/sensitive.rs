//! Recognises the paths that get special treatment because of their names. The checks for secret
//! files, git's data and code hooks ignore case, since some file systems ignore it.

use bstr::ByteSlice;

use super::WorkspacePath;

/// A code hook is a file or folder from which the user's editor, shell or agent takes code to run.
pub const CODE_HOOKS: [&str; 24] = [
    ".mcp.json",
    ".envrc",
    ".vscode",
    ".zed",
    ".claude",
    ".codex",
    ".cursor/mcp.json",
    ".cursor/cli.json",
    ".cursor/hooks",
    ".cursor/hooks.json",
    ".gemini/settings.json",
    ".gemini/.env",
    ".gemini/commands",
    ".gemini/extensions",
    ".gemini/hooks",
    ".gemini/sandbox.bashrc",
    ".github/copilot",
    ".github/extensions",
    ".github/hooks",
    ".github/lsp.json",
    ".github/mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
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

/// An env file with one of these words in its name is a template, and does not count as secret.
const EXAMPLE_WORDS: [&str; 8] =
    ["example", "sample", "template", "tmpl", "tpl", "schema", "dist", "defaults"];

/// A file such as `.env.d.ts` declares the types of variables, and has no values.
const DECLARATION_ENDINGS: [&str; 4] = [".d.ts", ".d.mts", ".d.cts", ".pyi"];

impl WorkspacePath {
    /// Returns whether a file with this path usually holds secrets.
    pub fn is_secret(&self) -> bool {
        let name = self.name().to_ascii_lowercase();
        if self.is_env_file() {
            return !is_example(&name);
        }

        SECRET_NAMES.iter().any(|known| known.as_bytes() == name)
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with_str(ending))
            || [".aws/credentials", ".git/config"].iter().any(|ending| self.ends_with(ending))
    }

    /// Returns whether a file with this path sets variables, as `.env` and `.env.local` do.
    pub(crate) fn is_env_file(&self) -> bool {
        let name = self.name().to_ascii_lowercase();
        (name.starts_with(b".env.") || name.ends_with(b".env"))
            && !DECLARATION_ENDINGS.iter().any(|ending| name.ends_with_str(ending))
    }

    /// Returns whether this path is a `.git` entry or lies inside one.
    pub fn is_git_data(&self) -> bool {
        self.names().any(|name| name.eq_ignore_ascii_case(b".git"))
    }

    /// Returns whether this very entry is one of [`CODE_HOOKS`].
    pub(crate) fn is_code_hook(&self) -> bool {
        CODE_HOOKS.iter().any(|ending| self.ends_with(ending))
    }

    /// Returns whether this path is one of [`CODE_HOOKS`] or lies inside one.
    pub fn runs_code(&self) -> bool {
        self.is_code_hook() || self.ancestors().any(|folder| folder.is_code_hook())
    }

    /// Returns whether this path names a folder, such as `.cursor`, that is not a code hook itself
    /// but has one of its files in [`CODE_HOOKS`].
    pub fn may_hold_a_code_hook(&self) -> bool {
        let mut folders = CODE_HOOKS.iter().filter_map(|hook| hook.split_once('/'));
        folders.any(|(folder, _)| self.ends_with(folder))
    }

    /// Returns whether this path is a test file or lies among tests, by the naming conventions of
    /// any language.
    pub fn is_test(&self) -> bool {
        const WORDS: [&[u8]; 5] = [b"test", b"tests", b"spec", b"specs", b"conftest"];
        let mut words = self.as_bytes().split(|byte| b"/._-".contains(byte));
        words.any(|word| {
            WORDS.contains(&word) || word.ends_with(b"Test") || word.ends_with(b"Tests")
        })
    }

    /// Returns whether any name of this path below `folder` begins with a dot.
    pub fn is_hidden_below(&self, folder: &Self) -> bool {
        let rest = self.below(folder).unwrap_or_default();
        memchr::memchr_iter(b'.', rest).any(|at| at == 0 || rest[at - 1] == b'/')
    }

    /// Returns whether the last names of this path are the names in `ending`, ignoring case.
    fn ends_with(&self, ending: &str) -> bool {
        let bytes = self.as_bytes();
        let Some(start) = bytes.len().checked_sub(ending.len()) else { return false };
        matches!(bytes[..start], [] | [.., b'/'])
            && bytes[start..].eq_ignore_ascii_case(ending.as_bytes())
    }
}

fn is_example(lowercase_name: &[u8]) -> bool {
    let mut words = lowercase_name.split(|byte| b"._-".contains(byte));
    words.any(|word| EXAMPLE_WORDS.iter().any(|known| known.as_bytes() == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_files_are_told_from_their_examples() {
        for path in [".env", "a/.env.local", "prod.env", "k/id_rsa", "tls/Server.PEM"] {
            assert!(WorkspacePath::root().join(path).unwrap().is_secret(), "{path}");
        }
        for path in [".env.example", "sample.env", ".env.d.ts", "id_rsa.pub", "key.rs", ".envrc"] {
            assert!(!WorkspacePath::root().join(path).unwrap().is_secret(), "{path}");
        }
    }

    #[test]
    fn files_that_run_code_are_known_at_any_depth() {
        for path in [
            ".envrc",
            "a/.VSCode/tasks.json",
            ".cursor/hooks.json",
            ".github/hooks/a.json",
            ".gemini/.env",
            "opencode.json",
            ".claude",
        ] {
            assert!(WorkspacePath::root().join(path).unwrap().runs_code(), "{path}");
        }
        for path in
            [".cursor/rules/a.mdc", "mcp.json", "vscode/tasks.json", ".github/workflows/a.yml"]
        {
            assert!(!WorkspacePath::root().join(path).unwrap().runs_code(), "{path}");
        }
    }
}
