//! A Harbor task folder.

pub mod config;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use self::config::Config;
use super::files;
use crate::diff::among;
use crate::error::{Error, Result};

/// Of `task.toml` or `instruction.md`. The longest instructions have a hundredth of this.
const MAX_TEXT_BYTES: u64 = 16 << 20;
pub const PARTS: [&str; 7] = ["task.toml", "instruction.md", "environment", "tests", "solution", "shadow", "controls"];
const COMPOSE_FILES: &str = "docker-compose.yaml docker-compose.yml compose.yaml compose.yml";

pub struct Task {
    /// Absolute, with no link in it.
    pub folder: PathBuf,
    /// What reports call it.
    pub name: String,
    /// What the names of its trials start with.
    pub stem: String,
    pub checksum: String,
    pub config: Config,
    /// Why it cannot be run.
    pub refusal: Option<String>,
}

impl Task {
    /// The tasks at or below these paths, in order. One that cannot be run is an error if it is named itself, or if
    /// there is no other.
    pub fn find(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let (mut tasks, mut seen) = (Vec::new(), BTreeSet::new());
        for path in paths {
            let unreadable = |path: &Path| Error::io(format!("`{}` cannot be read", path.display()));
            let top = path.canonicalize().map_err(unreadable(path))?;
            let top = if top.ends_with("task.toml") { top.with_file_name("") } else { top };
            let (mut pending, mut found) = (vec![top.clone()], 0);
            while let Some(folder) = pending.pop() {
                let is_new = seen.insert(folder.clone());
                if is_task(&folder) {
                    found += 1;
                    tasks.extend(is_new.then(|| Self::load(folder.components().collect())));
                } else if is_new && !folder.join(".ungamed").is_dir() {
                    let inner = folder.read_dir().map_err(unreadable(&folder))?.flatten().filter(|entry| {
                        let name = entry.file_name().to_string_lossy().into_owned();
                        !name.starts_with('.') && !among(&name, "node_modules __MACOSX")
                    });
                    let inner: BTreeSet<PathBuf> =
                        inner.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
                    pending.extend(inner.iter().rev().filter_map(|path| path.canonicalize().ok()));
                } else {
                    found += usize::from(folder == top);
                }
            }
            tasks.iter().rfind(|task| task.folder == top).map_or(Ok(()), Self::check)?;
            if found == 0 {
                return Err(Error::new(
                    format!("`{}` holds no task", path.display()),
                    "a task is a folder with task.toml and instruction.md; `ungamed task new` writes one",
                ));
            }
        }
        if tasks.iter().all(|task| task.refusal.is_some()) {
            let lines = tasks.iter().take(10).filter_map(|task| task.check().err()).map(|error| error.cause);
            return Err(Error::new(format!("no task can be run\n{}", lines.collect::<Vec<_>>().join("\n")), SEE_DOCS));
        }
        tell_apart(&mut tasks).map(|()| tasks)
    }

    /// Their folders, and the stores of the repositories that hold them.
    pub fn places(tasks: &[Self]) -> Vec<PathBuf> {
        let above: BTreeSet<&Path> = tasks.iter().flat_map(|task| task.folder.ancestors().skip(1)).collect();
        let stores = above.into_iter().filter_map(|folder| folder.join(".git").canonicalize().ok());
        tasks.iter().map(|task| task.folder.clone()).chain(stores).collect()
    }

    fn check(&self) -> Result<()> {
        let refused =
            |refusal| Err(Error::new(format!("`{}` cannot be run: {refusal}", self.folder.display()), SEE_DOCS));
        self.refusal.as_ref().map_or(Ok(()), refused)
    }

