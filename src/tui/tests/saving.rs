//! Marks, notes and saved files.

use super::*;

#[test]
fn findings_are_saved_as_a_report_of_the_query() {
    let mut explorer = Explorer::demo();
    let folder = tempfile::tempdir().unwrap();
    let mut saved = |keys: &str, name: &str| {
        let file = folder.path().join(name);
        let screen = explorer.press(&format!("{keys}|{}|Enter", file.display()));
        assert!(screen.contains("Saved "), "{screen}");
        std::fs::read_to_string(file).unwrap()
    };
    let report = saved("5|s", "report");
    assert!(report.contains("## 1. The disk of etcd on cp-2 is slow"));
    assert!(report.contains("\nktrail --demo\n"), "{report}");

    let rows = saved("/|cluster=edge-4|Enter|s", "rows.json");
    let first: serde_json::Value = serde_json::from_str(rows.lines().next().unwrap()).unwrap();
    assert_eq!(first["signature"], "cluster-import-failed");
    assert!(saved("s|Tab", "records").contains("Reconciler error"));
}

#[test]
fn marks_are_visited_copied_and_saved_but_never_over_a_file() {
    let mut explorer = Explorer::demo();
    let folder = tempfile::tempdir().unwrap();
    let marked = explorer.cursor_row("e|m");
    assert_eq!(explorer.cursor_row("G|'|y"), marked);
    let record = explorer.copied();
    let file = folder.path().join("marks.log");
    for expected in ["Saved 1 record", "exists"] {
        assert!(
            explorer
                .press(&format!("s|{}|Enter", file.display()))
                .contains(expected)
        );
        assert_eq!(
            std::fs::read_to_string(&file).unwrap(),
            format!("{record}\n")
        );
    }
}

#[test]
fn a_note_outlasts_the_explorer_and_is_not_unmarked_by_a_slip() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes");
    let open =
        || Explorer::with_notebook(vec![Input::Demo], Notebook::open(&path).unwrap(), 80, 24);
    let noted = open().cursor_row("e|M|first sign|Enter");

    let mut explorer = open();
    assert_eq!(explorer.cursor_row("G|'"), noted);
    insta::assert_snapshot!("note", explorer.press("m"));
    assert!(
        explorer
            .press("M|, I think|Enter")
            .contains("note: first sign, I think")
    );
    explorer.press("M|Ctrl-u|Enter|m");
    assert_eq!(Notebook::open(&path).unwrap().notes(), []);
}
