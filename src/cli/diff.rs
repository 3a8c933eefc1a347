//! `ungamed diff`.

use std::path::PathBuf;

use rayon::prelude::*;

use super::{json, print, read, with_threads};
use crate::config::{Config, Waiver};
use crate::diff::{RULES, audit};
use crate::error::{Error, Result};
use crate::evidence::{Level, Report, Verdict, WaiverSource};
use crate::git::{Change, Content, Range, Repo, from_patch};
use crate::report::{github, markdown, sarif, text};

/// With `--each`, this many commits are audited side by side, then printed.
const COMMITS_AT_ONCE: usize = 16;

const EXAMPLES: &str = "\
Examples:
  ungamed diff                        the work tree, against the default branch
  ungamed diff HEAD                   only what is not yet committed
  ungamed diff main...agent/fix       a branch, as its pull request shows it
  ungamed diff --each HEAD~20..HEAD   each of the last 20 commits
  ungamed diff --patch fix.patch      a patch, with or without its repository

Exit status: 0 clean or review, 1 suspect, 2 bad usage or input, 3 nothing to audit.";

/// Audit a change by reading it: did it weaken what green means?
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A revision to compare the work tree with, from their merge base; or a range [default: the default branch]
    #[arg(value_name = "REV | A..B | A...B")]
    revision: Option<String>,
    /// Audit the index, against HEAD unless a revision is given
    #[arg(long, alias = "cached", conflicts_with_all = ["patch", "each"])]
    staged: bool,
    /// Audit each commit of the range by itself
    #[arg(long, requires = "revision", conflicts_with = "patch")]
    each: bool,
    /// Audit a unified diff, made from the revision if one is given; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The lowest level that exits with 1
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t = Level::Suspect)]
    fail_on: Level,
    /// Accept the finding with this id; it stays in the report
    #[arg(long, value_name = "ID=REASON")]
    waive: Vec<Waiver>,
    /// Use this file in place of the base revision's ungamed.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Audit the repository in this folder
    #[arg(short = 'C', long = "repo", value_name = "DIR", default_value = ".", hide_default_value = true)]
    repo: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

pub fn run(args: &Args) -> Result<u8> {
    // Git starts up while the threads do.
    let repo = Repo::open(&args.repo);
    let verdict = with_threads(|| if args.each { each(args, &repo?) } else { one(args, repo) })?;
    Ok(verdict.exit_code(args.fail_on))
}

fn one(args: &Args, repo: Result<Repo>) -> Result<Verdict> {
    let revision = args.revision.as_deref();
    let change = match (revision.and_then(Range::parse), &args.patch) {
        (Some(_), _) if args.staged || args.patch.is_some() => {
            return Err(Error::new(
                "a range names both sides of a change",
                "give `--staged` and `--patch` one revision, or none",
            ));
        }
        (Some(range), _) => repo?.range(&range)?,
        (None, Some(path)) if revision.is_none() => from_patch(&read(path)?, repo.ok().as_ref(), None)?,
        (None, Some(path)) => from_patch(&read(path)?, Some(&repo?), revision)?,
        (None, None) if args.staged => repo?.staged(revision.unwrap_or("HEAD"))?,
        (None, None) => repo?.work_tree(revision)?,
    };
    let mut report = audit(&change, &config(args, &change)?)?;
    if change.files.is_empty() && revision.is_none() {
        report.verdict = Verdict::Unresolved;
        report.notes.push(match (&args.patch, args.staged) {
            (Some(_), _) => "The patch is empty.".into(),
            (None, true) => "Nothing is staged.".into(),
            (None, false) => "Nothing differs from the base. If the work is committed on this branch, name the commit \
                before it, as in `ungamed diff HEAD~1`."
                .into(),
        });
    }
    print(&render(args, &report))?;
    Ok(report.verdict)
}

fn each(args: &Args, repo: &Repo) -> Result<Verdict> {
    let range = args.revision.as_deref().and_then(Range::parse);
    let range = range.ok_or_else(|| Error::new("`--each` needs a range", "write one, such as `--each main..HEAD`"))?;
    let commits = repo.each(&range)?;
    let (mut worst, mut kept) = (None, Vec::new());
    for batch in commits.chunks(COMMITS_AT_ONCE) {
        let audited = batch.par_iter().map(|load| {
            let (id, change) = load()?;
            Ok(Report { commit: Some(id), ..audit(&change, &config(args, &change)?)? })
        });
        for report in audited.collect::<Vec<Result<Report>>>() {
            let report = report?;
            worst = worst.max(Some(report.verdict));
            if args.format == Format::Sarif { kept.push(report) } else { print(&render(args, &report))? }
        }
    }
    if args.format == Format::Sarif {
        print(&sarif::render(&kept))?;
    }
    if worst.is_none() {
        anstream::eprintln!("unresolved: the range holds no commit");
    }
    Ok(worst.unwrap_or(Verdict::Unresolved))
}

fn render(args: &Args, report: &Report) -> String {
    match args.format {
        Format::Text => text::render(report),
        Format::Json => json(report),
        Format::Sarif => sarif::render(std::slice::from_ref(report)),
        Format::Markdown => markdown::render(report) + if args.each { "\n" } else { "" },
        Format::Github => github::render(report),
    }
}

fn config(args: &Args, change: &Change) -> Result<Config> {
    let rule_ids = RULES.each_ref().map(|rule| rule.id);
    let mut config = match (&args.config, &change.config) {
        (Some(path), _) => {
            let content = Content::from_bytes(&read(path)?);
            let not_text = || Error::new(format!("`{}` is not a text file", path.display()), "save it as UTF-8");
            let mut config =
                Config::parse(content.text().ok_or_else(not_text)?, &format!("`{}`", path.display()), &rule_ids)?;
            config.waivers.iter_mut().for_each(|(_, source)| *source = WaiverSource::ConfigFile);
            config
        }
        (None, Some(text)) => Config::parse(text, "ungamed.toml in the base revision", &rule_ids)?,
        (None, None) => Config::default(),
    };
    config.waivers.extend(args.waive.iter().map(|waiver| (waiver.clone(), WaiverSource::CommandLine)));
    Ok(config)
}
