//! Requests to the apiserver, as audit events, traces, httplog lines and errors describe them.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::resource::ResourcePath;
use crate::bytes::{find_text, is, pieces, position, split_at_byte};
use crate::parse::{Entry, Format, Value, part_of, trace};
use crate::text::head;
use crate::time::{DAY, Nanos, Stamps, digits};

/// How much of a message or an error is searched for a request.
pub(super) const SEARCHED_BYTES: usize = 4000;

/// The sort of record that describes a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoggedAs {
    Audit,
    Trace,
    HttpLog,
    /// The apiserver's own error about a request that it timed out or panicked on.
    ServerError,
    /// A client's record that quotes the URL: mostly an error, or else a wait or a debug line.
    #[default]
    Client,
}

/// What one record says of one request. What it does not say is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiRequest<'a> {
    pub logged_as: LoggedAs,
    /// As in RBAC: `list`, `update`. For a path that is no resource, the method in lower case.
    pub verb: &'static str,
    /// The path and the query.
    pub uri: Cow<'a, str>,
    /// The `host:port` that a client called.
    pub host: Cow<'a, str>,
    pub group: Cow<'a, str>,
    pub resource: Cow<'a, str>,
    pub subresource: Cow<'a, str>,
    pub namespace: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// Who was authenticated, which only an audit event says.
    pub user: Cow<'a, str>,
    /// The User-Agent header, which a client chooses freely.
    pub agent: Cow<'a, str>,
    pub code: Option<u16>,
    pub audit_id: &'a str,
    /// Of an audit event.
    pub stage: &'a str,
}

impl<'a> ApiRequest<'a> {
    pub fn read(entry: &'a Entry<'_>) -> Option<Self> {
        if entry.format == Format::Audit {
            Some(Self::from_audit_event(entry))
        } else if entry.trace.is_some() {
            Self::from_trace(&entry.message)
        } else if is_logged_request(entry) {
            Some(Self::from_httplog(entry))
        } else {
            Self::from_fields(entry)
                .or_else(|| Self::from_text(Cow::Borrowed(&entry.message)))
                .or_else(|| Self::from_text(entry.error()?))
        }
    }

    /// The URI without its query.
    pub fn path(&self) -> &str {
        split_uri(&self.uri).0
    }

