//! Makes short random identifiers, which a model can copy without slips.

/// Crockford's base 32, which leaves out the letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Makes an id from the prefix, an underscore and eight random characters, such as `r_4k9x2mfa`.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", random_characters::<8>())
}

/// Returns random digits and lower-case letters that are hard to mistake for each other.
pub fn random_characters<const N: usize>() -> String {
    let to_character = |byte: u8| char::from(ALPHABET[usize::from(byte % 32)]);
    random_bytes::<N>().into_iter().map(to_character).collect()
}

/// Returns bytes from the operating system's secure random source, which are fit for keys.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
