//! Archives, folders and the limits on them.

use std::io::{Cursor, Write};
use std::sync::Arc;

use super::{gzip, lines, names, open, texts, write};
use crate::loader::testing::{load, options, records};
use crate::loader::{Input, Loader, Options};
use crate::model::Snapshot;
use crate::parse::split::LONGEST_RECORD;

fn open_bytes(bytes: impl AsRef<[u8]>) -> Arc<Snapshot> {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "nameless", bytes);
    open(&folder.path().join("nameless"))
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive
        .start_file(name, zip::write::SimpleFileOptions::default())
        .unwrap();
    archive.write_all(bytes).unwrap();
    archive.finish().unwrap().into_inner()
}

fn only_failure(snapshot: &Snapshot) -> String {
    let failures = snapshot.failures();
    assert_eq!(failures.len(), 1, "{failures:?}");
    failures[0].to_string()
}

#[test]
fn compression_is_told_by_content_and_read_past_its_first_member() {
    let bzip2 = |text: String| {
        let mut packed = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        packed.finish().unwrap()
    };
    let zstd = |text: String| {
        ruzstd::encoding::compress_to_vec(
            text.as_bytes(),
            ruzstd::encoding::CompressionLevel::Fastest,
        )
    };
    let packers: [fn(String) -> Vec<u8>; 3] = [gzip, bzip2, zstd];
    for pack in packers {
        assert_eq!(
            texts(&open_bytes([pack(lines(0..2)), pack(lines(2..4))].concat())),
            lines(0..4)
        );
    }
    assert_eq!(
        texts(&open_bytes(include_bytes!(
            "../../../tests/fixtures/two-members.xz"
        ))),
        lines(0..4)
    );
}

#[test]
fn archives_hold_archives_and_compressed_logs() {
    let inner = zip("b.log.gz", &gzip(lines(2..4)));
    let snapshot = open_bytes(gzip(tar(&[
        ("../../a.log", lines(0..2).as_bytes()),
        ("more.zip", &inner),
    ])));
    assert_eq!(
        (
            texts(&snapshot),
            snapshot.sources.len(),
            snapshot.failures()
        ),
        (lines(0..4), 2, Vec::new())
    );
}

#[test]
fn a_cut_archive_gives_what_came_before_the_damage() {
    let packed = gzip(tar(&[("a.log", lines(0..20_000).as_bytes())]));
    let snapshot = open_bytes(&packed[..packed.len() / 2]);
    assert!(snapshot.records > 5_000 && lines(0..20_000).starts_with(texts(&snapshot).trim_end()));
    assert!(
        snapshot
            .failures()
            .iter()
            .any(|failure| failure.to_string().contains("cut short")),
        "{:?}",
        snapshot.failures()
    );
}

#[test]
fn nesting_ends_at_its_limit() {
    let nested =
        |depth| (0..depth).fold(lines(0..1).into_bytes(), |inner, _| tar(&[("in", &inner)]));
    assert_eq!(open_bytes(nested(5)).records, 1);
    assert!(only_failure(&open_bytes(nested(30))).contains("deep"));
}

#[test]
fn a_binary_file_is_refused_by_name_and_skipped_in_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let binary = [b"\x7fELF\x02\x01\x01".as_slice(), &[0, 1, 2].repeat(999)].concat();
    write(folder.path(), "tool", binary);
    write(folder.path(), "a.log", lines(0..1));
    assert!(only_failure(&open(&folder.path().join("tool"))).contains("binary"));
    let snapshot = open(folder.path());
    assert_eq!(
        (
            snapshot.records,
            snapshot.failures(),
            &*snapshot.status.skipped[0].input
        ),
        (1, Vec::new(), "tool")
    );
}

#[test]
fn a_kubelet_folder_joins_rotations_and_reads_copies_once() {
    let folder = tempfile::tempdir().unwrap();
    let cri = |text: String| -> String {
        text.lines()
            .map(|line| format!("2026-03-14T09:27:00.1Z stderr F {line}\n"))
            .collect()
    };
    let pod = "pods/kube-system_etcd-n1_0123456789abcdef0123456789abcdef/etcd";
    write(
        folder.path(),
        &format!("{pod}/0.log.20260314-092700.gz"),
        gzip(cri(lines(0..2))),
    );
    write(folder.path(), &format!("{pod}/0.log"), cri(lines(2..4)));
    write(folder.path(), &format!("{pod}/1.log"), cri(lines(4..6)));
    write(
        folder.path(),
        &format!(
            "containers/etcd-n1_kube-system_etcd-{}.log",
            "ab".repeat(32)
        ),
        cri(lines(4..6)),
    );
    std::os::unix::fs::symlink(folder.path(), folder.path().join("pods/loop")).unwrap();
    let snapshot = open(folder.path());
    assert_eq!(
        (texts(&snapshot), names(&snapshot)),
        (lines(0..6), vec!["kube-system/etcd-n1/etcd"])
    );
    assert!(
        records(&snapshot)
            .iter()
            .map(|record| record.ordinal())
            .eq(0..6)
    );
}

