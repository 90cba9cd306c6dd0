//! `ktrail etcd`.

use std::collections::BTreeMap;
use std::io;

use anyhow::Result;
use serde_json::{Value, json};

use crate::analysis::etcd::{self, Event, Latency, SlowRequest, Spread};
use crate::analysis::health;
use crate::analysis::raft::{self, Period, PeriodKind};
use crate::analysis::{Scope, side_by_side};
use crate::cli::Outcome;
use crate::cli::args::Output;
use crate::cli::printer::{DIM, PLAIN, Printer, RED, Style, YELLOW};
use crate::export::time_json;
use crate::model::{RecordId, Snapshot};
use crate::present::etcd as words;
use crate::present::health::Tone;
use crate::present::raft as history_words;
use crate::text::grouped;
use crate::time::Nanos;
use crate::time::duration::{millis, show};

/// The text is a summary. JSON has every request.
const LISTED: usize = 10;
const LISTED_PERIODS: usize = 30;

/// What one object of the JSON output is about.
#[derive(Clone, Copy)]
enum Work<'a> {
    Request(SlowRequest<'a>),
    Event(&'a Event),
    Period(&'a Period),
}

pub fn print(scope: &Scope, output: Output, printer: &mut Printer) -> Result<Outcome> {
    etcd::scan(scope)?;
    let history = || raft::history(scope, &health::programs(scope)?);
    let latency = || match output {
        Output::Json => etcd::latency(scope),
        Output::Text => etcd::summary(scope),
    };
    let (latency, history) = side_by_side(latency, history);
    let latency = latency?;
    let history = history?;
    match output {
        _ if latency.members.is_empty() && history.is_empty() => {
            return super::nothing(scope, words::WHY_EMPTY);
        }
        Output::Json => print_json(&scope.snapshot, &latency, &history, printer)?,
        Output::Text => {
            print_history(&history, printer)?;
            print_text(&latency, printer)?;
        }
    }
    Ok(Outcome::Success)
}

fn print_json(
    snapshot: &Snapshot,
    latency: &Latency,
    history: &[Period],
    printer: &mut Printer,
) -> io::Result<()> {
    let requests = latency.requests.in_order().into_iter().map(Work::Request);
    let mut all: Vec<_> = requests
        .chain(latency.events.iter().map(Work::Event))
        .chain(history.iter().map(Work::Period))
        .collect();
    all.sort_by_key(|work| match work {
        Work::Request(request) => request.start(),
        Work::Event(event) => event.start,
        Work::Period(period) => period.start,
    });
    printer.json(
        all.into_iter()
            .map(|work| work_json(snapshot, latency, work)),
    )
}

fn work_json(snapshot: &Snapshot, latency: &Latency, work: Work<'_>) -> Value {
    let (mut object, records): (Value, Vec<RecordId>) = match work {
        Work::Request(request) => {
            let key = latency.key(request);
            (
                request_json(request, key),
                latency.requests.records(request).collect(),
            )
        }
        Work::Event(event) => (event_json(event), event.records.clone()),
        Work::Period(period) => (period_json(period), Vec::from_iter(period.record)),
    };
    let source = records.first().map(|lead| lead.source);
    let own = records.iter().filter(|id| Some(id.source) == source);
    let positions = own.filter_map(|&id| snapshot.locate(id));
    let mut lines: Vec<u32> = positions
        .map(|at| snapshot.parts[at.part].line(at.index))
        .collect();
    lines.sort_unstable();
    let (member, node) = match work {
        Work::Period(period) => {
            let member = period.member.as_ref();
            member.map(|member| (&member.name, &member.node)).unzip()
        }
        _ => {
            let logger = latency.member(records[0]);
            (Some(&logger.name), Some(&logger.node))
        }
    };
    object["source"] = source.map(|id| snapshot.source_name(id)).into();
    object["node"] = json!(node);
    object["lines"] = lines.into();
    object["member"] = json!(member);
    object["term"] = work.term().into();
    object["detail"] = match work {
        Work::Request(_) => Value::Null,
        Work::Event(event) => words::event(snapshot, event).into(),
        Work::Period(period) => history_words::detail(period).into(),
    };
    object
}

impl Work<'_> {
    fn term(self) -> Option<u32> {
        match self {
            Self::Event(event) => event.election.map(|election| election.term),
            Self::Period(Period {
                kind: PeriodKind::Term { number, .. },
                ..
            }) => Some(*number),
            _ => None,
        }
    }
}

fn period_json(period: &Period) -> Value {
    json!({
        "type": period.kind.name(),
        "time": time_json(period.start),
        "duration_ms": period.length().map(millis),
        "op": null,
        "key": null,
    })
}

fn request_json(request: SlowRequest<'_>, key: Option<String>) -> Value {
    json!({
        "type": "request",
        "time": time_json(request.start()),
        "duration_ms": millis(request.duration()),
        "op": request.operation().name(),
        "key": key,
    })
}

fn event_json(event: &Event) -> Value {
    json!({
        "type": event.kind.name(),
        "time": time_json(event.start),
        "duration_ms": event.duration.map(millis),
        "op": null,
        "key": null,
    })
}

fn print_text(latency: &Latency, printer: &mut Printer) -> io::Result<()> {
    let mut rows = vec![
        spread_row("all", &latency.all),
        spread_row("reads", &latency.reads),
        spread_row("writes", &latency.writes),
    ];
    if latency.members.len() > 1 {
        for (member, spread) in latency.members.iter().zip(latency.member_spreads()) {
            rows.push(spread_row(&member.name, &spread));
        }
    }
    printer.table(
        [">COUNT", ">P50", ">P99", ">MAX", "LOGGED SLOW REQUESTS"],
        rows,
    )?;
    let caveat = "etcd logs only slow requests, so these are not percentiles of all its traffic.";
    printer.line(&[(DIM, caveat)])?;
    if !latency.requests.is_empty() {
        print_slowest(latency, printer)?;
        print_prefixes(latency, printer)?;
    }
    if !latency.events.is_empty() {
        print_events(latency, printer)?;
    }
    Ok(())
}

fn spread_row(name: &str, spread: &Spread) -> [(Style, String); 5] {
    let time = |time| or_dash((spread.count > 0).then_some(time));
    [
        (PLAIN, grouped(spread.count)),
        (PLAIN, time(spread.p50)),
        (PLAIN, time(spread.p99)),
        (YELLOW, time(spread.longest)),
        (PLAIN, name.to_owned()),
    ]
}

fn or_dash(duration: Option<Nanos>) -> String {
    duration.map_or_else(|| "-".to_owned(), show)
}

fn print_slowest(latency: &Latency, printer: &mut Printer) -> io::Result<()> {
    let mut rows = Vec::new();
    for &place in latency.slowest.iter().take(LISTED) {
        let request = latency.requests.at(place);
        let key = latency.key(request);
        rows.push([
            (YELLOW, show(request.duration())),
            (DIM, printer.painter.time(request.start())),
            (PLAIN, latency.member(request.lead()).name.clone()),
            (PLAIN, request.operation().name().to_owned()),
            (PLAIN, words::key(key.as_deref()).to_owned()),
        ]);
    }
    printer.line(&[])?;
    printer.table([">TOOK", "STARTED", "MEMBER", "OP", "SLOWEST KEYS"], rows)
}

fn print_prefixes(latency: &Latency, printer: &mut Printer) -> io::Result<()> {
    let listed = latency.prefixes.iter().take(LISTED);
    let rows = listed.map(|prefix| spread_row(words::key(prefix.text.as_deref()), &prefix.spread));
    printer.line(&[])?;
    printer.table(
        [">COUNT", ">P50", ">P99", ">MAX", "PREFIXES, BY TOTAL TIME"],
        rows,
    )
}

/// A row for each kind of event on each member. An election is no one member's.
fn print_events(latency: &Latency, printer: &mut Printer) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<&Event>>::new();
    for event in &latency.events {
        let member = match event.election {
            Some(_) => "-",
            None => &latency.member(event.lead()).name,
        };
        groups.entry((event.kind, member)).or_default().push(event);
    }
    let rows = groups.into_iter().map(|((kind, member), events)| {
        let longest = events.iter().filter_map(|event| event.duration).max();
        [
            (PLAIN, grouped(events.len())),
            (YELLOW, or_dash(longest)),
            (PLAIN, member.to_owned()),
            (PLAIN, words::event_kind(kind).to_owned()),
        ]
    });
    printer.line(&[])?;
    printer.table([">COUNT", ">MAX", "MEMBER", "EVENTS"], rows)
}

fn print_history(history: &[Period], printer: &mut Printer) -> io::Result<()> {
    if history.is_empty() {
        return Ok(());
    }
    let left_out = history.len().saturating_sub(LISTED_PERIODS);
    let mut rows = Vec::new();
    for period in &history[left_out..] {
        let style = match history_words::tone(period) {
            Tone::Bad => RED,
            Tone::Wary => YELLOW,
            _ => PLAIN,
        };
        rows.push([
            (DIM, printer.painter.time(period.start)),
            (PLAIN, history_words::length(period)),
            (style, history_words::period(period)),
        ]);
    }
    printer.table(["FROM", ">FOR", &history_words::TITLE.to_uppercase()], rows)?;
    if left_out > 0 {
        let note = format!("-o json has the {} before these too.", grouped(left_out));
        printer.line(&[(DIM, &note)])?;
    }
    printer.line(&[])
}
