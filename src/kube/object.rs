//! The API objects that a record names.

use std::fmt;
use std::str::FromStr;

use super::fleet::{Manager, fleets};
use super::request::ApiRequest;
use super::resource::{Kind, ResourcePath, singular, without_storage_prefix};
use super::status_error::StatusError;
use super::{Kinds, between, cluster, controller, etcd, event};
use crate::bytes::find_text;
use crate::parse::{Entry, Format, Value, trace};

/// One API object. The kind is singular and in lower case, and only the namespace can be empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    /// Nothing unless the parts could be an object's. The kind is singular, in any case.
    pub fn new(kind: &str, namespace: &str, name: &str) -> Option<Self> {
        let is_segment = |text: &str| {
            !text
                .contains(|character: char| character.is_whitespace() || "/\"{".contains(character))
        };
        if kind.is_empty()
            || name.is_empty()
            || ![kind, namespace, name].into_iter().all(is_segment)
        {
            return None;
        }
        // Events and reconcile requests give a namespace even to objects that have none.
        let is_cluster_wide = Kind::named(kind).is_some_and(|kind| !kind.is_namespaced);
        Some(Self {
            kind: kind.to_ascii_lowercase(),
            namespace: if is_cluster_wide { "" } else { namespace }.to_owned(),
            name: name.to_owned(),
        })
    }

    /// From a work queue's key: `namespace/name`, or a name alone.
    fn from_key(kind: &str, key: &str) -> Option<Self> {
        let (namespace, name) = key.split_once('/').unwrap_or(("", key));
        Self::new(kind, namespace, name)
    }

    /// The object that a path or a key leads to, unless that is a list.
    pub fn at(target: ResourcePath<'_>) -> Option<Self> {
        Self::new(&singular(target.resource), target.namespace, target.name)
    }

    pub fn at_etcd_key(key: &str) -> Option<Self> {
        Self::at(ResourcePath::from_storage_key(without_storage_prefix(
            key,
        )?)?)
    }

    /// Whether it is the other, allowing for a namespace that this one leaves out.
    pub fn could_be(&self, other: &Self) -> bool {
        let has_namespace = self.namespace.is_empty() || self.namespace == other.namespace;
        self.name == other.name && self.kind == other.kind && has_namespace
    }

    /// The pieces of its printed form: `kind/name`, or `kind/namespace/name`.
    pub fn parts(&self) -> [&str; 5] {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        [&self.kind, "/", &self.namespace, slash, &self.name]
    }

    /// Whether it is known to lack a namespace that it must have.
    pub fn is_partial(&self) -> bool {
        self.namespace.is_empty() && Kind::named(&self.kind).is_some_and(|kind| kind.is_namespaced)
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts().iter().try_for_each(|part| out.write_str(part))
    }
}

