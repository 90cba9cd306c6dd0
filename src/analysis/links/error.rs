//! An error, and how it names the request that it is about.

use super::request::ServedRequest;
use super::servers::{Called, Servers, serves_the_api};
use crate::kube::Kinds;
use crate::kube::error::{Endpoint, ErrorClass, error_text};
use crate::kube::object::{ObjectRef, named_objects};
use crate::kube::request::{ApiRequest, LoggedAs, failed_webhook, was_held_by_client};
use crate::kube::resource::{ResourcePath, singular};
use crate::kube::status_error::StatusError;
use crate::model::{Part, RecordId};
use crate::parse::Entry;
use crate::time::Nanos;

/// How an error names its request.
#[derive(Clone, Debug, PartialEq)]
pub enum RequestRef {
    Path(String),
    /// The apiserver's answer named it, perhaps without its namespace.
    Object(ObjectRef),
    /// The error is one that a request can have, in a record about this object. The request may
    /// have been for another.
    Topic(ObjectRef),
    Webhook(String),
    /// An apiserver's own words for a request that failed, which name nothing.
    Words(String),
    None,
}

/// Where an error says that its request went.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    /// An apiserver logged it about a request that it served.
    Itself,
    Endpoint(Endpoint),
    Unknown,
}

/// What a record says of a request that went wrong. What it does not say is empty.
#[derive(Debug)]
pub struct RequestError {
    pub id: RecordId,
    pub time: Nanos,
    pub audit_id: String,
    pub request: RequestRef,
    pub method: &'static str,
    code: Option<u16>,
    pub destination: Destination,
    pub class: Option<ErrorClass>,
    /// The connection failed, or the client never sent the request.
    pub never_arrived: bool,
    /// Its request was a watch or the like, of which no log has a timed record.
    pub is_long_running: bool,
}

impl RequestError {
    pub fn read(part: &Part, index: usize, entry: &Entry<'_>) -> Self {
        let text = error_text(entry);
        let mut ids = ["auditID", "audit-ID", "audit-id"]
            .into_iter()
            .map(|key| entry.word(key));
        let mut error = Self {
            id: part.record_id(index),
            time: part.time(index),
            audit_id: ids.find(|id| !id.is_empty()).unwrap_or_default().to_owned(),
            request: RequestRef::None,
            method: "",
            code: None,
            destination: Destination::Unknown,
            class: ErrorClass::classify(&text),
            never_arrived: false,
            is_long_running: false,
        };
        // A debug line or a wait quotes a URL too.
        let is_problem = part.facts().kinds[index].contains(Kinds::PROBLEM);
        let quoted = ApiRequest::read(entry).filter(|_| is_problem || error.class.is_some());
        if let Some(webhook) = failed_webhook(&text) {
            error.request = RequestRef::Webhook(webhook.to_owned());
        } else if let Some(request) = quoted {
            error.read_url(&request, &text);
        } else if let Some(status) = StatusError::find(&text) {
            let object = ObjectRef::new(&singular(status.resource), status.namespace, status.name);
            error.request = object.map_or(RequestRef::None, RequestRef::Object);
            error.method = status.method;
            error.code = status.code;
        } else if was_held_by_client(&text) {
            error.never_arrived = true;
        } else if error.is_from_waiting() && Endpoint::called_in(&text).is_none() {
            error.read_unnamed(part, entry, text);
        }
        error
    }

    fn read_url(&mut self, request: &ApiRequest<'_>, text: &str) {
        self.request = RequestRef::Path(request.path().to_owned());
        self.method = request.method();
        self.is_long_running = request.is_long_running();
        if !request.audit_id.is_empty() {
            request.audit_id.clone_into(&mut self.audit_id);
        }
        if request.logged_as == LoggedAs::ServerError {
            self.destination = Destination::Itself;
            // The apiserver's filters log a request only for timing out or panicking.
            self.class = self.class.or(Some(ErrorClass::Timeout));
            return;
        }
        let endpoint =
            Endpoint::called_in(text).or_else(|| Endpoint::parse(&request.host, Some(443)));
        self.destination = endpoint.map_or(Destination::Unknown, Destination::Endpoint);
        let is_unsent = |class: ErrorClass| class.is_unreachable() || class.is_tls();
        self.never_arrived = self.class.is_some_and(is_unsent) || was_held_by_client(text);
    }

    fn read_unnamed(&mut self, part: &Part, entry: &Entry<'_>, text: String) {
        if let Some(object) = named_objects(entry).into_iter().next() {
            self.request = RequestRef::Topic(object);
        } else if serves_the_api(&part.origin) {
            self.request = RequestRef::Words(text);
            self.destination = Destination::Itself;
        }
    }

    pub fn names_a_request(&self) -> bool {
        self.request != RequestRef::None || !self.audit_id.is_empty()
    }

    /// Whether an apiserver could have logged how long its request took.
    pub fn can_be_followed(&self) -> bool {
        self.names_a_request() && !self.never_arrived && !self.is_long_running
    }

    /// Whether it is how a request ends that is kept waiting.
    pub fn is_from_waiting(&self) -> bool {
        matches!(
            self.class,
            Some(ErrorClass::Timeout | ErrorClass::Cancelled)
        )
    }

    pub fn is_denial(&self) -> bool {
        matches!(
            self.class,
            Some(ErrorClass::Forbidden | ErrorClass::Unauthorized)
        )
    }

    /// The apiserver that its request went to.
    pub fn called<'a>(&self, servers: &'a Servers) -> Called<'a> {
        match &self.destination {
            Destination::Itself => servers.itself(self.id.source),
            Destination::Endpoint(endpoint) => servers.called(endpoint, self.id.source),
            Destination::Unknown => Called::default(),
        }
    }

    /// The one object that its request was for.
    pub fn object(&self) -> Option<ObjectRef> {
        match &self.request {
            RequestRef::Path(path) => ObjectRef::at(ResourcePath::from_url_path(path)?),
            RequestRef::Object(object) | RequestRef::Topic(object) => Some(object.clone()),
            RequestRef::Webhook(_) | RequestRef::Words(_) | RequestRef::None => None,
        }
    }

    /// Whether a request is one that it describes, time and place aside.
    pub fn describes(&self, request: &ServedRequest) -> bool {
        let own_id = &request.lead().audit_id;
        let has_other_id =
            !self.audit_id.is_empty() && !own_id.is_empty() && *own_id != self.audit_id;
        if !self.can_be_followed() || has_other_id {
            return false;
        }
        let has_method = self.method.is_empty() || request.lead().method == self.method;
        let has_code = self
            .code
            .zip(request.code())
            .is_none_or(|(own, other)| own == other);
        let is_for = |object: &ObjectRef| {
            let target = request.target().and_then(ObjectRef::at);
            target.is_some_and(|target| object.could_be(&target))
        };
        // Only a webhook that fails open leaves an error about a quick success.
        let is_quick_success = request.has_succeeded() && !request.is_slow();
        let is_slow_failure = request.is_slow() && !request.has_succeeded();
        match &self.request {
            RequestRef::Webhook(name) => request.records().any(|one| one.webhooks.contains(name)),
            _ if is_quick_success || !has_method || !has_code => false,
            RequestRef::Path(path) => request.records().any(|record| record.path == *path),
            RequestRef::Object(object) => is_for(object),
            RequestRef::Topic(object) => request.is_slow() && is_for(object),
            RequestRef::Words(_) => is_slow_failure,
            RequestRef::None => false,
        }
    }
}
