//! `ktrail stats` and `ktrail requests`: records, or API requests, in groups.

use std::io::Write;

use anyhow::Result;
use serde_json::{Map, Value, json};
use unicode_width::UnicodeWidthStr;

use crate::analysis::Scope;
use crate::analysis::groups::{self, Group, Grouping, Population, Table, Unit};
use crate::analysis::requests::{BY_AGENT, BY_USER, has_audit_events};
use crate::cli::args::{Output, RequestArguments, StatsArguments};
use crate::cli::outcome::Outcome;
use crate::cli::printer::{CYAN, Cell, DIM, PLAIN, Printer, RED, YELLOW, count, warn};
use crate::export::time_json;
use crate::present::groups as wording;
use crate::present::table::{ACTIVITY, COUNT, ERRORS};
use crate::query::Fields;
use crate::text::{clip_middle, grouped, pad, safe_line, sparkline};
use crate::time::duration::millis;

const BAR_CELLS: usize = 12;
/// Of each value but the last.
const WIDEST_VALUE: usize = 60;
/// A terminal that is narrower gets shorter sparklines and bars.
const WIDE: usize = 130;

pub fn stats(scope: &Scope, arguments: &StatsArguments, printer: &mut Printer) -> Result<Outcome> {
    let output = printer.choose(arguments.common.output);
    print(scope, Unit::Record, arguments.by.clone(), output, printer)
}

pub fn requests(
    scope: &Scope,
    arguments: &RequestArguments,
    printer: &mut Printer,
) -> Result<Outcome> {
    let output = printer.choose(arguments.common.output);
    // A program gets the same keys whatever the logs hold.
    let usual = if output == Output::Json || has_audit_events(&scope.snapshot) {
        BY_USER
    } else {
        BY_AGENT
    };
    let fields = arguments.by.clone().unwrap_or(Fields::named(&[usual]));
    print(scope, Unit::Request, fields, output, printer)
}

fn print(
    scope: &Scope,
    unit: Unit,
    fields: Fields,
    output: Output,
    printer: &mut Printer,
) -> Result<Outcome> {
    let table = groups::table(scope, &Population::all(unit), &Grouping::new(fields))?;
    match (output, unit) {
        _ if table.groups.is_empty() => return super::nothing(scope, &wording::why_empty(&table)),
        (Output::Json, _) => printer.json(table.groups.iter().map(|one| as_json(&table, one)))?,
        (Output::Text, Unit::Record) => print_stats(&table, printer)?,
        (Output::Text, Unit::Request) => print_requests(&table, printer)?,
    }
    printer.out.flush()?;
    for caveat in wording::caveats(&table) {
        warn(caveat);
    }
    Ok(Outcome::Success)
}

fn as_json(table: &Table, group: &Group) -> Value {
    let mut by = Map::new();
    for (field, value) in table.fields.all().iter().zip(&group.values) {
        let text = value.as_deref();
        let number = text.filter(|_| field.key.is_number());
        let number = number.and_then(|text| text.parse().ok()).map(Value::Number);
        by.insert(field.name.clone(), number.unwrap_or(text.into()));
    }
    let latency = &group.latency;
    let in_millis = |time| (latency.count > 0).then(|| millis(time));
    let (first, last) = group.span.unzip();
    let rounded = |rate: f64| (rate * 100.0).round() / 100.0;
    match table.unit {
        Unit::Record => json!({
            "by": by,
            "count": group.count,
            "errors": group.errors,
            "p50_ms": in_millis(latency.p50),
            "p99_ms": in_millis(latency.p99),
            "max_ms": in_millis(latency.longest),
            "first": time_json(first),
            "last": time_json(last),
        }),
        Unit::Request => json!({
            "by": by,
            "requests": group.count,
            "failed": group.errors,
            "throttled": group.throttled,
            "denied": group.denied,
            "p50_ms": in_millis(latency.p50),
            "p99_ms": in_millis(latency.p99),
            "max_ms": in_millis(latency.longest),
            "jumped": time_json(group.jump.map(|jump| jump.time)),
            "rate_before": group.jump.map(|jump| rounded(jump.rate_before)),
            "rate_after": group.jump.map(|jump| rounded(jump.rate_after)),
        }),
    }
}

