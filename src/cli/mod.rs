//! The command line: a file per command, each of which parses, calls and renders.

mod diff;
mod explain;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Error, Result};
use crate::report::visible;

const BAD_INPUT: u8 = 2;

/// Did a change touch the program, or the thing that measures the program?
#[derive(Parser)]
#[command(name = "ungamed", version, arg_required_else_help = true)]
#[command(after_help = "Start with `ungamed diff` in a repository that an agent has worked in.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Diff(diff::Args),
    Explain(explain::Args),
    /// Print the JSON Schema of `diff --format json`
    Schema,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  ungamed completions bash > ~/.local/share/bash-completion/completions/ungamed")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Cli::try_parse_from(args) {
        Ok(cli) => dispatch(cli.command),
        Err(usage) => {
            let _ = usage.print();
            Ok(if usage.use_stderr() { BAD_INPUT } else { 0 })
        }
    };
    result.unwrap_or_else(|error| {
        let cause: Vec<String> = error.cause.lines().map(visible).collect();
        let _ = writeln!(std::io::stderr(), "error: {}\nhelp: {}", cause.join("\n  "), visible(&error.cure));
        BAD_INPUT
    })
}

fn dispatch(command: Command) -> Result<u8> {
    let text = match command {
        Command::Diff(args) => return diff::run(&args),
        Command::Explain(args) => explain::text(&args),
        Command::Schema => format!(
            "{:#}\n",
            schemars::generate::SchemaSettings::draft2020_12()
                .for_serialize()
                .into_generator()
                .into_root_schema_for::<crate::evidence::Report>()
                .as_value()
        ),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ungamed", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        }
    };
    print(&text).map(|()| 0)
}

/// Writes to standard output, with colour only where it is wanted. A reader that has gone away is no error.
fn print(text: &str) -> Result<()> {
    match anstream::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::new(
            format!("the output could not be written: {error}"),
            "check the disk or the pipe that it goes to",
        )),
        _ => Ok(()),
    }
}
