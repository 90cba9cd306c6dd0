//! One fault is one incident, and a planned change is none.

use super::{LATE, causes, find, findings, headlines, in_an_hour, often, repeated, report};
use crate::analysis::findings::{Status, diagnose};
use crate::analysis::signatures::Severity;
use crate::analysis::testing::{etcd, klog, scope};
use crate::loader::testing::{demo, load};
use crate::present::findings as wording;

const REFUSED: &str = r#"E reflector.go:1] Get "https://10.0.0.1:6443/api/v1/pods": dial tcp 10.0.0.1:6443: connect: connection refused"#;
const ASKED_TO_STOP: &str =
    "I controller.go:1] Shutting down kubernetes service endpoint reconciler";

/// The start of an apiserver at 10.0.0.`host`, which serves two seconds later.
fn apiserver_start(at: i64, host: u32) -> String {
    klog(
        at,
        &format!("I options.go:1] external host was not specified, using 10.0.0.{host}"),
    ) + &klog(at + 1, "I server.go:1] Version: v1.34.0")
        + &klog(at + 2000, "I s.go:1] Serving securely on [::]:6443")
}

#[test]
fn the_demo_is_told_as_cause_and_effect() {
    let report = diagnose(&scope(&demo(), "")).unwrap();
    let line = causes(&report, "component-exited");
    assert_eq!(
        line,
        [
            "component-exited",
            "lease-lost",
            "api-timeouts",
            "etcd-slow"
        ]
    );
}

#[test]
fn a_controller_that_cannot_reach_its_cluster_is_no_effect_of_the_hubs_disk() {
    let report = diagnose(&scope(&demo(), "")).unwrap();
    let line = causes(&report, "reconcile-loop");
    assert_eq!(line, ["reconcile-loop", "cluster-import-failed"]);
}

#[test]
fn a_crash_loop_and_what_it_broke_are_one_incident() {
    let apiserver = apiserver_start(0, 1)
        + &klog(LATE, ASKED_TO_STOP)
        + &"Error: unknown flag: --insecure-port\n".repeat(6);
    let scheduler = klog(0, "I a.go:1] first") + &often(LATE + 1000, 20, 1000, REFUSED);
    let report = report(&[
        ("cp-1/kube-apiserver.log", &apiserver),
        ("cp-2/kube-scheduler.log", &scheduler),
    ]);
    assert_eq!(
        headlines(&report),
        [
            "kube-apiserver on cp-1 will not start, because it does not know the flag --insecure-port."
        ]
    );
    assert_eq!(report.incidents[0].status, Status::Ongoing);
    assert_eq!(report.incidents[0].nodes, ["cp-1"]);
    assert_eq!(find(&report, "restart-loop").records.len(), 6);
    assert_eq!(
        causes(&report, "apiserver-unreachable").last(),
        Some(&"unknown-flag")
    );
}

#[test]
fn blame_goes_only_to_the_apiserver_that_was_called() {
    let crashed = apiserver_start(0, 2) + &klog(LATE, "F a.go:1] cannot go on");
    let report = report(&[
        (
            "cp-1/kube-apiserver.log",
            &(apiserver_start(0, 1) + &klog(2 * LATE, "I a.go:1] calm")),
        ),
        ("cp-2/kube-apiserver.log", &crashed),
        (
            "cp-3/kube-scheduler.log",
            &often(LATE + 1000, 20, 1000, REFUSED),
        ),
    ]);
    assert_eq!(
        causes(&report, "apiserver-unreachable"),
        ["apiserver-unreachable"]
    );
    let next = wording::next(&report, &report.incidents[1]).unwrap();
    assert!(
        next.starts_with("kube-apiserver on cp-1 logged no failure that explains it"),
        "{next}"
    );
}

#[test]
fn a_symptom_alone_has_no_root_and_names_the_missing_log() {
    let report = report(&[("cp-2/kube-scheduler.log", &often(0, 20, 1000, REFUSED))]);
    let incident = &report.incidents[0];
    assert_eq!(incident.root(), None);
    assert!(headlines(&report)[0].ends_with("connection refused; these logs do not show why."));
    let next = wording::next(&report, incident).unwrap();
    assert!(
        next.starts_with("The log of the apiserver from that time may show"),
        "{next}"
    );
}

