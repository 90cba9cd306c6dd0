use serde_json::{Value, json};

use crate::export::record_json;
use crate::loader::testing::{load, records};
use crate::parse::{Entry, Format};

fn read(log: &str) -> Vec<Value> {
    records(&load(&[("log", log)]))
        .iter()
        .map(record_json)
        .collect()
}

/// The log is one record, with these values at these JSON pointers.
#[track_caller]
fn check(log: &str, expected: Value) {
    let all = read(log);
    assert_eq!(all.len(), 1, "{all:#?}");
    assert_eq!(all[0]["raw"], log);
    for (path, value) in expected.as_object().unwrap() {
        assert_eq!(
            all[0].pointer(&format!("/{path}")).unwrap_or(&Value::Null),
            value,
            "{path} of {:#}",
            all[0]
        );
    }
}

fn column(log: &str, key: &str) -> Vec<String> {
    read(log)
        .iter()
        .map(|record| record[key].as_str().unwrap_or("null").to_owned())
        .collect()
}

#[test]
fn structured_klog() {
    check(
        concat!(
            r#"E0314 09:26:53.589793       1 sync.go:88] "Sync \"a\" failed" "#,
            r#"err="dial\x20192.0.2.7: refused" n=3 pod={"name":"web-0"}"#
        ),
        json!({"time": "2026-03-14T09:26:53.589793Z", "level": "error",
            "message": "Sync \"a\" failed",
            "fields/err": "dial 192.0.2.7: refused", "fields/n": 3, "fields/pod/name": "web-0",
            "fields/caller": "sync.go:88"}),
    );
}

#[test]
fn printf_klog_keeps_its_quotes_and_its_further_lines() {
    check(
        "W0314 09:26:53.589793 4194304 a/b.go:1] \"web\" is unready: Err: {\n  \"Addr\": \"x\"\n\
            }. Err: refused",
        json!({"level": "warn",
            "message": "\"web\" is unready: Err: {\n  \"Addr\": \"x\"\n}. Err: refused"}),
    );
}

#[test]
fn a_klog_block_holds_header_lookalikes_and_pairs_follow_it() {
    check(
        "I0314 09:26:54.000100       1 probe.go:41] \"Probe\" body=<\n\tone\n\
            \tE0314 09:26:54.000000       1 a.go:1] two\n > host=\"n1\"",
        json!({"message": "Probe",
            "fields/body": "one\nE0314 09:26:54.000000       1 a.go:1] two", "fields/host": "n1"}),
    );
}

#[test]
fn kubernetes_json_tells_errors_by_their_lack_of_verbosity() {
    check(
        r#"{"ts":1773480413589.793,"caller":"app/sync.go:88","msg":"Synced","v":2,"err":"late"}"#,
        json!({"time": "2026-03-14T09:26:53.589793Z", "level": "info", "message": "Synced"}),
    );
    check(
        r#"{"ts":1773480413589,"caller":"app/sync.go:88","msg":"Failed"}"#,
        json!({"level": "error"}),
    );
}

#[test]
fn json_dialects() {
    for log in [
        r#"{"level":"warn","ts":1773480413.5,"msg":"slow"}"#,
        r#"{"level":"warn","ts":"2026-03-14T10:26:53.5+0100","msg":"slow"}"#,
        r#"{"severity":"WARNING","time":"2026-03-14T09:26:53.500Z","message":"slow"}"#,
        r#"{"L":"WARN","T":"2026-03-14T09:26:53.5Z","M":"slow"}"#,
        r#"{"level":"warn","ts":"2026-03-14T09:26:53.5Z","msg":"slow","request":"cut sho"#,
    ] {
        check(
            log,
            json!({"time": "2026-03-14T09:26:53.500Z", "level": "warn", "message": "slow"}),
        );
    }
}

#[test]
fn zap_console_with_a_stack() {
    check(
        "2026-03-14T09:27:01.25Z\tERROR\tReconciler error\t{\"controller\": \"widget\", \
            \"name\": \"w1\", \"error\": \"timeout\"}\nmain.(*R).Reconcile\n\t/src/r.go:12",
        json!({"level": "error", "message": "Reconciler error", "controller": "widget",
            "fields/error": "timeout"}),
    );
    check(
        "1.77348042125e+09\tLEVEL(-2)\tcontroller.widget\tSaw {x}",
        json!({"time": "2026-03-14T09:27:01.250Z", "level": "debug", "message": "Saw {x}",
            "controller": "widget"}),
    );
}

#[test]
fn etcd_json_has_a_duration_and_a_key() {
    check(
        concat!(
            r#"{"level":"warn","ts":"2026-03-14T09:27:00.61421Z","#,
            r#""caller":"etcdserver/util.go:170","msg":"apply request took too long","#,
            r#""took":"1m2.5s","expected-duration":"100ms","prefix":"read-only range ","#,
            r#""request":"key:\"/registry/pods/shop/web-0\" "}"#
        ),
        json!({"component": "etcd", "duration_ms": 62500.0,
            "fields/key": "/registry/pods/shop/web-0"}),
    );
    check(
        concat!(
            r#"{"level":"warn","ts":"2026-03-14T09:27:00Z","msg":"waiting for ReadIndex "#,
            r#"response took too long, retrying","retry-timeout":"500ms"}"#
        ),
        json!({"duration_ms": null}),
    );
}

