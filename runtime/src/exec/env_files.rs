//! Reads the values in the project's `.env` files, so that a command's output can mask them.

use workgate_base::redact::is_secret_name;

use super::Commands;

/// A value this short would be found all over any output.
const MIN_SECRET_BYTES: usize = 6;

/// Under an ordinary name, a shorter value is taken for a setting such as `development`.
const MIN_UNNAMED_SECRET_BYTES: usize = 12;

/// Each value costs a search of all output.
const MAX_SECRETS: usize = 500;

impl Commands {
    /// Returns the values to mask, longest first.
    pub(super) fn secrets_in_env_files(&self) -> Vec<String> {
        if self.workspace.settings.show_secrets {
            return Vec::new();
        }
        let listing = self.file_list.listing();
        let texts = listing.env_files.iter().filter_map(|file| self.workspace.read_text(file));
        let mut secrets: Vec<_> =
            texts.flat_map(|text| secrets_in(&text)).take(MAX_SECRETS).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }
}

fn secrets_in(text: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    for (name, rest) in text.split(['\r', '\n']).filter_map(|line| line.split_once('=')) {
        let name = name.split_whitespace().next_back().unwrap_or_default();
        let rest = rest.trim();
        let value = match rest.chars().next() {
            Some(quote @ ('"' | '\'')) => rest[1..].split(quote).next(),
            _ => rest.split(" #").next().map(str::trim_end),
        };
        let value = value.unwrap_or_default();

        // Of a URL only the password is secret, and it may be printed alone.
        if let Ok(url) = url::Url::parse(value)
            && url.has_host()
            && !is_secret_name(name)
        {
            let password = url.password().filter(|password| password.len() >= MIN_SECRET_BYTES);
            secrets.extend(password.map(str::to_owned));
            continue;
        }
        let is_path = value.starts_with(['/', '.', '~', '$']);
        let is_secret = (is_secret_name(name) && value.len() >= MIN_SECRET_BYTES)
            || (!is_path && value.len() >= MIN_UNNAMED_SECRET_BYTES);
        secrets.extend(is_secret.then(|| value.to_owned()));
    }
    secrets
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_are_told_from_settings_however_they_are_quoted() {
        let text = "NODE_ENV=development\r\nPORT=3000\nexport DB_PASS = 'hunter2' # old\n\
            SHOP=\"a1b2c3 # d4e5f6\"\nSITE=https://shop.example.test\nDATA=/var/lib/shop/data\n\
            DB=postgres://me:sesame1@db/shop\n# API_KEY=retired1\nTOKEN=\n";
        assert_eq!(super::secrets_in(text), ["hunter2", "a1b2c3 # d4e5f6", "sesame1", "retired1"]);
    }
}
