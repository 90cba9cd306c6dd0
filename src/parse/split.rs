//! Finding where records start and end.
//!
//! A record's extent depends only on the text from its start to the end of the line after it, or to
//! [`LOOKAHEAD`] bytes past its end if that is nearer. That is what lets chunks be parsed apart and
//! give the same records.

use memchr::{memchr, memrchr};
use wide::u8x16;

use super::formats::{json, plain};
use super::pairs::collapsed_block_end;
use super::scan::{brackets_end, string_end};
use super::{Format, Head, stack};
use crate::bytes::{find, find_back, is, position};

/// A longer record is cut into pieces of this size, and the later pieces are kept as plain text.
pub const LONGEST_RECORD: usize = 16 << 20;
pub const LOOKAHEAD: usize = 16 << 10;
const SIGN_OFFSETS: [usize; 3] = [0, 1, 3];
/// It lies past a klog head's colons, and before its message.
const KLOG_CLOCK_END: usize = "I0314 09:27:00.0".len();

/// One record of a text: its head and its bounds.
pub struct Found<'a> {
    pub head: Head<'a>,
    pub start: usize,
    /// Where the next record starts, so trailing white space is included.
    pub end: usize,
    pub line_ends: u32,
    /// Cut at [`LONGEST_RECORD`].
    pub is_cut: bool,
}

/// The records of a text, from a position at which one starts. The last one ends with the text.
pub struct Records<'a> {
    text: &'a [u8],
    at: usize,
    line_end: usize,
    /// The line at `at` has no [`sign_of_a_head`] after its first [`KLOG_CLOCK_END`] bytes.
    is_signless: bool,
    next_head: Option<Head<'a>>,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], from: usize) -> Self {
        Self {
            text,
            at: from,
            line_end: end_of_line(text, from),
            is_signless: false,
            next_head: None,
        }
    }

    /// Whether more text could not move the end of the record that was returned last.
    pub fn is_settled(&self) -> bool {
        self.line_end < self.text.len() || self.at + LOOKAHEAD <= self.text.len()
    }

    /// Moves to the last header line that starts by `position`, and gives what was passed over as
    /// one plain record.
    pub fn skip_toward(&mut self, position: usize) -> Option<Found<'a>> {
        let text = self.text;
        let start = self.at;
        let mut line_starts =
            memchr::memrchr_iter(b'\n', text.get(start..position)?).map(|end| start + end + 1);
        let end =
            line_starts.find(|&line| Format::is_header(&text[line..end_of_line(text, line)]))?;
        *self = Self::new(text, end);
        Some(Found {
            head: plain::head(),
            start,
            end,
            line_ends: 0,
            is_cut: false,
        })
    }

    /// Moves over the lines that continue the record at `start`, and counts the line ends passed.
    #[inline(always)]
    fn take_lines(&mut self, start: usize, head: &Head<'_>, limit: usize) -> u32 {
        let text = self.text;
        let format = head.format;
        let may_need_signs = format == Format::Klog && head.may_be_collapsed;
        let mut line_ends = 0;
        while self.line_end < limit {
            self.at = self.line_end + 1;
            (self.line_end, self.is_signless) = match may_need_signs {
                true => end_of_signless_line(text, self.at),
                false => (end_of_line(text, self.at), false),
            };
            line_ends += 1;
            let line = &text[self.at..self.line_end];
            if line.first().is_none_or(u8::is_ascii_whitespace) {
                if !is_preflight_result(&text[start..self.at], format, line_ends, line) {
                    continue;
                }
                self.next_head = Some(plain::head_for(line));
                return line_ends;
            }
            self.next_head = Format::open(line);
            let record = &text[start..self.at];
            let continues = match self.next_head.as_ref().map(|head| head.format) {
                Some(Format::Panic) if format == Format::Panic => true,
                Some(Format::Panic) => {
                    stack::is_goroutine_line(line) && format.continues(record, line)
                }
                Some(_) => false,
                None => format.continues(record, line),
            };
            if !continues {
                self.next_head.get_or_insert_with(|| plain::head_for(line));
                return line_ends;
            }
            self.next_head = None;
        }
        // The text or the allowed length ran out. Cut after a whole line if there is one.
        if limit < text.len() && line_ends > 0 {
            return line_ends;
        }
        self.at = limit;
        while self.at < text.len() && self.at > limit - 3 && text[self.at] & 0xc0 == 0x80 {
            self.at -= 1;
        }
        line_ends
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Found<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Found<'a>> {
        let text = self.text;
        let start = self.at;
        if start >= text.len() {
            return None;
        }
        let limit = text.len().min(start + LONGEST_RECORD);
        let line = &text[start..self.line_end.min(limit)];
        let mut head = match self.next_head.take() {
            Some(head) => head,
            None => head_of(line),
        };
        let is_alone = self.is_signless && head.format == Format::Klog;
        if head.may_be_collapsed
            && !is_alone
            && let Some(length) = length_within_line(&text[start..self.line_end], line.len(), &head)
        {
            self.at = start + length;
            return Some(Found {
                head,
                start,
                end: self.at,
                line_ends: 0,
                is_cut: false,
            });
        }
        let line_ends = self.take_lines(start, &head, limit);
        if line == b"{" {
            head = json::open(&text[start..self.at])
                .filter(|head| head.stamp.is_some())
                .unwrap_or(head);
        }
        let is_cut = self.next_head.is_none() && self.at < text.len();
        Some(Found {
            head,
            start,
            end: self.at,
            line_ends,
            is_cut,
        })
    }
}