/// The fields' names and each group's values, lined up as the last column of a table.
struct ValueColumns {
    /// Of each field but the last.
    widths: Vec<usize>,
}

impl ValueColumns {
    fn new(table: &Table) -> Self {
        let fields = table.fields.all();
        let mut widths = Vec::new();
        for (at, field) in fields[..fields.len() - 1].iter().enumerate() {
            let values = table.groups.iter().map(|group| &group.values[at]);
            let texts = values.map(wording::value).chain([field.name.as_str()]);
            let widest = texts.map(|text| safe_line(text).width()).max();
            widths.push(widest.unwrap_or(0).min(WIDEST_VALUE));
        }
        Self { widths }
    }

    fn line<'a>(&self, texts: impl Iterator<Item = &'a str>) -> String {
        let cell = |(at, text)| match self.widths.get(at) {
            Some(&width) => pad(&clip_middle(&safe_line(text), width), width + 2),
            None => safe_line(text).into_owned(),
        };
        texts.enumerate().map(cell).collect()
    }

    fn heading(&self, table: &Table) -> String {
        let names = table.fields.all().iter().map(|field| field.name.as_str());
        self.line(names).to_ascii_uppercase()
    }

    fn cell(&self, group: &Group) -> Cell {
        let is_known = group.values.iter().any(Option::is_some);
        let text = self.line(group.values.iter().map(wording::value));
        (if is_known { PLAIN } else { DIM }, text)
    }
}

fn is_narrow(printer: &Printer) -> bool {
    printer.width.is_some_and(|width| width < WIDE)
}

fn print_stats(table: &Table, printer: &mut Printer) -> Result<()> {
    use wording::{MAX, P50, P99};

    let values = ValueColumns::new(table);
    let bar_cells = BAR_CELLS / if is_narrow(printer) { 2 } else { 1 };
    let rows = table.groups.iter().map(|group| {
        let [p50, p99, longest] = wording::latencies(group);
        let bar = "━".repeat((group.count * bar_cells).div_ceil(table.groups[0].count));
        [
            (PLAIN, grouped(group.count)),
            (CYAN, bar),
            count(RED, group.errors),
            (PLAIN, p50),
            (PLAIN, p99),
            (PLAIN, longest),
            values.cell(group),
        ]
    });
    let headings = [COUNT, "", ERRORS, P50, P99, MAX, &values.heading(table)];
    Ok(printer.table(headings, rows)?)
}

fn print_requests(table: &Table, printer: &mut Printer) -> Result<()> {
    use wording::{DENIED, FAILED, JUMP_MARK, P50, P99, REQUESTS, THROTTLED};

    let values = ValueColumns::new(table);
    let columns_per_bar = if is_narrow(printer) { 3 } else { 1 };
    let rows = table.groups.iter().map(|group| {
        let [p50, p99, _] = wording::latencies(group);
        let bars = group.activity.chunks(columns_per_bar);
        let bars = bars.map(|columns| columns.iter().map(|counts| counts.records).sum());
        let rate = sparkline(&bars.collect::<Vec<u32>>());
        [
            (PLAIN, grouped(group.count)),
            match group.jump {
                Some(_) => (YELLOW, format!("{rate} {JUMP_MARK}")),
                None => (CYAN, rate),
            },
            count(RED, group.errors),
            count(YELLOW, group.throttled),
            count(YELLOW, group.denied),
            (PLAIN, p50),
            (PLAIN, p99),
            values.cell(group),
        ]
    });
    let fields = values.heading(table);
    let headings = [
        REQUESTS, ACTIVITY, FAILED, THROTTLED, DENIED, P50, P99, &fields,
    ];
    printer.table(headings, rows)?;

    let painter = printer.painter.clone();
    let jumps = table.groups.iter().filter_map(|one| Some((one, one.jump?)));
    for (number, (group, jump)) in jumps.enumerate() {
        if number == 0 {
            printer.line(&[])?;
        }
        let label = wording::label(&group.values);
        let rise = wording::jump(&jump, |time| painter.time(time));
        let text = format!(" {label} jumped {rise}");
        printer.line(&[(YELLOW, JUMP_MARK), (PLAIN, &text)])?;
    }
    Ok(())
}
