//! The chart: for each member, its slowest request in each column, above a rule with its events.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::history;
use crate::analysis::Scope;
use crate::analysis::axis::Axis;
use crate::analysis::etcd::tracks::{Bucket, tracks};
use crate::analysis::etcd::{EventKind, Latency, Member};
use crate::analysis::raft::Period;
use crate::kube::etcd::Operation;
use crate::kube::instance::short_name;
use crate::model::RecordId;
use crate::present::etcd as words;
use crate::text::{clip_middle, counted};
use crate::time::Nanos;
use crate::time::duration::show;
use crate::tui::Theme;
use crate::tui::context::Context;
use crate::tui::widgets::chart::{self, SCALE, Zoom};
use crate::tui::widgets::{below, inset, line, put, put_right, span, split_top};

/// A moment on one member's lane.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub time: Nanos,
    pub member: usize,
}

/// A latency laid along an axis. The view's own latency may be newer.
pub struct Plot {
    latency: Arc<Latency>,
    pub axis: Axis,
    pub tracks: Vec<Vec<Bucket>>,
    /// The longest of any bucket, which all lanes are scaled to.
    longest: Nanos,
}

/// The letter that stands for an event.
pub fn mark(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Fsync => "F",
        EventKind::Election => "E",
        EventKind::Heartbeat => "H",
        EventKind::ReadIndex => "R",
        EventKind::Defragmentation => "D",
        EventKind::Compaction => "C",
    }
}

pub fn event_style(kind: EventKind, theme: &Theme) -> Style {
    if kind.is_maintenance() {
        theme.plain
    } else {
        theme.error
    }
}

pub fn operation_style(operation: Operation, theme: &Theme) -> Style {
    if operation.is_read() {
        theme.accent
    } else {
        theme.other
    }
}

/// The columns that the members' names need, within a quarter of the width.
pub fn gutter(latency: &Latency, width: u16) -> u16 {
    let most = usize::from((width / 4).max(SCALE)) - 2;
    (widest_label(latency, most) as u16 + 2).max(SCALE)
}

/// The cells that the members' labels take, given at most so many.
pub fn widest_label(latency: &Latency, most: usize) -> usize {
    let labels = latency
        .members
        .iter()
        .map(|member| member_label(member, most));
    labels.map(|label| label.width()).max().unwrap_or(0)
}

/// A member's name in so many cells. Its node is the last to go.
pub fn member_label(member: &Member, cells: usize) -> Cow<'_, str> {
    match &member.node {
        Some(node) if member.name.width() > cells => clip_middle(short_name(node), cells),
        _ => clip_middle(&member.name, cells),
    }
}

impl Plot {
    pub fn new(latency: Arc<Latency>, zoom: Zoom, width: u16) -> Self {
        let axis = zoom.axis(latency.spans.iter().copied(), width);
        let tracks = tracks(&latency, &axis);
        let longest = tracks.iter().flatten().map(|bucket| bucket.longest).max();
        Self {
            latency,
            axis,
            tracks,
            longest: longest.unwrap_or(0),
        }
    }

    fn bucket_at(&self, cursor: Cursor) -> Option<&Bucket> {
        self.tracks
            .get(cursor.member)?
            .get(self.axis.column_of(cursor.time)?)
    }

    pub fn span_at(&self, cursor: Cursor) -> Option<(Nanos, Nanos)> {
        self.axis.span_of(self.axis.column_of(cursor.time)?)
    }

    /// A record of the bucket's slowest request, or else of its gravest event.
    pub fn foremost_at(&self, cursor: Cursor) -> Option<RecordId> {
        let bucket = self.bucket_at(cursor)?;
        let request = bucket
            .slowest
            .map(|place| self.latency.requests.at(place).lead());
        request.or(bucket.event.map(|place| self.latency.events[place].lead()))
    }

    /// The records of all that began in the bucket.
    pub fn records_at(&self, cursor: Cursor) -> Vec<RecordId> {
        let Some((from, to)) = self.span_at(cursor) else {
            return Vec::new();
        };
        let is_members = |record: &RecordId| self.latency.member_place(*record) == cursor.member;
        let mut records = Vec::new();
        for request in self.latency.requests.iter() {
            if (from..=to).contains(&request.start()) && is_members(&request.lead()) {
                records.extend(self.latency.requests.records(request));
            }
        }
        for event in &self.latency.events {
            if (from..=to).contains(&event.start) && event.records.iter().any(is_members) {
                records.extend_from_slice(&event.records);
            }
        }
        records
    }

