//! A repository, its submodules, and the repositories that lie in its work tree.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::kept::Kept;
use super::swap::is_linked;
use crate::error::{Error, Result};
use crate::evidence::{Channel, Leak};
use crate::git::Store;

#[derive(Clone)]
pub struct Member {
    /// From the outermost root, whose own is empty.
    pub path: String,
    pub store: Store,
    pub work: Option<PathBuf>,
    /// What it is sealed at; absent if it has no commit.
    pub commit: Option<String>,
    /// The branch that `HEAD` will name, in full.
    pub branch: Option<String>,
    /// Where its leaks are filed, unless it is the outermost.
    channel: Option<Channel>,
}

impl Member {
    fn new(
        path: String,
        store: Store,
        work: Option<PathBuf>,
        commit: Option<String>,
        channel: Option<Channel>,
    ) -> Self {
        let branch =
            store.text(&["symbolic-ref", "--quiet", "HEAD"]).ok().filter(|name| name.starts_with("refs/heads/"));
        Self { path, store, work, commit, branch, channel }
    }

    pub fn placed(&self, leak: Leak) -> Leak {
        match self.channel {
            Some(channel) => channel.leak(format!("in `{}`, {}: {}", self.path, leak.channel.name(), leak.detail)),
            None => leak,
        }
    }

    pub fn with_history(&self, store: Store, commit: Option<String>) -> Self {
        Self { store, commit, ..self.clone() }
    }
}

#[derive(Default)]
pub struct Family {
    /// Each comes before those inside it.
    pub members: Vec<Member>,
    pub notes: Vec<String>,
    /// Checkouts in the work tree whose store is elsewhere, or gone.
    checkouts: Vec<PathBuf>,
    bundles: Vec<PathBuf>,
}

impl Family {
    pub fn find(folder: &Path, at: Option<&str>, with_nested: bool) -> Result<Self> {
        let family = Self::any(folder, at, with_nested)?;
        match (&family.members[0].commit, at) {
            (Some(_), _) => Ok(family),
            (None, Some(at)) => {
                Err(Error::new(format!("unknown revision `{at}`"), "check it with `git log --all --oneline`"))
            }
            (None, None) => Err(Error::new("this repository has no commit", "commit the state that is to be sealed")),
        }
    }

    /// As `find`, but the repository may be empty.
    pub fn any(folder: &Path, at: Option<&str>, with_nested: bool) -> Result<Self> {
        let (Ok(root), Some(store)) = (folder.canonicalize(), Store::of(folder)) else {
            return Err(Error::new(
                format!("`{}` is not the root of a git repository", folder.display()),
                "name the folder that holds `.git`, or a bare repository",
            ));
        };
        let work = match root.parent() {
            Some(parent) if root.ends_with(".git") => Some(parent.to_owned()),
            _ => (store.dir != root).then_some(root),
        };
        let mut top = Member::new(String::new(), store.clone(), work.clone(), store.commit(at.unwrap_or("HEAD")), None);
        let named = at
            .and_then(|at| store.text(&["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", at]).ok());
        top.branch = named.filter(|name| name.starts_with("refs/heads/")).or(top.branch);
        let mut family = Self::default();
        family.add(top)?;
        work.filter(|_| with_nested).map_or(Ok(()), |work| family.add_nested(&work))?;
        Ok(family)
    }

    /// Whether a store is the family's own to change, and not one that a link leads to.
    fn owns(&self, store: &Store) -> bool {
        let top = &self.members[0];
        let is_inside =
            store.dir.starts_with(&top.store.dir) || top.work.iter().any(|work| store.dir.starts_with(work));
        is_inside && !is_linked(store) && self.members.iter().all(|member| member.store.dir != store.dir)
    }

    fn add(&mut self, member: Member) -> Result<()> {
        self.members.push(member.clone());
        let Some(commit) = &member.commit else { return Ok(()) };
        let tree = member.store.text(&["ls-tree", "-r", "-z", commit])?;
        let links = tree.split('\0').filter_map(|row| row.strip_prefix("160000 commit ")?.split_once('\t'));
        for (id, path) in
            links.filter(|(_, path)| Path::new(path).components().all(|part| matches!(part, Component::Normal(_))))
        {
            let whole = [member.path.as_str(), path].join("/").trim_start_matches('/').to_owned();
            let work = member.work.as_ref().map(|work| work.join(path)).filter(|work| work.join(".git").exists());
            let unused = || {
                let names =
                    member.store.text(&["config", "-z", "--list", "--blob", &format!("{commit}:.gitmodules")]).ok()?;
                let name = names
                    .split('\0')
                    .find_map(|row| row.strip_prefix("submodule.")?.strip_suffix(&format!(".path\n{path}")))?;
                Store::of(&member.store.dir.join("modules").join(name))
            };
            match work.as_deref().map_or_else(unused, Store::of).filter(|store| self.owns(store)) {
                None => self.notes.push(format!("The submodule `{whole}` has no store here, and stays empty.")),
                Some(store) if store.commit(id).is_none() => {
                    return Err(Error::new(
                        format!("the submodule `{whole}` lacks its commit {id}"),
                        "run `git fetch` in it",
                    ));
                }
                Some(store) => self.add(Member::new(whole, store, work, Some(id.into()), Some(Channel::Submodule)))?,
            }
        }
        Ok(())
    }

