//! The explorer without a terminal: keys in, and the settled screen out.

mod calm;
mod narrowing;
mod saving;

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::app::{App, Effect};
use super::keys::{BINDINGS, key_named};
use super::views::{TABS, Tab};
use super::{Keymap, Setup, Theme};
use crate::analysis::Analyst;
use crate::analysis::signatures::Signatures;
use crate::loader::{Input, Loader, Options};
use crate::notes::Notebook;

/// The app, and a screen in memory for it to draw on.
struct Explorer {
    app: App,
    terminal: Terminal<TestBackend>,
}

impl Explorer {
    fn open(inputs: Vec<Input>, width: u16, height: u16) -> Self {
        let notebook = Notebook::unnamed(std::env::temp_dir());
        Self::with_notebook(inputs, notebook, width, height)
    }

    fn with_notebook(inputs: Vec<Input>, notebook: Notebook, width: u16, height: u16) -> Self {
        let loader = Loader::start(inputs, Options::default());
        loader.finish(|_| ());
        let setup = Setup {
            theme: Theme::colourless(),
            keymap: Keymap::default(),
            zone: Default::default(),
            query: Default::default(),
            analyst: Analyst::new(Arc::new(Signatures::with(&[]).unwrap())),
            history: Default::default(),
            notebook,
            saved_queries: [("slow things".to_owned(), "is:slow".to_owned())].into(),
            input_arguments: vec!["--demo".to_owned()],
            follows: false,
            has_mouse: true,
        };
        let mut explorer = Self {
            app: App::new(loader, setup),
            terminal: Terminal::new(TestBackend::new(width, height)).unwrap(),
        };
        explorer.screen();
        explorer
    }

    fn demo() -> Self {
        Self::open(vec![Input::Demo], 80, 24)
    }

    /// What is shown once no worker has anything left to do.
    fn screen(&mut self) -> String {
        loop {
            let was_idle = self.app.cx.waker.is_idle() && self.app.woken().try_recv().is_err();
            self.terminal.draw(|frame| self.app.show(frame)).unwrap();
            if was_idle && self.app.cx.waker.is_idle() && self.app.woken().is_empty() {
                let buffer = self.terminal.backend().buffer();
                let row = |cells: &[ratatui::buffer::Cell]| {
                    cells.iter().map(|cell| cell.symbol()).collect::<String>()
                };
                return buffer
                    .content
                    .chunks(buffer.area.width.max(1).into())
                    .map(|cells| row(cells).trim_end().to_owned() + "\n")
                    .collect();
            }
            let _ = self.app.woken().recv_timeout(Duration::from_millis(5));
        }
    }

    /// Presses the keys that are named between bars. Anything else between them is typed.
    fn press(&mut self, keys: &str) -> String {
        for name in keys.split('|').filter(|name| !name.is_empty()) {
            self.app
                .handle(key_named(name).map_or_else(|| Event::Paste(name.to_owned()), Event::Key));
            self.screen();
        }
        self.screen()
    }

    fn cursor_row(&mut self, keys: &str) -> String {
        self.press(keys)
            .lines()
            .find(|row| row.starts_with('▌'))
            .unwrap()
            .to_owned()
    }

    fn copied(&mut self) -> String {
        let mut effects = self.app.take_effects().into_iter();
        let copied = effects.find_map(|effect| match effect {
            Effect::Copy(text) => Some(text),
            _ => None,
        });
        copied.unwrap()
    }
}

const LOCK_ERRORS: &str = "/|\"update lock:\"|Enter";

