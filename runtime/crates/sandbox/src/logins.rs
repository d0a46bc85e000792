//! Takes the logins out of a toolchain's settings, and leaves the rest.
//!
//! Hiding such a file would not do. Maven stops at an empty one, and pip would look for a private
//! package in the public index.

use std::sync::LazyLock;

use regex::Regex;

/// The name of a setting that holds a login has one of these parts.
const SIGNS: &str = "pass|pwd|token|secret|key|credential|auth|header";

static LOGIN_IN_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^/\s]*@"));

static LOGIN_ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!(r"[\w.-]*(?:{SIGNS})[\w.-]*");
    pattern(&format!(r"(?is)<!--.*?-->|<{name}(?: [^>/]*)?>.*?</{name}>"))
});

/// Bundler stores a login under the name of its host, with `__` for each dot.
static LOGIN_LINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"(?i)^[^/]*(?:{SIGNS})|^BUNDLE_\w*__[^/]*$"#)));

/// Returns the text without its logins. Of a file in lines, only what is plainly a setting stays.
pub(crate) fn without_logins(text: &str) -> String {
    let text = LOGIN_IN_URL.replace_all(text, "://");
    if text.trim_start_matches('\u{feff}').trim_start().starts_with('<') {
        return LOGIN_ELEMENT.replace_all(&text, "").into_owned();
    }

    let is_harmless = |line: &&str| {
        let is_setting = line.trim().is_empty() || line.contains(['=', ':', '"', '[', ']']);
        is_setting && !LOGIN_LINE.is_match(line)
    };
    text.split_inclusive('\n').filter(is_harmless).collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_format_keeps_its_mirror_and_loses_its_login() {
        for (text, expected) in [
            (
                "[global]\r\nindex-url = https://me:a@auth.test/\r\n",
                "[global]\r\nindex-url = https://auth.test/\r\n",
            ),
            ("org.gradle.caching=true\nrepoPassword=a\nstray\n", "org.gradle.caching=true\n"),
            (
                "BUNDLE_GEMS__A__TEST: \"me:a\"\nBUNDLE_MIRROR__ALL: \"https://a.test\"\n",
                "BUNDLE_MIRROR__ALL: \"https://a.test\"\n",
            ),
            (
                "<server><id>a</id><password>\na\n</password></server>",
                "<server><id>a</id></server>",
            ),
            (
                "<a><packageSourceCredentials><b><add value='a'/></b></packageSourceCredentials></a>",
                "<a></a>",
            ),
        ] {
            assert_eq!(super::without_logins(text), expected);
        }
    }
}
