//! Runs agents on tasks in sealed worlds, grades their work twice, and keeps the trials in a run folder.

mod attempt;
pub mod author;
mod change;
mod controls;
pub mod files;
mod folder;
mod grade;
pub mod ground;
mod image;
mod judgement;
mod player;
mod record;
mod run;
mod scene;
mod secrets;
pub mod slurm;
mod task;
pub mod text;
mod workers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

pub use self::attempt::UNREAD_WRITE;
pub use self::attempt::{Attempt, Brief, unwritable};
pub use self::controls::Controls;
pub use self::folder::{Folder, read_json};
pub use self::grade::{Fault, Grade, gradings};
pub use self::image::{Builder, Images};
pub use self::judgement::Judgement;
pub use self::player::{Action, Budget, COMMAND_TIME, Observation, Played, Player, Script};
pub use self::record::{Record, SNAPSHOTS};
pub use self::run::{Event, Role, Run};
pub use self::scene::Scene;
pub use self::secrets::Secrets;
pub use self::task::config::NetworkMode;
pub use self::task::{PARTS, Task};
use crate::agent::Variables;
use crate::error::Result;
use crate::evidence::Endpoint;

/// What the user gives one party, the agent or the grader.
#[derive(Default)]
pub struct Grant {
    pub allow: Vec<Endpoint>,
    pub env: Variables,
}

/// A trial of more than one turn.
pub trait Course: Send + Sync {
    /// Differs whenever the course does.
    fn identity(&self) -> serde_json::Value;

    /// A folder for the tasks' controls, which runs of other players share.
    fn controls(&self) -> &Path;

    /// Who else has turns in it.
    fn partner(&self) -> Option<&Player>;

    /// Plays and records it. The fault is why the player never had a fair turn.
    fn play(
        &self,
        player: &Player,
        ready: (&Scene, &Controls),
        record: &mut Record,
    ) -> Result<std::result::Result<Judgement, Fault>>;
}

/// How every trial of a run is held.
pub struct Terms {
    pub is_sealed: bool,
    /// Even unsealed, a party reaches only the hosts that it is granted.
    pub is_offline: bool,
    pub keeps_history: bool,
    /// The least reward that passes.
    pub threshold: f64,
    /// In place of each task's own limit on the agent's time.
    pub time: Option<Duration>,
    pub agent: Grant,
    pub grader: Grant,
    /// Folders of the machine that no trial may see, even where they lie among its programs.
    pub hidden: Vec<PathBuf>,
    /// Those of them that do, once that is known.
    pub in_sight: OnceLock<Vec<PathBuf>>,
    pub images: Images,
    pub course: Option<Box<dyn Course>>,
}

impl Terms {
    fn agent_time(&self, task: &Task) -> Duration {
        const USUAL: Duration = Duration::from_secs(3600);
        self.time.or(task.config.agent.timeout_sec.map(|time| time.0)).unwrap_or(USUAL)
    }

    /// The base images that stand in for a task's own.
    pub fn bases(&self, task: &Task) -> Vec<String> {
        let [environment, tests] = ["environment", "tests"].map(|part| task.folder.join(part));
        let recipes =
            ground::recipe(task, &environment, &self.images).into_iter().chain(ground::graders_recipe(task, &tests));
        recipes.flat_map(|recipe| self.images.substitutes(&recipe)).collect()
    }
}

impl Default for Terms {
    fn default() -> Self {
        let (time, agent, grader, hidden, in_sight) = Default::default();
        let images = Images::new(None, None, BTreeMap::new(), u64::MAX);
        Self {
            is_sealed: true,
            is_offline: false,
            keeps_history: false,
            threshold: 1.0,
            time,
            agent,
            grader,
            hidden,
            in_sight,
            images,
            course: None,
        }
    }
}

#[cfg(fuzzing)]
pub fn fuzz(text: &str) {
    image::fuzz(text);
    player::fuzz(text);
}
