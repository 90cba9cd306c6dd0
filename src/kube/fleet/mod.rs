//! Fleet managers: how each one's records name a cluster, and what they say of its phase. They
//! are data, in `assets/fleets/` and in the user's configuration.

mod file;
mod pattern;
mod phase;
mod shortlist;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use file::{About, Rule};
use file::{File, Match, message};
pub use pattern::Captures;
pub use phase::Phase;
use shortlist::{Place, Shortlist};

use super::cluster;
use super::event::{self, Event};
use crate::parse::{Entry, Format, unescape};
use crate::text::{head, squeeze};
use crate::time::Nanos;

macro_rules! built_in {
    ($($name:literal),*) => {
        [$((
            concat!($name, ".toml"),
            include_str!(concat!("../../../assets/fleets/", $name, ".toml")),
        )),*]
    };
}

const BUILT_IN: [(&str, &str); 5] = built_in!["ocm", "hive", "cluster-api", "karmada", "rancher"];
/// The manager that the import controller belongs to.
const OCM: &str = "ocm";
/// Fields in which any program may name a cluster.
const COMMON_FIELDS: [&str; 3] = ["cluster", "clusterName", "clusterDeployment"];
/// A set of managers is the bits of a word.
const MOST_MANAGERS: usize = 63;
const LONGEST_REASON: usize = 2000;

/// Indexing depends on it, so it is settled before the first record is read and never changes.
static FLEETS: OnceLock<Fleets> = OnceLock::new();

/// Adds the user's files, by name and text. It has no effect once a record has been read.
pub fn install(files: &[(String, String)]) -> Result<(), String> {
    if !files.is_empty() {
        let own = Fleets::new(files)?;
        FLEETS.get_or_init(|| own);
    }
    Ok(())
}

#[inline(always)]
pub fn fleets() -> &'static Fleets {
    FLEETS.get_or_init(|| {
        Fleets::new(&[]).unwrap_or_else(|error| unreachable!("a built-in file is wrong: {error}"))
    })
}

/// A program that looks after clusters.
pub struct Manager {
    pub name: String,
    /// Of the API object that stands for one of its clusters.
    pub kind: String,
    /// How long a cluster may take to come up or to go.
    pub patience: Nanos,
    /// Some of its records are joined to their cluster by the object that they reconcile.
    pub joins_by_object: bool,
    names: Vec<Match>,
}

impl Manager {
    pub const USUAL_KIND: &str = "Cluster";
}

/// Every manager, and a shortlist that rules out most records at a glance.
#[derive(Default)]
pub struct Fleets {
    pub managers: Vec<Manager>,
    pub rules: Vec<Rule>,
    /// The number of the import controller's manager.
    pub ocm: u8,
    /// Some of the files are the user's.
    pub has_own_rules: bool,
    shortlist: Shortlist,
}

/// What a record says of a managed cluster. It has a name, or a rule that says how to find one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mention<'a> {
    pub captures: Captures<'a>,
    pub manager: Option<u8>,
    pub rule: Option<u16>,
}

impl Fleets {
    /// A user's file for a manager that is known adds to it, and its entries are tried first.
    pub fn new(files: &[(String, String)]) -> Result<Self, String> {
        let own = files.iter().map(|(name, text)| (&**name, &**text));
        let mut merged: Vec<File> = Vec::new();
        for (name, text) in own.rev().chain(BUILT_IN) {
            let file = File::parse(name, text)?;
            match merged.iter_mut().find(|one| one.manager == file.manager) {
                Some(known) => known.extend(file),
                None => merged.push(file),
            }
        }
        let rules: usize = merged.iter().map(|file| file.rules.len()).sum();
        if merged.len() > MOST_MANAGERS || rules > u16::MAX.into() {
            let most_rules = u16::MAX;
            return Err(format!(
                "fleet files can hold at most {MOST_MANAGERS} managers and {most_rules} rules"
            ));
        }
        let mut all = Self {
            has_own_rules: !files.is_empty(),
            ..Self::default()
        };
        for file in merged {
            all.add_manager(file);
        }
        Ok(all)
    }

    fn add_manager(&mut self, file: File) {
        let number = self.managers.len() as u8;
        let names = Vec::from_iter(file.names.into_iter().map(toml::Spanned::into_inner));
        let mut rules = Vec::from_iter(file.rules.into_iter().map(toml::Spanned::into_inner));
        self.list(&names, number, None);
        for (rule, place) in rules.iter_mut().zip(self.rules.len()..) {
            rule.manager = number;
            self.list(&rule.matches, number, Some(place as u16));
        }
        if file.manager == OCM {
            self.ocm = number;
        }
        self.managers.push(Manager {
            name: file.manager,
            kind: file.kind.unwrap_or(Manager::USUAL_KIND.to_owned()),
            patience: file.patience.unwrap_or_default().0,
            joins_by_object: rules.iter().any(|rule| rule.about == Some(About::Object)),
            names,
        });
        self.rules.extend(rules);
    }

