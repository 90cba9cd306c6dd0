//! Open Cluster Management's import controller: which cluster a record is about, and what it says
//! of its import.

use super::event::Event;
use crate::bytes::{find, find_back, find_text, split_at_byte, split_at_last_text};
use crate::parse::{Entry, Value};

/// The import controller's controllers, whose reconciled object is named after its cluster.
const PER_CLUSTER: [&str; 10] = [
    "autoimport-controller",
    "clusterdeployment-controller",
    "clusternamespacedeletion-controller",
    "hosted-manifestwork-controller",
    "import-status-controller",
    "importconfig-controller",
    "managedcluster-controller",
    "manifestwork-controller",
    "resourcecleanup-controller",
    "selfmanagedcluster-controller",
];

/// Words that follow "managed cluster" in prose, and that could pass for names.
const NOT_NAMES: &str = "add-on add-ons addon addons agent auto-import client condition \
    connection deletion finalizer import it kube-apiserver kubeconfig label lease name namespace \
    object resource secret set status that this which";
/// What follows a name that could be a word.
const AFTER_A_NAME: [&str; 9] = [
    " is ",
    " labels is ",
    " manifestwork finalizer ",
    " namespace label ",
    " condition ",
    " has been ",
    " meta data ",
    " finalizer is ",
    " import secret ",
];

/// How far a cluster's import has come. The most pressing first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    ImportFailed,
    ForceDetaching,
    Importing,
    WaitForImporting,
    Detaching,
    #[default]
    Unknown,
    Imported,
    Detached,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::WaitForImporting => "WaitForImporting",
            Self::Importing => "Importing",
            Self::Imported => "Imported",
            Self::ImportFailed => "ImportFailed",
            Self::Detaching => "Detaching",
            Self::ForceDetaching => "ForceDetaching",
            Self::Detached => "Detached",
            Self::Unknown => "Unknown",
        }
    }

    fn from_reason(reason: &str) -> Option<Self> {
        Some(
            match reason.strip_prefix("ManagedCluster").unwrap_or(reason) {
                "WaitForImporting" => Self::WaitForImporting,
                "Importing" => Self::Importing,
                "Imported" => Self::Imported,
                "ImportFailed" | "Failed" => Self::ImportFailed,
                "Detaching" => Self::Detaching,
                "ForceDetaching" => Self::ForceDetaching,
                _ => return None,
            },
        )
    }
}

/// Whether the hub hears from a cluster's agent, and the agent from its apiserver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    Available,
    Unavailable,
    Unknown,
}

impl Availability {
    pub fn name(self) -> &'static str {
        ["Available", "Unavailable", "AvailableUnknown"][self as usize]
    }
}

/// What a record says has become of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The import condition was written.
    Condition(State),
    /// The event that follows a condition, and stands in for it where that was not logged.
    Echo(State),
    NamespaceDeleted,
    Availability(Availability),
}

impl Change {
    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Condition(State::ImportFailed) | Self::Echo(State::ImportFailed)
        )
    }

    pub fn is_bad(self) -> bool {
        matches!(
            self,
            Self::Condition(State::ImportFailed | State::ForceDetaching)
                | Self::Availability(Availability::Unavailable | Availability::Unknown)
        )
    }
}

/// One write of a cluster's import condition.
pub struct Condition<'a> {
    pub cluster: &'a str,
    pub state: State,
    pub note: &'a str,
    /// Why the update failed, in which case nothing changed.
    pub failure: Option<&'a str>,
}

/// `Update the managed cluster NAME condition {TYPE STATUS 0 ZERO-TIME REASON text} succeeded.`
pub fn condition(message: &str) -> Option<Condition<'_>> {
    let (cluster, rest) =
        split_at_byte(message.strip_prefix("Update the managed cluster ")?, b' ')?;
    let rest = rest.strip_prefix("condition {ManagedClusterImportSucceeded ")?;
    let (inside, failure) = match rest.strip_suffix("} succeeded.") {
        Some(inside) => (inside, None),
        None => split_at_last_text(rest, "} failed, error: ")
            .map(|(inside, error)| (inside, Some(error)))?,
    };
    let reasoned = &inside[find(inside.as_bytes(), 0, b'M')?..];
    let (reason, note) = split_at_byte(reasoned, b' ').unwrap_or((reasoned, ""));
    Some(Condition {
        cluster,
        state: State::from_reason(reason)?,
        note,
        failure,
    })
}

pub fn change(entry: &Entry<'_>, event: Option<&Event<'_>>) -> Option<Change> {
    let Some(event) = event else {
        return condition(&entry.message)
            .filter(|read| read.failure.is_none())
            .map(|read| Change::Condition(read.state));
    };
    Some(match event.reason {
        "ClusterNamespaceDeletion" => Change::NamespaceDeleted,
        "ManagedClusterAvailableConditionUpdated" => Change::Availability(Availability::Unknown),
        _ if event.kind != "ManagedCluster" => return None,
        "Available" => Change::Availability(Availability::Available),
        "Unavailable" => Change::Availability(Availability::Unavailable),
        "AvailableUnknown" => Change::Availability(Availability::Unknown),
        reason => Change::Echo(State::from_reason(reason)?),
    })
}

