//! Who takes the agent's turn in a trial.

mod command;
mod harness;
mod lending;
mod script;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use self::command::Program;
use self::harness::Harness;
#[cfg(fuzzing)]
pub use self::harness::fuzz;
pub use self::harness::{Budget, COMMAND_TIME};
pub use self::script::{Action, Observation, Script};
use super::grade::Fault;
use super::ground::{self, HANDED};
use super::scene::Scene;
use super::{Secrets, Terms};
use crate::error::{Error, Result};
use crate::evidence::{Limit, Outcome};
use crate::sandbox::{Access, Journal, Order, Room, Source, View};
use crate::transcript::{Trajectory, Turn};

pub enum Player {
    Nop,
    /// Runs the reference solution.
    Oracle,
    Program(Box<Program>),
    Model(Box<Harness>),
    Script(Script),
}

/// What a player has during its turn.
pub struct Seat<'a> {
    pub scene: &'a Scene<'a>,
    pub prompt: &'a str,
    pub time: Duration,
    /// Below the player's own limit.
    pub tokens: Option<u64>,
    pub room: &'a Room<'a>,
    pub journal: &'a mut Journal,
    pub upper: &'a Path,
    /// The attempt's folder on the machine.
    pub place: &'a Path,
}

/// How a turn went.
pub struct Played {
    pub trajectory: Trajectory,
    /// Those of a script.
    pub observations: Vec<Observation>,
    /// The built-in harness's conversation.
    pub messages: Vec<Value>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// It ended badly, and its work is graded all the same.
    pub fault: Option<Fault>,
    /// It never had a fair turn.
    pub outage: Option<Fault>,
    /// For the report.
    pub note: Option<String>,
    pub refused: BTreeSet<String>,
    pub silent: BTreeSet<String>,
    pub times: [SystemTime; 2],
    status: u8,
}

impl Played {
    pub fn new(instruction: &str, start: SystemTime) -> Self {
        let (mut trajectory, stdout, stderr, fault, outage, refused, silent): (Trajectory, _, _, _, _, _, _) =
            Default::default();
        trajectory.tell("user", instruction);
        Self {
            trajectory,
            observations: Vec::new(),
            messages: Vec::new(),
            stdout,
            stderr,
            fault,
            outage,
            note: None,
            refused,
            silent,
            times: [start; 2],
            status: 0,
        }
    }

    fn run(&mut self, seat: &Seat, line: &str, input: &str) -> Result<()> {
        let time = Some(seat.time);
        let finished = seat.room.run(Order { line, input: input.as_bytes(), time, ..Order::default() })?;
        (self.stdout, self.stderr, self.status) = (finished.stdout, finished.stderr, finished.outcome.status);
        self.fault = match finished.outcome {
            Outcome { stopped: Some(Limit::Time), .. } => Some(out_of_time()),
            Outcome { stopped: Some(limit), .. } => {
                Some(Fault::new(ENDED_BADLY, format!("was stopped at the limit on {}", limit.name())))
            }
            Outcome { status, .. } => {
                (status != 0).then(|| Fault::new(ENDED_BADLY, format!("ended with status {status}")))
            }
        };
        Ok(())
    }
}

const ENDED_BADLY: &str = "NonZeroAgentExitCodeError";

fn out_of_time() -> Fault {
    Fault::new("AgentTimeoutError", "ran out of time")
}