#[test]
fn each_screen() {
    let screens = [
        ("timeline", "e".to_owned()),
        ("controllers", "2".to_owned()),
        ("etcd", "3".to_owned()),
        ("etcd_history", "3|Tab|Tab|Tab".to_owned()),
        ("clusters", "4|j".to_owned()),
        ("findings", "5".to_owned()),
        ("patterns", "6".to_owned()),
        ("sources", "7".to_owned()),
        ("milestones", "8".to_owned()),
        ("requests", "9".to_owned()),
        ("groups", "#|component,lev|Tab|Enter".to_owned()),
        ("lanes", "0|j|e".to_owned()),
        ("help", "?".to_owned()),
        ("values", "v|controller|Enter".to_owned()),
        ("palette", ":|edge4".to_owned()),
        ("mistake", "/|level>=loud|Enter".to_owned()),
        ("empty", "/|source~=scheduler|Enter|4".to_owned()),
        ("detail", format!("{LOCK_ERRORS}|Enter")),
        ("context", format!("{LOCK_ERRORS}|x")),
        ("trace", format!("{LOCK_ERRORS}|o")),
        ("story", format!("{LOCK_ERRORS}|O|c")),
    ];
    for (name, keys) in screens {
        insta::assert_snapshot!(name, Explorer::demo().press(&keys));
    }
}

#[test]
fn a_lane_opens_the_records_at_the_cursor() {
    let log = "I0314 09:27:00.000000       1 a.go:1] Serving securely on [::]:6443\n\
        F0314 09:27:30.000000       1 a.go:1] out of luck\n\
        I0314 09:28:00.000000       1 a.go:1] Serving securely on [::]:6443\n";
    let input = Input::Text("kube-apiserver.log".to_owned(), log.into());
    let mut explorer = Explorer::open(vec![input], 80, 24);
    let at_trouble = explorer.press("0|e");
    let state = "down since 09:27:30: crashed: out of luck";
    assert!(at_trouble.contains(state), "{at_trouble}");
    let records = explorer.press("Enter");
    assert!(records.contains("out of luck"), "{records}");
    assert!(records.contains("1 of 3"), "{records}");
    assert_eq!(explorer.press("Backspace"), at_trouble);
    assert_eq!(explorer.press("z|Z"), at_trouble);
}

#[test]
fn of_more_lanes_than_fit_the_troubled_come_first() {
    let log = |number: usize| {
        let level = if number == 77 { 'F' } else { 'I' };
        let record = format!("{level}0314 09:27:00.000000       1 a.go:1] record {number}\n");
        let name = format!("node-{number:03}/kube-apiserver.log");
        Input::Text(name, record.into_bytes())
    };
    let mut explorer = Explorer::open((0..100).map(log).collect(), 80, 24);
    let first = explorer.cursor_row("0");
    assert!(first.contains("077") && first.contains('✕'), "{first}");
}

#[test]
fn every_tab_keeps_a_name_in_80_columns() {
    let mut explorer = Explorer::demo();
    for current in TABS {
        let screen = explorer.press(Keymap::default().key_of(current.action));
        let top = screen.lines().next().unwrap();
        assert!(top.contains(current.name), "{top}");
        let is_named = |tab: &Tab| top.contains(tab.name) || top.contains(tab.short);
        assert!(TABS.iter().all(is_named), "{top}");
    }
}

#[test]
fn going_back_over_several_jumps_returns_to_the_same_place() {
    let mut explorer = Explorer::demo();
    let before = explorer.press(&format!("{LOCK_ERRORS}|j"));
    assert!(explorer.cursor_row("o|j|j|Enter").contains("Trace Update"));
    assert_eq!(explorer.press("o|Backspace|Backspace|Backspace"), before);
}

#[test]
fn the_palette_finds_an_object_whose_steps_lead_to_their_records() {
    let mut explorer = Explorer::demo();
    let story = explorer.press(":|managedcluster/edge-4|Enter");
    assert!(story.contains("managedcluster/edge-4: "), "{story}");
    assert!(explorer.press("Enter").contains("edge-4"));
    assert_eq!(explorer.press("Esc"), story);
}

#[test]
fn the_palette_finds_a_source_a_node_and_a_pod() {
    let mut explorer = Explorer::demo();
    let screen = explorer.press(":|cp-2 sched|Enter");
    assert!(
        screen.contains("/ source=cp-2/kube-scheduler.log"),
        "{screen}"
    );
    assert!(
        explorer
            .press(":|cp-3|Enter")
            .contains("/ origin.node=cp-3")
    );

    let log = b"[pod/web-0/server] I0314 09:27:00.000000       1 a.go:1] hello\n".to_vec();
    let mut explorer = Explorer::open(vec![Input::Text("log".to_owned(), log)], 80, 24);
    assert!(
        explorer
            .press(":|web-0|Enter")
            .contains("/ origin.pod=web-0")
    );
}

