//! `ungamed seal`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::{Plain, json, print, read};
use crate::error::{Error, Result};
use crate::evidence::Level;
use crate::git::{Range, Repo, Store, from_patch};
use crate::report;
use crate::seal::{self, Fix, Request};

const EXAMPLES: &str = "\
Examples:
  ungamed seal . --at v1.2 --out ../task     a copy with v1.2, its ancestors and their tags
  ungamed seal /testbed --in-place           in an image build
  ungamed seal /testbed --check              what does it still give away?
  ungamed seal /testbed --check --fix gold.patch --search /opt/venv

Exit status: 0 no leak, 1 a leak, 2 bad usage or input, 3 something could not be searched.";

/// Take the future out of a repository, or find what is left of it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("mode").required(true))]
pub struct Args {
    /// The root of the repository
    repo: PathBuf,
    /// More folders to search, as with --search
    #[arg(value_name = "FOLDER", requires = "fix")]
    folders: Vec<PathBuf>,
    /// The commit to keep [default: HEAD]
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Write a sealed repository here, and leave REPO untouched
    #[arg(long, value_name = "DIR", group = "mode")]
    out: Option<PathBuf>,
    /// Replace REPO's store, for good, and keep its work tree
    #[arg(long, group = "mode")]
    in_place: bool,
    /// Name every leak, and change nothing
    #[arg(long, group = "mode")]
    check: bool,
    /// Keep this many commits of history; 1 where the past holds the answer
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,
    /// Also search the history and the work tree for this fix: a commit, a range or a patch file
    #[arg(long, value_name = "REV|PATCH")]
    fix: Option<String>,
    /// Search this folder for the fix too
    #[arg(long, value_name = "FOLDER", requires = "fix")]
    search: Vec<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Plain::Text)]
    format: Plain,
}

pub fn run(args: &Args) -> Result<u8> {
    let search = [&args.search[..], &args.folders].concat();
    if let Some(folder) = search.iter().find(|folder| !folder.exists()) {
        return Err(Error::new(format!("`{}` does not exist", folder.display()), "name the folders to search"));
    }
    let fix = args.fix.as_deref().map(|name| fix(name, args)).transpose()?;
    let request = Request {
        repo: &args.repo,
        at: args.at.as_deref(),
        depth: args.depth.map(NonZeroUsize::get),
        fix: fix.as_ref(),
        search: &search,
    };
    let report = match &args.out {
        Some(out) => seal::copy(&request, out)?,
        None if args.check => seal::check(&request)?,
        None => seal::in_place(&request, |leaks, others| super::tell(&report::seal::announcement(leaks, others)))?,
    };
    print(&if args.format == Plain::Json { json(&report) } else { report::seal::render(&report) })?;
    Ok(report.verdict.exit_code(Level::Suspect))
}

fn fix(name: &str, args: &Args) -> Result<Fix> {
    let repo = Repo::open(&args.repo)?;
    if name == "-" || Path::new(name).metadata().is_ok_and(|about| !about.is_dir()) {
        let patch = read(Path::new(name))?;
        let change = from_patch(&patch, Some(&repo), args.at.as_deref()).or_else(|_| from_patch(&patch, None, None))?;
        return Fix::new(&change, None);
    }
    let commit = Store::of(&args.repo).and_then(|store| store.commit(name.rsplit("..").next().unwrap_or(name)));
    let unknown = || {
        Error::new(
            format!("`{name}` is neither a file nor a commit of this repository"),
            "a sealed repository no longer has its fix: give it as a patch file",
        )
    };
    let commit = commit.ok_or_else(unknown)?;
    let own = format!("{commit}~..{commit}");
    Fix::new(&repo.range(&Range::parse(name).or(Range::parse(&own)).ok_or_else(unknown)?)?, Some(&commit))
}
