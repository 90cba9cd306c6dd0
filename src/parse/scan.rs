//! A JSON scanner that borrows instead of building values.
//!
//! serde_json is several times slower on the load path, and gives nothing for a record that was cut
//! short.

use std::ops::Range;

use crate::bytes::{is, position, starts_with};

/// The position of the quote that closes a string whose content starts at `from`.
#[inline(always)]
pub fn string_end(text: &[u8], from: usize) -> Option<usize> {
    let found = position(text, from, [0], |[block]| {
        is(block, b'"') | is(block, b'\\')
    })?;
    match text[found] {
        b'"' => Some(found),
        _ => escaped_string_end(text, found),
    }
}

/// The same from a backslash that starts an escape. It does not stop at each escaped quote.
fn escaped_string_end(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let second = 1 + position(text, from, [0, 1], |[first, second]| {
            let is_escaped = is(first, b'\\');
            (is(second, b'"') & !is_escaped) | (is(second, b'\\') & is_escaped)
        })?;
        if text[second] == b'"' {
            return Some(second);
        }
        // An escaped backslash escapes nothing.
        from = second + 1;
        if *text.get(from)? == b'"' {
            return Some(from);
        }
    }
}

/// The position after the bracket that closes the one at `from`. Depth costs no memory.
pub fn brackets_end(text: &[u8], mut from: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match text.get(from)? {
            b'"' => from = string_end(text, from + 1)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth <= 1 => return Some(from + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        from += 1;
    }
}

/// Where one key and its value lie in an object's text.
pub struct Member {
    pub key: Range<usize>,
    /// Without its quotes, if it is a string.
    pub value: Range<usize>,
    pub is_string: bool,
}

/// The members of one object, as far as they can be read.
#[derive(Clone)]
pub struct Members<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Members<'a> {
    /// `open` is the position of the object's opening brace, or of a member's last byte.
    pub fn new(text: &'a [u8], open: usize) -> Self {
        Self { text, at: open + 1 }
    }

    /// After the last member: where the object ends, unless it is damaged.
    pub fn end(&self) -> Option<usize> {
        (self.text.get(self.at) == Some(&b'}')).then_some(self.at + 1)
    }

    /// Where reading stopped.
    pub fn position(&self) -> usize {
        self.at.min(self.text.len())
    }

    /// The next member, if it has this key and no space around it. That spares a search.
    #[inline(always)]
    pub fn next_named(&mut self, key: &str) -> Option<Member> {
        let [b',', b'"', rest @ ..] = self.text.get(self.at..)? else {
            return None;
        };
        let [b'"', b':', b'"' | b'[' | b'{' | b'-' | b'0'..=b'9', ..] = rest.get(key.len()..)?
        else {
            return None;
        };
        let start = self.at + 2;
        let end = start + key.len();
        if !starts_with(rest, key.as_bytes()) {
            return None;
        }
        self.value_at(start..end, end + 2)
    }

    #[inline(always)]
    fn value_at(&mut self, key: Range<usize>, start: usize) -> Option<Member> {
        let text = self.text;
        let first = *text.get(start)?;
        let value = match first {
            b'"' => start + 1..string_end(text, start + 1).unwrap_or(text.len()),
            b'{' | b'[' => start..brackets_end(text, start).unwrap_or(text.len()),
            _ => {
                start
                    ..start
                        + text[start..]
                            .iter()
                            .take_while(|&&byte| byte > b' ' && byte != b',' && byte != b'}')
                            .count()
            }
        };
        self.at = value.end + usize::from(first == b'"');
        Some(Member {
            key,
            value,
            is_string: first == b'"',
        })
    }

    #[inline]
    fn after(&self, mut at: usize, separator: u8) -> usize {
        while self
            .text
            .get(at)
            .is_some_and(|&byte| byte == separator || byte <= b' ')
        {
            at += 1;
        }
        at
    }
}

impl Iterator for Members<'_> {
    type Item = Member;

    #[inline(always)]
    fn next(&mut self) -> Option<Member> {
        let text = self.text;
        // Most writers put no space around their separators.
        match text.get(self.at..)? {
            [b',', b'"', ..] => self.at += 1,
            _ => self.at = self.after(self.at, b','),
        }
        if text.get(self.at) != Some(&b'"') {
            return None;
        }
        let key = self.at + 1..string_end(text, self.at + 1)?;
        let start = match text[key.end..] {
            [_, b':', b'"', ..] => key.end + 2,
            _ => self.after(key.end + 1, b':'),
        };
        self.value_at(key, start)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_string_ends_at_its_first_quote_that_is_not_escaped(text in r#"(a{1,9}|\\.|\\"|\\\\){0,20}"?[a"\\]{0,30}"#) {
            let text = text.as_bytes();
            let mut at = 0;
            while text.get(at).is_some_and(|&byte| byte != b'"') {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            prop_assert_eq!(string_end(text, 0), (at < text.len()).then_some(at));
        }
    }
}
