//! The history of small invented clusters. Member `n` has the id `an`, and runs on `cp-n`.

use super::history;
use crate::analysis::health::health;
use crate::analysis::testing::{etcd, scope};
use crate::loader::testing::load;
use crate::present::raft as words;
use crate::time::{MILLI, Nanos};

fn info(at: i64, message: &str) -> String {
    etcd(at, "info", message, "")
}

fn starts(at: i64, number: u32) -> String {
    let id = format!(r#""local-member-id":"a{number}""#);
    info(at, "starting an etcd server")
        + &etcd(at + 1, "info", "starting etcd server", &id)
        + &info(at + 500, "serving client traffic securely")
}

fn hears(at: i64, leader: u32, term: u32) -> String {
    info(
        at,
        &format!("raft.node: a0 elected leader a{leader} at term {term}"),
    )
}

fn wins(at: i64, leader: u32, term: u32) -> String {
    info(at, &format!("a{leader} became leader at term {term}")) + &hears(at, leader, term)
}

/// Each period with its times in milliseconds.
fn told(logs: &[&str], query: &str) -> Vec<String> {
    let names = ["cp-1/etcd.log", "cp-2/etcd.log", "cp-3/etcd.log"];
    let files: Vec<_> = names.into_iter().zip(logs.iter().copied()).collect();
    let scope = scope(&load(&files), query);
    let (zero, _) = scope.snapshot.span().unwrap();
    let millis = |time: Nanos| ((time - zero) / MILLI).to_string();
    let periods = history(&scope, &health(&scope).unwrap().programs).unwrap();
    let rows = periods.iter().map(|period| {
        let end = period.end.map(millis).unwrap_or_default();
        format!("{}-{end} {}", millis(period.start), words::period(period))
    });
    rows.collect()
}

#[test]
fn a_term_ends_when_the_peers_miss_the_leader() {
    let peer = r#""peer-id":"a1","error":"failed to read: unexpected EOF""#;
    let misses = etcd(60_000, "warn", "peer became inactive", peer);
    let regains = etcd(90_100, "info", "peer became active", r#""peer-id":"a1""#);
    let one = starts(0, 1) + &wins(600, 1, 2) + &starts(90_000, 1) + &hears(90_600, 2, 3);
    let two = starts(0, 2) + &hears(601, 1, 2) + &misses + &wins(61_500, 2, 3) + &regains;
    let three = starts(0, 3) + &hears(601, 1, 2) + &misses + &hears(61_501, 2, 3) + &regains;
    assert_eq!(
        told(&[&one, &two, &three], ""),
        [
            "600-60000 etcd on cp-1 leads in term 2",
            "60000-90000 etcd on cp-1 is down: its peers cannot reach it",
            "60000-61500 no leader",
            "61500- etcd on cp-2 leads in term 3",
        ]
    );
    assert_eq!(
        told(&[&one, &two, &three], "time<09:00:30"),
        ["600- etcd on cp-1 leads in term 2"]
    );
}

#[test]
fn a_member_that_was_away_does_not_show_that_nobody_led() {
    let log = starts(0, 1) + &wins(600, 1, 2) + &starts(90_000, 1) + &hears(90_600, 2, 3);
    assert!(
        told(&[&log], "")
            .iter()
            .all(|row| !row.contains("no leader"))
    );
}

#[test]
fn another_clusters_election_ends_no_term() {
    let one = starts(0, 1) + &wins(600, 1, 2);
    let two = starts(0, 2) + &wins(9000, 2, 7);
    assert_eq!(
        told(&[&one, &two], "")[0],
        "600- etcd on cp-1 leads in term 2"
    );
}

#[test]
fn an_alarm_that_every_member_logs_is_one() {
    let alarm = |at, message| etcd(at, "warn", message, r#""alarm":"NOSPACE","from":"a2""#);
    let log = |number| {
        starts(0, number)
            + &alarm(5000, "alarm raised")
            + &alarm(8000, "alarm disarmed")
            + &alarm(9000, "alarm raised")
    };
    assert_eq!(
        told(&[&log(1), &log(2)], ""),
        [
            "5000-8000 alarm NOSPACE for etcd on cp-2",
            "9000- alarm NOSPACE for etcd on cp-2"
        ]
    );
}
