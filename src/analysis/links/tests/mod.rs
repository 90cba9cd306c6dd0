//! Chains in logs whose truth is known by their making.

mod clocks;
mod servers;

use super::Linker;
use super::chain::{Chain, Confidence, LinkKind, Note, Remark};
use crate::analysis::testing::{clock, condition, etcd, etcd_apply, etcd_write, klog, zap};
use crate::loader::Options;
use crate::loader::testing::{demo, load, load_with, records};
use crate::time::MILLI;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";

fn trace(start: i64, took: i64, lease: &str, id: &str) -> String {
    let began = clock(start);
    let end = clock(start + took);
    let inner = took - 1;
    let block = format!(
        "I trace.go:236] Trace[1]: \"Update\" audit-id:{id},url:{LEASES}/{lease},verb:PUT \
         (14-Mar-2026 {began}) (total time: {took}ms):\n\
         Trace[1]: [\"GuaranteedUpdate etcd3\" audit-id:{id},key:/leases/kube-system/{lease} \
         {inner}ms ({began})\n\
         Trace[1]:  ---\"Txn call completed\" {inner}ms ({end})]\n\
         Trace[1]: [{took}ms] [{took}ms] END"
    );
    klog(start + took, &block)
}

fn write(start: i64, took: i64, lease: &str, id: u64) -> String {
    etcd_write(
        start + 2,
        took - 4,
        &format!("/registry/leases/kube-system/{lease}"),
        id,
    )
}

fn error(at: i64, lease: &str) -> String {
    let failure = format!(
        "Put \"https://10.0.0.1:6443{LEASES}/{lease}?timeout=5s\": context deadline exceeded"
    );
    klog(
        at,
        &format!("E leaderelection.go:429] Failed to update lock: {failure}"),
    )
}

/// The chain of the first record that holds a text.
fn chain(files: &[(&str, &str)], text: &str) -> Chain {
    let snapshot = load(files);
    let record = records(&snapshot)
        .into_iter()
        .find(|record| record.raw.contains(text))
        .unwrap();
    Linker::new(snapshot).chain(record.id()).unwrap()
}

/// The source and line of each `exact` or `strong` link of a kind.
fn sure(chain: &Chain, kind: LinkKind) -> Vec<(&str, u32)> {
    let links = chain
        .links
        .iter()
        .filter(|link| link.kind == kind && link.confidence != Confidence::Possible);
    let mut places: Vec<_> = links
        .map(|link| (link.record.source(), link.record.line()))
        .collect();
    places.sort_unstable();
    places
}

#[test]
fn an_error_of_the_demo_reaches_a_slow_fdatasync() {
    let snapshot = demo();
    let error = records(&snapshot)
        .into_iter()
        .find(|record| record.raw.contains("Failed to update lock"))
        .unwrap();
    let chain = Linker::new(snapshot).chain(error.id()).unwrap();
    assert_eq!(sure(&chain, LinkKind::Trace).len(), 1);
    let sync = chain
        .links
        .iter()
        .find(|link| link.record.raw.contains("slow fdatasync"))
        .unwrap();
    assert_eq!(sync.confidence, Confidence::Possible);
}

#[test]
fn three_members_log_one_write() {
    let apply = |at| etcd_apply(at, "/registry/leases/kube-system/a", 7);
    let api = trace(1000, 900, "a", "x");
    let first = apply(1903);
    let second = write(1000, 900, "a", 7);
    let third = apply(1950);
    let client = error(1901, "a");
    let files = [
        ("kube-apiserver.log", &*api),
        ("m1", &first),
        ("m2", &second),
        ("m3", &third),
        ("client", &client),
    ];
    let down = chain(&files, "update lock");
    assert_eq!(
        sure(&down, LinkKind::Etcd),
        [("m1", 1), ("m2", 1), ("m2", 2), ("m2", 3), ("m3", 1)]
    );
    let up = chain(&files, "09:00:01.950");
    assert_eq!(
        (sure(&up, LinkKind::Trace), sure(&up, LinkKind::Error)),
        (
            vec![("kube-apiserver.log", 1), ("m2", 2)],
            vec![("client", 1)]
        )
    );
}

