//! Queries that are made by keys and by the mouse, and groups.

use super::*;

#[test]
fn the_fields_that_are_offered_first_have_values_that_differ() {
    let screen = Explorer::demo().press("v");
    assert!(
        screen.contains("Tab level  component  controller"),
        "{screen}"
    );
}

#[test]
fn a_field_of_the_detail_becomes_a_term_and_the_query_a_command() {
    let mut explorer = Explorer::demo();
    assert!(explorer.press("e|Enter|j|j|j|+").contains("/ level=error"));
    explorer.press("Y");
    assert_eq!(explorer.copied(), "ktrail query -q 'level=error' --demo");
    assert!(explorer.press(":|slow things|Enter").contains("/ is:slow"));
}

#[test]
fn keeping_a_value_narrows_a_query_that_has_it_only_as_a_choice() {
    let keep_errors = "e|Enter|j|j|j|+";
    let mut explorer = Explorer::demo();
    explorer.press("/|lease or level=error|Enter");
    let screen = explorer.press(keep_errors);
    assert!(screen.contains("/ (lease or level=error) level=error  "));
    assert!(explorer.press("+").contains("/ (lease or level=error)  "));
}

#[test]
fn the_command_of_a_drill_down_selects_the_records_that_it_lists() {
    let either = "/|level>=warn or lease|Enter";
    let drill_downs = [
        "2|Enter",
        "2|Tab|Enter",
        "2|Enter|Tab|Enter",
        "4|Enter",
        "6|Enter",
        "7|Enter",
        "1|Tab|Enter",
        "1|v|component|Enter|Enter",
    ];
    for keys in drill_downs {
        let mut explorer = Explorer::demo();
        let of_query = listed_count(&explorer.press(either));
        let listed = listed_count(&explorer.press(keys));
        assert!(listed != "0" && listed != of_query, "{keys}");

        explorer.press("Y");
        let words = shlex::split(&explorer.copied()).unwrap();
        let [_, _, _, query, _] = words.as_slice() else {
            panic!("{words:?}");
        };
        let screen = explorer.press(&format!("1|c|/|{query}|Enter"));
        assert_eq!(listed_count(&screen), listed, "{query}");
    }
}

#[test]
fn dragging_over_the_histogram_picks_a_time_range() {
    let mut explorer = Explorer::demo();
    for (kind, column) in [
        (MouseEventKind::Down(MouseButton::Left), 20),
        (MouseEventKind::Up(MouseButton::Left), 40),
    ] {
        explorer.app.handle(Event::Mouse(MouseEvent {
            kind,
            column,
            row: 2,
            modifiers: KeyModifiers::NONE,
        }));
    }
    assert!(explorer.screen().contains("/ time>=2026-12-26T08:51:1"));
}

#[test]
fn requests_are_regrouped_drilled_into_and_opened() {
    let mut explorer = Explorer::demo();
    let by_user = explorer.press("9");
    let user = "system:serviceaccount:probes:probe";
    let drilled = explorer.press("d");
    assert!(
        drilled.contains(&format!("123 requests of {user} by")),
        "{drilled}"
    );
    assert_ne!(explorer.press("a"), drilled);
    let by_code = explorer.press("#|api.code|Enter");
    assert!(
        by_code.contains(&format!("{user} by api.code")),
        "{by_code}"
    );
    assert_eq!(explorer.press("Esc"), by_user);
    assert!(explorer.press("Enter").contains("123 of "));
    assert!(explorer.press("Esc|-").contains("299 requests by api.user"));
}

#[test]
fn grouping_keeps_to_the_records_that_are_listed() {
    let mut explorer = Explorer::demo();
    let listed = listed_count(&explorer.press("9|Enter"));
    let screen = explorer.press("#|component|Enter");
    assert!(
        screen.contains(&format!("{listed} records by component")),
        "{screen}"
    );
    explorer.press("1|#|level,nothing|Enter|Enter|Y");
    assert!(explorer.copied().contains("level=info -has:nothing"));
    assert!(
        explorer
            .press("#|level,level|Enter")
            .contains("named twice")
    );
}