    fn list(&mut self, matches: &[Match], manager: u8, rule: Option<u16>) {
        for (one, index) in matches.iter().zip(0..) {
            let place = Place {
                manager,
                rule,
                index,
            };
            self.shortlist.add(one.requirement(), place);
        }
    }

    pub fn manager(&self, number: u8) -> &Manager {
        &self.managers[usize::from(number)]
    }

    pub fn rule(&self, number: u16) -> &Rule {
        &self.rules[usize::from(number)]
    }

    /// `controller` is the one that wrote the record.
    #[inline]
    pub fn read<'a>(
        &self,
        entry: &'a Entry<'_>,
        event: Option<&Event<'a>>,
        controller: &str,
    ) -> Option<Mention<'a>> {
        let places = self.shortlist.places(entry, event);
        let otherwise = || self.by_name_alone(entry, event, controller);
        if places.is_empty() {
            return otherwise();
        }
        self.read_as(&places, entry, event, &otherwise)
    }

    /// The name in a common field, or else wherever the import controller puts one.
    #[inline]
    fn by_name_alone<'a>(
        &self,
        entry: &'a Entry<'_>,
        event: Option<&Event<'a>>,
        controller: &str,
    ) -> Option<Mention<'a>> {
        let of_an_import = cluster::named(entry, event, controller);
        let in_common_field = || {
            let mut values = COMMON_FIELDS.iter().filter_map(|key| entry.field(key));
            values.find_map(cluster::whole_name)
        };
        let stated = event.is_none().then(in_common_field).flatten();
        let manager = of_an_import.map(|_| self.ocm);
        Some(Mention::by_name(stated.or(of_an_import)?, manager))
    }

    /// A manager with a rule for the record comes before one that only finds a name in it.
    fn read_as<'a>(
        &self,
        places: &[Place],
        entry: &'a Entry<'_>,
        event: Option<&Event<'a>>,
        otherwise: &dyn Fn() -> Option<Mention<'a>>,
    ) -> Option<Mention<'a>> {
        let mut only_named = None;
        for of_manager in places.chunk_by(|one, next| one.manager == next.manager) {
            let number = of_manager[0].manager;
            let first_match = |matches: &[Match], places: &[Place]| {
                let mut places = places.iter();
                places.find_map(|place| matches[place.index as usize].read(entry, event))
            };
            let mut named = None;
            for of_rule in of_manager.chunk_by(|one, next| one.rule == next.rule) {
                let Some(place) = of_rule[0].rule else {
                    named = first_match(&self.manager(number).names, of_rule);
                    continue;
                };
                let rule = self.rule(place);
                let found = first_match(&rule.matches, of_rule);
                let Some(mut captures) = found else { continue };
                if captures.name.is_empty() {
                    match named.or_else(|| Some(otherwise()?.captures)) {
                        Some(named) => {
                            captures.name = named.name;
                            captures.namespace = named.namespace;
                        }
                        None if rule.about.is_none() => continue,
                        None => {}
                    }
                }
                return Some(Mention {
                    captures,
                    manager: Some(number),
                    rule: Some(place),
                });
            }
            only_named = only_named.or(named.map(|captures| Mention {
                captures,
                manager: Some(number),
                rule: None,
            }));
        }
        only_named.or_else(otherwise)
    }

    /// Why a record's cluster is in the phase that the record tells of, on one line.
    pub fn reason(&self, entry: &Entry<'_>) -> String {
        let event = event::read(entry);
        let mention = self.read(entry, event.as_ref(), "").unwrap_or_default();
        if let Some(stated) = mention.rule.and_then(|rule| self.rule(rule).reason.clone()) {
            return stated;
        }
        let said = message(entry, event.as_ref());
        let text = match (mention.captures.reason, cluster::condition(&entry.message)) {
            ("", Some(condition)) => condition.note.into(),
            // A saved object's message opens with the object's name.
            ("", None) if entry.format == Format::Status => {
                said.split_once(": ").map_or(said, |(_, rest)| rest).into()
            }
            ("", None) => entry.error().unwrap_or_else(|| unescape(said)),
            (captured, _) => unescape(captured),
        };
        squeeze(head(&text, LONGEST_REASON))
    }
}

impl<'a> Mention<'a> {
    fn by_name(name: &'a str, manager: Option<u8>) -> Self {
        Self {
            captures: Captures {
                name,
                ..Captures::default()
            },
            manager,
            rule: None,
        }
    }

    pub fn phase(&self) -> Option<Phase> {
        fleets().rule(self.rule?).phase
    }
}