#[test]
fn capnslog() {
    check(
        "2026-03-14 09:27:00.614210 W | wal: sync duration of 1.3s, expected less than 1s",
        json!({"time": "2026-03-14T09:27:00.614210Z", "level": "warn", "component": "etcd",
            "duration_ms": 1300.0}),
    );
}

#[test]
fn logrus_and_slog() {
    check(
        r#"time="2026-03-14T09:29:00Z" level=warning msg="slow \"peer\"" host=example.com"#,
        json!({"level": "warn", "message": "slow \"peer\"", "fields/host": "example.com"}),
    );
    check(
        "time=2026-03-14T09:29:00.120Z level=INFO+2 msg=ready peer.ip=192.0.2.4",
        json!({"level": "info", "message": "ready", "fields/peer.ip": "192.0.2.4"}),
    );
}

#[test]
fn an_audit_event_takes_its_level_from_its_status() {
    let event = |verb: &str, code: u32| {
        json!({"kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "Metadata",
            "auditID": "a1", "stage": "ResponseComplete", "requestURI": "/api/v1/nodes",
            "verb": verb, "responseStatus": {"code": code},
            "requestReceivedTimestamp": "2026-03-14T09:27:00.000000Z",
            "stageTimestamp": "2026-03-14T09:27:00.700000Z"})
        .to_string()
    };
    check(
        &event("list", 504),
        json!({"time": "2026-03-14T09:27:00.700Z", "level": "error", "duration_ms": 700.0}),
    );
    check(
        &event("watch", 404),
        json!({"level": "info", "duration_ms": null}),
    );
}