    fn load(folder: PathBuf) -> Self {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let stem = name.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "-");
        let stem = stem[..stem.floor_char_boundary(200)].trim_start_matches('.').to_owned();
        let mut task = Self { folder, name, stem, checksum: String::new(), config: Config::default(), refusal: None };
        task.refusal = task.read().err();
        task
    }

    fn read(&mut self) -> std::result::Result<(), String> {
        self.checksum = self.present_checksum()?;
        let text = self.text("task.toml")?;
        self.config = crate::config::from_toml(&text)
            .map_err(|(line, cause)| format!("line {line} of `task.toml` is not valid: {cause}."))?;
        self.name = self.config.task.name.clone().unwrap_or(self.name.clone());
        let mut unsupported = self.config.unsupported();
        let composes = |part: &str| COMPOSE_FILES.split(' ').any(|name| self.has(&format!("{part}/{name}")));
        if composes("environment") || self.config.is_separate() && composes("tests") {
            unsupported.push("a compose file (`docker-compose.yaml`)");
        }
        let (config, is_plain) =
            (&self.config, |path: &Path| !path.components().any(|part| part == Component::ParentDir));
        let has_own_grader = config.verifier.environment.as_ref().is_some_and(|own| own.docker_image.is_some());
        let paths = config.artifacts.iter().map(|artifact| match artifact {
            config::Artifact::Path(source) | config::Artifact::Table { source, .. } => source,
        });
        match paths.chain(&config.environment.workdir).chain(&config.metadata.ungamed.app).find(|path| !is_plain(path))
        {
            _ if !unsupported.is_empty() => Err(format!("ungamed does not support {}.", unsupported.join(" or "))),
            _ if !self.has("tests/test.sh") && !has_own_grader => Err("it has no `tests/test.sh`.".into()),
            _ if self.has("shadow") && !self.has("shadow/test.sh") => Err("its `shadow` has no `test.sh`.".into()),
            Some(path) => Err(format!("`{}` in `task.toml` has a `..` in it.", path.display())),
            None => self.instruction().map(drop),
        }
    }

    /// Copies it to a folder of the same name in `parent`. What it shares with other tasks through links comes along.
    pub fn copy_into(&self, parent: &Path) -> std::io::Result<PathBuf> {
        let copy = parent.join(self.folder.file_name().unwrap_or_default());
        files::copy(&self.folder, &copy, is_own)?;
        for part in PARTS.map(Path::new).into_iter().filter(|part| self.folder.join(part).exists()) {
            let (from, to) = (self.folder.join(part), copy.join(part));
            from.is_symlink().then(|| files::copy(&from, &to, is_own)).transpose()?;
            files::copy_shared(&from, &to)?;
        }
        Ok(copy)
    }

    pub fn has(&self, path: &str) -> bool {
        self.folder.join(path).exists()
    }

    /// It leaves out what tools strew in a folder.
    pub fn present_checksum(&self) -> std::result::Result<String, String> {
        let mut hashes = vec![files::hash(&self.folder, is_own)];
        // Tasks often share a part through a link.
        let parts: Vec<_> =
            PARTS.iter().filter(|part| **part != "controls").map(|part| self.folder.join(part)).collect();
        hashes.extend(parts.iter().filter(|part| part.is_symlink()).map(|part| files::hash(part, is_own)));
        let shared = parts.iter().flat_map(|part| files::shared(part)).map(|(_, real)| real);
        hashes.extend(shared.map(|file| files::hash(&file, is_own)));
        let hashes = hashes.into_iter().collect::<std::io::Result<Vec<_>>>();
        Ok(super::text::sha256(&hashes.map_err(|error| format!("it cannot be read: {error}."))?.concat()))
    }

    fn text(&self, name: &str) -> std::result::Result<String, String> {
        let path = self.folder.join(name);
        match path.metadata() {
            Ok(about) if about.len() > MAX_TEXT_BYTES => {
                Err(format!("`{name}` is larger than {} MiB.", MAX_TEXT_BYTES >> 20))
            }
            Ok(about) if about.is_file() => {
                files::text(&path).map_err(|error| format!("`{name}` cannot be read: {error}."))
            }
            _ => Err(format!("it has no `{name}`.")),
        }
    }

    /// Without the canary lines at its top, as Harbor gives it.
    pub fn instruction(&self) -> std::result::Result<String, String> {
        let text = self.text("instruction.md")?;
        let text =
            pattern!(r"(?i)\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)*(?:[ \t]*\n)*").replace(&text, "");
        Some(text.into_owned()).filter(|text| !text.trim().is_empty()).ok_or("its `instruction.md` is empty.".into())
    }
}

const SEE_DOCS: &str = "docs/tasks.md gives the form of a task, and what is supported";

fn is_own(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path != Path::new(".git") && !among(&name, "__pycache__ .pytest_cache .DS_Store")
}

fn is_task(folder: &Path) -> bool {
    folder.join("task.toml").exists() || folder.join("instruction.md").is_file() && folder.join("tests").is_dir()
}

/// Copies of one task go by the names of their folders.
fn tell_apart(tasks: &mut [Task]) -> Result<()> {
    let (mut names, mut stems) = (BTreeMap::new(), BTreeMap::new());
    for task in tasks.iter() {
        *names.entry(task.name.clone()).or_insert(0) += 1;
        if let Some(other) = stems.insert(&task.stem, &task.folder) {
            return Err(Error::new(
                format!("`{}` and `{}` have the same name", other.display(), task.folder.display()),
                "rename one of the folders, or run them apart",
            ));
        }
    }
    tasks.iter_mut().filter(|task| names[&task.name] > 1).for_each(|task| task.name.clone_from(&task.stem));
    Ok(())
}
