//! etcd's latency over time, a lane for each member, above the cluster's history, the slowest
//! requests and the key prefixes.
//!
//! This file has the view's state and keys. `lanes` draws the chart, `history` who led and who was
//! down, and `tables` the rest.

mod history;
mod lanes;
mod tables;

use std::sync::Arc;

use lanes::{Cursor, Plot};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::drill_down::Subset;
use super::{Reply, View, rows_or_reason};
use crate::analysis::Scope;
use crate::analysis::etcd::{self, Latency, SlowRequest};
use crate::analysis::raft::{self, Period, PeriodKind};
use crate::model::{Cancel, RecordId};
use crate::present::etcd as words;
use crate::present::raft as history_words;
use crate::time::{Nanos, SECOND};
use crate::tui::context::{Context, on_worker};
use crate::tui::job::Job;
use crate::tui::keys::Action;
use crate::tui::widgets::chart::{self, Zoom};
use crate::tui::widgets::list::List;
use crate::tui::widgets::{below, inset, is_wide, put, split_left, split_top};

/// With fewer rows under the chart, the history and the other tables take turns.
const FITS_ALL_TABLES: u16 = 14;
/// A period's records begin this much sooner, since its cause comes first.
const LEAD_IN: Nanos = SECOND;

/// The part of the view that has the keys.
#[derive(Clone, Copy, Default, PartialEq)]
enum Pane {
    #[default]
    Chart,
    Slowest,
    Prefixes,
    History,
}

/// Where each part is drawn, from the top.
#[derive(Default)]
struct Areas {
    figures: Rect,
    lanes: Rect,
    times: Rect,
    cursor_line: Rect,
    history: Rect,
    slowest: Rect,
    prefixes: Rect,
    /// The columns left of the lanes, for the members' names and the scale.
    gutter: u16,
}

impl Areas {
    /// Where not all tables fit, `prefers_history` decides.
    fn new(area: Rect, latency: &Latency, periods: usize, prefers_history: bool) -> Self {
        let [figures, rest] = split_top(area, 2 + u16::from(!latency.events.is_empty()));
        let for_members = (latency.members.len().min(5) as u16 * 3).min(area.height * 3 / 7);
        let [lanes, rest] = split_top(rest, for_members.max(area.height * 2 / 7));
        let [times, rest] = split_top(rest, 1);
        let [cursor_line, rest] = split_top(rest, 1);
        let for_history = match periods {
            0 => 0,
            _ if latency.requests.is_empty() => rest.height,
            // With its title and its headings.
            _ if rest.height >= FITS_ALL_TABLES => {
                (periods + 2).min(usize::from(rest.height / 2)) as u16
            }
            _ if prefers_history => rest.height,
            _ => 0,
        };
        let [history, rest] = split_top(rest, for_history);
        let [slowest, prefixes] = split_left(rest, 62);
        let gutter = lanes::gutter(latency, area.width);
        Self {
            figures,
            lanes,
            times,
            cursor_line,
            history,
            slowest,
            prefixes,
            gutter,
        }
    }
}

/// The etcd view.
#[derive(Default)]
pub struct Etcd {
    latency: Job<Arc<str>, Latency>,
    periods: Job<Option<Arc<str>>, Vec<Period>>,
    plot: Job<(Zoom, u16), Plot>,
    zoom: Zoom,
    /// The chart's cursor. Until the user moves it, it is at the slowest request.
    time: Option<Nanos>,
    /// The lane that the cursor is on.
    member: usize,
    pane: Pane,
    history: List,
    slowest: List,
    prefixes: List,
    areas: Areas,
}

impl Etcd {
    fn periods(&self) -> &[Period] {
        self.periods.get().map_or(&[], |periods| periods)
    }

    fn chosen_period(&self) -> Option<&Period> {
        self.periods().get(self.history.index)
    }

    /// One term says less than the slowest requests do.
    fn prefers_history(&self) -> bool {
        let is_a_term = |period: &Period| matches!(period.kind, PeriodKind::Term { .. });
        let is_eventful = self.periods().len() > 1 || !self.periods().iter().all(is_a_term);
        self.pane == Pane::History || (self.pane == Pane::Chart && is_eventful)
    }

    /// Passes over the tables that have no rows.
    fn next_pane(&self) -> Pane {
        let has_requests = self.chosen_request().is_some();
        match self.pane {
            Pane::Chart if has_requests => Pane::Slowest,
            Pane::Slowest => Pane::Prefixes,
            Pane::Chart | Pane::Prefixes if !self.periods().is_empty() => Pane::History,
            _ => Pane::Chart,
        }
    }

    fn draw_history(&self, buffer: &mut Buffer, area: Rect, cx: &Context) {
        let hides_requests = self.areas.slowest.height == 0 && self.chosen_request().is_some();
        let mut hint = String::new();
        if hides_requests && self.pane == Pane::Chart {
            hint = format!(
                " · {} for the slowest requests",
                cx.keymap.key_of(Action::NextPane)
            );
        }
        let table = tables::Table {
            list: &self.history,
            area,
            is_focused: self.pane == Pane::History,
        };
        table.draw_history(buffer, self.periods(), &hint, cx);
    }

