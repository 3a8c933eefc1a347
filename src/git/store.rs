//! A git directory, named outright, and git's plumbing run on it.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::objects::Objects;
use super::repo::{command, failed, not_started};
use crate::error::{Error, Result};

/// Variables that would point git at another repository's files, as they do inside a hook.
const REDIRECTS: &str = "GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY \
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_NAMESPACE GIT_SHALLOW_FILE";

#[derive(Clone)]
pub struct Store {
    pub dir: PathBuf,
    env: Vec<(&'static str, OsString)>,
}

impl Store {
    /// The store of the repository whose root is `folder`: what its `.git` is or names, or itself if it is bare.
    pub fn of(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let dir = match dot_git.metadata() {
            Ok(about) if about.is_file() => {
                folder.join(fs::read_to_string(dot_git).ok()?.strip_prefix("gitdir:")?.trim())
            }
            Ok(_) => dot_git,
            Err(_) => folder.to_owned(),
        };
        let store = Self { dir: dir.canonicalize().ok().filter(|dir| dir.join("HEAD").is_file())?, env: Vec::new() };
        ["objects", "refs"].iter().all(|name| store.common().join(name).is_dir()).then_some(store)
    }

    /// Makes an empty store, from no template. `settings` are `section.key` and value.
    pub fn create(dir: &Path, head: &str, settings: &[(String, String)]) -> Result<Self> {
        let create = || {
            ["objects/pack", "objects/info", "refs/heads", "refs/tags", "info", "hooks"]
                .iter()
                .try_for_each(|name| fs::create_dir_all(dir.join(name)))?;
            fs::write(dir.join("config"), Self::config_text(settings))?;
            fs::write(dir.join("HEAD"), format!("{head}\n"))?;
            Ok(Self { dir: dir.canonicalize()?, env: Vec::new() })
        };
        create().map_err(Error::io(format!("no repository could be made in `{}`", dir.display())))
    }

    pub fn config_text(settings: &[(String, String)]) -> String {
        let entry = |(key, value): &(String, String)| {
            let (section, key) = key.split_once('.').unwrap_or_default();
            format!(
                "[{section}]\n\t{key} = \"{}\"\n",
                value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
            )
        };
        settings.iter().map(entry).collect()
    }

    /// Where its objects, refs and config are. A linked worktree shares them.
    pub fn common(&self) -> PathBuf {
        let named = fs::read_to_string(self.dir.join("commondir")).map(|path| self.dir.join(path.trim()));
        named.and_then(fs::canonicalize).unwrap_or_else(|_| self.dir.clone())
    }

    pub fn with(&self, variable: &'static str, value: impl Into<OsString>) -> Self {
        Self { dir: self.dir.clone(), env: [&self.env[..], &[(variable, value.into())]].concat() }
    }

    /// The same store, able to read another's objects.
    pub fn borrowing(&self, other: &Self) -> Self {
        let path = other.common().join("objects");
        let octal: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{octal}\""))
    }

    fn command(&self) -> Command {
        let work = self.env.iter().find(|(name, _)| *name == "GIT_WORK_TREE");
        let mut git = command(work.map_or(&self.dir, |(_, work)| Path::new(work)));
        REDIRECTS.split_whitespace().for_each(|name| _ = git.env_remove(name));
        // A submodule's `core.worktree` may name a folder that is gone.
        git.env("GIT_DIR", &self.dir).env("GIT_WORK_TREE", &self.dir).env("GIT_LITERAL_PATHSPECS", "1");
        git.envs(self.env.iter().cloned());
        git
    }

    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut git = self.command();
        git.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = git.spawn().map_err(not_started)?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().map_err(not_started)
        })?;
        if output.status.success() { Ok(output.stdout) } else { Err(failed(&output.stderr)) }
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args, b"")?).trim_end().to_owned())
    }

    /// The id of the commit that `name` stands for.
    pub fn commit(&self, name: &str) -> Option<String> {
        self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
    }

    /// Its own settings, or with `everywhere` the user's too, as keys and values.
    pub fn settings(&self, everywhere: bool) -> Result<Vec<(String, String)>> {
        let listed = self.text(&["config", "--list", "-z", if everywhere { "--includes" } else { "--local" }])?;
        let pairs = listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    /// Maps the content of each object, which is absent for a blob over the size limit.
    pub fn read<T>(&self, ids: &[&str], mut convert: impl FnMut(&str, Option<Vec<u8>>) -> T) -> Result<Vec<T>> {
        Objects::start(self.command()).map_err(not_started)?.read(ids, |_, object| convert(&object.id, object.bytes))
    }
}
