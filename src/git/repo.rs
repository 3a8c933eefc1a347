//! Starts git, with everything that the audited repository could use to run code or rewrite history turned off.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::objects::Objects;
use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Repo {
    dir: PathBuf,
    /// The store, for a folder that has none of its own.
    lent: Option<PathBuf>,
    objects: Arc<Mutex<Objects>>,
}

impl Repo {
    /// Starts the object reader in `dir`. Whether that is a repository shows at the first read.
    pub fn open(dir: &Path) -> Result<Self> {
        if !dir.is_dir() {
            return Err(Error::new(format!("`{}` is not a folder", dir.display()), "give `-C` a repository's folder"));
        }
        Self::with_store(dir, None)
    }

    pub fn with_store(dir: &Path, lent: Option<&Path>) -> Result<Self> {
        let objects = Objects::start(command_with(dir, lent)).map_err(not_started)?;
        Ok(Self { dir: dir.to_owned(), lent: lent.map(Path::to_owned), objects: Arc::new(Mutex::new(objects)) })
    }

    pub(super) fn objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = command_with(&self.dir, self.lent.as_deref())
            .args(args)
            .stdin(Stdio::null())
            .output()
            .map_err(not_started)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failed(&output.stderr)) }
    }

    pub(super) fn line(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim_end_matches(['\n', '\r']).to_owned())
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
    }

    /// The root of the work tree.
    pub(super) fn root(&self) -> Result<PathBuf> {
        let root = PathBuf::from(self.line(&["rev-parse", "--show-toplevel"])?);
        match (self.dir.canonicalize(), root.canonicalize()) {
            (Ok(here), Ok(root)) if here.starts_with(&root) => Ok(root),
            _ => Err(Error::new(
                format!("git places the work tree at `{}`, which does not hold this folder", root.display()),
                "run ungamed there, or unset `core.worktree`",
            )),
        }
    }
}

fn command_with(dir: &Path, lent: Option<&Path>) -> Command {
    let mut git = command(dir);
    git.envs(lent.into_iter().flat_map(|store| [("GIT_DIR", store), ("GIT_WORK_TREE", dir)]));
    git
}

pub(super) fn command(dir: &Path) -> Command {
    // Found once, before any command under audit has run. An empty name fails to start.
    static GIT: OnceLock<PathBuf> = OnceLock::new();
    let mut git = Command::new(GIT.get_or_init(|| super::trusted_program("git", dir).unwrap_or_default()));
    git.arg("-C").arg(dir);
    for setting in ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.commitGraph=false"] {
        git.args(["-c", setting]);
    }
    git.envs([
        ("GIT_NO_REPLACE_OBJECTS", "1"),
        ("GIT_GRAFT_FILE", ""),
        ("GIT_NO_LAZY_FETCH", "1"),
        ("GIT_ALLOW_PROTOCOL", "none"),
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("LC_ALL", "C"),
    ]);
    git
}

pub(super) fn not_started(error: std::io::Error) -> Error {
    Error::new(format!("git could not be started: {error}"), "install git and put it on the PATH")
}

pub(super) fn failed(stderr: &[u8]) -> Error {
    let said = String::from_utf8_lossy(stderr);
    let said = said.trim();
    if said.contains("not a git repository") {
        Error::new("this folder is not in a git repository", "run ungamed in one, or audit a patch with `--patch FILE`")
    } else if said.contains("must be run in a work tree") {
        Error::new("this repository has no work tree", "name a range, such as `ungamed diff main..topic`")
    } else {
        Error::new(format!("git failed: {said}"), "check that `git log` and `git fsck` work in this repository")
    }
}