    fn add_nested(&mut self, root: &Path) -> Result<()> {
        let top = self.members[0].clone();
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            let items = fs::read_dir(&folder).map_err(Error::io(format!("`{}` cannot be read", folder.display())))?;
            let items: Vec<fs::DirEntry> = items.flatten().collect();
            let has = |name: &str| items.iter().any(|item| item.file_name() == name);
            let is_bare = !has(".git") && has("HEAD") && Store::of(&folder).is_some();
            let path = folder.strip_prefix(root).unwrap_or(&folder).to_string_lossy().replace('\\', "/");
            let is_tracked = || {
                top.commit
                    .iter()
                    .any(|commit| top.store.text(&["cat-file", "-e", &format!("{commit}:{path}/HEAD")]).is_ok())
            };
            if (has(".git") || is_bare && !is_tracked())
                && self.members.iter().all(|member| member.work.as_ref() != Some(&folder))
            {
                match Store::of(&folder).filter(|store| self.owns(store)) {
                    Some(store) => {
                        // A copy of the project itself is sealed where the project is.
                        let commit = top
                            .commit
                            .as_ref()
                            .and_then(|commit| store.commit(commit))
                            .or_else(|| store.commit("HEAD"));
                        let work = (!is_bare).then(|| folder.clone());
                        self.add(Member::new(path, store, work, commit, Some(Channel::NestedRepository)))?;
                    }
                    // Some tools leave an empty `.git` in their caches, to stop git's search.
                    None if folder.join(".git").is_dir() && Store::of(&folder).is_none() => {}
                    None if folder.join(".git").metadata().is_ok_and(|about| about.len() == 0) => {}
                    None => self.checkouts.push(folder.clone()),
                }
            }
            for item in items.iter().filter(|item| !is_bare && item.file_name() != ".git") {
                match item.file_type() {
                    Ok(kind) if kind.is_dir() => folders.push(item.path()),
                    Ok(kind)
                        if kind.is_file()
                            && (folder == root || item.file_name().to_string_lossy().contains("bundle")) =>
                    {
                        self.bundles.push(item.path());
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// What lies under a `modules` folder and is no member's store.
    pub fn orphans(&self) -> Vec<PathBuf> {
        let inside = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|item| item.path());
        let mut pending: Vec<PathBuf> =
            self.members.iter().flat_map(|member| inside(member.store.dir.join("modules"))).collect();
        let mut orphans = Vec::new();
        while let Some(path) = pending.pop() {
            match self.members.iter().map(|member| &member.store.dir).filter(|dir| dir.starts_with(&path)).min() {
                Some(dir) if *dir == path => {}
                Some(_) => pending.extend(inside(path)),
                None => orphans.push(path),
            }
        }
        orphans
    }

    /// History that lies in the work tree as plain files. Sealing leaves these to their owner.
    pub fn strays(&self, kept: &[Kept]) -> Vec<(PathBuf, Leak)> {
        let checkouts = self.checkouts.iter().map(|folder| {
            (
                folder.clone(),
                Channel::Worktree.leak(format!("`{}` is a checkout from another store; delete it", folder.display())),
            )
        });
        let top = &self.members[0];
        let is_tracked = |path: &Path| {
            let name =
                top.work.as_ref().and_then(|work| path.strip_prefix(work).ok()).unwrap_or(path).to_string_lossy();
            let stored =
                top.commit.as_ref().and_then(|commit| top.store.text(&["rev-parse", &format!("{commit}:{name}")]).ok());
            stored.is_some() && stored == top.store.text(&["hash-object", "--no-filters", &path.to_string_lossy()]).ok()
        };
        let bundles = self
            .bundles
            .iter()
            .filter_map(|path| Some((path.clone(), super::files::bundle(path, kept).filter(|_| !is_tracked(path))?)));
        checkouts.chain(bundles).collect()
    }
}