impl FromStr for ObjectRef {
    type Err = &'static str;

    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`, with the kind as kubectl takes it.
    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let object = match *typed.split('/').collect::<Vec<_>>() {
            [_, "", _] => None,
            [kind, name] => Self::new(&canonical(kind), "", name),
            [kind, namespace, name] => Self::new(&canonical(kind), namespace, name),
            _ => None,
        };
        object.ok_or("an object looks like node/cp-1 or pod/shop/web-0")
    }
}

/// `configmap/shop/*` for `CM/shop/*`: what a user typed, spelled as an [`ObjectRef`] prints.
pub fn canonical(typed: &str) -> String {
    let typed = typed.to_lowercase();
    let (word, rest) = typed.split_at(typed.find('/').unwrap_or(typed.len()));
    // kubectl also takes `deployments.apps`.
    let word = word.split('.').next().unwrap_or(word);
    match Kind::typed(word) {
        Some(kind) => format!("{}{rest}", kind.singular),
        None => format!("{}{rest}", singular(word)),
    }
}

/// The objects whose story a record is a part of: those that it names, and its managed cluster.
pub fn subjects(entry: &Entry<'_>, cluster: &str) -> Vec<ObjectRef> {
    let mut objects = named_objects(entry);
    let is_cluster = |object: &ObjectRef| stands_for_cluster(object, cluster);
    if !objects.iter().any(is_cluster)
        && let Some(object) = ObjectRef::new("managedcluster", "", cluster)
    {
        // A legacy event's object is mostly the controller's own Deployment.
        objects.insert(0, object);
    }
    objects
}

/// Whether an object is the one that a fleet manager keeps for the cluster of that name.
pub fn stands_for_cluster(object: &ObjectRef, cluster: &str) -> bool {
    let is_its_kind = |manager: &Manager| manager.kind.eq_ignore_ascii_case(&object.kind);
    object.name == cluster && fleets().managers.iter().any(is_its_kind)
}

/// Whether a record puts its cluster in another namespace than an object's.
pub fn is_of_a_namesake(entry: &Entry<'_>, object: &ObjectRef) -> bool {
    let mention = fleets().read(entry, event::read(entry).as_ref(), "");
    let namespace = mention.unwrap_or_default().captures.namespace;
    !namespace.is_empty() && !object.namespace.is_empty() && namespace != object.namespace
}

/// The objects that a record names, each once, the one that it is most about first.
pub fn named_objects(entry: &Entry<'_>) -> Vec<ObjectRef> {
    named_objects_given(entry, ApiRequest::read(entry).as_ref())
}

/// The same, for a caller that has read the record's request.
pub fn named_objects_given(entry: &Entry<'_>, request: Option<&ApiRequest<'_>>) -> Vec<ObjectRef> {
    if entry.format == Format::Status {
        let kind = entry.word("kind");
        return Vec::from_iter(ObjectRef::new(
            kind,
            entry.word("namespace"),
            entry.word("name"),
        ));
    }
    if let Some(role) = etcd::role(entry) {
        let key = etcd::key_as(entry, role);
        return Vec::from_iter(key.and_then(ObjectRef::at_etcd_key));
    }
    if let Some(key) = etcd::refused_key(entry) {
        return Vec::from_iter(ObjectRef::at_etcd_key(key));
    }
    let requested = request.and_then(|request| {
        ObjectRef::new(
            &singular(&request.resource),
            &request.namespace,
            &request.name,
        )
    });
    if let Some(block) = &entry.trace {
        return Vec::from_iter(requested.or_else(|| stored_by_trace(entry, block)));
    }
    if super::request::is_logged_request(entry) {
        return Vec::from_iter(requested);
    }
    let mut candidates = Vec::new();
    match event::read(entry) {
        Some(event) => candidates.extend(ObjectRef::new(event.kind, event.namespace, event.name)),
        None => candidates.extend(reconciled(entry)),
    }
    candidates.extend(
        entry
            .fields
            .iter()
            .filter_map(|(key, value)| in_field(entry, key, value)),
    );
    candidates.extend(in_message(entry));
    candidates.extend(requested);
    candidates.extend(refused(&entry.message));
    candidates.extend(entry.error().and_then(|error| refused(&error)));
    // Beside a name or another object, a namespace only says where that is.
    if candidates.is_empty() && reconcile_key(entry).is_empty() {
        candidates.extend(ObjectRef::new("namespace", "", entry.word("namespace")));
    }
    candidates.retain(|object| !object.is_partial());
    if candidates.len() > 1 {
        let mut seen = foldhash::HashSet::default();
        candidates.retain(|object| seen.insert(object.clone()));
    }
    candidates
}

/// The key of a storage trace, which is also where a create's trace has the object's name.
fn stored_by_trace(entry: &Entry<'_>, block: &str) -> Option<ObjectRef> {
    block.contains("key:/").then_some(())?;
    let steps = trace::Trace::from_entry(entry)?.steps;
    let is_of_one =
        |step: &&trace::Step| !step.name.contains("List") && !step.name.contains("list");
    let key = steps
        .iter()
        .filter(is_of_one)
        .find_map(|step| step.field("key"))?;
    ObjectRef::at(ResourcePath::from_storage_key(key)?)
}

/// The object of a reconcile, where the record or its controller's name gives the kind.
fn reconciled(entry: &Entry<'_>) -> Option<ObjectRef> {
    let stated = first_word(entry, &["controllerKind", "reconciler kind", "kind"]);
    let kind = match stated {
        "" => {
            let controller = controller::name(entry, &mut Kinds::empty());
            if controller.is_empty() {
                return None;
            }
            let word = controller
                .strip_suffix("-controller")
                .unwrap_or(&controller);
            Kind::typed(&word.replace('-', ""))?.singular
        }
        stated => stated,
    };
    match first_word(entry, &["name", "Request.Name", "request", "key"]) {
        "" => ObjectRef::from_key(kind, &failed_sync_key(entry)?),
        key if key.contains('/') => ObjectRef::from_key(kind, key),
        name => ObjectRef::new(
            kind,
            first_word(entry, &["namespace", "Request.Namespace"]),
            name,
        ),
    }
}

/// A field that is named after a kind, as klog writes one: `pod="shop/web-0"`, or in JSON
/// `"pod":{"name":"web-0","namespace":"shop"}`.
fn in_field(entry: &Entry<'_>, key: &str, value: &Value<'_>) -> Option<ObjectRef> {
    let kind = match key {
        "pvc" | "PVC" | "pv" | "PV" | "csr" | "HPA" => Kind::typed(key),
        "namespace" | "Namespace" => return None,
        "nodeName" => Kind::named("node"),
        _ => Kind::named(key),
    };
    let member = |wanted: &str| {
        let found = value.members().find(|(name, _)| *name == wanted);
        found.map(|(_, value)| value.text())
    };
    if let Some(name) = member("name") {
        // controller-runtime names the field after the kind, whatever that is.
        let is_kind = key.starts_with(|first: char| first.is_ascii_uppercase());
        let kind = kind.map(|kind| kind.singular).or(is_kind.then_some(key))?;
        return ObjectRef::new(kind, &member("namespace").unwrap_or_default(), &name);
    }
    let text = value.as_logged();
    match kind {
        Some(kind) if text.contains('/') => {
            ObjectRef::from_key(kind.singular, text).filter(|_| kind.is_namespaced)
        }
        Some(kind) => ObjectRef::new(kind.singular, entry.word("namespace"), text),
        None if key == "Cluster" && text.contains('/') => ObjectRef::from_key(key, text),
        None => None,
    }
}

/// The lease of a leader election, and the cluster of an import's condition.
fn in_message(entry: &Entry<'_>) -> Option<ObjectRef> {
    if entry.file() != "leaderelection.go" {
        let condition = cluster::condition(&entry.message)?;
        return ObjectRef::new("managedcluster", "", condition.cluster);
    }
    let in_words = || {
        let message = &entry.message;
        let (_, rest) = message
            .split_once(" lease ")
            .or(message.split_once(" resource lock "))?;
        Some(rest.split(' ').next()?.trim_end_matches([':', '.']))
    };
    let key = entry
        .field("lock")
        .map(Value::as_logged)
        .or_else(in_words)?;
    ObjectRef::from_key("lease", key)
}

/// The object in the apiserver's refusal. Many other errors have the same form, as in
/// `container "app" not found`, so the kind has to be a known one.
fn refused(text: &str) -> Option<ObjectRef> {
    let status = StatusError::find(text)?;
    let kind = Kind::named(&singular(status.resource))?;
    ObjectRef::new(kind.singular, status.namespace, status.name)
}

/// What a controller was working on: `namespace/name`, or the name where that says as much.
pub fn reconcile_key(entry: &Entry<'_>) -> String {
    if let Some(request) = ReconcileRequest::read(entry) {
        return request.key();
    }
    let in_field = || first_word(entry, &["pod", "deployment", "replicaSet", "key"]).to_owned();
    failed_sync_key(entry).unwrap_or_else(in_field)
}

/// The object that controller-runtime names in each record of a reconcile.
pub struct ReconcileRequest<'a> {
    pub namespace: &'a str,
    /// It is not empty.
    pub name: &'a str,
}

impl<'a> ReconcileRequest<'a> {
    pub fn read(entry: &'a Entry<'_>) -> Option<Self> {
        let name = first_word(entry, &["name", "Request.Name", "request"]);
        (!name.is_empty()).then(|| Self {
            namespace: first_word(entry, &["namespace", "Request.Namespace"]),
            name,
        })
    }

    pub fn key(&self) -> String {
        let Self { namespace, name } = *self;
        if namespace.is_empty() || namespace == name {
            name.trim_start_matches('/').to_owned()
        } else {
            format!("{namespace}/{name}")
        }
    }
}

/// The key in `sync "shop/web" failed`.
fn failed_sync_key(entry: &Entry<'_>) -> Option<String> {
    let error = entry.error();
    let key = between(error.as_deref().unwrap_or(&entry.message), "sync \"", "\"")?;
    // library-go's controllers of no one object all use the key "key".
    (key != "key").then(|| key.to_owned())
}

/// The text of the first of these fields that has any.
fn first_word<'a>(entry: &'a Entry<'_>, keys: &[&str]) -> &'a str {
    if entry.fields.is_empty() {
        return "";
    }
    let mut words = keys.iter().map(|key| entry.word(key));
    words.find(|word| !word.is_empty()).unwrap_or_default()
}

/// A record's text before and after the UUID that controller-runtime gives each reconcile.
pub fn around_reconcile_id(record: &[u8]) -> Option<(&[u8], &[u8])> {
    const KEY: &[u8] = b"reconcileID";
    /// It follows the names of the controller and the object.
    const SEARCHED_LENGTH: usize = 600;
    let searched = &record[..record.len().min(SEARCHED_LENGTH)];
    let after_key = find_text(searched, 0, KEY)? + KEY.len();
    let marks = record[after_key..].iter();
    let start = after_key + marks.take_while(|byte| b"\":= ".contains(byte)).count();
    let (id, rest) = record[start..].split_first_chunk::<UUID_LENGTH>()?;
    is_uuid(id).then_some((&record[..start], rest))
}

pub const UUID_LENGTH: usize = 36;

/// Whether some bytes, as many as a UUID has, are all of the kinds that one has.
#[inline]
pub fn is_uuid(id: &[u8]) -> bool {
    // No branch for each byte, since digits and letters come at random.
    let fits = |byte: u8| byte.is_ascii_hexdigit() | (byte == b'-');
    id.iter().fold(true, |all, &byte| all & fits(byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loader::testing::{load, records};

    fn about(text: &str) -> String {
        let line = match text.starts_with('{') {
            true => format!("{text}\n"),
            false => format!("E0314 09:00:00.000000       1 {text}\n"),
        };
        let record = records(&load(&[("log", &line)])).remove(0);
        let objects = named_objects(&record.entry());
        Vec::from_iter(objects.iter().map(ObjectRef::to_string)).join(" ")
    }

    #[test]
    fn objects_are_found_wherever_a_record_names_them() {
        for (text, expected) in [
            (r#"a.go:1] "Bound" pod="a/b" node="n1""#, "pod/a/b node/n1"),
            (
                r#"{"ts":1773478800,"msg":"Hi","Widget":{"name":"b","namespace":"a"}}"#,
                "widget/a/b",
            ),
            (
                r#"a.go:1] "Reconciler error" controllerKind="Gadget" namespace="a" name="b""#,
                "gadget/a/b",
            ),
            (
                r#"replica_set.go:1] sync "a/b" failed with boom"#,
                "replicaset/a/b",
            ),
            (
                r#"a.go:1] "Event occurred" object="a/n1" kind="Node" type="Normal" reason="R""#,
                "node/n1",
            ),
            (
                r#"a.go:1] Get "https://h/apis/x.io/v1/policies/p": EOF"#,
                "policy/p",
            ),
            (
                r#"a.go:1] Get "https://h/api/v1/namespaces/a": EOF"#,
                "namespace/a",
            ),
            (
                "leaderelection.go:1] failed to renew lease a/b: EOF",
                "lease/a/b",
            ),
            (r#"a.go:1] nodes "n1" not found"#, "node/n1"),
            (r#"a.go:1] "Deleted" namespace="a""#, "namespace/a"),
            (
                r#"a.go:1] Trace[1]: "Create etcd3" key:/secrets/a/b"#,
                "secret/a/b",
            ),
            (
                r#"{"level":"warn","ts":"2026-03-14T09:00:00Z","msg":"request stats",
                "request content":"key:\"/registry/minions/n1\" "}"#,
                "node/n1",
            ),
            (
                r#"{"level":"warn","ts":"2026-03-14T09:00:00Z","msg":"failed to apply request",
                "request":"header:<ID:1 > txn:<compare:<key:\"/registry/pods/a/b\" > >"}"#,
                "pod/a/b",
            ),
            (
                r#"{"status_of":"container","ts":"2026-03-14T09:00:00Z","msg":"Ended",
                "kind":"Pod","namespace":"a","name":"b"}"#,
                "pod/a/b",
            ),
        ] {
            assert_eq!(about(&text.replace('\n', "")), expected, "{text}");
        }
    }

    #[test]
    fn words_that_only_look_like_objects_are_left_alone() {
        for text in [
            r#"a.go:1] "Changed" role="leader" event="Add" ContentType="text/plain""#,
            r#"a.go:1] container "app" not found"#,
            r#"a.go:1] Get "https://h/api/v1/namespaces/a/pods": EOF"#,
            r#"a.go:1] Trace[1]: "List(recursive=true) etcd3" key:/x.io/widgets/a"#,
        ] {
            assert_eq!(about(text), "", "{text}");
        }
    }

    #[test]
    fn a_kind_is_typed_as_for_kubectl() {
        for typed in ["cm/a/*", "ConfigMap/a/*", "configmaps/a/*"] {
            assert_eq!(canonical(typed), "configmap/a/*");
        }
        assert_eq!(canonical("Policies.x.io/p"), "policy/p");
    }
}
