//! Sorting errors by the words that Go's libraries, gRPC and etcd use for them.

use std::iter::repeat;
use std::sync::LazyLock;

use serde::Deserialize;

use super::LONGEST_ERROR;
use crate::bytes::find_in_any_case;
use crate::parse::Entry;
use crate::sieve::Sieve;
use crate::text::head;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorClass {
    CertificateExpired,
    UnknownAuthority,
    /// The certificate is for another name or address.
    WrongName,
    /// Any other failure of TLS.
    Tls,
    NoSpace,
    /// Nothing listens there: the process is dead, and its host is not.
    Refused,
    NoRoute,
    Dns,
    Unauthorized,
    Forbidden,
    Throttled,
    Conflict,
    /// The other end answered that it cannot serve.
    Unavailable,
    Timeout,
    /// A connection that was open has closed.
    Reset,
    Cancelled,
    NotFound,
}

/// The words of each class. Where an error has several, the earliest here is the most telling: a
/// deadline that passes while connections are refused is a refusal.
const WORDS: &[(ErrorClass, &[&str])] = &[
    (
        ErrorClass::CertificateExpired,
        &["certificate has expired", "tls: expired certificate"],
    ),
    (
        ErrorClass::UnknownAuthority,
        &["unknown authority", "unknown certificate authority"],
    ),
    (
        ErrorClass::WrongName,
        &["certificate is valid for", "contain any IP SANs"],
    ),
    (ErrorClass::Tls, &["x509: ", "tls: "]),
    (
        ErrorClass::NoSpace,
        &["no space left", "space exceeded", "etcdserver: no space"],
    ),
    (
        ErrorClass::Refused,
        &["connection refused", "actively refused", "was refused"],
    ),
    (
        ErrorClass::NoRoute,
        &["no route to host", "network is unreachable", "host is down"],
    ),
    (
        ErrorClass::Dns,
        &[
            "no such host",
            "server misbehaving",
            "failure in name resolution",
        ],
    ),
    (
        ErrorClass::Unauthorized,
        &[
            "unauthorized",
            "asked for the client to provide credentials",
        ],
    ),
    (ErrorClass::Forbidden, &["forbidden", "permission denied"]),
    (
        ErrorClass::Throttled,
        &["too many requests", "rate limiter"],
    ),
    (
        ErrorClass::Conflict,
        &["has been modified", "already exists"],
    ),
    (
        ErrorClass::Unavailable,
        &[
            "currently unable to handle",
            "service unavailable",
            "no endpoints available",
            "etcdserver: no leader",
            "etcdserver: leader changed",
            "apiserver is shutting down",
            "apiserver not ready",
        ],
    ),
    (
        ErrorClass::Timeout,
        &[
            "deadline exceeded",
            "timed out",
            "i/o timeout",
            "handshake timeout",
            "handler timeout",
            "timeout exceeded",
            "timeout: ",
            "time allotted",
        ],
    ),
    (
        ErrorClass::Reset,
        &[
            "connection reset",
            "broken pipe",
            "connection lost",
            ": EOF",
            "unexpected EOF",
            "GOAWAY",
        ],
    ),
    (
        ErrorClass::Cancelled,
        &[
            "context canceled",
            "operation was canceled",
            "request canceled",
        ],
    ),
    (
        ErrorClass::NotFound,
        &["not found", "could not find the requested resource"],
    ),
];

impl ErrorClass {
    pub const TLS: [Self; 4] = [
        Self::CertificateExpired,
        Self::UnknownAuthority,
        Self::WrongName,
        Self::Tls,
    ];

    pub fn classify(error: &str) -> Option<Self> {
        static PHRASES: LazyLock<Vec<(ErrorClass, &str)>> = LazyLock::new(|| {
            let phrases = WORDS.iter().map(|&(class, words)| repeat(class).zip(words));
            Vec::from_iter(phrases.flatten().map(|(class, &words)| (class, words)))
        });
        static SIEVE: LazyLock<Sieve> = LazyLock::new(|| {
            Sieve::new(
                PHRASES
                    .iter()
                    .map(|&(_, words)| vec![vec![words.to_owned()]]),
            )
        });
        let error = head(error, LONGEST_ERROR).as_bytes();
        let mut found = None;
        SIEVE.sifter().each_candidate(error, |number| {
            let (class, words) = PHRASES[number as usize];
            if found.is_none() && find_in_any_case(error, 0, words.as_bytes()).is_some() {
                found = Some(class);
            }
        });
        found
    }

    /// By a record's error, or else by the HTTP status that it tells of.
    pub fn of_record(entry: &Entry<'_>, error: &str) -> Option<Self> {
        Self::classify(error).or_else(|| match entry.lookup("responseStatus.code")?.as_logged() {
            "503" => Some(Self::Unavailable),
            "504" => Some(Self::Timeout),
            _ => None,
        })
    }

    pub fn is_tls(self) -> bool {
        Self::TLS.contains(&self)
    }

    /// The call did not reach a process at the other end.
    pub fn is_unreachable(self) -> bool {
        matches!(self, Self::Refused | Self::NoRoute | Self::Dns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_telling_words_decide_the_class() {
        let cases = [
            (
                "context deadline exceeded: dial tcp: connection refused",
                Some(ErrorClass::Refused),
            ),
            (
                "remote error: tls: expired certificate",
                Some(ErrorClass::CertificateExpired),
            ),
            ("net/http: TLS handshake timeout", Some(ErrorClass::Timeout)),
            (
                r#"Get "https://a/b?timeout=5s": context canceled"#,
                Some(ErrorClass::Cancelled),
            ),
            (
                r#"pods is forbidden: role "a" not found"#,
                Some(ErrorClass::Forbidden),
            ),
            ("the widget is blue", None),
        ];
        for (error, class) in cases {
            assert_eq!(ErrorClass::classify(error), class, "{error}");
        }
    }
}