#[inline(never)]
fn head_of(line: &[u8]) -> Head<'_> {
    Format::open(line).unwrap_or_else(|| plain::head_for(line))
}

/// kubeadm indents the results of its checks, though each is a record. `line` would be the record's
/// line of this index.
#[inline]
fn is_preflight_result(record: &[u8], format: Format, index: u32, line: &[u8]) -> bool {
    let may_precede_one = match format {
        Format::Plain => true,
        Format::Klog => index == 1 && !record.ends_with(b"=<\n"),
        _ => false,
    };
    may_precede_one && plain::preflight_level(line).is_some()
}

#[inline(always)]
fn end_of_line(text: &[u8], from: usize) -> usize {
    const SHORT_LINE: usize = 192;
    let near = text.len().min(from + SHORT_LINE);
    find(&text[..near], from, b'\n')
        .or_else(|| Some(near + memchr(b'\n', &text[near..])?))
        .unwrap_or(text.len())
}

/// The end of a line, and whether it is known to have no sign after a klog record's clock. One
/// search for both is quicker than two.
#[inline(always)]
fn end_of_signless_line(text: &[u8], from: usize) -> (usize, bool) {
    let after_clock = text.len().min(from + KLOG_CLOCK_END);
    if let Some(end) = find(&text[..after_clock], from, b'\n') {
        return (end, true);
    }
    let test = |blocks: [u8x16; 3]| is(blocks[0], b'\n') | is_a_sign(blocks);
    match position(text, after_clock, SIGN_OFFSETS, test) {
        Some(end) if text[end] == b'\n' => (end, true),
        sign => (end_of_line(text, sign.unwrap_or(after_clock)), false),
    }
}

/// Where the next record starts, if it shares the line with the first and starts before `limit`.
#[inline(always)]
fn length_within_line(line: &[u8], limit: usize, head: &Head<'_>) -> Option<usize> {
    if matches!(head.format, Format::Json | Format::Audit) {
        return after_object(line, limit);
    }
    let sign = sign_of_a_head(&line[..limit], head.body.saturating_sub(1))?;
    next_unquoted_head(line, limit, head.body, sign)
}

#[inline(never)]
fn next_unquoted_head(line: &[u8], limit: usize, body: usize, sign: usize) -> Option<usize> {
    // A head's sign comes within its first two words.
    let mut from = body.max(1).max(sign.saturating_sub(100));
    let mut unquoted_from = body;
    loop {
        let start = next_collapsed_head(line, from, limit)?;
        match quoting_at(line, unquoted_from, start) {
            Some(end) => {
                from = end;
                unquoted_from = end;
            }
            None => return Some(start),
        }
    }
}

fn after_object(line: &[u8], limit: usize) -> Option<usize> {
    // Most lines hold one object, and a search for `} ` shows it faster than reading the object
    // does.
    position(&line[..limit], 0, [0, 1], |[brace, space]| {
        is(brace, b'}') & is(space, b' ')
    })?;
    let end = brackets_end(&line[..limit], 0)?;
    let start = end
        + line[end..limit]
            .iter()
            .take_while(|byte| byte.is_ascii_whitespace())
            .count();
    (start > end && start < limit).then_some(start)
}

#[inline(always)]
fn sign_of_a_head(line: &[u8], from: usize) -> Option<usize> {
    position(line, from, SIGN_OFFSETS, is_a_sign)
}

/// Every head has a clock, or opens an object, or is a float with an exponent.
#[inline(always)]
fn is_a_sign([a, b, d]: [u8x16; 3]) -> u8x16 {
    (is(a, b':') & is(d, b':')) | (is(a, b' ') & is(b, b'{')) | (is(a, b'e') & is(b, b'+'))
}

