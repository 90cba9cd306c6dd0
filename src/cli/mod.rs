//! The command line: arguments in, text or JSON out, and an exit status.

mod args;
mod command_line;
mod commands;
mod csv;
mod explore;
mod follower;
mod inputs;
mod outcome;
mod printer;
mod reader;
mod rows;
mod session;

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use args::{Arguments, Command, Common, Inputs, Output, ReportArguments};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use commands::report::Detail;
use outcome::Outcome;
use printer::{Printer, warn};
use session::{Diagnosing, Session};

use crate::analysis::Scope;
use crate::loader::Need;
use crate::query::Key;

/// Runs the process's command line, and returns its exit status.
pub fn main() -> u8 {
    let outcome = match run(Arguments::parse()) {
        Ok(outcome) => outcome,
        Err(error) if is_closed_pipe(&error) => Outcome::Success,
        Err(error) => {
            warn(format!("{error:#}"));
            Outcome::Failure
        }
    };
    crate::source::child::end_all();
    outcome as u8
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<io::Error>();
    error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn run(arguments: Arguments) -> Result<Outcome> {
    let asks_for_printing = arguments.query.count || arguments.query.output.is_some();
    match &arguments.command {
        None if io::stdout().is_terminal() && !asks_for_printing => explore::run(&arguments),
        None => commands::query::run(&arguments.query),
        Some(Command::Query(query)) => commands::query::run(query),
        Some(Command::Incidents(arguments)) => diagnose(arguments, Detail::Incidents),
        Some(Command::Report(arguments)) => diagnose(arguments, Detail::Findings),
        Some(Command::Health(arguments)) => analyse(
            &arguments.inputs,
            Diagnosing::Everything,
            |scope, printer| {
                commands::health::print(scope, printer.choose(arguments.output), printer)
            },
        ),
        Some(Command::Wait(arguments)) => commands::wait::run(arguments),
        Some(Command::Explain(arguments)) => commands::explain::run(arguments),
        Some(Command::Trace(arguments)) => {
            of_matches(arguments, Need::Neighbours, &[], commands::trace::print)
        }
        Some(Command::Controllers(arguments)) => common(arguments, commands::controllers::print),
        Some(Command::Etcd(arguments)) => analyse(
            &arguments.inputs,
            Diagnosing::EtcdMembers,
            |scope, printer| {
                commands::etcd::print(scope, printer.choose(arguments.output), printer)
            },
        ),
        Some(Command::Clusters(arguments)) => common(arguments, commands::clusters::print),
        Some(Command::Milestones(arguments)) => common(arguments, commands::milestones::print),
        Some(Command::Restarts(arguments)) => common(arguments, commands::restarts::print),
        Some(Command::Sources(arguments)) => {
            of_matches(arguments, Need::Matches, &[], commands::sources::print)
        }
        Some(Command::Patterns(patterns)) => {
            let print =
                |scope: &_, _, printer: &mut _| commands::patterns::print(scope, patterns, printer);
            of_matches(&patterns.common, Need::Matches, &[], print)
        }
        Some(Command::Object(object)) => analyse(
            &object.common.inputs,
            Diagnosing::Nothing,
            |scope, printer| commands::object::print(scope, object, printer),
        ),
        Some(Command::Requests(requests)) => analyse(
            &requests.common.inputs,
            Diagnosing::Nothing,
            |scope, printer| commands::groups::requests(scope, requests, printer),
        ),
        Some(Command::Stats(stats)) => {
            let keys = Vec::from_iter(stats.by.all().iter().map(|field| &field.key));
            let print =
                |scope: &_, _, printer: &mut _| commands::groups::stats(scope, stats, printer);
            of_matches(&stats.common, Need::Matches, &keys, print)
        }
        Some(Command::Diff(diff)) => commands::diff::run(diff),
        Some(Command::Completions { shell }) => print_completions(*shell),
        Some(Command::Man) => commands::man::print(),
    }
}

fn diagnose(arguments: &ReportArguments, detail: Detail) -> Result<Outcome> {
    if arguments.follow {
        return commands::report::follow(arguments, detail);
    }
    analyse(
        &arguments.inputs,
        Diagnosing::Everything,
        |scope, printer| commands::report::print(scope, arguments, detail, printer),
    )
}

/// Runs a command that has only the common options.
fn common(
    arguments: &Common,
    print: fn(&Scope, Output, &mut Printer) -> Result<Outcome>,
) -> Result<Outcome> {
    analyse(&arguments.inputs, Diagnosing::Nothing, |scope, printer| {
        print(scope, printer.choose(arguments.output), printer)
    })
}

/// Runs a command for which a store can do the searching. `keys` are those that it shows.
fn of_matches(
    arguments: &Common,
    need: Need,
    keys: &[&Key],
    print: impl FnOnce(&Scope, Output, &mut Printer) -> Result<Outcome>,
) -> Result<Outcome> {
    let mut session = Session::new(&arguments.inputs.reading, Diagnosing::Nothing)?.needing(need);
    session.options.stores.pushdown = session.query.pushdown(keys);
    session.answer(&arguments.inputs, |scope, printer| {
        print(scope, printer.choose(arguments.output), printer)
    })
}

/// Runs a command that reads its inputs to their ends and then prints an answer.
fn analyse(
    inputs: &Inputs,
    diagnosing: Diagnosing,
    print: impl FnOnce(&Scope, &mut Printer) -> Result<Outcome>,
) -> Result<Outcome> {
    Session::loading(inputs, diagnosing)?.answer(inputs, print)
}

fn print_completions(shell: Shell) -> Result<Outcome> {
    // The generator panics if it cannot write, so it is given a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ktrail", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Outcome::Success)
}