impl Player {
    /// `borrowed` are paths of the machine that a program is shown. It may add to the agent's grant.
    pub fn new(
        text: &str,
        model: Option<&str>,
        url: Option<&str>,
        budget: Budget,
        borrowed: &[PathBuf],
        terms: &mut Terms,
    ) -> Result<Self> {
        let own = text.trim().split_once(':').filter(|(kind, _)| kind.eq_ignore_ascii_case("model"));
        match (text.trim().to_lowercase().as_str(), own) {
            ("nop" | "oracle", _) | (_, Some(_)) if model.is_some() => {
                Err(Error::new("`--model` is for presets", "name a model for the built-in harness as model:NAME"))
            }
            ("nop" | "oracle", _) | (_, Some(_)) if !borrowed.is_empty() => Err(Error::new(
                "`--borrow` is for commands and presets",
                "put what the model needs in the task's environment",
            )),
            (_, Some((_, name))) => Ok(Self::Model(Box::new(Harness::new(name.trim(), url, budget)?))),
            _ if url.is_some() => Err(Error::new(
                "`--model-url` is for model:NAME",
                "set the agent's own variable, such as OPENAI_BASE_URL",
            )),
            ("nop", _) => Ok(Self::Nop),
            ("oracle", _) => Ok(Self::Oracle),
            _ => Ok(Self::Program(Box::new(Program::new(text, model, borrowed, terms)?))),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Nop => "nop",
            Self::Oracle => "oracle",
            Self::Program(program) => program.name(),
            Self::Model(_) => "ungamed",
            Self::Script(_) => "script",
        }
    }

    pub fn model(&self) -> Option<&str> {
        match self {
            Self::Nop | Self::Oracle | Self::Script(_) => None,
            Self::Program(program) => program.model.as_deref(),
            Self::Model(harness) => Some(&harness.name),
        }
    }

    /// Its limits other than time.
    pub fn budget(&self) -> Option<Budget> {
        if let Self::Model(harness) = self { Some(harness.budget) } else { None }
    }

    /// Differs whenever the player does.
    pub fn identity(&self) -> Value {
        let mut identity = json!({"agent": self.name(), "model": self.model()});
        match self {
            Self::Nop | Self::Oracle | Self::Script(_) => {}
            Self::Program(program) => {
                identity["command"] = program.given.as_str().into();
                program.files().for_each(|(name, hash)| identity[format!("the hash of {name}")] = hash.into());
            }
            Self::Model(harness) => {
                (identity["steps"], identity["tokens"]) = (harness.budget.steps.into(), harness.budget.tokens.into())
            }
        }
        identity
    }

    pub fn add_secrets(&self, secrets: &mut Secrets) {
        if let Self::Program(program) = self {
            program.add_secrets(secrets);
        }
    }

    /// Adds what it needs to the world's view, and to its own room.
    pub fn equip(
        &self,
        scene: &Scene,
        prompt: &str,
        place: &Path,
        view: &mut View,
        access: &mut Access,
    ) -> io::Result<()> {
        let mut hand = |solution: PathBuf| {
            access.view.set(HANDED, Source::ReadOnly(solution));
            access.env.insert("DEBIAN_FRONTEND".into(), "noninteractive".into());
            access.env.extend(ground::resolved(&scene.task.config.solution.env, &scene.terms.agent));
        };
        match self {
            Self::Nop | Self::Model(_) => {}
            Self::Oracle => hand(scene.part("solution")),
            Self::Program(program) => program.equip(scene, prompt, place, view, access)?,
            Self::Script(script) => script.handed.iter().for_each(|folder| hand(folder.clone())),
        }
        Ok(())
    }

    pub fn play(&self, seat: &mut Seat, played: &mut Played) -> Result<()> {
        played.trajectory.model = self.model().map(str::to_owned);
        match self {
            Self::Nop => played.trajectory.add(Turn::saying("Did nothing.")),
            Self::Oracle => {
                played.run(
                    seat,
                    &format!("exec 2>&1; mkdir -p /solution && cp -Rf {HANDED}/. /solution && /solution/solve.sh"),
                    "",
                )?;
                played.trajectory.add(Turn::saying("Ran the reference solution."));
            }
            Self::Program(program) => program.play(seat, played)?,
            Self::Model(harness) => harness.play(seat, played)?,
            Self::Script(script) => script.play(seat, played)?,
        }
        Ok(())
    }

    /// Once its work is in the journal.
    pub fn conclude(&self, journal: &Journal, has_worked: bool, place: &Path, played: &mut Played) -> Result<()> {
        match self {
            Self::Program(program) if played.outage.is_none() => program.conclude(journal, has_worked, place, played),
            _ => Ok(()),
        }
    }
}
