//! Tells whether a change touched the program, or the thing that measures the program.
//!
//! The supported interface is the `ungamed` command and its JSON. This library offers only [`run`], which is that
//! command.

mod cli;
mod config;
mod diff;
mod error;
mod evidence;
mod git;
mod report;

/// Runs the `ungamed` command and returns its exit status. The first argument is the program's name.
///
/// ```
/// assert_eq!(ungamed::run(["ungamed", "explain", "test-skipped"]), 0);
/// ```
pub fn run(args: impl IntoIterator<Item = impl Into<std::ffi::OsString>>) -> u8 {
    cli::run(args.into_iter().map(Into::into))
}
