//! Finding the few matches that are worth trying on a record, however many the managers have.

use smallvec::SmallVec;

use super::file::Requirement;
use crate::bytes::{equals, starts_with};
use crate::kube::event::Event;
use crate::kube::knowledge::Prefixes;
use crate::parse::Entry;

/// Where a match is. Places compare in the order in which their matches are tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub manager: u8,
    /// Nothing for one of the manager's names.
    pub rule: Option<u16>,
    /// Among the names, or among the rule's matches.
    pub index: u32,
}

/// A match, and the text that it requires.
struct Listed {
    text: Box<str>,
    place: Place,
}

/// Every match, listed once by its [`Requirement`].
#[derive(Default)]
pub struct Shortlist {
    by_message: Prefixes<Listed>,
    by_reason: Prefixes<Listed>,
    by_kind: Prefixes<Listed>,
    by_field: Prefixes<Listed>,
    for_events: Vec<Place>,
    /// These two are tried only on a record that has another sign of their manager.
    for_errors: Vec<Place>,
    ungated: Vec<Place>,
    /// The managers for which being an event is such a sign, as the bits of a word.
    reading_events: u64,
}

impl Shortlist {
    pub fn add(&mut self, requirement: Requirement<'_>, place: Place) {
        use Requirement::{Event, EventKind, EventReason};
        if matches!(requirement, Event | EventKind(_) | EventReason(_)) {
            self.reading_events |= 1 << place.manager;
        }
        let (table, text) = match requirement {
            Requirement::Message(text) => (&mut self.by_message, text),
            Requirement::EventReason(text) => (&mut self.by_reason, text),
            Requirement::EventKind(text) => (&mut self.by_kind, text),
            Requirement::Field(text) => (&mut self.by_field, text),
            Requirement::Event => return self.for_events.push(place),
            Requirement::Error => return self.for_errors.push(place),
            Requirement::Nothing => return self.ungated.push(place),
        };
        let listed = Listed {
            text: text.into(),
            place,
        };
        table.insert(text, listed);
    }

    /// Those that a record may meet, in order.
    #[inline]
    pub fn places(&self, entry: &Entry<'_>, event: Option<&Event<'_>>) -> SmallVec<[Place; 16]> {
        let mut places = SmallVec::<[Place; 16]>::new();
        let mut add_by_start = |table: &Prefixes<Listed>, text: &str| {
            for listed in table.candidates(text.as_bytes()) {
                if starts_with(text.as_bytes(), listed.text.as_bytes()) {
                    places.push(listed.place);
                }
            }
        };
        add_by_start(
            &self.by_message,
            event.map_or(&entry.message, |event| event.note),
        );
        if let Some(event) = event {
            add_by_start(&self.by_reason, event.reason);
            add_by_start(&self.by_kind, event.kind);
        }
        for (key, _) in &entry.fields {
            for listed in self.by_field.candidates(key.as_bytes()) {
                if equals(key, &listed.text) {
                    places.push(listed.place);
                }
            }
        }
        let mut managers = 0;
        if event.is_some() {
            places.extend_from_slice(&self.for_events);
            managers = self.reading_events;
        }
        for place in &places {
            managers |= 1 << place.manager;
        }
        if managers == 0 {
            return places;
        }
        let has_a_sign = |place: &&Place| managers >> place.manager & 1 == 1;
        places.extend(self.ungated.iter().filter(has_a_sign).copied());
        if entry.field("error").or(entry.field("err")).is_some() {
            places.extend(self.for_errors.iter().filter(has_a_sign).copied());
        }
        places.sort_unstable();
        places
    }
}