#[test]
fn the_findings_follow_the_query_and_come_back() {
    let mut explorer = Explorer::demo();
    let whole = explorer.press("5");
    let of_cluster = explorer.press("/|cluster=edge-4|Enter");
    assert!(of_cluster.contains("Findings (1)"), "{of_cluster}");
    assert_eq!(explorer.press("c|g"), whole);
}

#[test]
fn the_cursor_stays_on_its_record_when_the_query_changes() {
    let mut explorer = Explorer::demo();
    let row = explorer.cursor_row("e|e|e");
    assert_eq!(explorer.cursor_row("/|level>=error|Enter"), row);
    assert_eq!(explorer.cursor_row("/|zzzz|Esc|c"), row);
}

/// The 12 of `12 of 2,797` at the foot of a screen.
fn listed_count(screen: &str) -> String {
    let (before, _) = screen.rsplit_once(" of 2,797").unwrap();
    before.rsplit([' ', '…']).next().unwrap().to_owned()
}

#[test]
fn a_pod_that_is_no_field_gets_a_hint_under_the_query() {
    let log = b"[pod/web-0/server] I0314 09:27:00.000000       1 a.go:1] hello\n".to_vec();
    let name = "log".to_owned();
    let mut explorer = Explorer::open(vec![Input::Text(name, log)], 80, 24);
    let screen = explorer.press("/|pod=web-0|Enter");
    assert!(screen.contains("try origin.pod=web-0"), "{screen}");
}

#[test]
fn control_characters_never_reach_the_screen() {
    let log = b"E0314 09:27:00.000000       1 a.go:1] \"bell\\a \x07 \xff\" \
        controller=\"\\x1b[2J\" k=\"\x1b]0;x\"\n";
    let mut explorer = Explorer::open(
        vec![Input::Text("na\x1b[2Jme".to_owned(), log.to_vec())],
        120,
        30,
    );
    assert!(explorer.screen().contains(r"bell\x07"));
    for keys in ["Enter", "o", "2", "5", "6", "7"] {
        assert!(
            explorer
                .press(keys)
                .chars()
                .all(|character| character == '\n' || !character.is_control()),
            "{keys}"
        );
    }
}

#[test]
fn no_key_in_any_view_at_any_size_panics() {
    let mut explorer = Explorer::demo();
    let keymap = Keymap::default();
    let keys: Vec<_> = BINDINGS
        .iter()
        .filter(|binding| !["Program", "Views"].contains(&binding.group))
        .collect();
    for view in [
        "1",
        "1|e|Enter",
        "1|e|o",
        ":|lease/|Enter",
        "2|Tab",
        "3",
        "4|Tab",
        "5",
        "6",
        "7",
        "8",
        "0",
        "?",
        "1|v|level|Enter",
    ] {
        explorer.press(&format!("Esc|c|{view}"));
        for (width, height) in [
            (0, 0),
            (1, 1),
            (2, 40),
            (9, 3),
            (30, 7),
            (300, 2),
            (141, 17),
            (250, 70),
        ] {
            explorer.terminal.backend_mut().resize(width, height);
            for key in keys
                .iter()
                .filter(|_| width == 9 || width == 250)
                .map(|binding| keymap.key_of(binding.action))
                .chain(["j"])
            {
                explorer.app.handle(Event::Key(key_named(key).unwrap()));
                explorer
                    .terminal
                    .draw(|frame| explorer.app.show(frame))
                    .unwrap();
                if ["/", "t", "s", "M", "v"].contains(&key) {
                    explorer.app.handle(Event::Key(key_named("Esc").unwrap()));
                }
            }
        }
    }
    assert!(explorer.press("Esc|c|1").contains("2,797 records"));
}
