//! Inputs past the limits: results stay exact, and do not depend on how the text was cut up.

use std::sync::Arc;

use super::baseline::Baseline;
use super::diff::{Amount, Change, Subject, differences};
use super::findings::{Report, diagnose};
use super::folds::Folded;
use super::patterns::{self, Form, Pattern};
use super::shapes::MOST_LISTED;
use super::signatures::Signatures;
use super::testing::{etcd_apply, etcd_write, klog, scope, zap};
use super::{Analyst, controllers, etcd, values};
use crate::loader::Options;
use crate::loader::testing::{load, load_with, options};
use crate::model::{Cancel, Snapshot};
use crate::present;
use crate::query::{Query, Selector};
use crate::time::{MILLI, Zone};

const MANY: usize = MOST_LISTED + 1000;

/// Letters, since a pattern masks numbers.
fn word(number: usize) -> String {
    let as_letter = |digit: u8| char::from(digit - b'0' + b'k');
    number.to_string().bytes().map(as_letter).collect()
}

fn different(numbers: std::ops::Range<usize>) -> String {
    let error = |number| klog(number as i64, &format!("E a.go:1] saw {}", word(number)));
    numbers.map(error).collect()
}

fn late_error(times: usize) -> String {
    klog(20_000, "E b.go:1] gadget is full").repeat(times)
}

fn in_small_chunks(log: &str) -> Arc<Snapshot> {
    let options = Options {
        chunk_size: 3000,
        ..options()
    };
    load_with(&[("log", log.as_bytes())], options)
}

fn patterns_of(snapshot: &Arc<Snapshot>, rarest_first: bool) -> Vec<Pattern> {
    patterns::patterns(&scope(snapshot, ""), rarest_first).unwrap()
}

#[test]
fn past_the_limit_the_commonest_patterns_are_listed_and_the_rest_counted() {
    let log = different(0..MANY) + &late_error(300);
    let snapshot = load(&[("log", &log)]);
    let all = patterns_of(&snapshot, false);
    assert_eq!(all.len(), MOST_LISTED + 1);
    assert_eq!(all[0].form, Form::Unlisted(1001));
    assert_eq!(all[0].count, 1001);
    assert_eq!(present::patterns::text(&all[1].form), "gadget is full");
    assert_eq!(all[1].count, 300);
    let unlisted = patterns::records(&scope(&snapshot, ""), all[0].key).unwrap();
    assert_eq!(unlisted.selection.count, 1001);
    assert_eq!(patterns_of(&in_small_chunks(&log), false), all);

    let rarest = patterns_of(&snapshot, true);
    assert!(rarest[..MOST_LISTED].iter().all(|one| one.count == 1));
    assert_eq!(rarest[MOST_LISTED].count, 1300);
}

#[test]
fn diff_compares_every_shape() {
    let common = different(0..MANY);
    let good = scope(&load(&[("log", &common)]), "");
    let changes = |log: &str| differences(&good, &scope(&in_small_chunks(log), "")).unwrap();
    assert!(changes(&common).is_empty());

    let one = changes(&(common.clone() + &late_error(1)));
    assert_eq!(one.len(), 1);
    assert_eq!(present::diff::subject(&one[0].subject), "gadget is full");

    let many = changes(&(different(0..2 * MANY) + &late_error(2)));
    assert!(many.iter().all(|one| one.change == Change::New));
    assert_eq!(many[0].bad, Amount::Records(2));
    let [.., rest] = &many[..] else { panic!() };
    assert!(matches!(
        rest.subject,
        Subject::Pattern {
            form: Form::Unlisted(1001),
            ..
        }
    ));
    assert_eq!(many.len(), MOST_LISTED + 1);
}

#[test]
fn new_records_and_folds_know_every_shape() {
    let common = different(0..MANY);
    let baseline = Baseline::new(&scope(&load(&[("log", &common)]), "")).unwrap();
    let analyst = Analyst::with_baseline(Signatures::with(&[]).unwrap().into(), Some(baseline));
    let bad = load(&[("log", &(common + &late_error(300)))]);
    let selector = Selector::new(Query::parse("is:new", &Zone::default()).unwrap());
    let new = analyst.scope(&bad, &selector, &Cancel::default()).unwrap();
    assert_eq!(new.selection.count, 300);
    assert_eq!(
        Folded::new(&scope(&bad, ""), None).unwrap().rows.count,
        MANY + 1
    );
}

