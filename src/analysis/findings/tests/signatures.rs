//! Each signature's example, the conditions of the commonest, and the form of the files.

use std::collections::BTreeSet;

use super::{LATE, findings, often, repeated};
use crate::analysis::findings::{bursts, diagnose, matches};
use crate::analysis::signatures::Severity::{self, Critical, Harmless, Warning};
use crate::analysis::signatures::Signatures;
use crate::analysis::testing::{condition, etcd, klog, scope_with, zap};
use crate::loader::testing::load;
use crate::model::Bits;
use crate::present::findings::summary;

/// Failures with conditions: each signature, its severity, records that raise it, and a near miss.
fn failures() -> Vec<(&'static str, Severity, String, String)> {
    let once = |text: &str| klog(LATE, text);
    let dial = "W logging.go:55] grpc: addrConn.createTransport failed to connect. Err: dial tcp 127.0.0.1:2379: connect: connection refused";
    let unready = "I healthz.go:280] etcd check failed: readyz\n[-]etcd failed: error";
    let webhook = |mode: &str| {
        format!(
            "W dispatcher.go:1] Failed calling webhook, failing {mode} v.example.com: failed calling webhook \"v.example.com\": refused"
        )
    };
    let forbidden = "E reflector.go:1] failed to list *v1.Pod: pods is forbidden: User \"u\" cannot list resource \"pods\"";
    let reconcile = |error: &'static str| {
        move |at| {
            zap(
                at,
                "ERROR",
                "Reconciler error",
                &format!(r#""controller": "widget", "name": "w1", "error": "{error}""#),
            )
        }
    };
    let waited = "I request.go:1] Waited for 3.5s due to client-side throttling, not priority and fairness, request: GET:https://h/api";
    let refused =
        "E a.go:1] Get \"https://h/api\": dial tcp 10.0.0.1:6443: connect: connection refused";
    let held_back = "E pod_workers.go:1] CrashLoopBackOff: back-off 5m0s restarting failed container=etcd pod=etcd-n1";
    let rejected = r#"I httplog.go:1] "HTTP" verb="GET" URI="/api" latency="1ms" resp=429"#;
    let started = |at| etcd(at, "info", "starting an etcd server", "");
    let detaching = condition(LATE, "edge1", "Detaching");
    let deleted = "I event.go:1] Event(v1.ObjectReference{Kind:\"Deployment\", Namespace:\"a\", Name:\"b\"}): type: 'Normal' reason: 'ClusterNamespaceDeletion' cluster namespace edge1 is deleted";
    vec![
        (
            "etcd-damaged",
            Critical,
            once("E a.go:1] etcdserver: mvcc: database space exceeded"),
            once("I flags.go:1] alarm NOSPACE is off"),
        ),
        (
            "bad-certificate",
            Critical,
            once("E a.go:1] x509: certificate has expired or is not yet valid"),
            once("I a.go:1] Loaded x509: certificate is valid for a year"),
        ),
        (
            "etcd-unreachable",
            Critical,
            often(LATE, 10, 5000, dial),
            often(100, 3, 1000, dial),
        ),
        (
            "etcd-slow",
            Critical,
            etcd(LATE, "warn", "slow fdatasync", r#""took":"8s""#),
            etcd(
                LATE,
                "warn",
                "apply request took too long",
                r#""took":"120ms","prefix":"read-only range ""#,
            ),
        ),
        (
            "etcd-leader-unstable",
            Warning,
            once("E a.go:1] etcdserver: leader changed"),
            etcd(100, "info", "raft.node: 1 elected leader 1 at term 2", ""),
        ),
        (
            "never-ready",
            Critical,
            often(100, 20, 10_000, unready),
            often(100, 5, 1000, unready),
        ),
        (
            "api-timeouts",
            Critical,
            often(
                LATE,
                30,
                500,
                "E status.go:71] etcdserver: request timed out",
            ),
            once("E a.go:1] sync: context deadline exceeded"),
        ),
        (
            "lease-lost",
            Critical,
            once("I leaderelection.go:297] failed to renew lease kube-system/a: timed out"),
            klog(
                100,
                "E leaderelection.go:1] error retrieving resource lock kube-system/a: connection refused",
            ),
        ),
        (
            "component-exited",
            Critical,
            once("F a.go:1] cannot go on"),
            once("E a.go:1] can go on"),
        ),
        (
            "restart-loop",
            Warning,
            repeated(LATE, 5, 20_000, started),
            repeated(LATE, 2, 20_000, started),
        ),
        (
            "webhook-down",
            Critical,
            often(LATE, 5, 10_000, &webhook("closed")),
            often(LATE, 2, 1000, &webhook("open")),
        ),
        (
            "cache-never-syncs",
            Warning,
            often(100, 20, 30_000, forbidden),
            often(100, 3, 1000, forbidden),
        ),
        (
            "cluster-import-failed",
            Critical,
            condition(LATE, "edge1", "ImportFailed"),
            condition(LATE, "edge1", "Importing") + &condition(LATE + 9000, "edge1", "Imported"),
        ),
        (
            "aggregated-api-down",
            Warning,
            once(
                "E a.go:1] failing or missing response from https://10.0.0.9/apis/metrics.k8s.io/v1beta1: refused",
            ),
            once("I a.go:1] Adding GroupVersion metrics.k8s.io v1beta1"),
        ),
        (
            "deletion-stuck",
            Warning,
            detaching.clone(),
            detaching + &klog(LATE + 9000, deleted),
        ),
        (
            "reconcile-loop",
            Warning,
            repeated(LATE, 8, 1000, reconcile("refused")),
            repeated(LATE, 8, 1000, reconcile("the object has been modified")),
        ),
        (
            "apiserver-unreachable",
            Critical,
            often(3_000_000, 60, 10_000, refused),
            often(100, 5, 1000, refused),
        ),
        (
            "crash-loop",
            Critical,
            often(3_000_000, 60, 10_000, held_back),
            once("I a.go:1] Watching for CrashLoopBackOff"),
        ),
        (
            "requests-rejected",
            Warning,
            often(LATE, 100, 100, rejected),
            often(LATE, 10, 100, rejected),
        ),
        (
            "client-throttled",
            Warning,
            often(LATE, 8, 10_000, waited),
            often(LATE, 2, 10_000, waited),
        ),
    ]
}

/// Noise with conditions: each signature, records that raise it, and a near miss.
fn noise() -> Vec<(&'static str, String, String)> {
    let pair = |name, text: &str, from: &str, to: &str| {
        (name, klog(100, text), klog(100, &text.replace(from, to)))
    };
    let endpoints = "W lease.go:1] Resetting endpoints for master service \"kubernetes\"";
    let elected = |at| etcd(at, "info", "raft.node: 1 elected leader 1 at term 2", "");
    let skipped = |message| {
        zap(
            100,
            "INFO",
            message,
            r#""controller": "clusterdeployment-controller", "name": "edge1""#,
        )
    };
    vec![
        (
            "apiserver-start-up",
            klog(100, endpoints),
            often(100, 20, 10_000, endpoints),
        ),
        ("etcd-first-election", elected(100), elected(LATE)),
        (
            "still-provisioning",
            skipped("The hive managed cluster is not installed, skipped"),
            skipped("The hive managed cluster is installed"),
        ),
        pair(
            "skipped-apis",
            "W a.go:1] Skipping API batch/v1beta1 because it has no resources.",
            "has no resources",
            "failed",
        ),
        pair(
            "cancelled-etcd-dials",
            "W a.go:1] addrConn.createTransport failed: operation was canceled",
            "operation was canceled",
            "connection refused",
        ),
        pair(
            "compacted-watches",
            "W a.go:1] watch ended: too old resource version",
            "too old",
            "invalid",
        ),
        pair(
            "etcd-configuration-advice",
            "W a.go:1] simple token is not cryptographically signed",
            "cryptographically signed",
            "valid",
        ),
        pair(
            "etcd-closed-connections",
            "W a.go:1] rejected connection: EOF",
            "EOF",
            "tls: bad certificate",
        ),
        pair(
            "etcd-shutdown",
            "W a.go:1] stopping grpc server due to error: use of closed network connection",
            "use of closed",
            "broken",
        ),
        pair(
            "waiting-for-lease",
            "I leaderelection.go:1] attempting to acquire leader lease kube-system/a...",
            "attempting to acquire leader",
            "failed to renew",
        ),
        pair(
            "in-cluster-configuration",
            "W a.go:1] Neither --kubeconfig nor --master was specified.",
            "Neither",
            "Both",
        ),
        pair(
            "authentication-configmap",
            "W a.go:1] Continuing without authentication configuration.",
            "Continuing",
            "Stopping",
        ),
        pair(
            "watch-list-fallback",
            "E a.go:1] The watchlist request ended with an error: the feature is disabled",
            "is disabled",
            "broke",
        ),
        pair(
            "events-at-exit",
            "E a.go:1] Unable to record event: broadcaster already stopped",
            "already stopped",
            "is full",
        ),
    ]
}

#[test]
fn each_failure_is_raised_and_its_near_miss_is_not() {
    for (name, severity, raising, missing) in failures() {
        let worst = |records| {
            findings(records)
                .iter()
                .filter(|one| one.signature == name)
                .map(|one| one.severity)
                .min()
        };
        assert_eq!(worst(&raising), Some(severity), "{name}");
        assert_eq!(
            worst(&missing).unwrap_or(Harmless),
            Harmless,
            "the near miss of {name}"
        );
    }
}

#[test]
fn each_noise_is_harmless_and_its_near_miss_is_not() {
    for (name, raising, missing) in noise() {
        let is_excused = |records| {
            findings(records)
                .iter()
                .any(|one| one.signature == name && one.severity == Harmless)
        };
        assert_eq!(
            (is_excused(&raising), is_excused(&missing)),
            (true, false),
            "{name}"
        );
    }
}

#[test]
fn a_stored_file_of_version_1_adds_and_disables_signatures() {
    let file = (
        "own.toml".to_owned(),
        include_str!("../../../../tests/stored/1/signatures.toml").to_owned(),
    );
    let log = often(0, 2, 2000, "E a.go:1] \"vault is sealed\" vault=\"v1\"")
        + &klog(5000, "I a.go:1] \"vault unsealed\" vault=\"v1\"")
        + &klog(
            5001,
            "W a.go:1] Skipping API a because it has no resources.",
        );
    let report = diagnose(&scope_with(
        Signatures::with(&[file]).unwrap().into(),
        &load(&[("log", &log)]),
        "",
    ))
    .unwrap();
    let [only] = &report.findings[..] else {
        panic!("{report:?}")
    };
    assert_eq!(
        (only.severity, &*only.title, &*only.next),
        (Critical, "Vault was sealed", "Find out why.")
    );
    assert_eq!(
        summary(only),
        "v1 was sealed twice (2) in 2.00s: vault is sealed, then vault is sealed; an unknown time."
    );
}

#[test]
fn a_faulty_file_is_named_with_its_line_and_cause() {
    let whole = include_str!("../../../../tests/stored/1/signatures.toml");
    for (from, to, expected) in [
        ("level>=error", "level>=loud", "own.toml:6: "),
        ("gap = \"5m\"", "gap = \"soon\"", "own.toml:8: "),
        ("\"critical\"", "\"dire\"", "own.toml:24: "),
        ("{span}", "{spam}", "own.toml:26: "),
        ("only = ", "olny = ", "own.toml:15: "),
    ] {
        let error = Signatures::with(&[("own.toml".to_owned(), whole.replace(from, to))])
            .err()
            .unwrap();
        let word = to
            .split(|letter: char| !letter.is_alphabetic())
            .rfind(|word| word.len() == 4)
            .unwrap();
        assert!(
            error.starts_with(expected) && error.contains(word),
            "{error}"
        );
    }
}

#[test]
fn each_example_matches_its_signature() {
    let signatures = std::sync::Arc::new(Signatures::with(&[]).unwrap());
    let matcher = matches::Matcher::new(signatures.clone());
    let mut missed = Vec::new();
    for signature in &signatures.all {
        for example in &signature.examples {
            let snapshot = load(&[("log", &format!("{example}\n"))]);
            let is_matched = snapshot.parts.iter().any(|part| {
                let found = part.with_text(0..part.len(), |text| {
                    matches::collect(&matcher, part, text, &Bits::all(part.len()))
                });
                let own = bursts::Kind::Signature(signature.number);
                let mut sections = found.unwrap().sections.into_iter();
                sections.any(|section| section.kind == own && section.len() > 0)
            });
            missed.extend((!is_matched).then(|| format!("{}: {example}", signature.name)));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn each_signature_is_explained_and_has_an_example_or_a_case() {
    let signatures = Signatures::with(&[]).unwrap();
    let names = failures().into_iter().map(|case| case.0);
    let cases: BTreeSet<&str> = names
        .chain(noise().into_iter().map(|case| case.0))
        .collect();
    for signature in &signatures.all {
        let name = &signature.name;
        let is_shown =
            signature.derived || !signature.examples.is_empty() || cases.contains(&**name);
        assert!(is_shown, "{name} has no example");
        assert!(
            !signature.title.is_empty() && !signature.meaning.is_empty(),
            "{name}"
        );
        for verdict in signature
            .verdicts
            .iter()
            .filter(|verdict| verdict.severity.is_serious())
        {
            assert!(
                verdict.next.is_some() || !signature.next.is_empty(),
                "{name} has no next"
            );
        }
        for cause in &signature.caused_by {
            assert!(
                signatures.named(&cause.signature).next().is_some(),
                "a cause of {name}"
            );
        }
    }
}

#[test]
fn a_cause_that_no_signature_is_named_is_reported_and_the_file_opens() {
    let own = "[[signature]]\nname = 'a'\nmatch = 'quokka'\nseverity = 'warning'\nsummary = 'Seen.'\n\
               caused_by = [{ signature = 'etcd-slow' }, { signature = 'etcd-sloww' }]";
    let signatures = Signatures::with(&[("own.toml".to_owned(), own.to_owned())]).unwrap();
    let unknown: Vec<&str> = signatures
        .unknown_causes()
        .map(|(_, cause)| cause)
        .collect();
    assert_eq!(unknown, ["etcd-sloww"]);
}
