//! What follows the time, the level and the source in a record's row.

use super::summary::{Summary, Tone, hidden_lines, summarise};
use crate::kube::error::{buried_reason, outermost};
use crate::parse::Entry;
use crate::text::counted;

/// The controller unless its name is empty, the summary, and how many lines that leaves out.
pub fn pieces(controller: &str, summary: Summary) -> Vec<(Tone, String)> {
    let mut pieces = Vec::from_iter(controller_piece(controller));
    pieces.extend(summary.pieces);
    pieces.extend(more_lines_piece(summary.more_lines));
    pieces
}

/// Lends the [`pieces`] of a record one by one, which saves keeping them.
pub fn each_piece(entry: &Entry<'_>, mut visit: impl FnMut(Tone, &str)) {
    let facets = entry.outline();
    if let Some((tone, text)) = controller_piece(&facets.controller) {
        visit(tone, &text);
    }
    summarise(entry, facets.duration, &mut visit);
    if let Some((tone, text)) = more_lines_piece(hidden_lines(entry)) {
        visit(tone, &text);
    }
}

fn controller_piece(name: &str) -> Option<(Tone, String)> {
    (!name.is_empty()).then(|| (Tone::Field, ["[", name, "]"].concat()))
}

fn more_lines_piece(lines: usize) -> Option<(Tone, String)> {
    (lines > 0).then(|| (Tone::Field, ["+", &counted(lines, "line")].concat()))
}

/// Moves the reason in a long error ahead of its preamble, for a row that the screen cuts short.
/// A problem's message is taken for its error if it has no other, and still opens with the task.
pub fn put_reason_first(summary: &mut Summary, is_problem: bool) {
    let pieces = &mut summary.pieces;
    let with_tone = |wanted| pieces.iter().position(|(tone, _)| *tone == wanted);
    let message = with_tone(Tone::Message).filter(|_| is_problem);
    let Some(place) = with_tone(Tone::Error).or(message) else {
        return;
    };
    let (tone, text) = &pieces[place];
    let Some(range) = buried_reason(text) else {
        return;
    };
    let preamble = &text[..range.start];
    let task = outermost(preamble).filter(|_| *tone == Tone::Message);
    let wrapping = &preamble[task.map_or(0, |task| task.len() + ": ".len())..];
    let rest = format!("{wrapping}…{}", &text[range.end..]);
    let mut ordered = Vec::from_iter(task.map(|task| (Tone::Message, task.to_owned())));
    ordered.push((Tone::Error, text[range].to_owned()));
    if rest != "…" {
        ordered.push((Tone::Field, rest));
    }
    pieces.splice(place..=place, ordered);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(message: &str, is_problem: bool) -> Vec<String> {
        let mut summary = Summary::default();
        summary.pieces.push((Tone::Message, message.to_owned()));
        put_reason_first(&mut summary, is_problem);
        summary.pieces.into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn the_reason_comes_first_and_the_preamble_is_kept() {
        let preamble = "[core] grpc: addrConn.createTransport failed to connect to \
            {Addr: \"10.0.0.2:2379\", }. Err: connection error: desc = \"transport: \
            Error while dialing: ";
        let reason = "dial tcp 10.0.0.2:2379: connect: connection refused";
        let message = format!("{preamble}{reason}\"");
        assert_eq!(shown(&message, true), [reason, &format!("{preamble}…\"")]);
        assert_eq!(shown(&message, false), [message]);
    }

    #[test]
    fn a_message_still_opens_with_what_failed() {
        let call = "Put \"https://10.0.0.1:6443/apis/coordination.k8s.io/v1/leases/a?timeout=5s\"";
        let message = format!("Failed to update lock: {call}: context deadline exceeded");
        let rest = format!("{call}: …");
        assert_eq!(
            shown(&message, true),
            ["Failed to update lock", "context deadline exceeded", &rest]
        );
    }

    #[test]
    fn a_tail_that_is_no_reason_stays_where_it_is() {
        let message = "No authentication configuration was given, so all requests are anonymous; \
            for more see: the documentation";
        assert_eq!(shown(message, true), [message]);
    }
}