#[test]
fn httplog_has_a_duration_unless_it_is_a_watch() {
    let line = |verb: &str| {
        let head = "I0314 09:27:00.700300       1 httplog.go:132]";
        format!(r#"{head} "HTTP" verb="{verb}" URI="/api" latency="7ms" resp=200"#)
    };
    check(
        &line("GET"),
        json!({"duration_ms": 7.0, "component": "kube-apiserver"}),
    );
    check(&line("WATCH"), json!({"duration_ms": null}));
}

#[test]
fn events_of_both_forms_have_a_type_and_a_reason() {
    let expected = json!({"level": "info", "fields/type": "Warning", "fields/reason": "Stuck"});
    check(
        concat!(
            r#"I0314 09:27:00.000000       1 event.go:298] "#,
            r#"Event(v1.ObjectReference{Kind:"Pod", Namespace:"a", Name:"b", UID:""}): "#,
            r#"type: 'Warning' reason: 'Stuck' It is"#
        ),
        expected.clone(),
    );
    check(
        concat!(
            r#"I0314 09:27:00.000000       1 event.go:389] "Event occurred" object="a/b" "#,
            r#"kind="Pod" type="Warning" reason="Stuck" message="It is""#
        ),
        expected,
    );
}

#[test]
fn a_panic_with_its_goroutines_is_one_record_at_its_neighbours_time() {
    let panic = "panic: oh no\n\ngoroutine 7 [running]:\nmain.f()\n\t/src/a.go:3 +0x1\n\n\
        goroutine 8 [select]:\nmain.g()\n\t/src/a.go:9";
    let all = read(&format!(
        "I0314 09:27:00.000000       1 a.go:1] up\n{panic}\n\
            I0314 09:27:09.000000       1 a.go:1] again\n"
    ));
    assert_eq!(all.len(), 3);
    assert_eq!(
        [&all[1]["raw"], &all[1]["level"], &all[1]["time"]],
        [&json!(panic), &json!("fatal"), &all[0]["time"]]
    );
}

#[test]
fn unknown_text_is_kept() {
    check(
        "what is this?",
        json!({"time": null, "level": null, "message": "what is this?"}),
    );
}

#[test]
fn a_header_inside_quotes_does_not_split_a_collapsed_line() {
    let log = concat!(
        r#"I0314 09:27:00.000000 1 a.go:1] "Saw" line="x E0314 09:27:01.000000 1 b.go:2] y" "#,
        r#"W0314 09:27:02.000000 1 a.go:3] next"#
    );
    assert_eq!(column(log, "level"), ["info", "warn"]);
}

#[test]
fn the_year_comes_from_dated_neighbours_and_counts_through_new_year() {
    let log = "I1231 23:59:59.000000       1 a.go:1] old\n\
        I0101 00:00:01.000000       1 a.go:1] new\n\
        2031-01-01T00:00:02Z\tINFO\tdated\n";
    let snapshot =
        crate::loader::testing::load_with(&[("log", log.as_bytes())], Default::default());
    let times: Vec<_> = records(&snapshot)
        .iter()
        .map(|record| crate::time::rfc3339(record.time()))
        .collect();
    assert_eq!(
        times,
        [
            "2030-12-31T23:59:59Z",
            "2031-01-01T00:00:01Z",
            "2031-01-01T00:00:02Z"
        ]
    );
}

#[test]
fn a_wrapper_gives_klog_its_zone() {
    let log =
        "2026-03-14T07:27:00.001Z stderr F I0314 09:27:00.000000       1 a.go:1] local time\n";
    assert_eq!(column(log, "time"), ["2026-03-14T07:27:00Z"]);
}

#[test]
fn a_record_with_a_zone_gives_it_to_klog_in_the_same_log() {
    let pair = |minute| {
        let dated = format!("time=\"2026-03-14T10:0{minute}:00+01:00\" level=info msg=tick");
        [
            dated,
            format!("I0314 10:0{minute}:20.000000     812 a.go:1] tock"),
        ]
    };
    let journal = pair(0)
        .map(|line| format!("Mar 14 10:00:10 n1 k3s[812]: {line}\n"))
        .concat();
    for log in [journal, [pair(0), pair(1), pair(2)].concat().join("\n")] {
        assert_eq!(
            column(&log, "time")[..2],
            ["2026-03-14T09:00:00Z", "2026-03-14T09:00:20Z"]
        );
    }
}

#[test]
fn klogr_quotes_its_keys() {
    check(
        concat!(
            r#"E0314 09:27:00.000000       1 c.go:317] controller/widget "msg"="Reconciler "#,
            r#"error" "error"="no route" "reconciler kind"="Widget""#
        ),
        json!({"message": "Reconciler error", "fields/error": "no route",
            "fields/reconciler kind": "Widget", "fields/logger": "controller/widget"}),
    );
    check(
        r#"I0314 09:27:00.000000       1 c.go:1]  "level"=0 "msg"="Starting""#,
        json!({"message": "Starting"}),
    );
}

#[test]
fn an_escaped_bar_is_capnslogs() {
    check(
        r"2026-03-14 09:27:00.614210 W \| wal: slow",
        json!({"level": "warn", "message": "slow"}),
    );
}

#[test]
fn levels_that_stand_alone_or_are_implied() {
    for (line, level) in [
        ("[WARNING] plugin/health: slow", "warn"),
        ("ERROR: no such host", "error"),
        ("INFO: using a proxy", "info"),
        ("error: failed to run", "error"),
        ("Errors: none", "null"),
        (
            r#"ts=2026-03-14T09:27:00Z caller=a.go:1 msg=sync err="no route""#,
            "error",
        ),
        ("ts=2026-03-14T09:27:00Z caller=a.go:1 err=null", "null"),
        ("ts=2026-03-14T09:27:00Z level=info err=late", "info"),
        (
            r#"{"caller":"a.go:1","err":"no route","ts":"2026-03-14T09:27:00Z"}"#,
            "error",
        ),
        (r#"{"ts":1.79E+12,"msg":"Failed"}"#, "error"),
        (r#"{"ts":1.773480413589e12,"msg":"Synced","v":0}"#, "info"),
        ("2E+9\tWARN\tslow", "warn"),
    ] {
        assert_eq!(column(line, "level"), [level], "{line}");
    }
}

#[test]
fn each_result_of_kubeadms_checks_is_a_record() {
    let log = "I0314 09:27:00.000000       1 checks.go:1] validating swap\n\
        \t[WARNING Swap]: swap is on\n\
        I0314 09:27:00.000000       1 checks.go:1] validating ports\n\
        [preflight] Some fatal errors occurred:\n\
        \t[ERROR Port-6443]: in use\n\
        \t[ERROR CRI]: output: time=\"2026-03-14T09:27:00Z\" level=fatal msg=down\n\
        , error: exit status 1\n";
    assert_eq!(
        column(log, "level"),
        ["info", "warn", "info", "null", "error", "error"]
    );
}

#[test]
fn etcds_usual_keys_are_read_as_any_others_are() {
    const ETCD: &str = include_str!("../../../assets/demo/cp-2/etcd.log");
    let parts = |raw: &str| {
        let entry = Entry::read(raw, Format::Json, None);
        let message = (entry.message != raw).then_some(&entry.message);
        format!("{message:?} {:?}", entry.fields)
    };
    for message in ["apply request took too long", "request stats", "trace["] {
        let start = format!(r#""msg":"{message}"#);
        let line = ETCD.lines().find(|line| line.contains(&start)).unwrap();
        let others = [
            line.replace(r#""took":"#, r#""tool":"#),
            line.replace(r#""duration":"#, r#""duration": "#),
            line.replace(r#""remote":"#, r#""remote2":"#),
        ];
        let cuts = (line.find(&start).unwrap()..=line.len()).filter_map(|end| line.get(..end));
        for text in cuts.chain(others.iter().map(String::as_str)) {
            // A space after the brace keeps it off the quick path.
            assert_eq!(parts(text), parts(&text.replacen('{', "{ ", 1)), "{text}");
        }
    }
}