/// The next complete head that follows a space, from `from` and before `limit`.
fn next_collapsed_head(line: &[u8], from: usize, limit: usize) -> Option<usize> {
    let mut at = from - 1;
    loop {
        at = sign_of_a_head(&line[..limit], at)?;
        let word_start = |before: usize| {
            let window = before.saturating_sub(48);
            find_back(&line[window..], before - window, b' ').map(|space| window + space + 1)
        };
        let own = word_start(at + 1);
        let previous = own
            .filter(|_| line[at] == b':')
            .and_then(|own| word_start(own - 1));
        let is_head = |&start: &usize| {
            start >= from && opens_mid_line(&line[start..line.len().min(start + LOOKAHEAD)])
        };
        if let Some(start) = previous.filter(is_head).or_else(|| own.filter(is_head)) {
            return Some(start);
        }
        at += 1;
    }
}

fn opens_mid_line(text: &[u8]) -> bool {
    let object_starts: [&[u8]; 7] = [
        br#"{"level":""#,
        br#"{"ts":"#,
        br#"{"time":""#,
        br#"{"timestamp":""#,
        br#"{"severity":""#,
        br#"{"L":""#,
        br#"{"kind":"Event","apiVersion":"audit"#,
    ];
    let could_open = match text {
        [b'{', ..] => object_starts.iter().any(|start| text.starts_with(start)),
        // No format starts with a clock.
        [_, _, b':', ..] => false,
        _ => true,
    };
    if !could_open {
        return false;
    }
    Format::open(text)
        .is_some_and(|head| head.may_be_collapsed && head.stamp.is_some() && head.level.is_some())
}

/// If `position` lies inside a quoted string or a `key=<` block, where that ends.
///
/// A stray quote must not swallow the records after it, so a string counts only if its end looks
/// like an end.
fn quoting_at(line: &[u8], mut from: usize, position: usize) -> Option<usize> {
    let line = &line[..line.len().min(position + LOOKAHEAD)];
    while let Some(found) = memchr::memchr2(b'"', b'<', line.get(from..position)?) {
        let opening = from + found;
        let end = if line[opening] == b'"' {
            string_end(line, opening + 1)? + 1
        } else if opening > 0 && line[opening - 1] == b'=' && line[opening + 1] == b' ' {
            opening + collapsed_block_end(&line[opening..])? + 2
        } else {
            opening + 1
        };
        if end > position {
            let opens_well = opening == 0 || !line[opening - 1].is_ascii_alphanumeric();
            let closes_well = line.get(end).is_none_or(|next| b" ,})]:;.".contains(next))
                && line[end - 2] != b'=';
            return (opens_well && closes_well).then_some(end);
        }
        from = end;
    }
    None
}

/// A likely start of a record at or after `from`, for a worker that does not know what came before.
pub fn guess_start(text: &[u8], from: usize, limit: usize) -> Option<usize> {
    let line_starts = || memchr::memchr_iter(b'\n', &text[from - 1..limit - 1]).map(|at| from + at);
    let first_line_end = line_starts().next().map_or(text.len(), |start| start - 1);
    if first_line_end > from + LOOKAHEAD
        && let Some(start) = next_collapsed_head(
            &text[..first_line_end],
            from,
            first_line_end.min(limit + 64),
        )
    {
        return Some(start).filter(|&start| start < limit);
    }
    let header =
        line_starts().find(|&start| Format::is_header(&text[start..end_of_line(text, start)]));
    header.or_else(|| line_starts().find(|&start| !text[start].is_ascii_whitespace()))
}

/// The start of the last record that more text cannot change the start of. The text starts with a
/// record.
pub fn last_settled_start(text: &[u8]) -> usize {
    const LINES_TRIED: usize = 200;
    let mut end = memrchr(b'\n', text)
        .filter(|end| text.len() - end < LOOKAHEAD)
        .unwrap_or(0);
    for _ in 0..LINES_TRIED {
        let Some(previous) = memrchr(b'\n', &text[..end]) else {
            break;
        };
        if Format::is_header(&text[previous + 1..end]) {
            return previous + 1;
        }
        end = previous;
    }
    let mut records = Records::new(text, 0);
    let mut start = 0;
    while let Some(record) = records
        .next()
        .filter(|record| record.end < text.len() && records.is_settled())
    {
        start = record.end;
    }
    start
}

/// Whether a record shows that more of it is on its way: a trace without its end, or an open block.
pub fn looks_unfinished(record: &str, format: Format) -> bool {
    match format {
        Format::Klog if record.contains("] Trace[") => !record.ends_with(" END"),
        Format::Klog => record.rfind("=<").is_some_and(|block| {
            matches!(record.as_bytes().get(block + 2), None | Some(b'\n'))
                && !record[block..].contains("\n >")
        }),
        Format::Zap => record
            .rsplit_once('\n')
            .is_some_and(|(_, last)| !last.contains([' ', '\t'])),
        Format::Panic => true,
        _ => false,
    }
}