#[test]
fn two_apiservers_with_the_same_trace_number_are_kept_apart() {
    let one = trace(1000, 900, "a", "x");
    let other = trace(1000, 900, "b", "y");
    let storage = write(1000, 900, "a", 7) + &write(1003, 897, "b", 8);
    let client = error(1901, "b");
    let chain = chain(
        &[
            ("kube-apiserver-1", &one),
            ("kube-apiserver-2", &other),
            ("etcd", &storage),
            ("client", &client),
        ],
        "update lock",
    );
    assert_eq!(sure(&chain, LinkKind::Trace), [("kube-apiserver-2", 1)]);
    assert!(
        sure(&chain, LinkKind::Etcd).contains(&("etcd", 6))
            && sure(&chain, LinkKind::Etcd)
                .iter()
                .all(|(_, line)| *line > 3)
    );
}

#[test]
fn requests_in_flight_on_a_hot_key_are_told_apart_by_their_ends() {
    let times = [(1000, 2000), (1400, 2000), (1800, 2000)];
    let api: String = times
        .iter()
        .zip(["x", "y", "z"])
        .map(|(&(start, took), id)| trace(start, took, "hot", id))
        .collect();
    let storage: String = times
        .iter()
        .zip(1..)
        .map(|(&(start, took), id)| write(start, took, "hot", id))
        .collect();
    let chain = chain(
        &[
            ("kube-apiserver", &api),
            ("etcd", &storage),
            ("client", &error(3401, "hot")),
        ],
        "update lock",
    );
    assert_eq!(sure(&chain, LinkKind::Trace), [("kube-apiserver", 5)]);
    assert_eq!(
        sure(&chain, LinkKind::Etcd),
        [("etcd", 4), ("etcd", 5), ("etcd", 6)]
    );
}

#[test]
fn requests_that_cannot_be_told_apart_are_only_possible() {
    let api = trace(1000, 2000, "hot", "x") + &trace(1001, 2000, "hot", "y");
    let chain = chain(
        &[
            ("kube-apiserver", &api),
            ("etcd", &write(1000, 2000, "hot", 1)),
            ("client", &error(3001, "hot")),
        ],
        "update lock",
    );
    assert!(
        !chain.links.is_empty()
            && chain
                .links
                .iter()
                .all(|link| link.confidence == Confidence::Possible)
    );
}

