// This mirrors `printable` in ipc-proto, so that a page and the native dialog show a text alike.

const DECEPTIVE_CHARS = /(?![\n\t])[\p{Cc}\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]/gu;

/** Escapes characters that could hide text or change its direction. Line feeds and tabs stay. */
export function printable(text: string): string {
  return text.replace(DECEPTIVE_CHARS, (character) =>
    character === "\r" ? "\\r" : `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}
