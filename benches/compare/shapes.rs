//! Inputs that could make a merge or a view quadratic. Each is tried at two sizes, one four times
//! the other.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::corpus::{Corpus, header};
use crate::explorer::{key_times, open, spread};
use crate::measure::{KTRAIL, in_turns, peak_bytes, row, settle, wall};

/// An input that is hard in one way, and how to look at it.
struct Shape {
    name: &'static str,
    /// Makes the input under a name, with so many records, and returns its path.
    make: fn(&Corpus, &str, usize) -> Result<String>,
    command: &'static [&'static str],
    /// The keys that show it in the explorer, in a list with two rows or more.
    keys: &'static str,
}

const SHAPES: [Shape; 15] = [
    Shape {
        name: "2,000 overlapping sources",
        make: overlapping,
        command: &["query", "-o", "raw"],
        keys: "F",
    },
    Shape {
        name: "a newest-first file",
        make: newest_first,
        command: &["query", "-o", "raw"],
        keys: "F",
    },
    Shape {
        name: "5,000 managed clusters",
        make: clusters,
        command: &["clusters"],
        keys: "4",
    },
    Shape {
        name: "a million distinct keys",
        make: keys,
        command: &["etcd"],
        keys: "3\t",
    },
    Shape {
        name: "a million different errors",
        make: different,
        command: &["patterns"],
        keys: "6",
    },
    Shape {
        name: "a regular expression with no literal",
        make: different,
        command: &["query", "-c", "-q", r"/\w{4}\s\w+$/"],
        keys: "F/\x1b[200~/\\w{4}\\s\\w+$/\x1b[201~\r",
    },
    Shape {
        name: "a fuzzy term",
        make: different,
        command: &["query", "-c", "-q", "~fld"],
        keys: "F/\x1b[200~~fld\x1b[201~\r",
    },
    Shape {
        name: "a gzipped bundle",
        make: bundle,
        command: &["sources"],
        keys: "F",
    },
    Shape {
        name: "a million different errors, diagnosed",
        make: different,
        command: &["report"],
        keys: "5",
    },
    Shape {
        name: "5,000 objects on 5,000 webhooks",
        make: webhooks,
        command: &["report"],
        keys: "5",
    },
    Shape {
        name: "a million failing objects",
        make: objects,
        command: &["report"],
        keys: "5",
    },
    Shape {
        name: "timeouts on five keys",
        make: timeouts,
        command: &["sources"],
        keys: "eo",
    },
    Shape {
        name: "a million requests of 5,000 users",
        make: users,
        command: &["requests"],
        keys: "9",
    },
    Shape {
        name: "100,000 restarts",
        make: restarts,
        command: &["health"],
        keys: "F",
    },
    Shape {
        name: "2,000 nodes that fail now and then",
        make: nodes,
        command: &["incidents"],
        keys: "0",
    },
];
const RECORDS: usize = 1_000_000;

pub fn all(corpus: &Corpus) -> Result<()> {
    for (number, shape) in SHAPES.iter().enumerate() {
        let make = |count| (shape.make)(corpus, &format!("shape-{number}-{count}"), count);
        let small = make(RECORDS / 4)?;
        let large = make(RECORDS)?;
        let run = |path: &str| wall(&[&[KTRAIL], shape.command, &[path]].concat());
        in_turns(
            &format!("{}, against a quarter", shape.name),
            || run(&large),
            || run(&small),
        )?;
        let mut terminal = open(&[&large])?;
        // The view is opened during the load, and takes further keys only once it has its rows.
        let (view, more) = shape.keys.split_at(1);
        terminal.press(&format!("g{view}"))?;
        settle(&terminal)?;
        terminal.press(more)?;
        settle(&terminal)?;
        terminal.press("g")?;
        let times = spread(key_times(&mut terminal, |count, _| count < 100)?);
        row(
            "  in the explorer",
            format!(
                "{times}; {:.0} bytes a record",
                peak_bytes(&terminal)? / RECORDS as f64
            ),
        );
    }
    Ok(())
}

fn lines(out: &mut dyn Write, numbers: impl Iterator<Item = usize>) -> Result<()> {
    for number in numbers {
        let header = header('I', number);
        let took = number % 97;
        writeln!(
            out,
            r#"{header} "Synced" pod="shop/web-{number}" took="{took}ms""#
        )?;
    }
    Ok(())
}

fn overlapping(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    let sources = count / 500;
    for source in 0..sources {
        corpus.file(&format!("{name}/{source}.log"), |out| {
            lines(out, (source..count).step_by(sources))
        })?;
    }
    Ok(corpus.path(name))
}

fn newest_first(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    corpus.file(name, |out| lines(out, (0..count).rev()))
}

