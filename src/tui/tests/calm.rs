//! Folded storms and hidden noise.

use super::*;

/// A retry storm, after a tool's remark that has no time.
fn storm() -> Explorer {
    let mut log = String::new();
    for second in 10..40 {
        let header = format!("0314 09:27:{second}.000000       1 a.go:1]");
        log += &format!("E{header} watch {second} failed\nI{header} Retrying\n");
    }
    log += "E0314 09:27:50.000000       1 a.go:1] gave up\n";
    let remark = b"-- No entries --\n".to_vec();
    let inputs = vec![
        Input::Text("crio".to_owned(), remark),
        Input::Text("app".to_owned(), log.into_bytes()),
    ];
    Explorer::open(inputs, 100, 24)
}

#[test]
fn a_storm_is_a_row_that_opens_and_that_keys_move_over() {
    let mut explorer = storm();
    assert!(
        explorer
            .cursor_row("")
            .contains("×30 in 29s  watch 10 failed")
    );
    assert!(explorer.screen().contains("62 records"));
    assert!(explorer.cursor_row("e").contains("gave up"));
    assert!(explorer.press("E|Enter").contains("30 of 62"));
    assert!(explorer.cursor_row("Esc|F|e").contains("watch 11 failed"));
}

#[test]
fn a_folded_record_has_a_row_while_it_is_marked_or_gone_to() {
    let mut explorer = storm();
    assert!(explorer.cursor_row("t|09:27:20|Enter").contains("watch 20"));
    assert!(!explorer.press("j").contains("watch 20"));
    assert!(explorer.press("k|k|Enter|j|m|Esc|G").contains("watch 11"));
    assert!(explorer.cursor_row("'").contains("watch 11"));
}

#[test]
fn hidden_noise_is_skipped_even_in_context() {
    let mut explorer = Explorer::demo();
    let first_of_all = explorer.cursor_row("g|e");
    let first_that_matters = explorer.cursor_row("i|g|e");
    let time = |row: &str| row.split_once('.').unwrap().0.replace('›', " ");
    assert_ne!(time(&first_of_all), time(&first_that_matters));
    assert_eq!(
        time(&explorer.cursor_row("x|g|e")),
        time(&first_that_matters)
    );
}
