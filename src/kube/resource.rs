//! Kinds of API object: their names, their paths in the API and their keys in etcd.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;

use crate::bytes::pieces;

/// A kind whose names cannot all be derived from one another, or whose scope is worth knowing.
#[derive(Debug)]
pub struct Kind {
    pub singular: &'static str,
    pub plural: &'static str,
    /// As kubectl takes them.
    short_names: &'static [&'static str],
    pub is_namespaced: bool,
}

const fn namespaced(
    singular: &'static str,
    plural: &'static str,
    short_names: &'static [&'static str],
) -> Kind {
    Kind {
        singular,
        plural,
        short_names,
        is_namespaced: true,
    }
}

const fn cluster_wide(
    singular: &'static str,
    plural: &'static str,
    short_names: &'static [&'static str],
) -> Kind {
    Kind {
        is_namespaced: false,
        ..namespaced(singular, plural, short_names)
    }
}

/// All that `/api/v1` serves.
const CORE_KINDS: &[Kind] = &[
    namespaced("binding", "bindings", &[]),
    cluster_wide("componentstatus", "componentstatuses", &["cs"]),
    namespaced("configmap", "configmaps", &["cm"]),
    namespaced("endpoints", "endpoints", &["ep"]),
    namespaced("event", "events", &["ev"]),
    namespaced("limitrange", "limitranges", &["limits"]),
    cluster_wide("namespace", "namespaces", &["ns"]),
    cluster_wide("node", "nodes", &["no"]),
    cluster_wide("persistentvolume", "persistentvolumes", &["pv"]),
    namespaced("persistentvolumeclaim", "persistentvolumeclaims", &["pvc"]),
    namespaced("pod", "pods", &["po"]),
    namespaced("podtemplate", "podtemplates", &[]),
    namespaced("replicationcontroller", "replicationcontrollers", &["rc"]),
    namespaced("resourcequota", "resourcequotas", &["quota"]),
    namespaced("secret", "secrets", &[]),
    namespaced("service", "services", &["svc"]),
    namespaced("serviceaccount", "serviceaccounts", &["sa"]),
];

/// Kubernetes's other kinds, then those of OpenShift and of fleet managers.
#[rustfmt::skip]
const GROUP_KINDS: &[Kind] = &[
    cluster_wide("apiservice", "apiservices", &[]),
    cluster_wide("certificatesigningrequest", "certificatesigningrequests", &["csr"]),
    cluster_wide("clusterrole", "clusterroles", &[]),
    cluster_wide("clusterrolebinding", "clusterrolebindings", &[]),
    namespaced("controllerrevision", "controllerrevisions", &[]),
    namespaced("cronjob", "cronjobs", &["cj"]),
    cluster_wide("csidriver", "csidrivers", &[]),
    cluster_wide("csinode", "csinodes", &[]),
    cluster_wide("customresourcedefinition", "customresourcedefinitions", &["crd", "crds"]),
    namespaced("daemonset", "daemonsets", &["ds"]),
    namespaced("deployment", "deployments", &["deploy"]),
    namespaced("endpointslice", "endpointslices", &[]),
    cluster_wide("flowschema", "flowschemas", &[]),
    namespaced("horizontalpodautoscaler", "horizontalpodautoscalers", &["hpa"]),
    namespaced("ingress", "ingresses", &["ing"]),
    cluster_wide("ingressclass", "ingressclasses", &[]),
    cluster_wide("ipaddress", "ipaddresses", &["ip"]),
    namespaced("job", "jobs", &[]),
    namespaced("lease", "leases", &[]),
    cluster_wide("mutatingwebhookconfiguration", "mutatingwebhookconfigurations", &[]),
    namespaced("networkpolicy", "networkpolicies", &["netpol"]),
    namespaced("poddisruptionbudget", "poddisruptionbudgets", &["pdb"]),
    cluster_wide("priorityclass", "priorityclasses", &["pc"]),
    cluster_wide("prioritylevelconfiguration", "prioritylevelconfigurations", &[]),
    namespaced("replicaset", "replicasets", &["rs"]),
    namespaced("resourceclaim", "resourceclaims", &[]),
    namespaced("role", "roles", &[]),
    namespaced("rolebinding", "rolebindings", &[]),
    cluster_wide("runtimeclass", "runtimeclasses", &[]),
    cluster_wide("servicecidr", "servicecidrs", &[]),
    namespaced("statefulset", "statefulsets", &["sts"]),
    cluster_wide("storageclass", "storageclasses", &["sc"]),
    cluster_wide("validatingwebhookconfiguration", "validatingwebhookconfigurations", &[]),
    cluster_wide("volumeattachment", "volumeattachments", &[]),

    cluster_wide("clusteroperator", "clusteroperators", &["co"]),
    namespaced("clusterserviceversion", "clusterserviceversions", &["csv"]),
    namespaced("deploymentconfig", "deploymentconfigs", &["dc"]),
    cluster_wide("dns", "dnses", &[]),
    cluster_wide("machineconfig", "machineconfigs", &["mc"]),
    cluster_wide("machineconfigpool", "machineconfigpools", &["mcp"]),
    cluster_wide("securitycontextconstraints", "securitycontextconstraints", &["scc"]),

    namespaced("clusterdeployment", "clusterdeployments", &["cd"]),
    namespaced("machine", "machines", &["ma"]),
    namespaced("machinedeployment", "machinedeployments", &["md"]),
    namespaced("machineset", "machinesets", &["ms"]),
    cluster_wide("managedcluster", "managedclusters", &["mcl", "mcls"]),
    namespaced("managedclusteraddon", "managedclusteraddons", &["mca", "mcas"]),
    namespaced("manifestwork", "manifestworks", &[]),
];