    /// The HTTP method, or the empty string if it is unknown.
    pub fn method(&self) -> &'static str {
        method(self.verb)
    }

    /// Whether this is the record to count: an audit event's last stage, or an httplog line.
    ///
    /// Where both logs are kept a request has one of each, with the same audit id.
    pub fn is_final(&self) -> bool {
        match self.logged_as {
            LoggedAs::Audit => is_last_stage(self.stage),
            LoggedAs::HttpLog => true,
            LoggedAs::Trace | LoggedAs::ServerError | LoggedAs::Client => false,
        }
    }

    /// Whether it lasts as long as its client likes, so that it cannot be slow.
    pub fn is_long_running(&self) -> bool {
        is_long_running(self.verb, &self.uri)
    }

    /// Reads all that follows from a URI and any word for its verb.
    fn new(logged_as: LoggedAs, verb: &str, uri: Cow<'a, str>) -> Self {
        let (path, query) = split_uri(&uri);
        let found = ResourcePath::from_url_path(path);
        let target = found.unwrap_or_default();
        let decoded = |text: &str| match percent_decode_str(text).decode_utf8_lossy() {
            Cow::Borrowed(same) => part_of(&uri, same),
            Cow::Owned(changed) => Cow::Owned(changed),
        };
        let name = match target.name {
            "" => selected_name(query).unwrap_or_default(),
            name => name,
        };
        Self {
            logged_as,
            verb: kubernetes_verb(verb, found, query),
            group: decoded(target.group),
            resource: decoded(target.resource),
            subresource: decoded(target.subresource),
            namespace: decoded(target.namespace),
            name: decoded(name),
            uri,
            ..Self::default()
        }
    }

    fn from_audit_event(entry: &'a Entry<'_>) -> Self {
        let uri = text_at(entry, "requestURI");
        let mut request = Self::new(LoggedAs::Audit, entry.word("verb"), uri);
        // The path of a create has no name.
        if request.name.is_empty() {
            request.name = text_in(entry, "objectRef", "name");
        }
        request.user = user(entry).unwrap_or_default();
        request.agent = text_at(entry, "userAgent");
        request.code = audit_code(entry);
        request.audit_id = entry.word("auditID");
        request.stage = entry.word("stage");
        request
    }

    fn from_httplog(entry: &'a Entry<'_>) -> Self {
        Self {
            agent: text_at(entry, "userAgent"),
            code: entry.word("resp").parse().ok(),
            audit_id: entry.word("audit-ID"),
            ..Self::new(LoggedAs::HttpLog, entry.word("verb"), text_at(entry, "URI"))
        }
    }

    /// A trace of storage or of a webhook alone has no URL, and is no request.
    fn from_trace(first_line: &'a str) -> Option<Self> {
        let root = trace::root(first_line);
        let field = |key: &str| {
            let found = trace::fields(root.fields).find(|(name, _)| *name == key);
            found.map(|(_, value)| value)
        };
        // Before 1.26 only the trace's name gives the verb.
        let verb = field("verb").unwrap_or(root.name);
        let mut request = Self::new(LoggedAs::Trace, verb, field("url")?.into());
        if request.name.is_empty() {
            request.name = field("name").unwrap_or_default().into();
        }
        request.agent = field("user-agent").unwrap_or_default().into();
        request.audit_id = field("audit-id").unwrap_or_default();
        Some(request)
    }

    /// `method="GET" URI="/api/…"` from the apiserver, or `verb="GET" URL="https://…"`.
    fn from_fields(entry: &'a Entry<'_>) -> Option<Self> {
        let verb = entry.field("method").or(entry.field("verb"))?.as_logged();
        let keys = ["URI", "path", "URL", "url"];
        let location = keys.iter().find_map(|key| entry.field(key))?.text();
        let mut request = match location.starts_with('/') {
            true => Self::new(LoggedAs::ServerError, verb, location),
            false => Self::from_url(verb, location)?,
        };
        request.audit_id = entry.word("auditID");
        request.code = entry.word("status").split(' ').next()?.parse().ok();
        let is_from_a_filter = matches!(entry.file(), "wrap.go" | "timeout.go");
        let is_request = is_from_a_filter || request.is_plausible();
        (is_request && !request.verb.is_empty()).then_some(request)
    }

    /// `Put "https://host/api/…": cause` from Go's client, or the apiserver's `PUT "/api/…"`.
    fn from_text(text: Cow<'a, str>) -> Option<Self> {
        static QUOTED: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let method = "Get|Put|Post|Patch|Delete|GET|PUT|POST|PATCH|DELETE";
            let location = r#"(?:https?://|/api)[^\s"]*[^\s":,\\]"#;
            Regex::new(&format!(r#"({method})[ :](?:URI=)?\\*"?({location})"#)).ok()
        });
        let searched = head(&text, SEARCHED_BYTES);
        find_text(searched.as_bytes(), 0, b"/api")?;
        let mut request = QUOTED.as_ref()?.captures_iter(searched).find_map(|found| {
            let verb = found.get(1)?.as_str();
            let location = part_of(&text, found.get(2)?.as_str());
            let request = match location.starts_with('/') {
                true => Self::new(LoggedAs::ServerError, verb, location),
                false => Self::from_url(verb, location)?,
            };
            request.is_plausible().then_some(request)
        })?;
        if let Cow::Borrowed(text) = text {
            request.audit_id = super::between(text, "audit-ID=\"", "\"").unwrap_or_default();
        }
        Some(request)
    }

    fn from_url(verb: &str, url: Cow<'a, str>) -> Option<Self> {
        let (_, rest) = url.split_once("://")?;
        let (host, uri) = rest.split_at(rest.find('/')?);
        Some(Self {
            host: part_of(&url, host),
            ..Self::new(LoggedAs::Client, verb, part_of(&url, uri))
        })
    }

    /// Whether the path is a resource's or discovery's, and not some other server's.
    fn is_plausible(&self) -> bool {
        let path = self.path();
        match ResourcePath::from_url_path(path) {
            Some(target) => target.is_plausible(),
            None => matches!(path, "/api" | "/api/v1" | "/apis") || path.starts_with("/apis/"),
        }
    }
}

/// How a request went, which takes an audit event far less reading than the request does.
pub struct Outcome<'a> {
    pub logged_as: LoggedAs,
    /// As [`ApiRequest::is_final`].
    pub is_final: bool,
    pub code: Option<u16>,
    pub audit_id: &'a str,
}