#[test]
fn sections_of_one_stream_become_sources() {
    let marker =
        |edge: &str, pod: &str| format!("==== {edge} logs for container c of pod ns/{pod} ====\n");
    let section = |pod, text| [marker("START", pod), text, marker("END", pod)].concat();
    let snapshot = load(&[(
        "dump",
        &(section("a", lines(0..2)) + &section("b", lines(2..4))),
    )]);
    assert_eq!(
        (texts(&snapshot), names(&snapshot)),
        (lines(0..4), vec!["ns/a/c", "ns/b/c"])
    );
}

#[test]
fn a_newest_first_log_is_shown_oldest_first() {
    let reversed: String = lines(0..50)
        .lines()
        .rev()
        .map(|line| format!("{line}\n"))
        .collect();
    assert_eq!(texts(&load(&[("log", &reversed)])), lines(0..50));
}

#[test]
fn an_oversized_record_is_cut_and_nothing_is_lost() {
    let log = format!(
        "{}{}\n{}",
        lines(0..1).trim_end(),
        "x".repeat(LONGEST_RECORD + 99),
        lines(1..2)
    );
    let snapshot = load(&[("log", &log)]);
    assert_eq!(snapshot.records, 3);
    assert!(texts(&snapshot).replace('\n', "") == log.replace('\n', ""));
}

#[test]
fn deeply_nested_json_is_a_record_like_any_other() {
    let log = format!(
        "{{\"level\":\"info\",\"ts\":1773480413.5,\"msg\":\"m\",\"a\":{}1{}}}",
        "[".repeat(99_999),
        "]".repeat(99_999)
    );
    assert_eq!(
        crate::export::record_json(&records(&load(&[("log", &log)]))[0])["message"],
        "m"
    );
}

#[test]
fn a_full_spool_is_reported_and_what_fitted_stays() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "a.gz", gzip(lines(0..50_000)));
    let options = Options {
        spool_limit: 1 << 20,
        ..options()
    };
    let snapshot =
        Loader::start(vec![Input::Path(folder.path().join("a.gz"))], options).finish(|_| ());
    assert!(only_failure(&snapshot).contains("--spool-limit"));
    assert!(snapshot.records > 0 && texts(&snapshot) == lines(0..snapshot.records));
}

#[test]
fn copies_of_unequal_length_are_read_once_and_nothing_is_lost() {
    let journal = |text: String| {
        text.lines()
            .map(|line| format!("Mar 14 09:27:00 n1 kubelet[7]: {line}\n"))
            .collect::<String>()
    };
    let container = format!("containers/etcd-n1_ns_etcd-{}.log", "ab".repeat(32));
    for (original, copy) in [(0..5, 0..3), (0..3, 0..5), (0..3, 3..5)] {
        let pairs = [
            [
                ("pods/ns_etcd-n1_1/etcd/0.log", lines(original.clone())),
                (&container, lines(copy.clone())),
            ],
            [
                ("n1/journal.log", journal(lines(original))),
                ("n1/kubelet.log", journal(lines(copy))),
            ],
        ];
        for pair in pairs {
            let folder = tempfile::tempdir().unwrap();
            for (name, text) in &pair {
                write(folder.path(), name, text);
            }
            assert_eq!(texts(&open(folder.path())), lines(0..5));
            let short = pair.map(|(name, text)| (name.replace(&"ab".repeat(30), ""), text));
            assert_eq!(
                texts(&open_bytes(tar(&short
                    .each_ref()
                    .map(|(name, text)| (&**name, text.as_bytes()))))),
                lines(0..5)
            );
        }
    }
}

#[test]
fn endless_short_lines_stop_the_reading() {
    let snapshot = open_bytes(
        [
            gzip(lines(0..3)),
            gzip(lines(3..4) + &"\n".repeat(1 << 20)).repeat(1000),
        ]
        .concat(),
    );
    assert!(only_failure(&snapshot).contains("4,000,000 lines"));
    assert!((4..12).contains(&snapshot.records));
}

#[test]
fn a_log_is_found_however_deep_its_folder_is() {
    let folder = tempfile::tempdir().unwrap();
    write(
        folder.path(),
        &format!("{}a.log", "d/".repeat(200)),
        lines(0..2),
    );
    assert_eq!(texts(&open(folder.path())), lines(0..2));
}

#[test]
fn json_in_a_folder_is_read_if_it_is_an_export() {
    let folder = tempfile::tempdir().unwrap();
    let entry = serde_json::json!({"timestamp": "2026-03-14T09:27:00Z", "textPayload": "exported"});
    write(folder.path(), "export.json", format!("[\n{entry:#}\n]\n"));
    write(folder.path(), "members.json", "{\n  \"members\": []\n}\n");
    let snapshot = open(folder.path());
    assert!(texts(&snapshot).contains("exported"));
    let skipped = snapshot.status.skipped.iter().map(|remark| &remark.input);
    assert!(skipped.eq(["members.json"]));
}

#[test]
fn a_folders_sources_have_their_ids_whichever_is_read_first() {
    let folder = tempfile::tempdir().unwrap();
    for number in 10..40 {
        let log = lines(number..number + 3000 * (1 - number % 2) + 1);
        write(folder.path(), &format!("app{number}x.log"), log);
    }
    let snapshot = open(folder.path());
    let ids = snapshot.sources.iter().map(|source| source.origin.id);
    assert_eq!(Vec::from_iter(ids), Vec::from_iter(0..30));
}
