//! What every command does first and last: settle the options, read the inputs, and report those
//! that failed.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use clap::ColorChoice;
use crossterm::terminal::{Clear, ClearType};

use super::args::{Inputs, Reading};
use super::outcome::Outcome;
use super::printer::{Printer, warn};
use crate::analysis::baseline::Baseline;
use crate::analysis::signatures::Signatures;
use crate::analysis::{Analyst, Scope};
use crate::loader::{Input, Loader, Need, Options};
use crate::model::{Cancel, FeedState, Overrides, Snapshot, Status};
use crate::present::diff::NEEDS_BASELINE;
use crate::present::stores;
use crate::query::{Query, Selector};
use crate::settings::{self, Config};
use crate::text::{clip, safe_line, size};
use crate::time::{Period, Zone};

/// The options of one run, from the command line and the configuration, checked and resolved.
pub struct Session {
    pub config: Config,
    pub zone: Zone,
    pub query: Query,
    pub options: Options,
    pub analyst: Arc<Analyst>,
    pub has_colour: bool,
    /// Some input could not be read whole.
    pub has_failed: bool,
    /// The inputs are read again in full if skimming them leaves the matches' order in doubt.
    pub needs_order: bool,
    /// The inputs, if they are being read already.
    begun: Option<Loader>,
}

/// Which signatures a command needs.
#[derive(Clone, Copy)]
pub enum Diagnosing {
    Nothing,
    EtcdMembers,
    Everything,
}

impl Session {
    /// Signatures take a while to compile, so they are read only if the command or its query needs
    /// them.
    pub fn new(reading: &Reading, diagnosing: Diagnosing) -> Result<Self> {
        let mut session = Self::without_analyst(reading)?;
        session.add_analyst(reading, diagnosing)?;
        Ok(session)
    }

    /// The same, but files begin to load while the signatures are compiled. Other inputs wait,
    /// since a faulty signature should start no command and use up no pipe.
    pub fn loading(inputs: &Inputs, diagnosing: Diagnosing) -> Result<Self> {
        let reading = &inputs.reading;
        let mut session = Self::without_analyst(reading)?;
        let is_stored = |input: &Input| match input {
            Input::Path(path) => path.is_file() || path.is_dir(),
            _ => false,
        };
        if let Ok(list) = inputs.list()
            && list.iter().all(is_stored)
            && reading.baseline.is_none()
        {
            session.begun = Some(Loader::start(list, session.options.clone()));
        }
        session.add_analyst(reading, diagnosing)?;
        Ok(session)
    }

    fn without_analyst(reading: &Reading) -> Result<Self> {
        let config = settings::config()?;
        settings::install_components()?;
        let zone = reading
            .tz
            .clone()
            .or(config.zone.clone())
            .unwrap_or_default();
        let text = reading.query.as_deref().unwrap_or_default();
        let query = Query::parse(text, &zone)
            .map_err(|error| anyhow!("in the query: {}", error.explained(text)))?;
        let query = query.during(reading.period(&zone)?);
        let mut options = Options {
            overrides: Overrides {
                years: reading.year.clone(),
                zones: reading.input_tz.clone(),
            },
            spool_folder: reading.spool_dir.clone().unwrap_or_else(std::env::temp_dir),
            spool_limit: reading.spool_limit,
            ..Options::default()
        };
        options.stores.period = query.period();
        options.stores.pushdown = query.pushdown(&[]);
        Ok(Self {
            config,
            zone,
            query,
            options,
            analyst: Analyst::new(Arc::default()),
            has_colour: has_colour(reading.color),
            has_failed: false,
            needs_order: false,
            begun: None,
        })
    }

    fn add_analyst(&mut self, reading: &Reading, diagnosing: Diagnosing) -> Result<()> {
        let signatures = Arc::new(match diagnosing {
            _ if self.query.asks_for_noise() => all_signatures(reading)?,
            Diagnosing::Everything => all_signatures(reading)?,
            Diagnosing::EtcdMembers => settings::signatures_of_etcd_members(&reading.signatures)?,
            Diagnosing::Nothing => Signatures::default(),
        });
        let mut baseline = None;
        if let Some(path) = &reading.baseline {
            baseline = Some(read_baseline(path, &self.options, &signatures)?);
        } else if self.query.asks_for_new() {
            bail!(NEEDS_BASELINE);
        }
        self.analyst = Analyst::with_baseline(signatures, baseline);
        Ok(())
    }

    /// Lets the stores leave out what the command has no use for.
    pub fn needing(mut self, need: Need) -> Self {
        self.options.stores.need = need;
        self
    }

    pub fn printer(&self) -> Printer {
        Printer::new(self.zone.clone(), self.has_colour)
    }

    /// Reads the inputs, prints an answer, and then names the inputs that failed.
    pub fn answer(
        mut self,
        inputs: &Inputs,
        print: impl FnOnce(&Scope, &mut Printer) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let scope = self.load(inputs.list()?)?;
        let mut printer = self.printer();
        let caveat = printer.note_coverage(&scope.snapshot.status);
        let outcome = print(&scope, &mut printer)?;
        printer.out.flush()?;
        self.report_failures(&scope.snapshot);
        if let Some(caveat) = caveat.filter(|_| scope.snapshot.records > 0) {
            warn(caveat);
        }
        let outcome = outcome.unless_failed(self.has_failed);
        // Freeing the index piece by piece would take longer than exiting does.
        std::mem::forget(scope);
        std::mem::forget(self);
        Ok(outcome)
    }