impl<'a> Outcome<'a> {
    #[inline]
    pub fn read(entry: &'a Entry<'_>) -> Option<Self> {
        if entry.format == Format::Audit {
            return Some(Self {
                logged_as: LoggedAs::Audit,
                is_final: is_last_stage(entry.word("stage")),
                code: audit_code(entry),
                audit_id: entry.word("auditID"),
            });
        }
        ApiRequest::read(entry).map(|request| Self {
            logged_as: request.logged_as,
            is_final: request.is_final(),
            code: request.code,
            audit_id: request.audit_id,
        })
    }
}

#[inline]
fn audit_code(entry: &Entry<'_>) -> Option<u16> {
    // The apiserver writes it last, after a message and details that can be long.
    if let Some(Value::Bare(status)) = entry.field("responseStatus")
        && let [before @ .., _, _, _, b'}'] = status.as_bytes()
        && before.ends_with(br#","code":"#)
        && let Some(code) = digits(&status.as_bytes()[before.len()..][..3])
    {
        return Some(code as u16);
    }
    text_in(entry, "responseStatus", "code").parse().ok()
}

/// Who was authenticated, without reading the rest of the request.
pub fn user<'a>(entry: &'a Entry<'_>) -> Option<Cow<'a, str>> {
    let user = (entry.format == Format::Audit).then(|| text_in(entry, "user", "username"));
    user.filter(|name| !name.is_empty())
}

/// The admission webhook that an error says could not be called.
pub fn failed_webhook(error: &str) -> Option<&str> {
    super::between(error, "calling webhook \"", "\"")
}

/// Whether an error says that client-go's own rate limiter kept a request from being sent.
pub fn was_held_by_client(error: &str) -> bool {
    error.contains("client rate limiter")
}

/// Whether a record is an audit event or an httplog line.
#[inline]
pub fn is_logged_request(entry: &Entry<'_>) -> bool {
    entry.format == Format::Audit || (entry.message == "HTTP" && entry.field("URI").is_some())
}

/// Whether a trace is of a request that lasts as long as its client likes, such as a pod's log.
pub fn is_long_running_trace(entry: &Entry<'_>) -> bool {
    let url = super::between(&entry.message, "url:", " ").unwrap_or_default();
    is_long_running("", url.split(',').next().unwrap_or(url))
}

/// How long the request of an audit event or an httplog line took, unless it is long-running.
pub fn duration(entry: &Entry<'_>) -> Option<Nanos> {
    let verb = entry.word("verb");
    if entry.format != Format::Audit {
        if is_long_running(verb, entry.word("URI")) || entry.field("hijacked").is_some() {
            return None;
        }
        let latency = entry.word("latency");
        return crate::time::duration::parse(latency)
            .or_else(|| latency.parse::<u32>().ok().map(Nanos::from));
    }
    if !is_last_stage(entry.word("stage")) || is_long_running(verb, &entry.message) {
        return None;
    }
    let mut stamps = Stamps::default();
    let mut time = |text: &str| stamps.read(text.as_bytes()).map(|(stamp, _)| stamp.nanos);
    let took = time(entry.word("stageTimestamp"))? - time(entry.word("requestReceivedTimestamp"))?;
    (0..DAY).contains(&took).then_some(took)
}

/// The HTTP method behind any of the words that logs use for it.
pub fn method(verb: &str) -> &'static str {
    const METHODS: [(&str, &[&str]); 7] = [
        ("GET", &["get", "list", "watch"]),
        ("PUT", &["put", "update"]),
        ("POST", &["post", "create"]),
        ("PATCH", &["patch", "apply"]),
        ("DELETE", &["delete", "deletecollection"]),
        ("HEAD", &["head"]),
        ("OPTIONS", &["options"]),
    ];
    let is_verb = |word: &&str| word.eq_ignore_ascii_case(verb);
    let found = METHODS.iter().find(|(_, words)| words.iter().any(is_verb));
    found.map_or("", |(method, _)| method)
}

