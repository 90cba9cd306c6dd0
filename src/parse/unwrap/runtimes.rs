//! What container runtimes and kubectl put around a line.

use memchr::memmem;

use super::wrapping::{Wrapper, Wrapping, after_space};
use crate::parse::scan::Members;
use crate::parse::{Format, unescape};
use crate::text::lossy;
use crate::time::{Stamp, Stamps};

/// The time and the text of a CRI line that was not split.
#[inline(always)]
pub fn whole_cri_line<'a>(line: &'a [u8], stamps: &mut Stamps) -> Option<(Stamp, &'a [u8])> {
    let (stamp, length) = stamps.read(line)?;
    let (tags, text) = line[length..].split_first_chunk()?;
    matches!(tags, b" stderr F " | b" stdout F ").then_some((stamp, text))
}

/// The time and the text of a line of `kubectl logs --timestamps`.
#[inline(always)]
pub fn stamped_line<'a>(line: &'a [u8], stamps: &mut Stamps) -> Option<(Stamp, &'a [u8])> {
    let (stamp, length) = stamps.read(line)?;
    Some((stamp, line[length - 1..].strip_prefix(b"Z ")?))
}

/// `2026-03-14T09:30:00.1Z stderr F text`
#[inline]
pub fn cri<'a>(line: &'a [u8], wrapping: &mut Wrapping) -> Option<&'a [u8]> {
    let (stamp, length) = Stamp::read(line)?;
    let (output, rest) = line[length..].split_first_chunk()?;
    if !matches!(output, b" stderr " | b" stdout ") {
        return None;
    }
    let tags = rest.split(|&byte| byte == b' ').next()?;
    if !matches!(tags, [b'F' | b'P'] | [b'F' | b'P', b':', ..]) {
        return None;
    }
    wrapping.is_partial = tags[0] == b'P';
    wrapping.is_stderr = output == b" stderr ";
    wrapping.note(Wrapper::Cri, Some(stamp));
    after_space(&rest[tags.len()..])
}

/// `{"log":"text\n","stream":"stderr","time":"…"}`. With other keys it is a log shipper's.
pub fn docker(line: &[u8], wrapping: &mut Wrapping) -> Option<Vec<u8>> {
    let mut text = None;
    let mut output = None;
    let mut stamp = None;
    for member in Members::new(line, 0) {
        let value = &line[member.value];
        match &line[member.key] {
            b"log" if member.is_string => text = Some(value),
            b"stream" if matches!(value, b"stdout" | b"stderr") => output = Some(value),
            b"time" => stamp = Stamp::read(value).map(|(stamp, _)| stamp),
            b"attrs" => {}
            _ => return None,
        }
    }
    let is_stderr = output? == b"stderr";
    let mut text = unescape(&lossy(text?)).into_owned().into_bytes();
    wrapping.is_partial = text.pop_if(|last| *last == b'\n').is_none();
    wrapping.is_stderr = is_stderr;
    wrapping.note(Wrapper::Docker, stamp);
    Some(text)
}

/// Whether a text may hold a piece of a line that CRI or Docker split. It errs toward yes.
pub fn may_hold_split_lines(text: &[u8]) -> bool {
    let is_cri_tag = |at: usize| {
        let (before, after) = (&text[..at], &text[at + " P".len()..]);
        matches!(after.first(), Some(b' ' | b':'))
            && (before.ends_with(b"stderr") || before.ends_with(b"stdout"))
    };
    memmem::find_iter(text, " P").any(is_cri_tag) || memmem::find(text, br#"{"log""#).is_some()
}

/// `[pod/web-0/app] text`
pub fn kubectl_prefix<'a>(line: &'a [u8], wrapping: &mut Wrapping) -> Option<&'a [u8]> {
    let rest = line.strip_prefix(b"[pod/")?;
    let length = rest.iter().position(|&byte| matches!(byte, b']' | b' '))?;
    let text = after_space(rest[length..].strip_prefix(b"]")?)?;
    wrapping.labels.set_container_path(&rest[..length]);
    wrapping.note(Wrapper::KubectlPrefix, None);
    Some(text)
}

/// Splits a line at a timestamp inside it that a head follows.
///
/// The kubelet stamps each write, so a line that was written in parts has stamps inside it.
pub fn split_at_inner_stamp(text: &[u8]) -> Option<(&[u8], &[u8])> {
    const STAMP: usize = "2021-08-03T09:45:19.861139627Z ".len();
    if Format::is_header(text) {
        return None;
    }
    memmem::find_iter(text, b"Z ").find_map(|zone| {
        let (before, rest) = text.split_at((zone + 2).checked_sub(STAMP)?);
        let (_, length) = Stamp::read(rest).filter(|_| !before.is_empty())?;
        let after = &rest[STAMP..];
        (length == STAMP - 1 && Format::is_header(after)).then_some((before, after))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_runtimes_own_marks_suggest_split_lines() {
        for (text, is_split) in [
            ("2026-03-14T09:30:00.1Z stderr P I0314", true),
            ("ClusterIP a\n2026-03-14T09:30:00.1Z stdout P:x I0314", true),
            (r#"{"log":"I0314","stream":"stderr"}"#, true),
            (
                "2026-03-14T09:30:00.1Z stderr F Starting ClusterIP allocator",
                false,
            ),
            (r#"{"logger":"raft"}"#, false),
        ] {
            assert_eq!(may_hold_split_lines(text.as_bytes()), is_split, "{text}");
        }
    }
}