fn clusters(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    let clusters = count / 200;
    let states = ["Importing", "ImportFailed", "Importing", "Imported"];
    corpus.file(name, |out| {
        for number in 0..count {
            let header = header('I', number * 10);
            let cluster = number % clusters;
            let state = states[number / clusters % states.len()];
            writeln!(
                out,
                "{header} Update the managed cluster vm{cluster} condition \
                 {{ManagedClusterImportSucceeded False 0 0001-01-01 00:00:00 +0000 UTC \
                 ManagedCluster{state} Note}} succeeded."
            )?;
        }
        Ok(())
    })
}

fn keys(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    const MESSAGE: &str = r#""msg":"apply request took too long""#;
    corpus.file(name, |out| {
        for number in 0..count {
            let time = 1_773_480_000.0 + number as f64 / 100.0;
            let took = 100 + number % 900;
            let key = format!("/registry/kind{}/name{number}", number % 5000);
            let request = format!(r#""prefix":"read-only range ","request":"key:\"{key}\" ""#);
            writeln!(
                out,
                r#"{{"level":"warn","ts":{time:.2},{MESSAGE},"took":"{took}ms",{request}}}"#
            )?;
        }
        Ok(())
    })
}

fn different(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    // Letters, since a pattern masks numbers.
    let as_letter = |digit: u8| char::from(digit - b'0' + b'k');
    corpus.file(name, |out| {
        for number in 0..count {
            let word: String = number.to_string().bytes().map(as_letter).collect();
            writeln!(out, "{} failed to reach {word}", header('E', number))?;
        }
        Ok(())
    })
}

fn reconcile_error(out: &mut dyn Write, number: usize, object: usize, error: &str) -> Result<()> {
    let header = header('E', number);
    let fields = format!(r#"err={error:?} controller="widget" name="vm{object}""#);
    Ok(writeln!(out, r#"{header} "Reconciler error" {fields}"#)?)
}

fn webhooks(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    corpus.file(name, |out| {
        for number in 0..count {
            let hook = number % 4999;
            let error = format!(
                "failed calling webhook \"w{hook}.example.com\": \
                 Post \"https://w{hook}.svc:443/\": connection refused"
            );
            reconcile_error(out, number, number % 5000, &error)?;
        }
        Ok(())
    })
}

fn objects(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    corpus.file(name, |out| {
        (0..count).try_for_each(|number| reconcile_error(out, number, number, "no such gadget"))
    })
}

/// A log whose lines each have a header of one level, and words that depend on their number.
fn log(
    corpus: &Corpus,
    name: &str,
    level: char,
    numbers: impl Iterator<Item = usize> + Clone,
    words: impl Fn(usize) -> String,
) -> Result<String> {
    corpus.file(name, |out| {
        for number in numbers.clone() {
            writeln!(out, "{} {}", header(level, number), words(number))?;
        }
        Ok(())
    })
}

fn timeouts(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    let path = |number: usize| format!("/api/v1/namespaces/a/configmaps/c{}", number % 5);
    let served = |number| {
        let path = path(number);
        format!(r#""HTTP" verb="PUT" URI="{path}" latency="2s" audit-ID="a{number}" resp=504"#)
    };
    let failed = |number| {
        format!(
            r#"Put "https://h{}": context deadline exceeded"#,
            path(number)
        )
    };
    log(
        corpus,
        &format!("{name}/server.log"),
        'I',
        0..count / 2,
        served,
    )?;
    log(
        corpus,
        &format!("{name}/client.log"),
        'E',
        0..count / 2,
        failed,
    )?;
    Ok(corpus.path(name))
}

fn users(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    log(corpus, name, 'I', 0..count, |number| {
        let client = format!(
            r#"userAgent="client{}" audit-ID="a{number}""#,
            number % 5000
        );
        format!(
            r#""HTTP" verb="GET" URI="/api/v1/nodes/n{number}" latency="2ms" {client} resp=200"#
        )
    })
}

fn restarts(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    log(corpus, name, 'I', 0..count, |number| {
        let words = match number % 10 {
            0 => r#""Starting Kubernetes Scheduler" version="v1.30.0""#,
            1 => "Serving securely on 127.0.0.1:10259",
            9 => "Requested to terminate, exiting",
            _ => "Synced",
        };
        words.to_owned()
    })
}

fn nodes(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    let nodes = count / 500;
    for node in 0..nodes {
        let numbers = (node..count * 80).step_by(nodes * 80);
        let failed = |number: usize| format!("gadget {number} jammed");
        log(
            corpus,
            &format!("{name}/node-{node}/kubelet.log"),
            'E',
            numbers,
            failed,
        )?;
    }
    Ok(corpus.path(name))
}

fn bundle(corpus: &Corpus, name: &str, count: usize) -> Result<String> {
    let folder = overlapping(corpus, &format!("{name}-unpacked"), count)?;
    corpus.file(name, |out| {
        let mut archive = tar::Builder::new(GzEncoder::new(out, Compression::fast()));
        archive.append_dir_all("logs", folder)?;
        Ok(archive.into_inner()?.finish().map(drop)?)
    })
}
