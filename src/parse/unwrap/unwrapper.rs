//! Unwrapping the lines of one input in order: sections, indented entries and split lines.

use std::borrow::Cow;

use foldhash::HashMap;

use super::clean::clean;
use super::containers::ContainerTable;
use super::labels::Labels;
use super::line::Line;
use super::peeler::Peeler;
use super::respelling::{TELLING_LINES, needs_plain_spaces, with_plain_spaces};
use super::sections::Section;
use super::wrapping::{Wrapper, Wrapping};
use super::{nested, runtimes};
use crate::parse::Format;
use crate::parse::formats::plain::is_rule;
use crate::parse::split::LONGEST_RECORD;
use crate::time::{Stamp, Stamps};

/// A line without its wrappers.
#[derive(Clone, Copy)]
pub struct Unwrapped<'a> {
    pub text: &'a [u8],
    /// False for a piece of a line whose rest is still to come.
    pub is_whole: bool,
    pub number: u32,
    pub wrapping: &'a Wrapping,
}

impl<'a> Unwrapped<'a> {
    #[inline]
    fn new(text: &'a [u8], line: &Line<'_>, wrapping: &'a Wrapping) -> Self {
        Self {
            text,
            is_whole: line.is_whole,
            number: line.number,
            wrapping,
        }
    }
}

/// How the lines of one program's log are wrapped, where each can be peeled without the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steady {
    Bare,
    /// By `kubectl logs --timestamps`.
    Stamped,
    Cri,
}

impl Steady {
    /// The wrapper's time and the end of the line that is its own text. Gives nothing for a line
    /// that needs a closer look.
    #[inline]
    pub fn peel<'a>(
        self,
        line: &'a [u8],
        stamps: &mut Stamps,
    ) -> Option<(Option<Stamp>, &'a [u8])> {
        let is_bare = |text: &[u8]| Format::open(text).is_some_and(|head| head.is_surely_bare());
        let (stamp, text) = match self {
            Self::Bare => return is_bare(line).then_some((None, line)),
            Self::Stamped => {
                runtimes::stamped_line(line, stamps).filter(|(_, text)| is_bare(text))?
            }
            Self::Cri => runtimes::whole_cri_line(line, stamps)
                .filter(|(_, text)| !nested::may_be_logfmt(text) && !Section::is_marked_by(text))?,
        };
        Some((Some(stamp), text))
    }
}

/// One of the two outputs of a container. Each splits its own lines.
#[derive(PartialEq, Eq, Hash)]
struct Output {
    stream: String,
    is_stderr: bool,
}

/// What has come of a line that a runtime split.
struct SplitLine {
    text: Vec<u8>,
    /// These two are its first piece's.
    number: u32,
    wrapping: Wrapping,
}

/// Holds what the earlier lines of an input mean for the next.
#[derive(Default)]
pub struct Unwrapper {
    peeler: Peeler,
    section: Option<Box<Labels>>,
    /// A person has titled the sections, so lines of dashes belong to the titles.
    has_titles: bool,
    containers: ContainerTable,
    last: Wrapping,
    split_lines: HashMap<Output, SplitLine>,
    has_no_break_spaces: bool,
}

impl Unwrapper {
    /// For input whose start was read as bare records.
    pub fn after_bare_records() -> Self {
        Self {
            peeler: Peeler::after_bare_records(),
            ..Self::default()
        }
    }

