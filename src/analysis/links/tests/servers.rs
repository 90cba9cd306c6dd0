//! Which apiserver and which member a call went to, and what their flags let them log.

use super::*;

/// The first records of an apiserver at `10.0.0.{number}`.
fn launch(number: u32, flags: &[&str], release: u32) -> String {
    let flags = flags
        .iter()
        .map(|flag| klog(0, &format!("I flags.go:64] FLAG: --{flag}")));
    let host = format!("I options.go:263] external host was not specified, using 10.0.0.{number}");
    let version = format!("I server.go:150] Version: v1.{release}.1");
    String::from_iter(flags) + &klog(1, &host) + &klog(2, &version)
}

#[test]
fn an_error_goes_to_the_apiserver_that_it_called() {
    // The other apiserver's request ends nearer the error.
    let called = launch(1, &[], 34) + &trace(1000, 880, "a", "x");
    let other = launch(2, &[], 34) + &trace(1000, 900, "a", "y");
    let by_address = error(1901, "a");
    let by_loopback = by_address.replace("10.0.0.1", "localhost");
    for client in [
        ("kube-scheduler-cp-2.log", &*by_address),
        ("kube-scheduler-cp-1.log", &by_loopback),
    ] {
        let files = [
            ("kube-apiserver-cp-1.log", &*called),
            ("kube-apiserver-cp-2.log", &other),
            client,
        ];
        let chain = chain(&files, "update lock");
        assert_eq!(
            sure(&chain, LinkKind::Trace),
            [("kube-apiserver-cp-1.log", 3)]
        );
    }
}

#[test]
fn a_request_goes_only_to_a_member_that_its_apiserver_calls() {
    let flags = [r#"etcd-servers="[https://127.0.0.1:2379]""#];
    let api = launch(1, &flags, 34) + &trace(1000, 900, "a", "x");
    let own = etcd(0, "warn", "slow fdatasync", r#""took":"1s""#);
    let files = [
        ("kube-apiserver-cp-1.log", &*api),
        ("etcd-cp-1.log", &own),
        ("etcd-cp-2.log", &write(1000, 900, "a", 7)),
    ];
    assert!(chain(&files, "audit-id:x").links.is_empty());
}

#[test]
fn verbosity_is_advised_only_where_it_is_low_and_would_help() {
    let timeout = error(1901, "a");
    let denial = klog(1901, r#"E a.go:1] update lock: leases "a" is forbidden"#);
    for (api, client, is_advised) in [
        (launch(1, &[], 34), &timeout, true),
        (launch(1, &[r#"v="1""#], 34), &timeout, true),
        (launch(1, &[r#"v="2""#], 34), &timeout, false),
        (launch(1, &[], 29), &timeout, false),
        (launch(1, &[], 34), &denial, false),
    ] {
        let chain = chain(
            &[("kube-apiserver.log", &api), ("client", client)],
            "update lock",
        );
        let note = chain.note.unwrap();
        assert_eq!(
            matches!(note, Note::NeedsVerbosity { .. }),
            is_advised,
            "{note:?}"
        );
    }
}

#[test]
fn verbosity_is_not_advised_for_logs_older_than_the_release_that_needs_it() {
    let dated = |line: String| format!("2021-03-14T09:00:01Z {line}");
    let api = dated(klog(1000, "I a.go:1] Hello"));
    let client = dated(error(1901, "a"));
    let files = [
        ("kube-apiserver.log", api.as_bytes()),
        ("client", client.as_bytes()),
    ];
    let snapshot = load_with(&files, Options::default());
    let error = records(&snapshot).pop().unwrap();
    let note = Linker::new(snapshot).chain(error.id()).unwrap().note;
    assert_eq!(
        note,
        Some(Note::NotTraced {
            has_audit_event: false
        })
    );
}
