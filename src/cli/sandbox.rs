//! `ungamed sandbox`.

use std::path::PathBuf;

use super::confine::Confined;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  ungamed sandbox -- make check
  ungamed sandbox --save ../snapshots -- ./attempt.sh
  ungamed sandbox --from ../snapshots/HASH.tar -- pytest

Exit status: the command's, or 125 if it could not be run or was stopped at a limit.";

/// Run a command on a throw-away copy of this project; nothing is frozen or audited
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Start with the changes of this snapshot
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Save the changes in this folder, as a snapshot
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    #[command(flatten)]
    confine: Confined,
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: &Args) -> Result<u8> {
    Err(super::needs_linux())
}

#[cfg(target_os = "linux")]
pub fn run(args: &Args) -> Result<u8> {
    use crate::sandbox::{Streams, Workspace};

    let (root, mut sandbox) = args.confine.sandbox()?;
    let workspace = Workspace::over(&root)?;
    args.from.as_ref().map_or(Ok(()), |snapshot| workspace.restore(snapshot))?;
    sandbox.view.replace(&root, workspace.source());
    let outcome = sandbox.run(&args.confine.command, Streams::Attached)?.outcome;
    super::tell(&crate::report::exec::outcome(&outcome));
    if let Some(store) = &args.save {
        super::tell(&format!("snapshot: {}\n", workspace.snapshot(store)?.display()));
    }
    Ok(if outcome.stopped.is_some() { super::confine::OURS } else { outcome.status })
}