    /// What began in the bucket, in one line.
    pub fn describe(
        &self,
        cursor: Cursor,
        is_focused: bool,
        cx: &Context,
        scope: &Scope,
    ) -> Option<Line<'static>> {
        let theme = &cx.theme;
        let bucket = self.bucket_at(cursor)?;
        let (from, _) = self.span_at(cursor)?;
        let count = format!(
            " {}  {}",
            cx.clock(from),
            counted(bucket.requests, "request")
        );
        let mut text = line(count, if is_focused { theme.bold } else { theme.plain });
        if let Some(place) = bucket.event {
            let event = &self.latency.events[place];
            let took = event.duration.map(|took| format!(" {}", show(took)));
            let told = format!(
                "  {}{}",
                words::event(&scope.snapshot, event),
                took.unwrap_or_default()
            );
            text.spans.push(span(told, event_style(event.kind, theme)));
        }
        if let Some(place) = bucket.slowest {
            let request = self.latency.requests.at(place);
            let key = self.latency.key(request);
            let key = words::key(key.as_deref());
            text.spans.extend([
                span("  slowest ", theme.dim),
                span(show(request.duration()), theme.warning),
                span(
                    format!(" {} {key}", request.operation().direction()),
                    theme.plain,
                ),
            ]);
        }
        Some(text)
    }

    /// Draws as many lanes as fit, the chosen one among them.
    pub fn draw(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        gutter: u16,
        chosen: usize,
        periods: &[Period],
        theme: &Theme,
    ) {
        let shown = self
            .tracks
            .len()
            .clamp(1, usize::from(area.height / 2).max(1));
        let height = area.height / shown as u16;
        let first = (chosen + 1).saturating_sub(shown);
        for (member, slot) in (first..self.tracks.len()).zip(0..shown as u16) {
            let [lane, _] = split_top(below(area, slot * height), height);
            let [bars, rule] = split_top(lane, height.saturating_sub(1));
            self.draw_bars(buffer, inset(bars, gutter), member, theme);
            self.draw_rule(buffer, inset(rule, gutter), member, periods, theme);

            let in_gutter = |area: Rect| Rect {
                width: area.width.min(gutter - 1),
                ..area
            };
            if self.longest > 0 {
                let scale = line(show(self.longest), theme.dim);
                put_right(buffer, in_gutter(bars), 0, &scale);
            }
            let label = member_label(&self.latency.members[member], usize::from(gutter) - 1);
            let is_chosen = member == chosen && self.tracks.len() > 1;
            let style = if is_chosen { theme.tab } else { theme.plain };
            put_right(buffer, in_gutter(rule), 0, &line(label, style));
        }
    }

    fn draw_bars(&self, buffer: &mut Buffer, area: Rect, member: usize, theme: &Theme) {
        for (column, bucket) in self.tracks[member].iter().enumerate() {
            let Some(place) = bucket.slowest else {
                continue;
            };
            let operation = self.latency.requests.at(place).operation();
            let share = bucket.longest as f64 / self.longest.max(1) as f64;
            chart::draw_bar(
                buffer,
                area,
                column,
                &[(share, operation_style(operation, theme))],
            );
            if !operation.is_read() && !theme.has_colour() {
                chart::shade(buffer, inset(area, column as u16));
            }
        }
    }

    /// Events lie over the member's history, and that over a plain line.
    fn draw_rule(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        member: usize,
        periods: &[Period],
        theme: &Theme,
    ) {
        for column in (0..self.axis.width).filter(|&column| self.axis.span_of(column).is_some()) {
            put(buffer, inset(area, column as u16), 0, &line("─", theme.dim));
        }
        let is_own = |period: &&Period| {
            let logs = period.member.as_ref().map(|own| &own.sources);
            logs.and_then(|logs| self.latency.place_of_logs(logs)) == Some(member)
        };
        let own: Vec<&Period> = periods.iter().filter(is_own).collect();
        history::draw_on_rule(buffer, area, &self.axis, &own, theme);
        for (column, bucket) in self.tracks[member].iter().enumerate() {
            if let Some(place) = bucket.event {
                let kind = self.latency.events[place].kind;
                let cell = line(mark(kind), event_style(kind, theme));
                put(buffer, inset(area, column as u16), 0, &cell);
            }
        }
        chart::draw_folds(buffer, area, &self.axis, theme);
    }
}
