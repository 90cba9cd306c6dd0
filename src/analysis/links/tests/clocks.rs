//! Links between nodes whose clocks differ.

use super::*;

/// In milliseconds.
fn clock_offsets(chain: &Chain) -> Vec<i64> {
    let offsets = chain.remarks.iter().filter_map(|remark| match remark {
        Remark::Clock(offset) => Some(offset.ahead / MILLI),
        _ => None,
    });
    offsets.collect()
}

#[test]
fn a_skewed_clock_is_measured_and_allowed_for() {
    for skew in [1200, -1200] {
        let calls = [
            (5000, 700, "a"),
            (8000, 900, "b"),
            (12_500, 600, "c"),
            (15_000, 800, "d"),
        ];
        let api: String = calls
            .iter()
            .map(|&(start, took, lease)| trace(start, took, lease, lease))
            .collect();
        let storage: String = calls
            .iter()
            .zip(1..)
            .map(|(&(start, took, lease), id)| write(start + skew, took, lease, id))
            .collect();
        let chain = chain(
            &[
                ("kube-apiserver", &api),
                ("etcd", &storage),
                ("client", &error(8901, "b")),
            ],
            "update lock",
        );
        assert_eq!(
            sure(&chain, LinkKind::Etcd),
            [("etcd", 4), ("etcd", 5), ("etcd", 6)]
        );
        assert_eq!(clock_offsets(&chain), [skew + 2]);
    }
}

#[test]
fn answers_that_queue_up_do_not_bend_the_measured_skew() {
    let calls = [
        (5000, 700, "a", "a"),
        (8000, 900, "b", "b"),
        (12_500, 600, "c", "c"),
    ];
    let calls = [
        &calls[..],
        &[
            (20_000, 1500, "hot", "first"),
            (20_040, 1460, "hot", "second"),
        ],
    ]
    .concat();
    let api: String = calls
        .iter()
        .map(|&(start, took, lease, id)| trace(start, took, lease, id))
        .collect();
    let storage: String = calls
        .iter()
        .zip(1..)
        .map(|(&(start, took, lease, _), id)| write(start + 1200, took - 24, lease, id))
        .collect();
    let chain = chain(
        &[("kube-apiserver", &api), ("etcd", &storage)],
        "audit-id:second",
    );
    assert_eq!(clock_offsets(&chain), [1202]);
}

#[test]
fn nodes_that_share_no_requests_are_compared_through_a_third() {
    let starts = [5000, 8000, 12_500];
    let mut first = String::new();
    let mut second = String::new();
    let mut shared = String::new();
    for start in starts {
        first += &trace(start, 700, &format!("a{start}"), "");
        second += &trace(start + 3000, 900, &format!("b{start}"), "");
        shared += &write(start - 1400, 700, &format!("a{start}"), start as u64);
        shared += &write(start - 1400, 900, &format!("b{start}"), start as u64 + 1);
    }
    let files = [
        ("kube-apiserver-cp-1.log", &*first),
        ("kube-apiserver-cp-2.log", &second),
        ("etcd-cp-3.log", &shared),
        ("kube-scheduler-cp-2.log", &error(8701, "a5000")),
    ];
    let chain = chain(&files, "update lock");
    assert_eq!(
        sure(&chain, LinkKind::Trace),
        [("kube-apiserver-cp-1.log", 1)]
    );
    assert_eq!(clock_offsets(&chain), [3000, -1398]);
}