#[test]
fn a_graceful_restart_is_planned_and_explains_only_what_ends_with_it() {
    let apiserver =
        apiserver_start(0, 1) + &klog(LATE, ASKED_TO_STOP) + &apiserver_start(LATE + 9000, 1);
    let with_errors = |count| {
        let scheduler = in_an_hour(&often(LATE + 500, count, 1000, REFUSED));
        report(&[
            ("cp-1/kube-apiserver.log", &apiserver),
            ("cp-1/kube-scheduler.log", &scheduler),
        ])
    };
    let brief = with_errors(10);
    assert_eq!(headlines(&brief), [""; 0]);
    assert!(brief.incidents[0].is_planned);
    assert_eq!(
        causes(&brief, "apiserver-unreachable"),
        ["apiserver-unreachable", "planned-restart"]
    );
    assert_eq!(headlines(&with_errors(300)).len(), 1);
}

#[test]
fn errors_that_end_with_a_restart_are_planned_though_the_logs_end_at_once() {
    let apiserver =
        apiserver_start(0, 1) + &klog(LATE, ASKED_TO_STOP) + &apiserver_start(LATE + 9000, 1);
    let with_errors = |count| {
        let scheduler = klog(0, "I a.go:1] first") + &often(LATE + 500, count, 1000, REFUSED);
        report(&[
            ("cp-1/kube-apiserver.log", &apiserver),
            ("cp-1/kube-scheduler.log", &scheduler),
        ])
    };
    assert_eq!(headlines(&with_errors(10)), [""; 0]);
    assert_eq!(headlines(&with_errors(14)).len(), 1);
}

#[test]
fn a_program_that_is_told_to_stop_again_and_again_is_a_finding() {
    let run = |at| {
        etcd(at, "info", "starting an etcd server", "")
            + &etcd(at + 9000, "info", "received signal; shutting down", "")
    };
    let severity = |runs| {
        let report = report(&[("etcd.log", &repeated(0, runs, 60_000, run))]);
        report.incidents[0].severity
    };
    assert_eq!(severity(1), Severity::Harmless);
    assert_eq!(severity(3), Severity::Critical);
}

#[test]
fn a_lease_that_is_given_up_on_sigterm_is_not_lost() {
    let log = klog(
        0,
        "I cmd.go:1] Received SIGTERM or SIGINT signal, shutting down controller.",
    ) + &klog(20, "W leaderelection.go:1] leader election lost");
    assert_eq!(headlines(&report(&[("a.log", &log)])), [""; 0]);
}

#[test]
fn a_refused_certificate_is_blamed_on_its_owner() {
    let dial = r#"W logging.go:55] grpc: addrConn.createTransport failed to connect to {Addr: "10.0.0.2:2379", }. Err: connection error: desc = "error reading server preface: remote error: tls: expired certificate""#;
    let rejected = |at| {
        let error = r#""error":"tls: failed to verify certificate: x509: certificate has expired""#;
        etcd(at, "warn", "rejected connection on client endpoint", error)
    };
    let report = report(&[
        ("cp-1/kube-apiserver.log", &often(LATE, 9, 1000, dial)),
        ("cp-2/etcd.log", &repeated(LATE - 900, 9, 1000, rejected)),
    ]);
    let [headline] = &headlines(&report)[..] else {
        panic!("{:?}", headlines(&report))
    };
    assert!(
        headline.starts_with("The certificate that kube-apiserver on cp-1 shows"),
        "{headline}"
    );
    assert!(headline.contains("expired"), "{headline}");
}

#[test]
fn a_kernels_kill_explains_an_outage_only_on_its_own_node() {
    let journal = |host: &str| {
        format!(
            "Mar 14 09:10:00 {host} kernel: Out of memory: Killed process 41 (kube-apiserver) total-vm:5kB\n"
        )
    };
    let line = |host| {
        let report = report(&[
            ("journal", &journal(host)),
            (
                "cp-1/kube-apiserver.log",
                &(apiserver_start(0, 1) + &apiserver_start(LATE + 9000, 1)),
            ),
        ]);
        causes(&report, "component-killed").len()
    };
    assert_eq!((line("cp-1"), line("cp-2")), (2, 1));
}

