//! Making text fit to show: harmless, measured and counted.

use std::borrow::Cow;
use std::ops::Range;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use wide::u8x16;

use crate::bytes::{is, is_unprintable, position};

/// Control characters, and the marks that reorder or break text around them.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Log text for one row of a terminal: white space becomes a space, and other control characters
/// become visible.
pub fn safe_line(text: &str) -> Cow<'_, str> {
    made_safe(text, |_| ' ')
}

/// Log text that keeps its line ends and tabs.
pub fn safe_lines(text: &str) -> Cow<'_, str> {
    made_safe(text, |space| space)
}

fn made_safe(text: &str, white_space: impl Fn(char) -> char) -> Cow<'_, str> {
    let unprintable = position(text.as_bytes(), 0, [0], |[block]| is_unprintable(block));
    if !unprintable.is_some_and(|first| text[first..].chars().any(is_unsafe)) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(white_space(character)),
            '\0'..='\x7f' if is_unsafe(character) => {
                safe.push_str(&format!("\\x{:02x}", character as u32))
            }
            _ if is_unsafe(character) => safe.push_str(&format!("\\u{:04x}", character as u32)),
            _ => safe.push(character),
        }
    }
    Cow::Owned(safe)
}

/// Invalid UTF-8 becomes U+FFFD.
#[inline]
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// At most `bytes` bytes from the start, ending on a whole character.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Where a slice of a text lies in it. Nothing for one that lies elsewhere, as decoded text does.
#[inline]
pub fn range_in(whole: &str, part: &str) -> Option<Range<usize>> {
    if part.is_empty() {
        return Some(0..0);
    }
    let start = (part.as_ptr() as usize).checked_sub(whole.as_ptr() as usize)?;
    (start + part.len() <= whole.len()).then(|| start..start + part.len())
}

/// The longest start of `text` that takes at most `cells` terminal cells.
pub fn fitting(text: &str, cells: usize) -> &str {
    let mut used = 0;
    for (at, character) in text.char_indices() {
        used += character.width().unwrap_or(0);
        if used > cells {
            return &text[..at];
        }
    }
    text
}

/// Cut to `cells` terminal cells, with an ellipsis where text was left out.
pub fn clip(text: &str, cells: usize) -> Cow<'_, str> {
    match fitting(text, cells) {
        whole if whole.len() == text.len() => Cow::Borrowed(text),
        _ if cells == 0 => Cow::Borrowed(""),
        _ => Cow::Owned(format!("{}…", fitting(text, cells - 1))),
    }
}

/// Like [`clip`], but keeps both ends: names and keys tend to differ at the end.
pub fn clip_middle(text: &str, cells: usize) -> Cow<'_, str> {
    if text.width() <= cells || cells < 6 {
        return clip(text, cells);
    }
    let start = fitting(text, (cells - 1) * 2 / 5);
    let room_for_end = cells - 1 - start.width();
    let end = &text[fitting(text, text.width() - room_for_end).len()..];
    // A wide character at the cut can leave the end a cell too long.
    Cow::Owned(clip(&format!("{start}…{end}"), cells).into_owned())
}

/// With spaces after it, up to `cells` terminal cells.
pub fn pad(text: &str, cells: usize) -> String {
    format!("{text}{}", " ".repeat(cells.saturating_sub(text.width())))
}

/// The lines of a text that is broken to fit `cells`, after a space where there is one in the
/// latter half.
pub fn wrapped(text: &str, cells: usize) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = 0;
    loop {
        let fits = fitting(&text[start..], cells);
        if start + fits.len() == text.len() {
            lines.push(start..text.len());
            return lines;
        }
        let length = fits
            .rfind(' ')
            .filter(|&space| space >= fits.len() / 2)
            .map_or(fits.len(), |space| space + 1);
        let end = text.ceil_char_boundary(start + length.max(1));
        lines.push(start..end);
        // A space right after a full line would only indent the next.
        let skips_space = length == fits.len() && text[end..].starts_with(' ');
        start = end + usize::from(skips_space);
    }
}

/// Runs of white space as one space.
pub fn squeeze(text: &str) -> String {
    let text = text.trim_ascii();
    let is_untidy = |[own, next]: [u8x16; 2]| is_unprintable(own) | is(own, b' ') & is(next, b' ');
    if position(text.as_bytes(), 0, [0, 1], is_untidy).is_none() {
        return text.to_owned();
    }
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 record`, `2,048 records`.
pub fn counted(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}

/// `once`, `twice`, `3 times`.
pub fn times(number: usize) -> String {
    match number {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => counted(number, "time"),
    }
}

/// `a, b and c`, with the names after the third only counted.
pub fn listed(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [first @ .., last] if names.len() <= 4 => format!("{} and {last}", first.join(", ")),
        _ => format!(
            "{} and {} more",
            names[..3].join(", "),
            grouped(names.len() - 3)
        ),
    }
}

/// `name:line: cause`, for a mistake at a byte of a file.
pub fn mistake_in(name: &str, text: &str, offset: usize, cause: &str) -> String {
    let line = head(text, offset).matches('\n').count() + 1;
    format!("{name}:{line}: {}", cause.trim_end_matches('\n'))
}

/// `512 bytes`, `16 KiB`, `1.5 GiB`.
pub fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.iter().find(|(unit, _)| bytes >= *unit) {
        Some((unit, name)) if bytes.is_multiple_of(*unit) => format!("{} {name}", bytes / unit),
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / *unit as f64),
        None => format!("{bytes} bytes"),
    }
}

/// A bar of each height, in eighths of a cell.
pub const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// One bar for each count, scaled to the largest. Anything above zero is visible, and no bar
/// touches the row above.
pub fn sparkline(counts: &[u32]) -> String {
    let most = u64::from(counts.iter().copied().max().unwrap_or(0).max(1));
    counts
        .iter()
        .map(|&count| BARS[(u64::from(count) * 6).div_ceil(most) as usize])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_visible() {
        assert_eq!(
            safe_line("a\x1b]0;t\x07\u{9b}\u{202e}\tb\n"),
            r"a\x1b]0;t\x07\u009b\u202e b "
        );
        assert_eq!(safe_lines("a\r\n\tb"), "a\\x0d\n\tb");
    }

    #[test]
    fn clipping_counts_cells() {
        assert_eq!(clip("日本語です", 6), "日本…");
        assert_eq!(clip("short", 5), "short");
        assert_eq!(
            clip_middle("/registry/leases/kube-scheduler", 20),
            "/regist…be-scheduler"
        );
    }
}