    fn chosen_request(&self) -> Option<SlowRequest<'_>> {
        let latency = self.latency.get()?;
        let place = *latency.slowest.get(self.slowest.index)?;
        Some(latency.requests.at(place))
    }

    /// The requests under the chosen prefix.
    fn under_prefix(&self) -> Option<impl Iterator<Item = SlowRequest<'_>>> {
        let latency = self.latency.get()?;
        let digest = latency.prefixes.get(self.prefixes.index)?.digest;
        let requests = latency.requests.iter();
        Some(requests.filter(move |request| request.prefix() == digest))
    }

    /// Whether the chart's cursor goes where the list's is.
    fn follows_the_list(&self) -> bool {
        self.time.is_none() || self.pane == Pane::Slowest
    }

    fn cursor(&self) -> Option<Cursor> {
        let latency = self.latency.get()?;
        if let Some(period) = self.chosen_period().filter(|_| self.pane == Pane::History) {
            let logs = period
                .member
                .as_ref()
                .map_or(&[][..], |member| &member.sources);
            return Some(Cursor {
                time: period.start,
                member: latency.place_of_logs(logs).unwrap_or(self.member),
            });
        }
        if !self.follows_the_list() {
            return Some(Cursor {
                time: self.time?,
                member: self.member,
            });
        }
        let at = |time, record| Cursor {
            time,
            member: latency.member_place(record),
        };
        let request = self
            .chosen_request()
            .map(|request| at(request.start(), request.lead()));
        request.or_else(|| {
            latency
                .events
                .first()
                .map(|event| at(event.start, event.lead()))
        })
    }

    fn open(&self, cx: &Context) -> Option<Reply> {
        Some(match self.pane {
            Pane::Chart => {
                let plot = self.plot.get()?;
                let cursor = self.cursor()?;
                let (from, _) = plot.span_at(cursor)?;
                match plot.records_at(cursor) {
                    records if records.is_empty() => {
                        Reply::Say("Nothing slow began in this bucket.".to_owned())
                    }
                    records => {
                        Reply::records(format!("begun at {}", cx.clock(from)), records.into())
                    }
                }
            }
            Pane::History => {
                let period = self.chosen_period()?;
                let from = period.start - LEAD_IN;
                let to = period
                    .end
                    .or(cx.scope()?.snapshot.span().map(|(_, last)| last))?;
                Reply::subset(history_words::period(period), Subset::Period { from, to })
            }
            Pane::Slowest => {
                let requests = &self.latency.get()?.requests;
                Reply::records(
                    "request",
                    requests.records(self.chosen_request()?).collect(),
                )
            }
            Pane::Prefixes => {
                let latency = self.latency.get()?;
                let prefix = latency.prefixes.get(self.prefixes.index)?;
                let records = self
                    .under_prefix()?
                    .flat_map(|one| latency.requests.records(one));
                Reply::records(words::key(prefix.text.as_deref()), records.collect())
            }
        })
    }

    /// Returns whether the action is one of the chart's.
    fn steer_chart(&mut self, action: Action, plot: &Plot, time: Nanos) -> bool {
        let mut time = Some(time);
        match action {
            Action::Top => time = plot.axis.span().map(|(first, _)| first),
            Action::Bottom => time = plot.axis.span().map(|(_, last)| last),
            Action::Up => self.member = self.member.saturating_sub(1),
            Action::Down if self.member + 1 < plot.tracks.len() => self.member += 1,
            Action::Down if self.areas.history.height > 0 => self.pane = Pane::History,
            Action::Down => self.pane = Pane::Slowest,
            _ => return false,
        }
        self.time = time;
        true
    }
}

impl View for Etcd {
    fn prepare(&mut self, cx: &Context, scope: &Scope, area: Rect) {
        cx.analyse(&mut self.latency, etcd::latency);
        if let Some(health) = cx.health.current().cloned() {
            let work = || on_worker(scope, move |scope| raft::history(scope, &health.programs));
            let version = cx.version() + cx.health.serial();
            self.periods
                .want(&cx.waker, cx.scope_query(), version, work);
        }
        let Some(latency) = self.latency.get().cloned() else {
            return;
        };
        let periods = self.periods().len();
        self.areas = Areas::new(area, &latency, periods, self.prefers_history());
        if latency.members.is_empty() {
            self.areas.history = area;
        }
        self.history
            .fit(below(self.areas.history, 1), true, periods);
        self.slowest
            .fit(below(self.areas.slowest, 1), true, latency.slowest.len());
        self.prefixes
            .fit(below(self.areas.prefixes, 1), true, latency.prefixes.len());
        self.member = self.member.min(latency.members.len().saturating_sub(1));
        if let Some(cursor) = self.cursor() {
            self.member = cursor.member;
            self.zoom.keep_in_sight(cursor.time);
        }
        let zoom = self.zoom;
        let width = area.width.saturating_sub(self.areas.gutter + 1);
        let work = move |_: &Cancel| Ok(Plot::new(latency, zoom, width));
        self.plot
            .want(&cx.waker, (zoom, width), self.latency.serial(), || work);
    }