#[test]
fn time_alone_links_nothing_and_the_note_says_why() {
    let storage =
        write(1000, 900, "a", 7) + &etcd(1900, "warn", "slow fdatasync", r#""took":"1.1s""#);
    let api = trace(1000, 900, "a", "x");
    let client = klog(1900, "E a.go:1] It broke") + &error(1901, "other");
    for text in ["It broke", "update lock"] {
        let chain = chain(
            &[
                ("kube-apiserver", &api),
                ("etcd", &storage),
                ("client", &client),
            ],
            text,
        );
        assert!(chain.links.is_empty() && chain.note.is_some(), "{text}");
    }
    let alone = chain(&[("client", &client)], "update lock");
    assert_eq!(
        alone.note,
        Some(Note::NoApiserverLog {
            node: None,
            would_be_traced: true
        })
    );
}

#[test]
fn an_audit_id_is_an_exact_link() {
    let outcome = r#"latency="901ms" audit-ID="x" resp=504"#;
    let http = format!(r#"I httplog.go:132] "HTTP" verb="PUT" URI="{LEASES}/a" {outcome}"#);
    let chain = chain(
        &[(
            "kube-apiserver",
            &(trace(1000, 900, "a", "x") + &klog(1901, &http)),
        )],
        "HTTP",
    );
    assert_eq!(
        chain
            .links
            .iter()
            .map(|link| (link.kind, link.confidence))
            .collect::<Vec<_>>(),
        [(LinkKind::Trace, Confidence::Exact)]
    );
}

#[test]
fn a_reconcile_error_leads_to_its_attempt_its_retries_and_its_cluster() {
    let record = |at, level, message, name: &str, id: &str| {
        let controller = r#""controller": "autoimport-controller", "error": "refused""#;
        let fields = format!(r#"{controller}, "name": "{name}", "reconcileID": "{id}""#);
        zap(at, level, message, &fields)
    };
    let log = [
        record(990, "INFO", "Applying", "edge1", "r1"),
        condition(995, "edge1", "ImportFailed"),
        record(1000, "ERROR", "Reconciler error", "edge1", "r1"),
        record(1005, "ERROR", "Reconciler error", "edge2", "r2"),
        record(1010, "ERROR", "Reconciler error", "edge1", "r3"),
    ];
    let chain = chain(&[("log", &log.concat())], "Reconciler error");
    assert_eq!(
        (
            sure(&chain, LinkKind::Reconcile),
            sure(&chain, LinkKind::Cluster)
        ),
        (vec![("log", 1), ("log", 5)], vec![("log", 2)])
    );
}

#[test]
fn a_lost_lease_leads_to_the_renewal_that_failed() {
    let client = error(1901, "a") + &klog(5000, "E server.go:1] Leaderelection lost");
    let chain = chain(
        &[
            ("kube-apiserver", &trace(1000, 900, "a", "x")),
            ("client", &client),
        ],
        "election lost",
    );
    let links: Vec<_> = chain
        .links
        .iter()
        .map(|link| (link.kind, link.confidence))
        .collect();
    assert_eq!(
        links,
        [
            (LinkKind::Error, Confidence::Possible),
            (LinkKind::Trace, Confidence::Possible)
        ]
    );
}

fn audit(stage: &str, start: i64, took: i64, lease: &str) -> String {
    let time = |at| format!("2026-03-14T{}000Z", clock(at));
    let event = serde_json::json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": lease, "stage": stage,
        "requestURI": format!("{LEASES}/{lease}"), "verb": "update",
        "requestReceivedTimestamp": time(start), "stageTimestamp": time(start + took),
    });
    format!("{event}\n")
}

#[test]
fn writes_to_one_key_that_start_together_have_no_sure_link() {
    // The first waited 120 ms, so its write starts with the second request.
    let api = trace(1000, 2000, "hot", "x") + &trace(1118, 2000, "hot", "y");
    let storage = write(1120, 1870, "hot", 1) + &write(1190, 1900, "hot", 2);
    let only_one = trace(1118, 2000, "hot", "y");
    for api in [api, only_one] {
        let chain = chain(
            &[("kube-apiserver", &api), ("etcd", &storage)],
            "audit-id:y",
        );
        assert!(!chain.links.is_empty());
        assert_eq!(sure(&chain, LinkKind::Etcd), []);
    }
}

#[test]
fn any_stage_of_an_audit_event_reaches_etcd() {
    let log = audit("RequestReceived", 1000, 0, "a") + &audit("ResponseComplete", 1000, 900, "a");
    let storage = write(1000, 900, "a", 7);
    for stage in ["RequestReceived", "ResponseComplete"] {
        let chain = chain(&[("audit.log", &log), ("etcd", &storage)], stage);
        assert_eq!(sure(&chain, LinkKind::Etcd).len(), 3, "{stage}");
    }
}

#[test]
fn an_error_that_names_only_an_object_reaches_etcd_without_an_apiserver() {
    let storage = write(1000, 900, "a", 7) + &write(1000, 900, "b", 8);
    for (text, confidence) in [
        (
            "no response in the time allotted (put leases.coordination.k8s.io a)",
            Confidence::Strong,
        ),
        (
            r#""Failed" lease="kube-system/a" err="etcdserver: request timed out""#,
            Confidence::Possible,
        ),
    ] {
        let client = klog(1901, &format!("E a.go:1] {text}"));
        let chain = chain(&[("client", &client), ("etcd", &storage)], "a.go");
        let links = chain
            .links
            .iter()
            .map(|link| (link.record.line(), link.confidence));
        assert_eq!(
            Vec::from_iter(links),
            [3, 2, 1].map(|line| (line, confidence)),
            "{text}"
        );
    }
}

#[test]
fn a_failed_watch_is_not_the_slow_list_of_its_path() {
    let list = format!(r#"I a.go:1] "HTTP" verb="LIST" URI="{LEASES}" latency="900ms" resp=200"#);
    let watch = format!(r#"E a.go:1] Get "https://h{LEASES}?watch=true": context canceled"#);
    let files = [
        ("kube-apiserver", &*klog(1900, &list)),
        ("client", &klog(1901, &watch)),
    ];
    let chain = chain(&files, "watch=true");
    assert!(chain.links.is_empty());
    assert_eq!(chain.note, Some(Note::LongRunning));
}
