//! What ktrail knows of programs: the components and milestones in `assets/`, and the user's own.

mod file;
mod prefixes;

use std::sync::OnceLock;

use file::File;
pub use file::{Component, Conditions, Role};
pub(super) use prefixes::{Prefixes, SHORTEST_PREFIX};

use super::milestone::Milestone;
use crate::parse::Format;

const BUILT_IN: [(&str, &str); 2] = [
    (
        "components.toml",
        include_str!("../../../assets/components.toml"),
    ),
    (
        "milestones.toml",
        include_str!("../../../assets/milestones.toml"),
    ),
];

/// Indexing depends on it, so it is settled before the first record is read and never changes.
static KNOWLEDGE: OnceLock<Knowledge> = OnceLock::new();

/// Adds the user's files, by name and text. It has no effect once a record has been read.
pub fn install(files: &[(String, String)]) -> Result<(), String> {
    if !files.is_empty() {
        let own = Knowledge::new(files)?;
        KNOWLEDGE.get_or_init(|| own);
    }
    Ok(())
}

#[inline(always)]
pub fn knowledge() -> &'static Knowledge {
    KNOWLEDGE.get_or_init(|| {
        Knowledge::new(&[])
            .unwrap_or_else(|error| unreachable!("a built-in file is wrong: {error}"))
    })
}

/// How much one record says of the program that wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Other programs are built from the same library.
    Library,
    /// Only this program has such code, though any program may have a file of that name.
    Own,
    /// The program names itself.
    Announcement,
}

/// One sign of a component.
pub struct Hint {
    /// Its place in [`Knowledge::components`].
    pub component: usize,
    pub weight: Weight,
}

/// A hint's number, and the text that shows it.
pub struct Pattern {
    pub hint: u16,
    pub starts: String,
    pub contains: Option<String>,
}

/// One way in which a record marks a milestone.
pub struct MilestoneRule {
    pub milestone: Milestone,
    pub component: Option<String>,
    pub conditions: Conditions,
}

/// The files' entries, and tables that find them from a record's first bytes.
#[derive(Default)]
pub struct Knowledge {
    pub components: Vec<Component>,
    generic_names: Vec<String>,
    pub hints: Vec<Hint>,
    pub(super) by_format: [Option<u16>; Format::ALL.len()],
    pub(super) by_caller: Prefixes<Pattern>,
    pub(super) by_message: Prefixes<Pattern>,
    pub(super) by_lease: Vec<Pattern>,
    pub milestone_rules: Vec<MilestoneRule>,
    pub(super) rules_by_message: Prefixes<u16>,
    /// The rules that go by a record's file or logger.
    pub(super) other_rules: Vec<u16>,
    /// Some of the files are the user's.
    pub(super) has_own_rules: bool,
}

impl Knowledge {
    /// A user's component replaces a built-in one of its name, and a user's rule is tried first.
    pub fn new(files: &[(String, String)]) -> Result<Self, String> {
        let mut all = Self {
            has_own_rules: !files.is_empty(),
            ..Self::default()
        };
        let mut components: Vec<Component> = Vec::new();
        let own = files.iter().map(|(name, text)| (&**name, &**text));
        for (name, text) in own.rev().chain(BUILT_IN) {
            let file = File::parse(name, text)?;
            all.generic_names.extend(file.generic_names);
            for component in file.component {
                if components.iter().all(|known| known.name != component.name) {
                    components.push(component);
                }
            }
            for rules in file.milestone {
                for message in rules.messages {
                    all.add_rule(MilestoneRule {
                        milestone: rules.step,
                        component: rules.component.clone(),
                        conditions: message.0,
                    });
                }
            }
        }
        for (number, component) in components.iter().enumerate() {
            all.add_hints(number, component);
        }
        if all.milestone_rules.len().max(all.hints.len()) > u16::MAX.into() {
            let most = u16::MAX;
            return Err(format!(
                "component files can hold at most {most} milestone messages, and as many signs"
            ));
        }
        all.components = components;
        Ok(all)
    }

    /// The component of this name or alias.
    pub fn component(&self, name: &str) -> Option<&Component> {
        self.components.iter().find(|component| {
            component.name == name || component.aliases.iter().any(|alias| alias == name)
        })
    }

    pub fn role(&self, component: Option<&str>) -> Role {
        component
            .and_then(|name| self.component(name))
            .map_or(Role::Workload, |component| component.role)
    }

    /// Whether a container or unit of this name could hold any program.
    pub fn is_generic(&self, name: &str) -> bool {
        self.generic_names.iter().any(|generic| generic == name)
    }

    fn add_rule(&mut self, rule: MilestoneRule) {
        let number = self.milestone_rules.len() as u16;
        match rule.conditions.prefix() {
            Some(prefix) => self.rules_by_message.insert(prefix, number),
            None => self.other_rules.push(number),
        }
        self.milestone_rules.push(rule);
    }

    fn add_hints(&mut self, number: usize, component: &Component) {
        let mut pattern = |weight, starts: &str, contains: Option<&String>| {
            self.hints.push(Hint {
                component: number,
                weight,
            });
            Pattern {
                hint: (self.hints.len() - 1) as u16,
                starts: starts.to_owned(),
                contains: contains.cloned(),
            }
        };
        for format in &component.formats {
            self.by_format[format.0 as usize] = Some(pattern(Weight::Own, "", None).hint);
        }
        for lease in &component.leases {
            self.by_lease
                .push(pattern(Weight::Announcement, "", Some(lease)));
        }
        for (weight, callers) in [
            (Weight::Own, &component.callers),
            (Weight::Library, &component.library_callers),
        ] {
            for caller in callers {
                self.by_caller
                    .insert(&caller.0, pattern(weight, &caller.0, None));
            }
        }
        for (weight, messages) in [
            (Weight::Announcement, &component.announces),
            (Weight::Own, &component.messages),
            (Weight::Library, &component.library_messages),
        ] {
            for message in messages {
                let starts = message.0.prefix().unwrap_or_default();
                let contains = message.0.contains.as_ref();
                self.by_message
                    .insert(starts, pattern(weight, starts, contains));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(text: &str) -> Result<Knowledge, String> {
        Knowledge::new(&[("mine.toml".to_owned(), text.to_owned())])
    }

    #[test]
    fn a_stored_file_adds_to_the_built_in_ones() {
        let known = with(include_str!("../../../tests/stored/1/components.toml")).unwrap();
        assert_eq!(known.component("vault-server").unwrap().name, "vault");
        assert_eq!(known.role(Some("etcd")), Role::ControlPlane);
        assert_eq!(known.milestone_rules[0].milestone, Milestone::Started);
    }

    #[test]
    fn a_faulty_file_gets_its_name_line_and_cause() {
        let cause = |text| with(text).err().unwrap();
        assert_eq!(
            cause("version = 2"),
            "mine.toml:1: this ktrail reads version 1 of the component format"
        );
        assert_eq!(
            cause("[[component]]\nname = 'a'\ncallers = ['a']"),
            "mine.toml:3: 'a' has fewer than 4 characters"
        );
        assert_eq!(
            cause("[[milestone]]\nstep = 'started'\nmessages = [{ contains = 'up' }]"),
            "mine.toml:3: a message needs one of starts, is, file and logger"
        );
    }
}
