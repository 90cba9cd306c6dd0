//! Which program wrote a log, by the weight of all its records. `assets/components.toml` has the
//! signs.

use smallvec::SmallVec;

use super::knowledge::{Component, Knowledge, Pattern, Weight, knowledge};
use crate::bytes::{find_text, starts_with};
use crate::parse::{Format, Head};
use crate::source::Location;

pub const ETCD: &str = "etcd";
pub const APISERVER: &str = "kube-apiserver";

/// How much of a message is searched for a pattern's `contains`.
const SEARCHED_LENGTH: usize = 600;
/// So many different signs are no accident, however long the log.
const CONVINCING_SIGNS: usize = 3;

/// What a stretch of a log says of the program that wrote it.
#[derive(Clone, Debug, Default)]
pub struct Votes {
    /// How many records showed each hint.
    counts: SmallVec<[HintCount; 4]>,
    /// The name that an etcd member gave itself.
    member_name: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug)]
struct HintCount {
    hint: u16,
    records: u32,
}

impl Votes {
    #[inline(always)]
    pub fn observe(&mut self, head: &Head<'_>, record: &[u8]) {
        let Some(hint) = hint_in(head, record) else {
            return;
        };
        self.add(HintCount { hint, records: 1 });
        if head.format != Format::Klog && self.member_name.is_none() {
            self.member_name = member_name(head, record);
        }
    }

    pub fn append(&mut self, next: &Self) {
        for &count in &next.counts {
            self.add(count);
        }
        if self.member_name.is_none() {
            self.member_name.clone_from(&next.member_name);
        }
    }

    pub fn member_name(&self) -> Option<&str> {
        self.member_name.as_deref()
    }

    #[inline(always)]
    fn add(&mut self, more: HintCount) {
        match self.counts.iter_mut().find(|count| count.hint == more.hint) {
            Some(count) => count.records += more.records,
            None => self.counts.push(more),
        }
    }

    fn support(&self) -> Vec<Support> {
        let known = knowledge();
        let mut all: Vec<Support> = known.components.iter().map(Support::none).collect();
        for count in &self.counts {
            let hint = &known.hints[usize::from(count.hint)];
            let support = &mut all[hint.component];
            support.records += count.records;
            support.is_announced |= hint.weight == Weight::Announcement;
            if hint.weight > Weight::Library {
                support.own_records += count.records;
                support.own_signs += 1;
            }
        }
        all.retain(|support| support.records > 0);
        all
    }
}

