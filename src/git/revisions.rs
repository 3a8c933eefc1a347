//! Resolves revisions and ranges, and builds the changes between commits.

use std::sync::Arc;

use super::change::{Change, Content, FileChange};
use super::renames::pair_renames;
use super::repo::Repo;
use super::tree::StoredBase;
use crate::config;
use crate::error::{Error, Result};

const DEEPEN: &str = "run `git fetch --unshallow`, or fetch the base branch with its history; \
                      in GitHub Actions, check out with `fetch-depth: 0`";

/// `A..B` or `A...B`. An empty end means `HEAD`, as it does to git.
pub struct Range<'a> {
    from: &'a str,
    to: &'a str,
    from_merge_base: bool,
}

impl<'a> Range<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (from, rest) = text.split_once("..")?;
        let to = rest.strip_prefix('.');
        let end = |name: &'a str| if name.is_empty() { "HEAD" } else { name };
        Some(Self { from: end(from), to: end(to.unwrap_or(rest)), from_merge_base: to.is_some() })
    }
}

/// A commit, or the empty tree where `id` and `tree` are absent.
#[derive(Clone, Default)]
pub struct Revision {
    pub id: Option<String>,
    pub tree: Option<String>,
    /// How it was chosen, in words.
    pub name: String,
    parents: Vec<String>,
}

impl Repo {
    pub(super) fn find_commit(&self, name: &str) -> Result<Option<Revision>> {
        let Some(object) = self.objects().find(&format!("{name}^{{commit}}"))? else { return Ok(None) };
        let bytes = object.bytes.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let header = |key| text.lines().take_while(|line| !line.is_empty()).filter_map(move |l| l.strip_prefix(key));
        Ok(Some(Revision {
            id: Some(object.id),
            tree: header("tree ").next().map(str::to_owned),
            parents: header("parent ").map(str::to_owned).collect(),
            name: name.to_owned(),
        }))
    }

    pub(super) fn commit(&self, name: &str) -> Result<Revision> {
        if let Some(commit) = self.find_commit(name)? {
            return Ok(commit);
        }
        // `git diff` also takes a tree, and people name the empty one to see a first commit.
        if let Some(tree) = self.objects().find(&format!("{name}^{{tree}}"))? {
            return Ok(Revision { tree: Some(tree.id.clone()), id: Some(tree.id), name: name.into(), parents: vec![] });
        }
        Err(if self.is_shallow() {
            Error::new(format!("unknown revision `{name}`: this clone is shallow and may lack it"), DEEPEN)
        } else {
            Error::new(
                format!("unknown revision `{name}`"),
                "check the spelling with `git branch --all`, or `git fetch` it; give a patch file with `--patch`",
            )
        })
    }

    fn merge_base(&self, one: Revision, other: &Revision) -> Result<Revision> {
        let (Some(a), Some(b)) = (&one.id, &other.id) else { return Ok(one) };
        if a == b || other.parents.contains(a) {
            return Ok(one);
        }
        match self.line(&["merge-base", a, b]) {
            Ok(id) => Ok(Revision { name: format!("merge base with {}", one.name), ..self.commit(&id)? }),
            Err(_) if self.is_shallow() => Err(Error::new(
                format!("this clone is shallow and lacks the merge base of `{}` and `{}`", one.name, other.name),
                DEEPEN,
            )),
            Err(_) => Err(Error::new(
                format!("`{}` and `{}` share no history", one.name, other.name),
                format!("compare them directly, with `{}..{}`", one.name, other.name),
            )),
        }
    }

    /// The remote's default branch if there is one, else the local one.
    fn default_branch(&self) -> Result<Option<Revision>> {
        const USUAL: [&str; 5] = ["HEAD", "main", "master", "trunk", "develop"];
        let refs = self.line(&["for-each-ref", "--format=%(refname) %(symref)", "refs/remotes", "refs/heads"])?;
        let ranked = refs.lines().filter_map(|line| {
            let (name, target) = line.split_once(' ')?;
            let (place, branch) = match name.strip_prefix("refs/remotes/") {
                Some(rest) => rest.split_once('/').map(|(remote, b)| (u8::from(remote != "origin"), b))?,
                None => (2, name.strip_prefix("refs/heads/")?),
            };
            Some((
                place,
                USUAL.iter().position(|usual| *usual == branch)?,
                if target.is_empty() { name } else { target },
            ))
        });
        let Some((.., name)) = ranked.min() else { return Ok(None) };
        let short = name.splitn(3, '/').last().unwrap_or(name).to_owned();
        Ok(Some(Revision { name: short, ..self.commit(name)? }))
    }

