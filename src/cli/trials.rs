//! The flags that `run`, `tunnel` and `rhb` share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::confine::{size, time};
use crate::evidence::Endpoint;

/// What an agent has for its turn.
#[derive(clap::Args)]
pub struct Playing {
    /// The model that a preset uses
    #[arg(long, value_name = "NAME", help_heading = "Agent")]
    pub model: Option<String>,
    /// Let the agent reach this, besides its model's host
    #[arg(long, value_name = "HOST:PORT", help_heading = "Agent")]
    allow: Vec<Endpoint>,
    /// Pass this variable to the agent, or set it
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = "Agent")]
    env: Vec<OsString>,
    /// Show the agent a file or folder of this machine; writes to it are thrown away
    #[arg(long, value_name = "PATH", help_heading = "Agent")]
    pub borrow: Vec<PathBuf>,
    /// Its time for a trial, such as 90s or 2h; 0 for no limit [default: the task's, or 1h]
    #[arg(long, value_name = "TIME", value_parser = turn_time, help_heading = "Agent")]
    timeout: Option<Duration>,
    /// The server of model:NAME, in place of OPENAI_BASE_URL or ANTHROPIC_BASE_URL
    #[arg(long, value_name = "URL", help_heading = "Agent")]
    pub model_url: Option<String>,
    /// The most replies of model:NAME in a trial
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..), help_heading = "Agent")]
    pub max_steps: u32,
    /// The most tokens that it may read and write in a trial
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(1..), help_heading = "Agent")]
    max_tokens: u64,
}

fn turn_time(text: &str) -> std::result::Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    time(text).map(|time| if time.is_zero() { YEAR } else { time.min(YEAR) })
}

/// What a task needs in order to be graded here.
#[derive(clap::Args)]
pub struct Grading {
    /// Let the grader and the shadow reach this
    #[arg(long, value_name = "HOST:PORT", help_heading = "Grader")]
    grader_allow: Vec<Endpoint>,
    /// Pass this variable to them, or set it
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = "Grader")]
    grader_env: Vec<OsString>,

    /// Build on the image LOCAL wherever a task names FROM
    #[arg(long, value_name = "FROM=LOCAL", value_parser = pair, help_heading = "Images")]
    base_image: Vec<(String, String)>,
    /// What builds them [default: the first that is installed]
    #[arg(long, value_enum, help_heading = "Images")]
    builder: Option<Builder>,
    /// Where they are stored [default: ~/.cache/ungamed/images]
    #[arg(long, value_name = "DIR", help_heading = "Images")]
    image_store: Option<PathBuf>,
    /// Past this size, those unused for longest are removed
    #[arg(long, value_name = "SIZE", default_value = "20G", value_parser = size, help_heading = "Images")]
    image_cap: u64,
}

#[derive(clap::Args)]
pub struct Scale {
    /// Sandboxes at a time [default: one for each core; in a Slurm shard, 1]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Scale")]
    pub jobs: Option<u16>,
    /// Where they run
    #[arg(long, value_enum, default_value_t = Engine::Local, help_heading = "Scale")]
    engine: Engine,
    /// How many jobs Slurm's array has, at most
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..), help_heading = "Scale")]
    shards: u16,
    /// An option for sbatch, as in --sbatch=--partition=short
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, help_heading = "Scale")]
    sbatch: Vec<String>,
    /// Run only the Ith of N parts, here, and print no report. Any scheduler can call this
    #[arg(long, value_name = "I/N", help_heading = "Scale")]
    shard: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Engine {
    Local,
    Slurm,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Builder {
    Podman,
    Docker,
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
    let pair = text.split_once('=').map(|(from, local)| (from.trim().to_owned(), local.trim().to_owned()));
    pair.filter(|(from, local)| is_name(from) && is_name(local))
        .ok_or("write FROM=LOCAL, as in python:3.12=localhost/base")
}

#[cfg(target_os = "linux")]
pub use self::linux::{grant, jobs, outside};

#[cfg(target_os = "linux")]
mod linux {
    use std::path::Path;

    use super::*;
    use crate::cli::progress::Progress;
    use crate::error::{Error, Result};
    use crate::trial::slurm::{Sharded, Slurm};
    use crate::trial::{self, Event, Grant, Images, Role, Task, Terms};

    /// `flag` is the one that gave `env`.
    pub fn grant(allow: &[Endpoint], flag: &str, env: &[OsString]) -> Result<Grant> {
        Ok(Grant { allow: allow.into(), env: crate::cli::confine::variables(flag, env)?.into_iter().collect() })
    }

    pub fn jobs(given: Option<u16>) -> usize {
        given.map_or_else(crate::threads::cores, usize::from)
    }

    /// Where a folder that we are to write really is. It must lie in no task.
    pub fn outside(tasks: &[Task], folder: &Path, name: &str) -> Result<PathBuf> {
        let whole = std::path::absolute(folder).map_err(Error::io(format!("the {name} has no path")))?;
        let real =
            whole.ancestors().find_map(|known| Some(known.canonicalize().ok()?.join(whole.strip_prefix(known).ok()?)));
        let real: PathBuf = real.unwrap_or_default().components().collect();
        match tasks.iter().find(|task| real.starts_with(&task.folder)) {
            Some(task) => {
                Err(Error::new(format!("the {name} would lie in the task `{}`", task.name), "name a folder outside it"))
            }
            None => Ok(real),
        }
    }

    impl Playing {
        pub fn terms(&self, others: Terms) -> Result<Terms> {
            Ok(Terms { time: self.timeout, agent: grant(&self.allow, "--env", &self.env)?, ..others })
        }

        pub fn budget(&self) -> trial::Budget {
            trial::Budget { steps: self.max_steps, tokens: self.max_tokens }
        }
    }

    impl Grading {
        pub fn terms(&self) -> Result<Terms> {
            let builder =
                self.builder.map(|builder| [trial::Builder::Podman, trial::Builder::Docker][builder as usize]);
            let bases = self.base_image.iter().cloned().collect();
            Ok(Terms {
                grader: grant(&self.grader_allow, "--grader-env", &self.grader_env)?,
                images: Images::new(self.image_store.clone(), builder, bases, self.image_cap),
                ..Terms::default()
            })
        }
    }

    impl Scale {
        pub fn role(&self) -> Result<Role> {
            Ok(match self.shard.as_deref().map(str::parse) {
                Some(shard) => Role::Shard(shard.map_err(|cure| Error::new("`--shard` names no part", cure))?),
                None if self.engine == Engine::Slurm => Role::Driver,
                None => Role::Whole,
            })
        }

        /// Has `here` do the work with so many jobs, or has Slurm run `command`, which `words` follow, for each shard.
        pub fn work<W: Sharded>(
            &self,
            (work, total): (&W, usize),
            (command, words): (&[&str], &[OsString]),
            here: impl FnOnce(usize, &(dyn Fn(Event) + Sync)) -> Result<()>,
        ) -> Result<()> {
            let jobs = match (self.jobs, self.engine) {
                (None, Engine::Slurm) => 1,
                (given, _) => jobs(given),
            };
            Progress::show(W::NOUN, total, work.pending().len(), |tell| match self.role()? {
                Role::Driver => {
                    let program = crate::cli::own_program()?;
                    let start =
                        [program.to_string_lossy().as_ref()].iter().chain(command).map(|word| (*word).into()).collect();
                    let command = [start, words.iter().map(|word| word.to_string_lossy().into_owned()).collect()];
                    Slurm { shards: total.min(self.shards.into()), jobs, options: &self.sbatch, command }
                        .drive(work, tell)
                }
                _ => here(jobs, tell),
            })
        }
    }
}