    #[inline]
    pub fn push(&mut self, line: Line<'_>, out: &mut impl FnMut(Unwrapped<'_>)) {
        match self.peel_like_the_last(&line) {
            Some(text) => out(Unwrapped::new(text, &line, &self.last)),
            None => self.push_any(line, out),
        }
    }

    /// Whether dates such as `03/06/2026` have the day first, if that has been shown.
    pub fn is_day_first(&self) -> Option<bool> {
        self.peeler.is_day_first
    }

    pub fn set_day_first(&mut self, is_day_first: Option<bool>) {
        self.peeler.is_day_first = is_day_first;
    }

    /// Gives up the pieces of lines whose ends never came.
    pub fn finish(&mut self, out: &mut impl FnMut(Unwrapped<'_>)) {
        let mut unfinished: Vec<_> = self.split_lines.drain().map(|(_, line)| line).collect();
        unfinished.sort_by_key(|line| line.number);
        for line in unfinished {
            out(Unwrapped {
                text: &line.text,
                is_whole: true,
                number: line.number,
                wrapping: &line.wrapping,
            });
        }
    }

    /// How the line of this number is wrapped, if it is like the last.
    #[inline]
    pub fn steady(&self, number: u32) -> Option<Steady> {
        let is_in_one_log = number > TELLING_LINES
            && self.last.labels.stream().is_empty()
            && self.last.continuation_indent.is_none()
            && !self.last.is_export
            && self.section.is_none()
            && self.split_lines.is_empty()
            && !self.has_no_break_spaces;
        match self.last.wrapper {
            _ if !is_in_one_log => None,
            None if self.peeler.is_settled() => Some(Steady::Bare),
            Some(Wrapper::Timestamps) if self.peeler.is_settled() => Some(Steady::Stamped),
            Some(Wrapper::Cri) => Some(Steady::Cri),
            _ => None,
        }
    }

    /// The short way: nearly every line of one program's log differs from the last only in its time
    /// and its text.
    #[inline]
    fn peel_like_the_last<'a>(&mut self, line: &Line<'a>) -> Option<&'a [u8]> {
        let steady = self.steady(line.number).filter(|_| !line.is_continuation)?;
        let (stamp, text) = steady.peel(line.text, &mut Stamps::default())?;
        self.last.stamp = stamp;
        Some(text)
    }

    fn push_any(&mut self, line: Line<'_>, out: &mut impl FnMut(Unwrapped<'_>)) {
        self.has_no_break_spaces |= line.number <= TELLING_LINES && needs_plain_spaces(line.text);
        let spaced = if self.has_no_break_spaces {
            Cow::Owned(with_plain_spaces(line.text))
        } else {
            Cow::Borrowed(line.text)
        };
        if line.is_continuation {
            return out(Unwrapped::new(&spaced, &line, &self.last));
        }
        if let Some(text) = self.rest_of_entry(&spaced) {
            return out(Unwrapped::new(text, &line, &self.last));
        }
        let Some(text) = self.peel(&spaced) else {
            return;
        };
        if self.last.is_partial || !self.split_lines.is_empty() {
            return self.join(&text, line.number, out);
        }
        let was_decoded = matches!(text, Cow::Owned(_));
        let mut rest = &*text;
        while let Some((first, after)) = self.split_again(rest, was_decoded) {
            out(Unwrapped {
                is_whole: true,
                ..Unwrapped::new(first, &line, &self.last)
            });
            rest = after;
        }
        out(Unwrapped::new(rest, &line, &self.last));
    }

    /// The journal and `dmesg` indent an entry's further lines, and give them no prefix.
    fn rest_of_entry<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let (indent, text) = line.split_at_checked(self.last.continuation_indent?)?;
        (line.starts_with(b" ") && indent.iter().all(|&byte| byte == b' ')).then_some(text)
    }

    /// The line's own text, or nothing if it only marks a section.
    fn peel<'a>(&mut self, line: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        self.last.clear();
        let text = self.peeler.peel(line, &mut self.last);
        if self.has_no_break_spaces {
            self.last.wrapper.get_or_insert(Wrapper::NoBreakSpaces);
        }
        if let Some(section) = Section::marked_by(&text, &self.containers) {
            self.has_titles |= matches!(section, Section::Title(_));
            self.section = match section {
                Section::Start(labels) | Section::Title(labels) => Some(labels),
                Section::End => None,
            };
            self.peeler.start_section();
            return None;
        }
        if let Some(section) = &self.section {
            self.last.labels.inherit(section);
            if section.title() == ContainerTable::TITLE {
                self.containers.add(&text);
            }
        }
        self.last.labels.name_stream();
        (!self.has_titles || !is_rule(&text)).then_some(text)
    }

    /// Splits unwrapped text that holds more than one line. A JSON string can carry line ends.
    #[inline]
    fn split_again<'a>(&self, text: &'a [u8], was_decoded: bool) -> Option<(&'a [u8], &'a [u8])> {
        if was_decoded {
            let end = memchr::memchr(b'\n', text)?;
            let first = &text[..end];
            Some((first.strip_suffix(b"\r").unwrap_or(first), &text[end + 1..]))
        } else if self.last.wrapper == Some(Wrapper::Timestamps) {
            runtimes::split_at_inner_stamp(text)
        } else {
            None
        }
    }

    fn join(&mut self, text: &[u8], number: u32, out: &mut impl FnMut(Unwrapped<'_>)) {
        let output = Output {
            stream: self.last.labels.stream().to_owned(),
            is_stderr: self.last.is_stderr,
        };
        let mut line = self
            .split_lines
            .remove(&output)
            .unwrap_or_else(|| SplitLine {
                text: Vec::new(),
                number,
                wrapping: self.last.clone(),
            });
        line.text.extend_from_slice(text);
        let is_whole = !self.last.is_partial;
        if !is_whole && line.text.len() < LONGEST_RECORD {
            self.split_lines.insert(output, line);
            return;
        }
        out(Unwrapped {
            text: &clean(&line.text, is_whole),
            is_whole,
            number: line.number,
            wrapping: &line.wrapping,
        });
    }
}
