//! Backslash escapes. Go's are a superset of JSON's, so one decoder serves both.

use std::borrow::Cow;

use crate::bytes::find;

/// Decodes one layer of escapes. A backslash that starts no escape stays as it is.
#[inline]
pub fn unescape(text: &str) -> Cow<'_, str> {
    match find(text.as_bytes(), 0, b'\\') {
        None => Cow::Borrowed(text),
        Some(_) => Cow::Owned(decoded(text)),
    }
}

fn decoded(text: &str) -> String {
    let mut rest = text.as_bytes();
    let mut decoded = Vec::with_capacity(text.len());
    while let Some(at) = find(rest, 0, b'\\') {
        decoded.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        match decode(rest, &mut decoded) {
            Some(length) => rest = &rest[length..],
            None => decoded.push(b'\\'),
        }
    }
    decoded.extend_from_slice(rest);
    String::from_utf8(decoded)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

/// Appends what the escape after a backslash stands for, and returns its length.
fn decode(escape: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let number = |from: usize, to: usize, radix| {
        escape.get(from..to)?.iter().try_fold(0u32, |sum, &byte| {
            Some(sum * radix + char::from(byte).to_digit(radix)?)
        })
    };
    let (byte, length) = match *escape.first()? {
        same @ (b'"' | b'\\' | b'/' | b'\'') => (same, 1),
        b'n' => (b'\n', 1),
        b't' => (b'\t', 1),
        b'r' => (b'\r', 1),
        b'a' => (7, 1),
        b'b' => (8, 1),
        b'v' => (11, 1),
        b'f' => (12, 1),
        b'x' => (number(1, 3, 16)? as u8, 3),
        b'0'..=b'3' => (number(0, 3, 8)? as u8, 3),
        letter @ (b'u' | b'U') => {
            let length = if letter == b'u' { 5 } else { 9 };
            let low = || {
                number(7, 11, 16)
                    .filter(|low| escape[5..7] == *b"\\u" && (0xdc00..0xe000).contains(low))
            };
            let (code, length) = match number(1, length, 16)? {
                high @ 0xd800..0xdc00 => {
                    (0x10000 + ((high - 0xd800) << 10) + (low()? - 0xdc00), 11)
                }
                code => (code, length),
            };
            out.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(length);
        }
        _ => return None,
    };
    out.push(byte);
    Some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_and_json_escapes_are_decoded() {
        assert_eq!(
            unescape(r#"\"a\"\n\x41\u003c\U0001F600\ud83d\ude00\303\251"#),
            "\"a\"\nA<😀😀é"
        );
    }

    #[test]
    fn broken_escapes_are_kept() {
        assert_eq!(
            unescape(r"C:\Users \u12 \ud83d end\"),
            r"C:\Users \u12 \ud83d end\"
        );
    }
}