#[test]
fn a_lost_lease_blames_a_slow_disk_only_if_it_timed_out_during_the_stall() {
    let cause = |stall_at, error: &str| {
        let stall = etcd(stall_at, "warn", "slow fdatasync", r#""took":"8s""#);
        let lost = klog(
            LATE,
            &format!("E leaderelection.go:1] Failed to update lock: {error}"),
        ) + &klog(
            LATE + 1,
            "I leaderelection.go:2] failed to renew lease kube-system/a: stopped",
        );
        let report = report(&[("etcd.log", &stall), ("a.log", &in_an_hour(&lost))]);
        causes(&report, "lease-lost")
            .get(1)
            .map(|cause| cause.to_string())
    };
    assert_eq!(
        cause(LATE, "context deadline exceeded").as_deref(),
        Some("etcd-slow")
    );
    assert_eq!(cause(LATE - 60_000, "context deadline exceeded"), None);
    assert_eq!(cause(LATE + 60_000, "context deadline exceeded"), None);
    assert_eq!(cause(LATE, "dial tcp: lookup api: no such host"), None);
    let webhook = "failed calling webhook \"v.example.com\": context deadline exceeded";
    assert_eq!(cause(LATE, webhook).as_deref(), Some("webhook-down"));
}

#[test]
fn an_unknown_error_keeps_its_reason_and_ranks_last() {
    let wrapped = format!(
        "E a.go:1] sync failed: {}the {{subject}} is flat",
        "in a gadget: ".repeat(40)
    );
    let log = often(0, 9, 10, &wrapped) + &klog(100, "E a.go:1] etcdserver: leader changed");
    let told = headlines(&report(&[("a.log", &log)]));
    assert!(told[1].contains("9 times: sync failed: "), "{told:?}");
    assert!(
        told[1].ends_with("in a gadget: the {subject} is flat."),
        "{told:?}"
    );
    assert!(told[1].chars().count() <= 300);
}

#[test]
fn noise_can_be_hidden() {
    let log = often(0, 4, 10, "E a.go:1] flux capacitor is flat")
        + &klog(50, "W a.go:1] Skipping API a because it has no resources.");
    assert_eq!(
        scope(&load(&[("log", &log)]), "-is:noise").selection.count,
        4
    );
}

#[test]
fn an_apiserver_that_rejects_an_event_was_reached_whatever_the_event_says() {
    let quoted = "dial tcp 10.9.0.1:6443: connect: connection refused";
    let rejected = format!(
        r#"E e.go:1] "Server rejected event (will not retry!)" err="too long" event="{quoted}""#
    );
    let all = findings(&klog(LATE, &rejected));
    assert_eq!(
        Vec::from_iter(all.iter().map(|one| &*one.signature)),
        ["unrecognised"]
    );
}

#[test]
fn the_clusters_name_in_its_nodes_names_is_said_once() {
    let log = klog(
        0,
        r#"I server.go:1] "Starting Kubernetes Scheduler" version="v1""#,
    ) + &klog(500, "I s.go:1] Serving securely on [::]:10259");
    let report = report(&[
        ("shop-prod-x7k2p-east-master-0/kube-scheduler.log", &log),
        ("shop-prod-x7k2p-east-master-1/kube-scheduler.log", &log),
    ]);
    let told = wording::sentence(find(&report, "component-started"));
    assert!(
        told.contains("x7k2p-east-master-0 and …-master-1"),
        "{told}"
    );
}

#[test]
fn a_managers_restart_is_no_effect_of_the_cluster_that_it_last_logged() {
    let start = |at| klog(at, "I main.go:1] Starting Controller Manager");
    let failure = "I helpers.go:1] Update the managed cluster edge1 condition \
        {ManagedClusterImportSucceeded False 0 0001-01-01 00:00:00 +0000 UTC \
        ManagedClusterImportFailed refused} succeeded.";
    let log = start(0) + &klog(LATE, failure) + &start(LATE + 60_000);
    let report = report(&[("import-controller.log", &log)]);
    assert_eq!(causes(&report, "component-killed"), ["component-killed"]);
    assert!(find(&report, "cluster-import-failed").cause.is_none());
}