    /// Reads the inputs to their ends, and selects by the query.
    pub fn load(&mut self, inputs: Vec<Input>) -> Result<Scope> {
        let start = || Loader::start(inputs.clone(), self.options.clone());
        let snapshot = finish_with_progress(&self.begun.take().unwrap_or_else(start));
        let scope = self.select(&snapshot, &Selector::new(self.query.clone()))?;
        if self.needs_order && !scope.selection.has_sure_order(&snapshot) {
            self.options.prefilter = self.query.prefilter(false);
            return self.load(inputs);
        }
        if let Some(hint) = scope.hint_for(&self.query)? {
            warn(hint);
        }
        warn_if_empty(&snapshot, &self.zone);
        warn_if_outside(&snapshot, self.query.period(), &self.zone);
        warn_of_unused_overrides(&self.options.overrides, &snapshot);
        Ok(scope)
    }

    pub fn select(&self, snapshot: &Arc<Snapshot>, selector: &Selector) -> Result<Scope> {
        Ok(self.analyst.scope(snapshot, selector, &Cancel::default())?)
    }

    /// Call after printing, since text that is read again can fail too.
    pub fn report_failures(&mut self, snapshot: &Snapshot) {
        for failure in snapshot.failures() {
            self.has_failed = true;
            warn(failure);
        }
    }
}

fn all_signatures(reading: &Reading) -> Result<Signatures> {
    let signatures = settings::signatures(&reading.signatures)?;
    for (signature, cause) in signatures.unknown_causes() {
        let name = &signature.name;
        warn(format!(
            "signature '{name}' is caused_by '{cause}', which no signature is named"
        ));
    }
    Ok(signatures)
}

/// A baseline that is cut short would make ordinary records look new, so it is refused.
fn read_baseline(path: &Path, options: &Options, signatures: &Arc<Signatures>) -> Result<Baseline> {
    let loader = Loader::start(vec![Input::Path(path.to_owned())], options.clone());
    let snapshot = finish_with_progress(&loader);
    let everything = Selector::new(Query::default());
    let scope =
        Analyst::new(signatures.clone()).scope(&snapshot, &everything, &Cancel::default())?;
    let baseline = Baseline::new(&scope)?;
    if let Some(failure) = snapshot.failures().first() {
        bail!("in the baseline: {failure}");
    }
    if snapshot.records == 0 {
        bail!("the baseline {} has no records", path.display());
    }
    Ok(baseline)
}

pub fn has_colour(choice: ColorChoice) -> bool {
    if choice != ColorChoice::Auto {
        return choice == ColorChoice::Always;
    }
    let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    io::stdout().is_terminal() && !is_declined && !is_dumb
}

/// Waits for the loader. On a terminal, one line tells how far it is, and is then erased.
fn finish_with_progress(loader: &Loader) -> Arc<Snapshot> {
    let erase = Clear(ClearType::UntilNewLine);
    let is_terminal = io::stderr().is_terminal();
    let mut has_shown = false;
    let snapshot = loader.finish(|status| {
        if is_terminal && let Some(progress) = progress(status) {
            eprint!("\rktrail: {progress}{erase}");
            has_shown = true;
        }
    });
    if has_shown {
        eprint!("\r{erase}");
    }
    snapshot
}

fn progress(status: &Status) -> Option<String> {
    if status.loading > 0
        && let Some(percent) = status.percent()
    {
        let read = size(status.bytes_read);
        let expected = size(status.bytes_expected);
        return Some(format!("read {read} of {expected} ({percent}%)"));
    }
    if let Some(fetching) = status.stores.iter().find_map(stores::progress) {
        return Some(fetching);
    }
    let mut feeds = status.feeds.iter();
    let open = feeds.find(|feed| !matches!(feed.state, FeedState::Ended(_)))?;
    let name = safe_line(&open.name);
    Some(format!("reading {} to its end", clip(&name, 40)))
}

/// An input that failed explains itself later.
fn warn_if_empty(snapshot: &Snapshot, zone: &Zone) {
    if snapshot.records > 0 || !snapshot.status.failures.is_empty() {
        return;
    }
    if let Some(basis) = stores::basis(&snapshot.status, zone) {
        return warn(format!("no records were found. {basis}"));
    }
    match snapshot.status.skipped.first() {
        Some(first) => warn(format!("no records were found; skipped {first}")),
        None => warn("no records were found"),
    }
}

/// An age counts from now, which surprises those who read yesterday's logs.
fn warn_if_outside(snapshot: &Snapshot, asked: Period, zone: &Zone) {
    if let Some((first, last)) = snapshot.span()
        && Period::new(first, last + 1).within(asked).is_empty()
    {
        let logged = stores::period(Period::new(first, last), zone);
        warn(format!(
            "--since and --until leave nothing: the records are from {logged} {zone}"
        ));
    }
}

fn warn_of_unused_overrides(overrides: &Overrides, snapshot: &Snapshot) {
    let of_years = overrides.years.iter().map(|(name, _)| name);
    let of_zones = overrides.zones.iter().map(|(name, _)| name);
    for name in of_years.chain(of_zones).filter(|name| !name.is_empty()) {
        let mut sources = snapshot.sources.iter();
        if !sources.any(|source| source.origin.name.contains(name)) {
            warn(format!(
                "no source's name contains '{name}'; `ktrail sources` lists them"
            ));
        }
    }
}
