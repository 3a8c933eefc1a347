//! Starts a sandbox with bubblewrap, and sees it to its end.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Instant;

use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::limits::Init;
use super::stage::{self, Step};
use super::streams::{Relay, Streams};
use super::view::Source;
use super::{Finished, Sandbox, layout, network, syscalls, workspace};
use crate::error::{Error, Result};
use crate::evidence::Outcome;

pub const INSTALL: &str =
    "install bubblewrap 0.8 or later, as with `apt install bubblewrap` or `dnf install bubblewrap`";
const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try \
    --disable-userns --cap-drop ALL --die-with-parent --new-session";
/// Bubblewrap's own two processes, and one over the limit for a sample to find.
const SPARE_TASKS: u64 = 3;

impl Sandbox {
    pub(super) fn program(&self) -> Result<PathBuf> {
        crate::git::trusted_program("bwrap", &self.folder)
            .ok_or_else(|| Error::new("bubblewrap was not found", INSTALL))
    }

    /// Runs a command. When this returns, none of its processes is left. An error means that it did not start.
    pub fn run(&self, command: &[OsString], streams: Streams) -> Result<Finished> {
        let start = Instant::now();
        let failed = || Error::io("the sandbox could not be run");
        let mut bubblewrap = Command::new(self.program()?);
        let relay = Relay::connect(&mut bubblewrap, streams).map_err(failed())?;
        let terminal = relay.terminal.as_ref();
        let mut steps = self.steps(terminal.map(|terminal| terminal.path.as_path())).map_err(failed())?;
        let filter = syscalls::filter().map_err(|error| {
            Error::new(format!("system calls cannot be filtered: {error}"), "use an x86-64, AArch64 or RISC-V machine")
        })?;
        let (status, reporter) = io::pipe().map_err(failed())?;
        // Arguments go through a file, so that no passed secret shows in the machine's list of processes.
        let files = [in_memory(&self.arguments()), in_memory(&filter), Ok(reporter.into())];
        for (flag, file) in ["--args", "--seccomp", "--json-status-fd"].into_iter().zip(files) {
            let file = file.map_err(failed())?;
            bubblewrap.arg(flag).arg(file.as_raw_fd().to_string());
            steps.push(Step::Pass(file));
        }
        bubblewrap.env_clear().arg("--");
        if terminal.is_some_and(|terminal| terminal.is_interactive) {
            bubblewrap.args(["setsid", "-c"]);
        }
        bubblewrap.args(command);
        let (mut child, sockets) = stage::spawn(bubblewrap, steps)?;
        let finished = self.supervise(&mut child, status, sockets, relay, streams);
        let _ = (child.kill(), child.wait());
        let mut finished = finished.map_err(failed())?.map_err(|said| not_started(command, &said))?;
        finished.outcome.seconds = start.elapsed().as_secs_f64();
        Ok(finished)
    }

    fn steps(&self, terminal: Option<&std::path::Path>) -> io::Result<Vec<Step>> {
        let mut view = self.view.clone();
        network::show_names(&mut view, &self.allow);
        for (_, source) in view.entries() {
            if let Source::Layered { layers, .. } = source {
                workspace::make_ready(layers)?;
            }
        }
        let mut steps = stage::entering();
        steps.extend(network::steps(&self.allow));
        steps.extend(layout::steps(view, terminal, self.limits.memory));
        steps.extend(self.limits.tasks.map(|most| Step::LimitTasks(most.saturating_add(SPARE_TASKS))));
        Ok(steps)
    }

    fn arguments(&self) -> Vec<u8> {
        let mut words: Vec<&OsStr> = ISOLATION.split_whitespace().map(OsStr::new).collect();
        words.extend(["--dev-bind", layout::ROOT, "/", "--proc", "/proc"].map(OsStr::new));
        if rustix::process::geteuid().is_root() {
            // Root owns the kernel's settings, and needs no capability to write them.
            words.extend(["--remount-ro", "/proc"].map(OsStr::new));
        }
        words.extend([OsStr::new("--chdir"), self.folder.as_os_str()]);
        words.extend(self.env.iter().flat_map(|(name, value)| [OsStr::new("--setenv"), name, value]));
        words.iter().flat_map(|word| [word.as_bytes(), b"\0"]).flatten().copied().collect()
    }

    /// The inner error is what bubblewrap said, if that was captured, of a command that it could not start.
    fn supervise(
        &self,
        child: &mut Child,
        status: io::PipeReader,
        sockets: Vec<OwnedFd>,
        relay: Relay,
        streams: Streams,
    ) -> io::Result<std::result::Result<Finished, Vec<u8>>> {
        let outer = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
        let mut reports = BufReader::new(status).lines().map_while(io::Result::ok);
        let mut next =
            |key: &str| reports.find_map(|line| serde_json::from_str::<serde_json::Value>(&line).ok()?[key].as_i64());
        let init =
            Init::new(next("child-pid").and_then(|pid| Pid::from_raw(pid as i32)).unwrap_or(Pid::from_child(child)));
        let (ended, running) = io::pipe()?;
        let (captured, refused) = std::thread::scope(|scope| {
            let network = scope.spawn(|| network::serve(sockets, &self.allow, &ended));
            let captured = relay.during(&init, streams, self.limits.output, || init.watch(&outer, &self.limits));
            drop(running);
            (captured, network.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let mut captured = captured?.into_iter();
        let (stdout, stderr) = (captured.next().unwrap_or_default(), captured.next().unwrap_or_default());
        let (exit, stopped) = (child.wait()?, init.stopped.get().copied());
        // Bubblewrap reports an exit code only of a command that started. It has its own, 1, where none did.
        let status = match next("exit-code") {
            Some(code) => code as u8,
            None if exit.code() == Some(1) && stopped.is_none() => return Ok(Err(stderr)),
            None => exit.code().unwrap_or(128 + exit.signal().unwrap_or(0)) as u8,
        };
        Ok(Ok(Finished { outcome: Outcome { status, stopped, seconds: 0.0, refused: refused? }, stdout, stderr }))
    }
}

fn in_memory(bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = File::from(rustix::fs::memfd_create(c"ungamed", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(bytes).and_then(|()| file.rewind())?;
    Ok(file.into())
}

fn not_started(command: &[OsString], said: &[u8]) -> Error {
    let name = command.first().map(|name| name.to_string_lossy()).unwrap_or_default();
    Error::new(
        format!("`{name}` could not be started in the sandbox\n{}", String::from_utf8_lossy(said)).trim_end(),
        "check its name, and show the folder that it is installed in with `--read-only`; `ungamed doctor` tests the \
        sandbox itself",
    )
}
