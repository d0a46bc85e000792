//! Writes and reads the C-style quoting that git gives unusual paths in the headers of a diff.

use bstr::ByteSlice;

/// Each pair is a byte, and the character that stands for it after a backslash.
const ESCAPES: [(u8, u8); 9] = [
    (0x07, b'a'),
    (0x08, b'b'),
    (b'\t', b't'),
    (b'\n', b'n'),
    (0x0b, b'v'),
    (0x0c, b'f'),
    (b'\r', b'r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

/// Quotes a path as git does with `core.quotePath` off, so bytes above ASCII stay as they are. A
/// path that needs no escape gets no quotation marks.
pub fn quote(path: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(path.len());
    for &byte in path {
        match ESCAPES.iter().find(|(raw, _)| *raw == byte) {
            Some(&(_, symbol)) => escaped.extend([b'\\', symbol]),
            None if byte.is_ascii_control() => escaped.extend(format!("\\{byte:03o}").bytes()),
            None => escaped.push(byte),
        }
    }
    if escaped == path { escaped } else { [b"\"", &escaped[..], b"\""].concat() }
}

/// Reads a quoted path from the start of `text`, and returns it with the rest of the text.
pub fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut rest = text.strip_prefix(b"\"")?;
    let mut path = Vec::new();
    loop {
        let (byte, after) = match rest {
            [b'"', after @ ..] => return Some((path, after)),
            [b'\\', b'0'..=b'3', _, _, after @ ..] => {
                let octal_digits = rest[1..4].to_str().ok()?;
                (u8::from_str_radix(octal_digits, 8).ok()?, after)
            }
            [b'\\', symbol, after @ ..] => {
                let &(raw, _) = ESCAPES.iter().find(|(_, known)| known == symbol)?;
                (raw, after)
            }
            [byte, after @ ..] => (*byte, after),
            [] => return None,
        };
        path.push(byte);
        rest = after;
    }
}

/// Returns the line with which git begins the diff of one file, without its line end.
pub fn diff_header(old: &[u8], new: &[u8]) -> Vec<u8> {
    let old = quote(&[&b"a/"[..], old].concat());
    let new = quote(&[&b"b/"[..], new].concat());
    [&b"diff --git "[..], &old, b" ", &new].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_is_reversible_and_spares_ordinary_names() {
        assert_eq!(quote("a b/ñ".as_bytes()), "a b/ñ".as_bytes());
        let quoted = quote(b"a\t\"b\x01");
        assert_eq!(quoted, br#""a\t\"b\001""#);
        assert_eq!(unquote(&quoted).unwrap().0, b"a\t\"b\x01");
        assert_eq!(unquote(br#""\303\261" x"#).unwrap(), ("ñ".into(), &b" x"[..]));
    }
}