fn kubernetes_verb(logged: &str, target: Option<ResourcePath<'_>>, query: &str) -> &'static str {
    match (method(logged), target) {
        ("GET", Some(target)) if target.is_watch || is_watch(logged, query) => "watch",
        ("GET", Some(target)) if target.name.is_empty() => "list",
        ("GET", _) => "get",
        ("PUT", Some(_)) => "update",
        ("PUT", None) => "put",
        ("POST", Some(_)) => "create",
        ("POST", None) => "post",
        ("PATCH", _) => "patch",
        ("DELETE", Some(target)) if target.name.is_empty() => "deletecollection",
        ("DELETE", _) => "delete",
        ("HEAD", _) => "head",
        ("OPTIONS", _) => "options",
        // httplog's word for exec and its like, which hides whether they were a get or a create.
        _ if logged.eq_ignore_ascii_case("connect") => "connect",
        _ => "",
    }
}

fn is_watch(verb: &str, query: &str) -> bool {
    let asks_for_one = |parameter| matches!(parameter, "watch=true" | "watch=1");
    verb.eq_ignore_ascii_case("watch")
        || (!query.is_empty() && pieces(query, b'&').any(asks_for_one))
}

/// The apiserver's own list, which it exempts from its request timeout.
fn is_long_running(verb: &str, uri: &str) -> bool {
    let (path, query) = split_uri(uri);
    let is_stream = |target: ResourcePath<'_>| {
        target.is_watch
            || matches!(
                target.subresource,
                "attach" | "exec" | "log" | "portforward" | "proxy"
            )
    };
    is_watch(verb, query)
        || verb.eq_ignore_ascii_case("connect")
        || path.starts_with("/debug/pprof/")
        || (may_be_a_stream(path) && ResourcePath::from_url_path(path).is_some_and(is_stream))
}

/// Whether a segment starts as `watch` or a stream's subresource does. That is far quicker to see
/// than what each segment is.
fn may_be_a_stream(path: &str) -> bool {
    let found = position(path.as_bytes(), 0, [0, 1, 3], |[slash, first, third]| {
        let starts_as = |word: &[u8]| is(first, word[0]) & is(third, word[2]);
        let is_watch_or_log = starts_as(b"watch") | starts_as(b"log");
        let is_shell = starts_as(b"attach") | starts_as(b"exec");
        let is_tunnel = starts_as(b"portforward") | starts_as(b"proxy");
        is(slash, b'/') & (is_watch_or_log | is_shell | is_tunnel)
    });
    found.is_some()
}

/// An audit event is written at each stage of a request, and only the last says how it went.
fn is_last_stage(stage: &str) -> bool {
    matches!(stage, "ResponseComplete" | "Panic")
}

/// The one object that a list or a watch is narrowed to.
fn selected_name(query: &str) -> Option<&str> {
    let mut parameters = query.split('&');
    let selector = parameters.find_map(|one| one.strip_prefix("fieldSelector=metadata.name"))?;
    let name = selector
        .strip_prefix("%3D")
        .or(selector.strip_prefix('='))?;
    name.split("%2C").next()?.split(',').next()
}

/// The path and the query.
fn split_uri(uri: &str) -> (&str, &str) {
    split_at_byte(uri, b'?').unwrap_or((uri, ""))
}

#[inline(always)]
fn text_at<'a>(entry: &'a Entry<'_>, key: &str) -> Cow<'a, str> {
    entry.field(key).map(Value::text).unwrap_or_default()
}

