//! What a command sees of git. It works on a copy-on-write double of each store, so git behaves as usual inside and
//! the real store never changes: any file there could make the user's own git run code, or move the audit's base.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::evidence::Limits;
use crate::git::Store;
use crate::sandbox::{Sandbox, Scratch, Source, Streams, Workspace, home, without_secrets};
use crate::seal;

/// More would not fit on a command line.
const MAX_TIPS: usize = 20_000;
const SAVING: Limits =
    Limits { time: Some(Duration::from_secs(120)), output: Some(1 << 30), memory: None, tasks: None };

#[derive(Default)]
pub struct History {
    /// That of the project's own store.
    workspace: Option<Workspace>,
    own: Option<Store>,
    pub notes: Vec<String>,
}

impl History {
    /// `entries` are the `.git` files and folders in the project.
    pub fn show(
        entries: &[PathBuf],
        root: &Path,
        sealed: bool,
        hidden: &[PathBuf],
        scratch: &Scratch,
        sandbox: &mut Sandbox,
    ) -> Result<Self> {
        let mut history = Self::default();
        let own = Store::of(root);
        let (mut stores, mut is_rewritten) = (Vec::new(), false);
        for entry in entries {
            let work = entry.parent().unwrap_or(root);
            if !entry.is_dir() || entry.is_symlink() {
                sandbox.view.set(entry, Source::Frozen { is_link: entry.is_symlink() });
            }
            // An earlier command may have left a `.git` that points anywhere.
            let is_ours = |store: &Store| {
                work == root || store.dir.starts_with(root) || own.iter().any(|own| store.dir.starts_with(own.common()))
            };
            if let Some(store) = Store::of(work).filter(is_ours) {
                is_rewritten |= seal::remembers(&store, work, hidden)?;
                stores.push(store);
            }
        }
        let mut shown: Vec<(PathBuf, PathBuf)> = stores.iter().map(|store| (store.common(), store.common())).collect();
        if own.is_some() && (sealed || is_rewritten) {
            let doubles = seal::doubles(root, hidden, scratch.path())?;
            shown.iter().for_each(|(place, _)| sandbox.view.replace(place, Source::Temporary));
            shown = doubles.stores.into_iter().map(|(store, double)| (store.dir, double)).collect();
            // The files of another worktree, or a bundle, would give away what the sealed store leaves out.
            doubles.strays.iter().for_each(|path| sandbox.view.hide(path));
            history.notes.extend(
                is_rewritten
                    .then(|| "Git's history holds a hidden path, so the command saw one commit without it.".into()),
            );
        } else if sealed || is_rewritten {
            shown.drain(..).for_each(|(place, _)| sandbox.view.hide(&place));
        }
        shown.sort();
        shown.dedup_by(|inner, outer| inner.0.starts_with(&outer.0));
        for (place, lower) in shown {
            let source = match &own {
                Some(own) if own.dir.starts_with(&place) => history.workspace.insert(Workspace::over(&lower)?).source(),
                _ => Source::Borrowed(lower.clone()),
            };
            sandbox.view.replace(&place, source);
            guard(&place, &lower, sandbox);
        }
        own.as_ref().map_or(Ok(()), |own| follow_settings(own, root, sandbox))?;
        Ok(Self { own, ..history })
    }

    /// If the command made commits, saves them as a bundle and gives its path.
    pub fn save_commits(&self, sandbox: &Sandbox) -> Result<Option<String>> {
        let (Some(workspace), Some(own)) = (&self.workspace, &self.own) else { return Ok(None) };
        let written = |name: &str| workspace.upper().join(name).exists();
        if !written("objects") || !["refs", "HEAD", "worktrees", "reftable", "packed-refs"].into_iter().any(written) {
            return Ok(None);
        }
        let known = own.commit("HEAD").unwrap_or_default() + " " + &own.text(&["rev-parse", "--all"])?;
        // The double was in the command's hands, so git reads it only in the sandbox.
        let bundle = "git bundle create --quiet - --ignore-missing --all --not".split(' ');
        let command: Vec<OsString> = bundle.chain(known.split_whitespace().take(MAX_TIPS)).map(Into::into).collect();
        let mut sandbox = Sandbox { allow: Vec::new(), limits: SAVING, ..sandbox.clone() };
        sandbox.view.make_read_only();
        let finished = sandbox.run(&command, Streams::Captured)?;
        let said = String::from_utf8_lossy(&finished.stderr);
        match finished.outcome.status {
            0 => {}
            _ if said.contains("empty bundle") => return Ok(None),
            _ => return Err(Error::new(said.lines().next().unwrap_or("git was stopped"), "")),
        }
        let save = || {
            let mut file = tempfile::Builder::new().prefix("ungamed-commits-").suffix(".bundle").tempfile()?;
            file.write_all(&finished.stdout)?;
            Ok(Some(file.keep()?.1.to_string_lossy().into_owned()))
        };
        save().map_err(Error::io("no file could be written"))
    }
}

/// Makes an attempt on a store's hooks or config fail outright, and keeps the config's credentials outside.
fn guard(place: &Path, lower: &Path, sandbox: &mut Sandbox) {
    if lower.join("hooks").symlink_metadata().is_ok_and(|about| about.is_dir()) {
        sandbox.view.set(place.join("hooks"), Source::ReadOnly(lower.join("hooks")));
    }
    if let Some(text) = fs::read_to_string(lower.join("config")).ok().filter(|_| !lower.join("config").is_symlink()) {
        let harmless = without_secrets(&text);
        let source =
            if harmless == text { Source::ReadOnly(lower.join("config")) } else { Source::Text(harmless.into()) };
        sandbox.view.set(place.join("config"), source);
    }
}

/// Tells git inside who the user is, and freezes hooks and config that are kept in the work tree.
fn follow_settings(store: &Store, root: &Path, sandbox: &mut Sandbox) -> Result<()> {
    let mut identity = Vec::new();
    for (key, value) in store.settings(true)? {
        let place = match key.as_str() {
            "core.hookspath" => root.join(&value),
            _ if key.starts_with("include") && key.ends_with(".path") => store.common().join(&value),
            _ => {
                identity.extend(matches!(&*key, "user.name" | "user.email").then_some((key, value)));
                continue;
            }
        };
        let in_work_tree =
            |place: &PathBuf| place != root && matches!(sandbox.view.source_of(place), Some(Source::Writable(_)));
        place.canonicalize().ok().filter(in_work_tree).inspect(|place| sandbox.view.freeze(place));
    }
    // In this place, `git config --global` can still write `~/.gitconfig`.
    let file = home().join(".config/git/config");
    if !sandbox.view.shows(&file) {
        sandbox.view.set(file, Source::Text(Store::config_text(&identity).into()));
    }
    Ok(())
}
