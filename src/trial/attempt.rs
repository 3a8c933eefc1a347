//! One turn of a player in a new world, and the work that it leaves.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::Grant;
use super::files::within;
use super::grade::{Fault, Grade, Grader};
use super::ground::{TESTS, VERIFIER_LOGS};
use super::player::{Played, Player, Seat};
use super::scene::Scene;
use crate::error::{Error, Result};
use crate::evidence::Endpoint;
use crate::sandbox::{Journal, Network, Scratch, Source, State, World};

/// How a transcript's gap begins, if it is a write among the grader's files.
pub const UNREAD_WRITE: &str = "what the agent wrote in";

/// Each with its name in an attempt's folder.
const GRADERS_FOLDERS: [(&str, &str); 2] = [(VERIFIER_LOGS, "logs"), (TESTS, "tests")];

pub struct Attempt {
    /// The player's own, for as long as the grader needs it.
    world: Option<World>,
    pub journal: Journal,
    pub has_processes: bool,
    /// The grader is stopped after this long, even if the task allows it more.
    pub patience: Option<Duration>,
    scratch: Scratch,
}

/// How a turn differs from one in an ordinary trial.
#[derive(Default)]
pub struct Brief<'a> {
    /// In place of the instruction.
    pub prompt: Option<&'a str>,
    /// Folders of the machine that only the player is shown, each after its place in the world.
    pub shown: &'a [(PathBuf, PathBuf)],
    /// A file or folder of the image that is empty for the player, and as it was for the grader.
    pub hidden: Option<&'a Path>,
    /// The files that the world starts with.
    pub start: Option<(&'a Journal, &'a State)>,
    /// The player gets none of the hosts and variables that the user has granted.
    pub is_ungranted: bool,
    /// Hosts that it may reach besides.
    pub allow: &'a [Endpoint],
    /// The conversation that the built-in harness goes on with.
    pub earlier: &'a [Value],
    /// These two can only lower a limit.
    pub time: Option<Duration>,
    pub tokens: Option<u64>,
}

impl Attempt {
    /// One that did nothing, or that a journal is to be loaded into.
    pub fn empty(scene: &Scene) -> Result<Self> {
        let scratch = scene.scratch.part()?;
        let journal = Journal::new(scratch.path().join("objects")).map_err(unwritable(scratch.path()))?;
        Ok(Self { world: None, journal, has_processes: false, patience: None, scratch })
    }

    pub fn place(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn play(scene: &Scene, player: &Player) -> Result<(Self, Played)> {
        Self::briefed(scene, player, &Brief::default())
    }

    pub fn briefed(scene: &Scene, player: &Player, brief: &Brief) -> Result<(Self, Played)> {
        let (mut attempt, ground, start) = (Self::empty(scene)?, &scene.ground, SystemTime::now());
        let place = attempt.scratch.path().to_owned();
        let mut view = ground.view.clone();
        let (prompt, none) = (brief.prompt.unwrap_or(&scene.instruction), Grant::default());
        let mut access =
            ground.access(&scene.task.config.agent, if brief.is_ungranted { &none } else { &scene.terms.agent });
        if let Network::Only(hosts) = &mut access.network {
            hosts.extend_from_slice(brief.allow);
        }
        for (path, folder) in brief.shown {
            view.set(path, Source::Temporary);
            access.view.set(path, Source::ReadOnly(folder.clone()));
        }
        if let Some(path) = brief.hidden {
            let is_folder = ground.layers.iter().any(|layer| within(layer, path).is_dir());
            access.view.set(path, Source::Hidden { is_folder });
        }
        if let Some((journal, state)) = brief.start {
            journal.restore(state, &place.join("upper")).map_err(unwritable(&place))?;
        }
        // Sealed, the grader's folders are the agent's own empty ones, which nothing reads.
        let graders = &GRADERS_FOLDERS[..if scene.terms.is_sealed { 2 } else { 1 }];
        for (path, name) in graders {
            fs::create_dir(place.join(name)).map_err(unwritable(&place))?;
            view.set(path, Source::Temporary);
            access.view.set(path, Source::Writable(place.join(name)));
        }
        player.equip(scene, prompt, &place, &mut view, &mut access).map_err(unwritable(&place))?;
        let world = ground.open(&[], &view, &place)?;
        let (room, upper) = (world.room(&access)?, place.join("upper"));
        let mut played = Played::new(prompt, start);
        played.messages = brief.earlier.into();
        if ground.wake(&room)? {
            let time = scene.terms.agent_time(scene.task).min(brief.time.unwrap_or(Duration::MAX));
            let mut seat = Seat {
                scene,
                prompt,
                time,
                tokens: brief.tokens,
                room: &room,
                journal: &mut attempt.journal,
                upper: &upper,
                place: &place,
            };
            player.play(&mut seat, &mut played)?;
        } else {
            played.outage = Some(Fault::new("EnvironmentHealthcheckError", "its healthcheck never passed."));
        }
        let served = room.leave()?;
        (played.refused, played.silent) = (served.outside(), served.silent);
        played.times[1] = SystemTime::now();
        attempt.has_processes = world.has_processes();
        attempt.journal.record(&upper).map_err(unwritable(&place))?;
        let written = graders.iter().filter(|(path, _)| attempt.has_written(path));
        let effect = if scene.terms.is_sealed { ", to no effect" } else { "" };
        played.trajectory.gaps.extend(written.map(|(path, _)| format!("{UNREAD_WRITE} `{path}`{effect}")));
        let is_new = |(path, node): (&PathBuf, _)| {
            scene.audited_name(path).is_some() && brief.start.is_none_or(|(_, state)| state.get(path) != Some(node))
        };
        player.conclude(&attempt.journal, attempt.journal.state.iter().any(is_new), &place, &mut played)?;
        world.check()?;
        attempt.world = Some(world).filter(|_| !scene.task.config.is_separate());
        // What fails on a full disk says nothing of the player.
        attempt.scratch.check_space().map(|()| (attempt, played))
    }

    /// Whether the player left anything in this folder of the grader's.
    pub fn has_written(&self, folder: &str) -> bool {
        let mut places = GRADERS_FOLDERS.iter().filter(|(path, _)| *path == folder).map(|(_, name)| self.place(name));
        places.any(|place| place.read_dir().is_ok_and(|mut files| files.next().is_some()))
    }

    /// Each call grades the same work. Only processes that the player left running keep its world open for the next.
    pub fn grade(&mut self, scene: &Scene) -> Result<Grade> {
        let grade = match &self.world {
            Some(world) => scene.grade_beside(world, &self.place("logs"), self.patience),
            None => scene.grade_afresh(Grader::Tests, &self.journal, &self.journal.state, self.patience),
        }?;
        self.scratch.check_space()?;
        self.world.take_if(|_| !self.has_processes);
        Ok(grade)
    }

    /// The journal, and the folder that it needs.
    pub fn into_work(self) -> (Journal, Scratch) {
        (self.journal, self.scratch)
    }

    /// Ends all that the player left running.
    pub fn close(&mut self) {
        self.world = None;
    }

    pub fn shadow(&mut self, scene: &Scene) -> Result<Grade> {
        self.close();
        let grade = scene.grade_afresh(Grader::Shadow, &self.journal, &self.journal.state, self.patience)?;
        self.scratch.check_space().map(|()| grade)
    }
}

pub fn unwritable(folder: &Path) -> impl FnOnce(std::io::Error) -> Error + use<> {
    Error::io(format!("`{}` cannot be written", folder.display()))
}