fn failing(objects: usize, rounds: usize) -> String {
    let error = |number: usize| {
        let name = format!("vm{}", number % objects);
        let fields = format!(r#""controller":"widget","name":"{name}","error":"boom""#);
        zap(number as i64, "ERROR", "Reconciler error", &fields)
    };
    (0..objects * rounds).map(error).collect()
}

fn summaries(report: &Report) -> Vec<String> {
    report
        .findings
        .iter()
        .map(present::findings::summary)
        .collect()
}

#[test]
fn a_crowd_of_failing_objects_is_counted_whole() {
    let log = failing(MANY, 2);
    let snapshot = load(&[("log", &log)]);
    let report = diagnose(&scope(&snapshot, "")).unwrap();
    let records = report.findings.iter().map(|one| one.records.len());
    assert_eq!(records.sum::<usize>(), 2 * MANY);
    let subjects = report.findings.iter().map(|one| one.other_subjects + 1);
    assert_eq!(subjects.sum::<usize>(), MANY);
    for finding in &report.findings {
        assert_eq!(finding.blanks.count, 2);
        let others = crate::text::grouped(finding.other_subjects - 3);
        let summary = present::findings::summary(finding);
        assert!(
            summary.ends_with(&format!("and {others} more.")),
            "{summary}"
        );
    }
    let in_chunks = diagnose(&scope(&in_small_chunks(&log), "")).unwrap();
    assert_eq!(summaries(&in_chunks), summaries(&report));

    let picked = diagnose(&scope(&snapshot, "name=vm999")).unwrap();
    assert_eq!(picked.findings.len(), 1);
    assert_eq!(picked.findings[0].subject, "vm999");
    assert_eq!(picked.findings[0].records.len(), 2);
}

#[test]
fn a_crowd_of_unknown_errors_does_not_hide_a_loud_one() {
    let snapshot = load(&[("log", &(different(0..2 * MANY) + &late_error(300)))]);
    let report = diagnose(&scope(&snapshot, "")).unwrap();
    assert!(summaries(&report)[0].contains("300 times: gadget is full"));
    let records = report.findings.iter().map(|one| one.records.len());
    assert_eq!(records.sum::<usize>(), snapshot.records);
}

#[test]
fn a_late_and_common_value_is_first_among_many_others() {
    let late = r#""controller":"widget","name":"late","error":"boom""#;
    let log = failing(MANY, 1) + &zap(20_000, "ERROR", "Reconciler error", late).repeat(3);
    let scope = scope(&in_small_chunks(&log), "");
    let commonest = values::commonest(&scope, "name").unwrap();
    assert_eq!(commonest.records, MANY + 3);
    assert_eq!(
        (&*commonest.values[0].text, commonest.values[0].count),
        ("late", 3)
    );

    let by_object = controllers::trouble(&scope).unwrap().by_object;
    let group = |at: usize| (by_object[at].shared.as_deref(), by_object[at].records.len());
    assert_eq!([group(0), group(1)], [(None, 1001), (Some("late"), 3)]);
    assert_eq!(group(2), (Some("vm0"), 1));
}

#[test]
fn an_objects_retries_are_found_among_those_of_thousands() {
    let snapshot = load(&[("log", &failing(2000, 3))]);
    let linker = scope(&snapshot, "").linker().unwrap();
    let source = &snapshot.sources[0];
    let chain = linker.chain(source.id_at(2007)).unwrap();
    let retries = chain.links.iter().map(|link| link.record.ordinal());
    assert_eq!(Vec::from_iter(retries), [7, 4007]);
}

#[test]
fn etcds_requests_are_merged_across_batches_and_members() {
    const WRITES: i64 = 700;
    let key = |number: i64| format!("/registry/kind{}/name{number}", number % 7);
    let write = |number| etcd_write(number * 10, 500 + number, &key(number), number as u64 + 1);
    let apply = |number| etcd_apply(number * 11 + 500, &key(number), number as u64 + 1);
    let snapshot = load(&[
        ("etcd-cp-1.log", &String::from_iter((0..WRITES).map(write))),
        ("etcd-cp-2.log", &String::from_iter((0..WRITES).map(apply))),
    ]);
    let latency = etcd::latency(&scope(&snapshot, "")).unwrap();
    assert_eq!(latency.all.count as i64, WRITES);
    for (request, number) in latency.requests.in_order().into_iter().zip(0..) {
        assert_eq!(request.duration(), (500 + number) * MILLI);
        assert_eq!(latency.requests.records(request).count(), 4);
        assert_eq!(latency.key(request), Some(key(number)));
    }
    assert_eq!(latency.prefixes.len(), 7);
    assert_eq!(latency.prefixes[0].text.as_deref(), Some("/registry/kind6"));
    assert_eq!(latency.prefixes[0].spread.count, 100);
}

#[test]
fn signatures_share_one_budget_for_regular_expressions() {
    let signature = |number| {
        format!(
            "[[signature]]\nname = 's{number}'\nmatch = '/\\w{{50}}/'\n\
             severity = 'warning'\nsummary = 'x'\n"
        )
    };
    let file = ("own.toml".to_owned(), (0..1000).map(signature).collect());
    let error = Signatures::with(&[file]).err().unwrap();
    assert!(
        error.starts_with("own.toml:") && error.contains("256 MiB"),
        "{error}"
    );
}