/// The resources whose folder in etcd is not named after them.
const STORAGE_FOLDERS: [(&str, &str); 5] = [
    ("nodes", "minions"),
    ("services", "services/specs"),
    ("endpoints", "services/endpoints"),
    ("replicationcontrollers", "controllers"),
    ("ingresses", "ingress"),
];

fn kinds() -> impl Iterator<Item = &'static Kind> {
    CORE_KINDS.iter().chain(GROUP_KINDS)
}

impl Kind {
    /// By its singular, in any case.
    pub fn named(singular: &str) -> Option<&'static Self> {
        kinds().find(|kind| kind.singular.eq_ignore_ascii_case(singular))
    }

    /// By any name that kubectl takes, in any case.
    pub fn typed(word: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<HashMap<String, &Kind>> = LazyLock::new(|| {
            let mut by_name = HashMap::default();
            for kind in kinds() {
                for name in [kind.singular, kind.plural].iter().chain(kind.short_names) {
                    by_name.entry(name.to_ascii_lowercase()).or_insert(kind);
                }
            }
            by_name
        });
        BY_NAME.get(&word.to_ascii_lowercase()).copied()
    }
}

/// The kind that a resource holds. For one outside the table, English spelling decides.
pub fn singular(resource: &str) -> Cow<'_, str> {
    /// An ending and what replaces it. The first that fits is taken.
    const ENDINGS: [(&str, &str); 14] = [
        ("ies", "y"),
        ("sses", "ss"),
        ("ouses", "ouse"),
        ("uses", "us"),
        ("aliases", "alias"),
        ("redises", "redis"),
        ("caches", "cache"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("xes", "x"),
        ("ss", "ss"),
        ("us", "us"),
        ("redis", "redis"),
        ("s", ""),
    ];
    if let Some(kind) = kinds().find(|kind| kind.plural == resource) {
        return kind.singular.into();
    }
    for (ending, replacement) in ENDINGS {
        if let Some(stem) = resource.strip_suffix(ending) {
            return format!("{stem}{replacement}").into();
        }
    }
    resource.into()
}

/// What a path in the API or a key in etcd leads to. Only the resource is never empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResourcePath<'a> {
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    /// The path is of the old form `/api/v1/watch/pods`.
    pub is_watch: bool,
}

impl<'a> ResourcePath<'a> {
    /// Reads a path without its query, as the apiserver does. Discovery and health have none.
    pub fn from_url_path(path: &'a str) -> Option<Self> {
        let mut segments = pieces(path, b'/').filter(|segment| !segment.is_empty());
        let mut next = || segments.next().unwrap_or_default();
        let mut found = Self::default();
        match next() {
            "api" => {}
            "apis" => found.group = next(),
            _ => return None,
        }
        let _version = next();
        found.resource = next();
        if found.resource == "watch" {
            found.is_watch = true;
            found.resource = next();
        }
        found.name = next();
        found.subresource = next();
        if found.resource == "namespaces" {
            found.namespace = found.name;
            if !matches!(found.subresource, "" | "status" | "finalize") {
                found.resource = found.subresource;
                found.name = next();
                found.subresource = next();
            }
        }
        (!found.resource.is_empty()).then_some(found)
    }

    /// Reads a key that has no storage prefix, as a trace logs it: `/pods/shop/web-0`.
    ///
    /// Where a kind's scope is unknown, a namespace's list cannot be told from an object.
    pub fn from_storage_key(key: &'a str) -> Option<Self> {
        let key = key.strip_prefix('/')?;
        let mut found = Self::default();
        let renamed = STORAGE_FOLDERS.iter().find_map(|(resource, folder)| {
            Some((*resource, key.strip_prefix(folder)?.strip_prefix('/')?))
        });
        let (first, mut rest) = renamed.or_else(|| key.split_once('/'))?;
        found.resource = first;
        if first.contains('.') {
            found.group = first;
            (found.resource, rest) = rest.split_once('/')?;
        }
        let kind = kinds().find(|kind| kind.plural == found.resource);
        match rest.split_once('/') {
            Some((namespace, name)) => {
                found.namespace = namespace;
                found.name = name;
            }
            None if kind.is_some_and(|kind| kind.is_namespaced) => found.namespace = rest,
            None => found.name = rest,
        }
        // The apiserver also stores things that are no objects, such as `/ranges/serviceips`.
        let is_object = !matches!(found.resource, "" | "ranges" | "masterleases");
        (is_object && !found.name.contains('/')).then_some(found)
    }

