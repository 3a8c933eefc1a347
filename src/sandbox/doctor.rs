//! Tries each thing that the sandbox needs of a machine.

use std::ffi::OsString;
use std::fs;
use std::process::Command;
use std::time::Duration;

use super::bubblewrap::INSTALL;
use super::{Finished, Sandbox, Scratch, Source, Streams, Workspace};
use crate::error::{Error, Result};
use crate::evidence::Limit;

type Trial = fn(Sandbox) -> Result<String>;

/// Each ability, with what was seen of it. Where bubblewrap or the namespaces are lacking, the rest are not tried.
pub fn examine() -> Vec<(&'static str, Result<String>)> {
    let scratch = match Scratch::outside("/nonexistent".as_ref()) {
        Ok(scratch) => scratch,
        Err(error) => return vec![("temporary folder", Err(error))],
    };
    let mut sandbox = Sandbox::new(scratch.path().to_owned());
    sandbox.view.replace(scratch.path(), Source::Writable(scratch.path().to_owned()));
    sandbox.limits.time = Some(Duration::from_secs(10));
    let trials: [(&str, Trial); 6] = [
        ("bubblewrap", version),
        ("namespaces", namespaces),
        ("frozen files", freezing),
        ("copy-on-write", workspaces),
        ("limits", limits),
        ("terminals", terminals),
    ];
    let mut results: Vec<(&str, Result<String>)> = Vec::new();
    for (name, trial) in trials {
        if results.iter().take(2).all(|(_, result)| result.is_ok()) {
            results.push((name, trial(sandbox.clone())));
        }
    }
    results
}

fn shell(sandbox: &Sandbox, script: &str) -> Result<Finished> {
    sandbox.run(&["sh", "-c", script].map(OsString::from), Streams::Captured)
}

fn expect(holds: bool, seen: &str) -> Result<String> {
    let lacking = || Error::new(format!("it is not so that {seen}"), "use a machine with Linux 5.12 or later");
    holds.then(|| seen.to_owned()).ok_or_else(lacking)
}

fn version(sandbox: Sandbox) -> Result<String> {
    let ask = |flag| {
        let answer =
            Command::new(sandbox.program()?).arg(flag).output().map_err(|e| Error::new(e.to_string(), INSTALL))?;
        Ok(String::from_utf8_lossy(&answer.stdout).trim().to_owned())
    };
    let version: String = ask("--version")?;
    if ask("--help")?.contains("--disable-userns") {
        Ok(version)
    } else {
        Err(Error::new(format!("{version} is too old"), INSTALL))
    }
}

fn namespaces(sandbox: Sandbox) -> Result<String> {
    let seen = shell(&sandbox, "grep -q '^CapEff:.0*$' /proc/self/status && ! test -w /usr && test $$ -lt 5")?;
    expect(seen.outcome.status == 0, "a command runs apart, with no privileges")
}

fn freezing(mut sandbox: Sandbox) -> Result<String> {
    shell(&sandbox, "mkdir tests && echo kept > tests/a")?;
    sandbox.view.set(sandbox.folder.join("tests/a"), Source::Frozen { is_link: false });
    shell(&sandbox, "echo lost > tests/a; rm tests/a; mv tests moved")?;
    expect(
        fs::read(sandbox.folder.join("tests/a")).is_ok_and(|text| text == b"kept\n"),
        "they cannot be written, deleted or moved",
    )
}

fn workspaces(mut sandbox: Sandbox) -> Result<String> {
    let (first, second) = (Workspace::over(&sandbox.folder)?, Workspace::over(&sandbox.folder)?);
    sandbox.view.replace(&sandbox.folder, first.source());
    shell(&sandbox, "echo new > file")?;
    second.restore(&first.snapshot(&sandbox.folder.join("store"))?)?;
    sandbox.view.replace(&sandbox.folder, second.source());
    let is_replayed = shell(&sandbox, "cat file")?.stdout == b"new\n";
    expect(
        is_replayed && !sandbox.folder.join("file").exists(),
        "writes stay in a workspace, and snapshots replay them",
    )
}

fn limits(mut sandbox: Sandbox) -> Result<String> {
    sandbox.limits.memory = Some(16 << 20);
    let stopped = shell(&sandbox, "text=$(head -c 50000000 /dev/zero | tr '\\0' x); sleep 5")?.outcome.stopped;
    expect(stopped == Some(Limit::Memory), "a command over its limit is stopped")
}

fn terminals(sandbox: Sandbox) -> Result<String> {
    match shell(&sandbox, "command -v setsid")?.outcome.status {
        0 => Ok("`setsid` is there to give a command its terminal".into()),
        _ => Err(Error::new("`setsid` was not found", "install util-linux")),
    }
}
