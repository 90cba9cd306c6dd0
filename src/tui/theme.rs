//! Colours. They only ever repeat what a letter or a mark already says.

use ratatui::style::{Color, Modifier, Style};

use crate::parse::Level;
use crate::settings::ThemeName;

#[derive(Clone, Debug)]
pub struct Theme {
    pub plain: Style,
    pub bold: Style,
    pub dim: Style,
    pub accent: Style,
    pub error: Style,
    pub warning: Style,
    pub good: Style,
    /// For telling one thing from another where neither is better.
    pub other: Style,
    pub tab: Style,
    pub cursor: Style,
    pub found: Style,
    sources: [Style; 5],
}

impl Theme {
    pub fn for_terminal(name: Option<ThemeName>, has_colour: bool) -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        // Some terminals say what their background is.
        let seems_light = matches!(variable("COLORFGBG").rsplit(';').next(), Some("7" | "15"));
        let has_many = variable("TERM").contains("256") || !variable("COLORTERM").is_empty();
        let name = name.unwrap_or(if seems_light { ThemeName::Light } else { ThemeName::Dark });
        if has_colour { Self::coloured(name, has_many) } else { Self::colourless() }
    }

    pub fn colourless() -> Self {
        let (plain, bold, reversed) =
            (Style::new(), Style::new().add_modifier(Modifier::BOLD), Style::new().add_modifier(Modifier::REVERSED));
        let dim = Style::new().add_modifier(Modifier::DIM);
        Self {
            plain,
            bold,
            dim,
            accent: plain,
            error: bold,
            warning: plain,
            good: plain,
            other: plain,
            tab: reversed,
            cursor: bold,
            found: reversed,
            sources: [plain; 5],
        }
    }

    /// The terminal's own sixteen colours, except where those are too faint or too loud and it has more.
    fn coloured(name: ThemeName, has_many: bool) -> Self {
        let ink = |colour| Style::new().fg(colour);
        let (is_light, basic) = (name == ThemeName::Light, Self::colourless());
        let (dim, warning, cursor) = match (has_many, is_light) {
            (true, false) => (Color::Indexed(245), Color::Yellow, Style::new().bg(Color::Indexed(238))),
            (true, true) => (Color::Indexed(242), Color::Indexed(130), Style::new().bg(Color::Indexed(253))),
            (false, false) => (Color::DarkGray, Color::Yellow, basic.bold),
            (false, true) => (Color::DarkGray, Color::Magenta, basic.bold),
        };
        let accent = if is_light { Color::Blue } else { Color::Cyan };
        let sources = match is_light {
            true => [Color::Blue, Color::Magenta, Color::Green, Color::Cyan, Color::DarkGray],
            false => [Color::Cyan, Color::Magenta, Color::Green, Color::LightBlue, Color::LightMagenta],
        };
        Self {
            dim: ink(dim),
            accent: ink(accent),
            error: ink(Color::Red),
            warning: ink(warning),
            good: ink(Color::Green),
            other: ink(Color::Magenta),
            tab: basic.tab.fg(accent).add_modifier(Modifier::BOLD),
            found: basic.found.fg(warning),
            sources: sources.map(ink),
            cursor,
            ..basic
        }
    }

    pub fn level(&self, level: Option<Level>) -> Style {
        match level {
            Some(Level::Fatal) => self.error.add_modifier(Modifier::REVERSED),
            Some(Level::Error) => self.error,
            Some(Level::Warn) => self.warning,
            _ => self.dim,
        }
    }

    pub fn source(&self, number: usize) -> Style {
        self.sources[number % self.sources.len()]
    }
}
