//! Each member's requests and events, in the columns of a time axis.

use std::cmp::Reverse;

use super::latency::Latency;
use crate::analysis::axis::Axis;
use crate::time::Nanos;

/// What began in one column. Requests and events are given by their places in the [`Latency`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Bucket {
    pub requests: usize,
    pub longest: Nanos,
    pub slowest: Option<usize>,
    /// The gravest.
    pub event: Option<usize>,
}

/// One track for each member, in their order, and one bucket for each column.
pub fn tracks(latency: &Latency, axis: &Axis) -> Vec<Vec<Bucket>> {
    let mut tracks = vec![vec![Bucket::default(); axis.width]; latency.members.len()];
    for request in latency.requests.iter() {
        let Some(column) = axis.column_of(request.start()) else {
            continue;
        };
        let bucket = &mut tracks[latency.place_of_log(request.source())][column];
        bucket.requests += 1;
        let is_slower = |place| request.slowness() > latency.requests.at(place).slowness();
        if request.duration() >= bucket.longest && bucket.slowest.is_none_or(is_slower) {
            bucket.longest = request.duration();
            bucket.slowest = Some(request.place());
        }
    }
    let gravest_first = |place: usize| {
        let event = &latency.events[place];
        (event.kind, Reverse(event.duration))
    };
    for (place, event) in latency.events.iter().enumerate() {
        let Some(column) = axis.column_of(event.start) else {
            continue;
        };
        for &record in &event.records {
            let shown = &mut tracks[latency.member_place(record)][column].event;
            if shown.is_none_or(|other| gravest_first(place) < gravest_first(other)) {
                *shown = Some(place);
            }
        }
    }
    tracks
}
