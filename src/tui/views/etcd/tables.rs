//! The figures above the chart, and the two tables below it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::lanes::{event_style, mark, member_label, operation_style, widest_label};
use crate::analysis::etcd::{Latency, Spread};
use crate::present::etcd as words;
use crate::text::{clip_middle, counted, grouped};
use crate::time::duration::show;
use crate::tui::Theme;
use crate::tui::context::Context;
use crate::tui::widgets::list::List;
use crate::tui::widgets::{line, put, span, title};

/// The cells of `09:27:00`.
const TIME_CELLS: u16 = 8;
/// From these widths, the figures have their caveat, requests their member, and prefixes a total.
const FITS_CAVEAT: u16 = 100;
const FITS_MEMBER: u16 = 70;
const FITS_TOTAL: u16 = 50;

pub fn draw_figures(buffer: &mut Buffer, area: Rect, latency: &Latency, theme: &Theme) {
    let all = &latency.all;
    let mut totals = line(counted(all.count, "logged slow request"), theme.plain);
    if all.count > 0 {
        for (name, time) in [("p50", all.p50), ("p99", all.p99), ("max", all.longest)] {
            totals.spans.push(span(format!("  {name} "), theme.dim));
            totals.spans.push(span(show(time), theme.bold));
        }
    }
    if area.width >= FITS_CAVEAT {
        totals
            .spans
            .push(span("   of those only, not of all traffic", theme.dim));
    }
    put(buffer, area, 0, &totals);

    let mut sides = line("█ ", theme.accent);
    add_side(&mut sides, "read", &latency.reads, theme);
    sides.spans.push(span(
        if theme.has_colour() { "█ " } else { "▒ " },
        theme.other,
    ));
    add_side(&mut sides, "write", &latency.writes, theme);
    put(buffer, area, 1, &sides);

    let mut legend = Line::default();
    for (kind, count) in latency.event_counts() {
        legend
            .spans
            .push(span(mark(kind), event_style(kind, theme)));
        legend.spans.push(span(
            format!(" {} {}  ", grouped(count), kind.name()),
            theme.dim,
        ));
    }
    put(buffer, area, 2, &legend);
}

fn add_side(text: &mut Line<'static>, noun: &str, spread: &Spread, theme: &Theme) {
    text.spans
        .push(span(counted(spread.count, noun), theme.plain));
    if spread.count > 0 {
        text.spans
            .push(span(format!(" max {}", show(spread.longest)), theme.dim));
    }
    text.spans.push(span("  ", theme.dim));
}

/// A list under its title.
pub struct Table<'a> {
    pub list: &'a List,
    pub area: Rect,
    pub is_focused: bool,
}

impl Table<'_> {
    pub fn draw_slowest(
        &self,
        buffer: &mut Buffer,
        latency: &Latency,
        is_wide: bool,
        cx: &Context,
    ) {
        let theme = &cx.theme;
        title(
            buffer,
            self.area,
            "Slowest requests",
            self.is_focused,
            theme,
        );
        let time_cells = if is_wide {
            cx.clock_width()
        } else {
            TIME_CELLS
        };
        let mut columns = vec![(">TOOK", 6), ("STARTED", time_cells), ("OP", 5)];
        let member_cells = self.member_cells(latency);
        columns.extend(member_cells.map(|cells| ("MEMBER", cells)));
        let before_key: u16 = columns.iter().map(|(_, cells)| cells + 2).sum();
        let key_cells = self.list.width().saturating_sub(before_key);
        columns.push(("KEY", 0));
        self.list
            .draw(buffer, theme, self.is_focused, &columns, |rank| {
                let request = latency.requests.at(latency.slowest[rank]);
                let time = cx.clock(request.start());
                let mut cells = vec![
                    line(show(request.duration()), theme.warning),
                    line(
                        &time[time.len().saturating_sub(time_cells.into())..],
                        theme.dim,
                    ),
                    line(
                        request.operation().direction(),
                        operation_style(request.operation(), theme),
                    ),
                ];
                if let Some(width) = member_cells {
                    let member = latency.member(request.lead());
                    cells.push(line(member_label(member, width.into()), theme.dim));
                }
                let logged = latency.key(request);
                let key = clip_middle(words::key(logged.as_deref()), key_cells.into());
                cells.push(line(
                    key,
                    if logged.is_some() {
                        theme.plain
                    } else {
                        theme.dim
                    },
                ));
                cells
            });
    }

    /// Nothing where the column would say nothing or leave no room for keys.
    fn member_cells(&self, latency: &Latency) -> Option<u16> {
        let width = self.list.width();
        let cells = widest_label(latency, usize::from(width / 5)).max("MEMBER".len()) as u16;
        (latency.members.len() > 1 && width >= FITS_MEMBER).then_some(cells)
    }

    pub fn draw_prefixes(&self, buffer: &mut Buffer, latency: &Latency, theme: &Theme) {
        title(
            buffer,
            self.area,
            "Prefixes by total time",
            self.is_focused,
            theme,
        );
        let is_roomy = self.list.width() >= FITS_TOTAL;
        let columns: &[_] = match is_roomy {
            true => &[(">N", 5), (">MAX", 6), (">TOTAL", 6), ("PREFIX", 0)],
            false => &[(">N", 3), (">MAX", 6), ("PREFIX", 0)],
        };
        self.list
            .draw(buffer, theme, self.is_focused, columns, |index| {
                let prefix = &latency.prefixes[index];
                let mut text = words::key(prefix.text.as_deref());
                let mut cells = vec![
                    line(grouped(prefix.spread.count), theme.plain),
                    line(show(prefix.spread.longest), theme.warning),
                ];
                if is_roomy {
                    cells.push(line(show(prefix.spread.total), theme.plain));
                } else {
                    text = text.rsplit('/').next().unwrap_or(text);
                }
                cells.push(line(text, theme.plain));
                cells
            });
    }
}