    /// Whether the apiserver could serve it. Other programs have paths under `/api/v1` too.
    pub fn is_plausible(&self) -> bool {
        !self.group.is_empty() || CORE_KINDS.iter().any(|kind| kind.plural == self.resource)
    }

    /// Where it may be stored, without the storage prefix.
    pub fn storage_keys(&self) -> Vec<String> {
        let is_built_in = matches!(self.group, "" | "networking.k8s.io" | "extensions");
        let folder = STORAGE_FOLDERS
            .iter()
            .find(|(resource, _)| is_built_in && *resource == self.resource)
            .map_or(self.resource, |(_, folder)| folder);
        let namespace = match self.resource {
            "namespaces" => "",
            _ => self.namespace,
        };
        let mut groups = Vec::new();
        if self.group.contains('.') {
            groups.push(self.group);
        }
        // Some `k8s.io` groups are built in, and stored without their group. Others are CRDs.
        if !self.group.contains('.') || self.group.ends_with(".k8s.io") {
            groups.push("");
        }
        let mut keys = Vec::new();
        for group in groups {
            keys.push(joined(&[group, folder, namespace, self.name]));
            // A list that the watch cache serves asks only for the whole resource's revision.
            if self.name.is_empty() && !namespace.is_empty() {
                keys.push(joined(&[group, folder]));
            }
        }
        keys
    }
}

fn joined(segments: &[&str]) -> String {
    let present = segments.iter().filter(|segment| !segment.is_empty());
    present.flat_map(|segment| ["/", segment]).collect()
}

/// `/pods/shop/web-0` of `/registry/pods/shop/web-0`. The prefix is a setting of the apiserver.
pub fn without_storage_prefix(key: &str) -> Option<&str> {
    const USUAL: &str = "/registry/";
    let after_first = 1 + key.strip_prefix('/')?.find('/')?;
    // A hosted control plane's prefix may have the cluster's name first.
    if !key.starts_with(USUAL) && key[after_first..].starts_with(USUAL) {
        return Some(&key[after_first + USUAL.len() - 1..]);
    }
    Some(&key[after_first..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(path: ResourcePath<'_>) -> String {
        let all = [
            path.group,
            path.resource,
            path.namespace,
            path.name,
            path.subresource,
        ];
        all.join("|")
    }

    #[test]
    fn urls_are_read_as_the_apiserver_reads_them() {
        for (url, expected) in [
            ("/api/v1/nodes/n1/proxy/logs/x", "|nodes||n1|proxy"),
            ("/api/v1/namespaces/a/pods/b/log", "|pods|a|b|log"),
            ("/api/v1/namespaces/a/finalize", "|namespaces|a|a|finalize"),
            ("/api/v1/watch/namespaces/a/pods", "|pods|a||"),
            ("/apis/apps/v1/deployments", "apps|deployments|||"),
        ] {
            assert_eq!(parts(ResourcePath::from_url_path(url).unwrap()), expected);
        }
        for url in ["/apis/apps/v1", "/api", "/healthz/etcd", ""] {
            assert_eq!(ResourcePath::from_url_path(url), None, "{url}");
        }
    }

    #[test]
    fn a_path_and_its_key_lead_to_the_same_object() {
        for (url, key) in [
            ("/api/v1/nodes/n1", "/registry/minions/n1"),
            ("/api/v1/namespaces/a", "/kubernetes.io/namespaces/a"),
            ("/api/v1/namespaces/a/pods", "/c1/registry/pods/a"),
            ("/apis/a.io/v1/widgets/w", "/registry/a.io/widgets/w"),
            (
                "/api/v1/namespaces/a/services/b",
                "/registry/services/specs/a/b",
            ),
        ] {
            let from_url = ResourcePath::from_url_path(url).unwrap();
            let key = without_storage_prefix(key).unwrap();
            assert_eq!(from_url.storage_keys()[0], key);
            let from_key = ResourcePath::from_storage_key(key).unwrap();
            assert_eq!(from_key.resource, from_url.resource);
            assert_eq!(from_key.name, from_url.name);
        }
    }

    #[test]
    fn custom_resources_get_sensible_singulars() {
        for (plural, expected) in [
            ("widgets", "widget"),
            ("policies", "policy"),
            ("gatewayclasses", "gatewayclass"),
            ("prometheuses", "prometheus"),
            ("warehouses", "warehouse"),
            ("helmreleases", "helmrelease"),
            ("sandboxes", "sandbox"),
            ("elasticsearches", "elasticsearch"),
            ("endpoints", "endpoints"),
        ] {
            assert_eq!(singular(plural), expected);
            assert_eq!(singular(expected), expected);
        }
    }

    #[test]
    fn no_name_belongs_to_two_kinds() {
        for kind in kinds() {
            for name in kind.short_names.iter().chain([&kind.plural]) {
                assert_eq!(Kind::typed(name).unwrap().singular, kind.singular);
            }
        }
    }
}
