//! Which controller wrote a record.

use std::borrow::Cow;

use super::Kinds;
use crate::bytes::{find_text, pieces, split_at_byte};
use crate::parse::{Entry, Level, Value};

/// The first of: the `controller` field, the logger, library-go's error text, and a guess from the
/// file.
#[inline]
pub fn name<'a>(entry: &'a Entry<'_>, kinds: &mut Kinds) -> Cow<'a, str> {
    let failing = if entry.level >= Some(Level::Warn) {
        library_go(entry)
    } else {
        None
    };
    // Open Cluster Management's base controller has the controller's name as its logger.
    let is_failed_sync = entry.level >= Some(Level::Error)
        && matches!(
            &*entry.message,
            "controller failed to sync" | "reconciliation failed"
        );
    let in_logger = || {
        entry
            .logger
            .split('.')
            .next()
            .filter(|name| name.ends_with("Controller"))
    };
    let failing = failing.or_else(|| is_failed_sync.then(in_logger)?);
    kinds.set(
        Kinds::RECONCILE_ERROR,
        failing.is_some() || is_failed_sync || entry.message == "Reconciler error",
    );
    let field = entry
        .field("controller")
        .filter(|value| !matches!(value, Value::Bare(text) if text.starts_with('{')));
    // In this file the field names a pod's owner.
    let stated = field
        .map(Value::as_logged)
        .filter(|name| !name.is_empty() && entry.file() != "controller_utils.go");
    if let Some(name) = stated.or_else(|| from_logger(entry.logger)).or(failing) {
        return Cow::Borrowed(name);
    }
    let guess = from_file(entry.file());
    kinds.set(Kinds::GUESSED_CONTROLLER, guess.is_some());
    guess.unwrap_or_default()
}

#[inline]
fn from_logger(logger: &str) -> Option<&str> {
    if logger.is_empty() {
        return None;
    }
    if logger == "controller_csr" {
        return Some("csr-controller");
    }
    find_text(logger.as_bytes(), 0, b"controller")?;
    let parts = || pieces(logger, b'.').flat_map(|part| pieces(part, b'/'));
    let after_marker = || {
        parts()
            .skip_while(|part| !matches!(*part, "controller" | "controllers"))
            .nth(1)
    };
    parts()
        .find(|part| part.ends_with("-controller") || part.ends_with("_controller"))
        .or_else(after_marker)
}

/// `"NAME" controller failed to sync "KEY"` or `NAME reconciliation failed:`
fn library_go<'a>(entry: &'a Entry<'_>) -> Option<&'a str> {
    let text = if entry.message == "Unhandled Error" {
        entry.word("err")
    } else {
        &entry.message
    };
    let (name, rest) = split_at_byte(text, b' ')?;
    let is_failure =
        rest.starts_with("controller failed to sync") || rest.starts_with("reconciliation failed");
    is_failure.then(|| name.trim_matches(['"', '\\']))
}

#[inline]
fn from_file(file: &str) -> Option<Cow<'static, str>> {
    let known = match file {
        "replica_set.go" => "replicaset-controller",
        "stateful_set.go" | "stateful_set_control.go" => "statefulset-controller",
        "daemon_controller.go" => "daemonset-controller",
        "garbagecollector.go" | "graph_builder.go" => "garbage-collector-controller",
        "horizontal.go" => "horizontal-pod-autoscaler-controller",
        "disruption.go" => "disruption-controller",
        "cronjob_controllerv2.go" => "cronjob-controller",
        "resource_quota_controller.go" | "resource_quota_monitor.go" => "resourcequota-controller",
        "namespaced_resources_deleter.go" => "namespace-controller",
        "base_controller.go" => return None,
        _ => {
            return Some(Cow::Owned(
                file.strip_suffix("_controller.go")?.replace('_', "-") + "-controller",
            ));
        }
    };
    Some(Cow::Borrowed(known))
}