    fn draw(&self, cx: &Context, scope: &Scope, area: Rect, buffer: &mut Buffer) {
        let members = self.latency.get().map(|latency| &latency.members[..]);
        if members.is_some_and(<[_]>::is_empty) && !self.periods().is_empty() {
            return self.draw_history(buffer, area, cx);
        }
        let members = rows_or_reason(members, words::WHY_EMPTY, cx, scope, area, buffer);
        let Some(latency) = members.and(self.latency.get()) else {
            return;
        };
        let areas = &self.areas;
        tables::draw_figures(buffer, inset(areas.figures, 1), latency, &cx.theme);
        if let Some(plot) = self.plot.get() {
            plot.draw(
                buffer,
                areas.lanes,
                areas.gutter,
                self.member,
                self.periods(),
                &cx.theme,
            );
            let time = self.cursor().map(|cursor| cursor.time);
            chart::draw_labels(
                buffer,
                inset(areas.times, areas.gutter),
                &plot.axis,
                time,
                cx,
            );
            let is_focused = self.pane == Pane::Chart;
            let told = self
                .cursor()
                .and_then(|at| plot.describe(at, is_focused, cx, scope));
            put(buffer, areas.cursor_line, 0, &told.unwrap_or_default());
        }
        self.draw_history(buffer, areas.history, cx);
        let slowest = tables::Table {
            list: &self.slowest,
            area: areas.slowest,
            is_focused: self.pane == Pane::Slowest,
        };
        slowest.draw_slowest(buffer, latency, is_wide(area), cx);
        let prefixes = tables::Table {
            list: &self.prefixes,
            area: areas.prefixes,
            is_focused: self.pane == Pane::Prefixes,
        };
        prefixes.draw_prefixes(buffer, latency, &cx.theme);
    }

    fn act(&mut self, action: Action, cx: &Context, _: &Scope) -> Reply {
        if self.cursor().is_none() && self.chosen_period().is_some() {
            self.pane = Pane::History;
        }
        let Some((plot, Cursor { time, .. })) = self.plot.get().cloned().zip(self.cursor()) else {
            return Reply::Ignored;
        };
        match action {
            Action::NextPane => {
                self.time = Some(time);
                self.pane = self.next_pane();
            }
            Action::Open => return self.open(cx).unwrap_or(Reply::Ignored),
            Action::ZoomIn => self.zoom.step_in(&plot.axis, time),
            Action::ZoomOut => self.zoom.step_out(time),
            Action::Left | Action::Right => {
                let beside = chart::beside(&plot.axis, time, action == Action::Right);
                self.time = beside.or(Some(time));
                self.pane = Pane::Chart;
            }
            _ => {
                return Reply::done_if(match self.pane {
                    Pane::Chart => self.steer_chart(action, &plot, time),
                    Pane::Slowest => self.slowest.steer(action),
                    Pane::Prefixes => self.prefixes.steer(action),
                    Pane::History => self.history.steer(action),
                });
            }
        }
        Reply::Done
    }

    fn click(&mut self, at: Position) {
        if self.slowest.click(at) {
            self.pane = Pane::Slowest;
        } else if self.prefixes.click(at) {
            self.pane = Pane::Prefixes;
        } else if self.history.click(at) {
            self.pane = Pane::History;
        }
    }

    fn hints(&self) -> &'static [Action] {
        &[
            Action::Left,
            Action::Right,
            Action::Open,
            Action::Trace,
            Action::NextPane,
            Action::ZoomIn,
        ]
    }

    fn record(&self, _: &Context, _: &Scope) -> Option<RecordId> {
        match self.pane {
            Pane::Chart => self.plot.get()?.foremost_at(self.cursor()?),
            Pane::History => self.chosen_period()?.record,
            Pane::Slowest => Some(self.chosen_request()?.lead()),
            Pane::Prefixes => Some(
                self.under_prefix()?
                    .max_by_key(|one| one.slowness())?
                    .lead(),
            ),
        }
    }

    fn go_to_time(&mut self, time: &dyn Fn(Nanos) -> Nanos, _: &Context, _: &Scope) -> bool {
        let nearest_logged = |wanted: Nanos| {
            let spans = self.latency.get()?.spans.iter();
            let nearest_of_each = spans.map(|&(from, to)| wanted.clamp(from, to));
            nearest_of_each.min_by_key(|near| (near - wanted).abs())
        };
        self.time = self
            .cursor()
            .and_then(|cursor| nearest_logged(time(cursor.time)));
        self.pane = Pane::Chart;
        true
    }

    fn times_at(&self, at: Position) -> Option<(Nanos, Nanos)> {
        let area = inset(self.areas.lanes.union(self.areas.times), self.areas.gutter);
        let plot = self.plot.get().filter(|_| area.contains(at))?;
        plot.axis.span_of(usize::from(at.x - area.x))
    }
}