/// Some log shippers flatten an object's members into keys with dots.
#[inline(always)]
fn text_in<'a>(entry: &'a Entry<'_>, key: &str, member: &str) -> Cow<'a, str> {
    let value = match entry.field(key) {
        Some(_) => entry.member(key, member),
        None => entry.lookup(&[key, member].join(".")),
    };
    value.map(|value| value.text()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::Kinds;
    use crate::loader::testing::{load, records};
    use crate::model::Record;

    fn record(text: &str) -> Record {
        let line = match text.starts_with('{') {
            true => format!("{text}\n"),
            false => format!("E0314 09:00:00.000000       1 {text}\n"),
        };
        records(&load(&[("log", &line)])).remove(0)
    }

    fn audit(stage: &str, verb: &str, uri: &str) -> String {
        let event = serde_json::json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "a1", "stage": stage,
            "requestURI": uri, "verb": verb, "user": {"username": "ann"}, "userAgent": "tool/1",
            "objectRef": {"name": "db"}, "responseStatus": {"code": 201},
            "requestReceivedTimestamp": "2026-03-14T09:00:00.000000Z",
            "stageTimestamp": "2026-03-14T09:00:30.000000Z",
        });
        event.to_string()
    }

    fn described(text: &str) -> Option<String> {
        let record = record(text);
        let entry = record.entry();
        let request = ApiRequest::read(&entry)?;
        let parts: [&str; 6] = [
            request.verb,
            &request.resource,
            &request.namespace,
            &request.name,
            &request.host,
            request.audit_id,
        ];
        Some(parts.join("|"))
    }

    #[test]
    fn every_form_gives_the_verb_in_kubernetes_terms() {
        for (text, expected) in [
            (
                r#"a.go:1] "HTTP" verb="APPLY" URI="/api/v1/nodes/n1?force=true" audit-ID="x""#,
                "patch|nodes||n1||x",
            ),
            (
                r#"a.go:1] Trace[1]: "List" url:/api/v1/pods (14-Mar-2026 09:00:00.000)"#,
                "list|pods||||",
            ),
            (
                r#"a.go:1] lock: Put "https://h:1/api/v1/namespaces/a/secrets/b%3Ac?t=5s": EOF"#,
                "update|secrets|a|b:c|h:1|",
            ),
            (
                r#"a.go:1] "Failed" err="Get \"https://h/api/v1/pods?a=1&watch=true\": EOF""#,
                "watch|pods|||h|",
            ),
            (
                "a.go:1] Get https://h/api/v1/nodes?fieldSelector=metadata.name%3Dn1: EOF",
                "list|nodes||n1|h|",
            ),
            (
                r#"wrap.go:1] "Timeout" method="DELETE" URI="/api/v1/pods" auditID="x""#,
                "deletecollection|pods||||x",
            ),
            (
                r#"wrap.go:1] timeout or abort: method=GET URI="/api/v1/nodes/n1" audit-ID="x""#,
                "get|nodes||n1||x",
            ),
        ] {
            assert_eq!(described(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn other_servers_urls_are_no_api_requests() {
        for text in [
            r#"a.go:1] Post "https://prometheus:9090/api/v1/query": EOF"#,
            r#"a.go:1] Post "https://hook.svc/validate?from=/api": EOF"#,
            r#"a.go:1] "Served" method="GET" path="/index.html""#,
        ] {
            assert_eq!(described(text), None, "{text}");
        }
    }

    #[test]
    fn only_an_audit_events_last_stage_counts_and_its_user_is_not_its_agent() {
        for (stage, is_final) in [("ResponseStarted", false), ("ResponseComplete", true)] {
            let record = record(&audit(stage, "create", "/api/v1/namespaces/a/secrets"));
            let entry = record.entry();
            let request = ApiRequest::read(&entry).unwrap();
            assert_eq!(request.is_final(), is_final);
            assert_eq!(
                [request.user, request.agent, request.name],
                ["ann", "tool/1", "db"]
            );
        }
    }

    #[test]
    fn an_audit_events_code_is_its_statuses_own_wherever_it_stands() {
        for (status, code) in [
            (r#"{"metadata":{},"code":404}"#, Some(404)),
            (r#"{"code":404,"details":{"a":1,"code":500}}"#, Some(404)),
            (r#"{"message":"a,\"code\":500}"}"#, None),
        ] {
            let event = audit("ResponseComplete", "get", "/api");
            let record = record(&event.replace(r#"{"code":201}"#, status));
            assert_eq!(audit_code(&record.entry()), code, "{status}");
        }
    }

    #[test]
    fn long_running_requests_are_not_slow() {
        for (uri, is_slow) in [
            ("/api/v1/nodes/n1/proxy/stats", false),
            ("/api/v1/namespaces/a/pods/b/log", false),
            ("/api/v1/namespaces/a/pods/b/exec", false),
            ("/api/v1/namespaces/a/pods/b/attach", false),
            ("/api/v1/namespaces/a/pods/b/portforward", false),
            ("/api/v1/watch/pods", false),
            ("/api/v1/pods?limit=5&watch=1", false),
            ("/debug/pprof/profile", false),
            ("/api/v1/namespaces/a/pods/log", true),
        ] {
            for text in [
                audit("ResponseComplete", "get", uri),
                format!(r#"a.go:1] "HTTP" verb="GET" URI="{uri}" latency="30s" resp=200"#),
                format!(r#"a.go:1] Trace[1]: "Get" url:{uri} (total time: 30000ms):"#),
            ] {
                let kinds = record(&text).entry().facets().kinds;
                assert_eq!(kinds.contains(Kinds::SLOW), is_slow, "{text}");
            }
        }
    }
}