#[inline(always)]
fn hint_in(head: &Head<'_>, record: &[u8]) -> Option<u16> {
    let known = knowledge();
    let by_caller = |caller| first_match(known.by_caller.candidates(caller), caller);
    let by_message = |message: &[u8]| {
        let message = message.strip_prefix(b"\"").unwrap_or(message);
        first_match(known.by_message.candidates(message), message)
    };
    let after = |key: &[u8]| Some(&record[find_text(record, 0, key)? + key.len()..]);
    let body = record.get(head.body..).unwrap_or_default();
    match head.format {
        Format::Klog => hint_in_klog(known, head.caller, body),
        Format::Json => by_caller(head.caller).or_else(|| {
            let slash = head.caller.iter().position(|&byte| byte == b'/')?;
            let file = &head.caller[slash + 1..];
            // Finding the message costs a search, and programs announce themselves from `app/`.
            let announcement = || {
                head.caller
                    .starts_with(b"app/")
                    .then(|| after(br#""msg":"#))?
            };
            by_caller(file)
                .or_else(|| by_message(announcement()?))
                .or_else(|| by_lease(known, file, record))
        }),
        Format::Zap => by_message(body.trim_ascii_start()),
        Format::Logfmt => by_message(after(b"msg=")?),
        other => known.by_format[other as usize],
    }
}

/// klog's records are the shortest, so a call costs them the most, and this makes few.
#[inline(always)]
fn hint_in_klog(known: &Knowledge, caller: &[u8], body: &[u8]) -> Option<u16> {
    let message = body.strip_prefix(b"\"").unwrap_or(body);
    for (patterns, text) in [(&known.by_message, message), (&known.by_caller, caller)] {
        for pattern in patterns.candidates(text) {
            if pattern.fits(text) {
                return Some(pattern.hint);
            }
        }
    }
    by_lease(known, caller, body)
}

#[inline(always)]
fn by_lease(known: &Knowledge, file: &[u8], text: &[u8]) -> Option<u16> {
    let is_election = file.starts_with(b"leaderelection.go");
    is_election.then(|| first_match(&known.by_lease, text))?
}

#[inline(always)]
fn first_match(patterns: &[Pattern], text: &[u8]) -> Option<u16> {
    let found = patterns.iter().find(|pattern| pattern.fits(text));
    found.map(|pattern| pattern.hint)
}

impl Pattern {
    #[inline(always)]
    fn fits(&self, text: &[u8]) -> bool {
        let searched = &text[..text.len().min(SEARCHED_LENGTH)];
        let holds = |part: &String| find_text(searched, 0, part.as_bytes()).is_some();
        starts_with(text, self.starts.as_bytes()) && self.contains.as_ref().is_none_or(holds)
    }
}

/// etcd logs its name as it starts and as it closes.
#[inline]
fn member_name(head: &Head<'_>, record: &[u8]) -> Option<Box<str>> {
    let key: &[u8] = match head.format {
        Format::Json if head.caller.starts_with(b"embed/etcd.go") => br#""name":""#,
        Format::Capnslog => b": name = ",
        _ => return None,
    };
    let rest = &record[find_text(record, 0, key)? + key.len()..];
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-._".contains(byte);
    let name = &rest[..rest.iter().take_while(is_in_name).count()];
    let name = std::str::from_utf8(name).ok()?;
    (!matches!(name, "" | "default")).then(|| name.into())
}

/// All that one source says for one component.
struct Support {
    component: &'static Component,
    records: u32,
    /// The records, and the different signs, that no library explains.
    own_records: u32,
    own_signs: usize,
    is_announced: bool,
}

impl Support {
    fn none(component: &'static Component) -> Self {
        Self {
            component,
            records: 0,
            own_records: 0,
            own_signs: 0,
            is_announced: false,
        }
    }

    fn is_convincing(&self, records: u32) -> bool {
        self.is_announced
            || self.own_signs >= CONVINCING_SIGNS
            || is_a_tenth(self.own_records, records)
    }
}

fn is_a_tenth(part: u32, whole: u32) -> bool {
    part > 0 && u64::from(part) * 10 >= u64::from(whole)
}

/// The program that wrote a source.
#[derive(Debug, Default, PartialEq)]
pub struct Author {
    pub component: Option<String>,
    /// Only the file's name says so.
    pub is_guessed: bool,
    /// k3s runs etcd in its own process, and people concatenate logs.
    pub embeds_etcd: bool,
}

impl Author {
    /// `formats` counts the source's records by their format.
    pub fn identify(name: &str, location: &Location, votes: &Votes, formats: &[u32]) -> Self {
        let records = formats.iter().sum();
        let support = votes.support();
        let etcd = support.iter().find(|one| one.component.name == ETCD);
        let stated = location.container.as_deref().or(location.unit.as_deref());
        let stated = stated.map(program_name);
        let by_place = stated.filter(|name| !knowledge().is_generic(name));

        // Where etcd shares a log with another program, its records are told by their format.
        let convincing = support.iter().filter(|one| one.is_convincing(records));
        let by_content = convincing.max_by_key(|one| {
            let component = one.component;
            (
                component.embeds,
                component.name != ETCD,
                one.is_announced,
                one.records,
            )
        });
        let known = by_place
            .or(by_content.map(|one| &*one.component.name))
            .or(stated);

        let is_mostly_klog = formats[Format::Klog as usize] > records / 2;
        let by_file_name = named_in(name).filter(|one| one.writes_klog || !is_mostly_klog);
        let likeliest = support
            .iter()
            .filter(|one| one.records > 1 || is_a_tenth(one.records, records))
            .max_by_key(|one| one.records)
            .map(|one| one.component);
        let guess = by_file_name.or(likeliest).map(|one| &*one.name);

        let component = known.or(guess);
        let in_etcd_formats = formats[Format::Json as usize] + formats[Format::Capnslog as usize];
        let holds_etcd = etcd.is_some_and(|etcd| {
            // etcd's own proxy and tools log from its packages too, in containers of their own.
            let may_be_a_tool = by_place.is_some_and(|name| knowledge().component(name).is_none());
            etcd.own_signs >= CONVINCING_SIGNS
                || votes.member_name.is_some()
                || (!may_be_a_tool && etcd.records > in_etcd_formats / 2)
        });
        Self {
            component: component.map(str::to_owned),
            is_guessed: known.is_none() && guess != likeliest.map(|one| &*one.name),
            embeds_etcd: holds_etcd && component != Some(ETCD),
        }
    }
}

/// The program in a container or unit: `kubelet.service` is the kubelet, and OpenShift's
/// `kube-apiserver-7` is the apiserver at revision 7.
pub fn program_name(container: &str) -> &str {
    let name = container.strip_suffix(".service").unwrap_or(container);
    let unnumbered = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let known = [name, unnumbered.trim_end_matches('-')]
        .into_iter()
        .find_map(|name| knowledge().component(name));
    known.map_or(name, |component| &component.name)
}

/// The component that a file is named after. Its operator is another program.
pub fn named_in(path: &str) -> Option<&'static Component> {
    let file = path.rsplit('/').next().unwrap_or(path);
    let is_marked = |component: &&Component| component.marks.iter().any(|mark| file.contains(mark));
    let found = knowledge().components.iter().find(is_marked);
    found.filter(|_| !file.contains("operator"))
}