#[inline]
pub fn named<'a>(
    entry: &'a Entry<'_>,
    event: Option<&Event<'a>>,
    controller: &str,
) -> Option<&'a str> {
    match event {
        Some(event) => in_event(event),
        None => in_fields(entry, controller)
            .or_else(|| in_prose(&entry.message))
            .or_else(|| {
                let (namespace, account) = entry
                    .message
                    .strip_prefix("request a new token for serviceaccount ")?
                    .split_once('/')?;
                account.ends_with("-bootstrap-sa").then_some(namespace)
            }),
    }
}

#[inline]
fn in_fields<'a>(entry: &'a Entry<'_>, controller: &str) -> Option<&'a str> {
    if entry.fields.is_empty() {
        return None;
    }
    let object = || {
        whole_name(
            entry
                .field("name")
                .or_else(|| entry.field("Request.Name"))?,
        )
    };
    match controller {
        "" => None,
        "csr-controller" => csr_owner(object()?),
        _ if PER_CLUSTER.contains(&controller) => object(),
        _ => None,
    }
}

pub(super) fn whole_name<'a>(value: &'a Value<'_>) -> Option<&'a str> {
    let text = match value.members().find(|(key, _)| *key == "name") {
        Some((_, Value::Quoted(name))) => name,
        _ => value.as_logged(),
    };
    name_at(text).filter(|name| name.len() == text.len())
}

/// The DNS name that starts `text`.
pub(super) fn name_at(text: &str) -> Option<&str> {
    let length = text
        .bytes()
        .take(254)
        .take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
        .count();
    let is_whole = text
        .as_bytes()
        .get(length)
        .is_none_or(|next| !next.is_ascii_alphanumeric() && *next != b'_');
    Some(text[..length].trim_end_matches('.'))
        .filter(|name| is_whole && !name.is_empty() && name.len() < 254)
}

/// A cluster's CSR is named `NAME-xxxxx`.
fn csr_owner(csr: &str) -> Option<&str> {
    csr.rsplit_once('-')
        .filter(|(cluster, suffix)| suffix.len() == 5 && *cluster != "csr")
        .map(|(cluster, _)| cluster)
}

#[inline]
fn in_prose(text: &str) -> Option<&str> {
    const MANAGED: &[u8] = b"anaged cluster ";
    let (before, rest) = text.split_at(find_text(text.as_bytes(), 0, MANAGED)?);
    let rest = &rest[MANAGED.len()..];
    match rest.strip_prefix("csr ") {
        Some(csr) => csr_owner(name_at(csr.trim_start_matches(['"', '\\']))?),
        None => name_in_prose(before, rest),
    }
}

/// A word is taken for a name if it is quoted, if it is no English, or by the words around it.
fn name_in_prose<'a>(before: &str, text: &'a str) -> Option<&'a str> {
    let unquoted = text.trim_start_matches(['"', '\\']);
    let name = name_at(unquoted)?;
    if unquoted.len() < text.len() {
        return Some(name);
    }
    let rest = &text[name.len()..];
    let is_a_word = name.bytes().all(|byte| byte.is_ascii_lowercase());
    let closes_a_phrase = (rest.is_empty() || rest.starts_with([':', ',']))
        && [" for m", " for the m", " on m"]
            .iter()
            .any(|words| before.ends_with(words));
    let is_likely =
        !is_a_word || closes_a_phrase || AFTER_A_NAME.iter().any(|after| rest.starts_with(after));
    let is_numbered = name.bytes().any(|byte| byte.is_ascii_digit());
    let is_english = || !is_numbered && NOT_NAMES.split(' ').any(|word| word == name);
    (is_likely && !is_english()).then_some(name)
}

/// Legacy events name the controller's Deployment as their object, so the cluster is in the text.
fn in_event<'a>(event: &Event<'a>) -> Option<&'a str> {
    let note = event.note;
    let namespace_of_object = || {
        let slash = find(note.as_bytes(), 0, b'/')?;
        let word = find_back(note.as_bytes(), slash, b' ').map_or(0, |space| space + 1);
        name_at(&note[word..])
    };
    match event.reason {
        _ if event.kind == "ManagedCluster" => Some(event.name),
        "ClusterNamespaceDeletion" => name_at(note.strip_prefix("cluster namespace ")?),
        "ManagedClusterAddonForceDeleted" | "workRoleBindingDeleted" => namespace_of_object(),
        reason if reason.starts_with("ManifestWork") => namespace_of_object(),
        reason if reason.starts_with("AutoImportSecret") => {
            in_prose(note).or_else(namespace_of_object)
        }
        _ => in_prose(note).or_else(|| hub_resource(note)),
    }
}

/// The hub's own resources for a cluster carry its name; the agent's do not.
fn hub_resource(note: &str) -> Option<&str> {
    let (object, rest) = split_at_byte(split_at_byte(note, b'/')?.1, b' ')?;
    match object.strip_prefix("system:open-cluster-management:managedcluster:bootstrap:") {
        Some(cluster) => name_at(cluster),
        None => {
            let namespace = name_at(rest.strip_prefix("-n ")?)?;
            matches!(object.strip_prefix(namespace)?, "-import" | "-bootstrap-sa")
                .then_some(namespace)
        }
    }
}