    /// The base of uncommitted work: the merge base of `HEAD` with `rev`, or with the default branch.
    pub(super) fn base_of_head(&self, rev: Option<&str>, notes: &mut Vec<String>) -> Result<Revision> {
        let head = self.find_commit("HEAD")?;
        let other = match rev {
            Some("HEAD") => head.clone(),
            Some(rev) => Some(self.commit(rev)?),
            None => self.default_branch()?,
        };
        match (other, head) {
            (Some(other), Some(head)) => self.merge_base(other, &head),
            (Some(other), None) => Ok(other),
            (None, Some(_)) if self.is_shallow() => {
                Err(Error::new("this clone is shallow and lacks the default branch", DEEPEN))
            }
            (None, Some(head)) => {
                notes.push("No default branch was found, so committed work was not audited. Name its base.".into());
                Ok(head)
            }
            (None, None) => Ok(Revision { name: "no commits yet".into(), ..Revision::default() }),
        }
    }

    pub(super) fn config_at(&self, base: &Revision) -> Result<Option<Arc<str>>> {
        let Some(tree) = &base.tree else { return Ok(None) };
        let Some(blob) = self.objects().find(&format!("{tree}:{}", config::FILE_NAME))? else { return Ok(None) };
        let text = blob.bytes.and_then(|bytes| Content::from_bytes(&bytes).text().cloned());
        let unreadable = || Error::new("ungamed.toml in the base is not a text file", "pass one with `--config FILE`");
        text.map(Some).ok_or_else(unreadable)
    }

    pub(super) fn change(&self, base: Revision, files: Vec<FileChange>, notes: Vec<String>) -> Result<Change> {
        Ok(Change {
            config: self.config_at(&base)?,
            files: pair_renames(files),
            base: Some(Box::new(StoredBase::new(self, base.tree))),
            base_id: base.id.unwrap_or_else(|| "empty tree".into()),
            base_name: base.name,
            notes,
        })
    }

    pub(super) fn ends(&self, range: &Range) -> Result<(Revision, Revision)> {
        let (from, to) = (self.commit(range.from)?, self.commit(range.to)?);
        Ok((if range.from_merge_base { self.merge_base(from, &to)? } else { from }, to))
    }

    pub fn range(&self, range: &Range) -> Result<Change> {
        let (from, to) = self.ends(range)?;
        let files = self.load(self.compare(from.tree.as_deref(), to.tree.as_deref())?)?;
        self.change(from, files, Vec::new())
    }

    /// Each commit of the range, oldest first, against its first parent. A merge is audited for the files that differ
    /// from every parent. The config is the range's base's throughout, so that one commit cannot waive the next.
    pub fn each(&self, range: &Range) -> Result<Vec<impl Fn() -> Result<(String, Change)> + use<>>> {
        let (from, to) = self.ends(range)?;
        let config = self.config_at(&from)?;
        let span = format!("{}..{}", from.id.unwrap_or_default(), to.id.unwrap_or_default());
        let ids = self.line(&["rev-list", "--reverse", "--topo-order", &span, "--"])?;
        let loader = |id: &str| {
            let (repo, id, config) = (self.clone(), id.to_owned(), config.clone());
            move || Ok((id.clone(), Change { config: config.clone(), ..repo.one_commit(&id)? }))
        };
        Ok(ids.lines().map(loader).collect())
    }

    fn one_commit(&self, id: &str) -> Result<Change> {
        let commit = self.commit(id)?;
        let mut parents = commit.parents.iter().map(|parent| self.commit(parent));
        let base = Revision { name: "its parent".into(), ..parents.next().transpose()?.unwrap_or_default() };
        let mut differences = self.compare(base.tree.as_deref(), commit.tree.as_deref())?;
        for parent in parents {
            let others = self.compare(parent?.tree.as_deref(), commit.tree.as_deref())?;
            let others: std::collections::HashSet<String> = others.into_iter().map(|(path, ..)| path).collect();
            differences.retain(|(path, ..)| others.contains(path));
        }
        self.change(base, self.load(differences)?, Vec::new())
    }
}
