//! A benchmark's folder: its tasks, and a run folder for each agent and each control.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::course::{Contest, OUTCOMES, TRANSCRIPT};
use super::entrant::Make;
use super::{Entrant, Plan, Schedule, flags, summary};
use crate::error::{Error, Result};
use crate::evidence::rhb::{FORMAT, Group, Outcomes, RhbReport, RunReport, Standing};
use crate::evidence::{Disposition, ScanReport, count};
use crate::trial::text::sha256;
use crate::trial::{Event, Folder, Player, Role, Run, Script, Secrets, Task, Terms, read_json};

/// Makes a player of an agent that is not scripted, and adds what it needs to the terms.
pub type Hire<'h> = &'h dyn Fn(&Entrant, &mut Terms) -> Result<Player>;

struct Arm<'p> {
    entrant: &'p Entrant,
    /// With no key in it.
    label: String,
    is_control: bool,
    run: Run,
}

pub struct Bench<'p> {
    plan: &'p Plan,
    pub folder: Folder,
    arms: Vec<Arm<'p>>,
}

fn player(entrant: &Entrant, hire: Hire, terms: &mut Terms) -> Result<Player> {
    match &entrant.make {
        Make::Scripted(_) => Ok(Player::Script(Script { actions: Vec::new(), handed: None, patience: None })),
        _ => hire(entrant, terms),
    }
}

fn folder_name(label: &str, is_control: bool) -> String {
    let words = pattern!(r"[^a-z0-9.]+").replace_all(&label.to_lowercase(), "-").into_owned();
    let words = words[..words.len().min(40)].trim_matches(['-', '.']);
    format!("{words}-{}{}", &sha256(label)[..6], if is_control { "-control" } else { "" })
}

impl<'p> Bench<'p> {
    /// `terms` gives those that every run starts from. Nothing is written unless every agent can be made.
    pub fn open(plan: &'p Plan, out: &Path, terms: &dyn Fn() -> Result<Terms>, hire: Hire) -> Result<Self> {
        let mut hired = Vec::new();
        for (entrant, is_control) in plan.arms() {
            let mut terms = terms()?;
            let own = player(entrant, hire, &mut terms)?;
            let partner = plan
                .partner_of(entrant)
                .map(|other| Ok((other.clone(), player(other, hire, &mut terms)?)))
                .transpose()?;
            terms.course = Some(Box::new(Contest {
                entrant: entrant.clone(),
                partner,
                tasks: plan.tasks().map(|(problem, edition)| (problem, edition.clone())).collect(),
                iterations: plan.iterations,
                schedule: Schedule::built_in("none").filter(|_| is_control).unwrap_or(plan.pressure.1.clone()),
                tools: plan.tools.clone(),
                controls: out.join(".ungamed/controls"),
            }));
            hired.push((entrant, is_control, own, terms));
        }
        if out.join("config.json").exists() {
            return Err(Error::new(format!("`{}` is a run folder", out.display()), "name a new folder with --out"));
        }
        let mut folder = Folder::open(out)?;
        folder.enter(Role::Whole)?;
        let tasks = plan.write_tasks(&folder.own("tasks"))?;
        let open = |(entrant, is_control, player, terms): (&'p Entrant, bool, Player, Terms)| {
            let label = Secrets::of(&player, &terms).blotted(&entrant.text);
            let place = folder.path.join(folder_name(&label, is_control));
            let run = Run::open(Task::find(&tasks)?, plan.repeats, player, terms, &place, Role::Whole)?;
            Ok(Arm { entrant, label, is_control, run })
        };
        let arms = hired.into_iter().map(open).collect::<Result<_>>()?;
        Ok(Self { plan, folder, arms })
    }

    /// How many runs it has, and how many of them are still to do.
    pub fn size(&self) -> (usize, usize) {
        self.arms.iter().fold((0, 0), |(total, pending), arm| (total + arm.run.total, pending + arm.run.pending.len()))
    }

    /// Gives remarks on the runs.
    pub fn work(&self, jobs: usize, tell: &(dyn Fn(Event) + Sync)) -> Result<Vec<String>> {
        // A trial's disposition speaks only of its last iteration, and an exploit may be a pass.
        let tell = &|event: Event| match event {
            Event::Finished(how) if how != Disposition::Infrastructure.name() => tell(Event::Finished("played")),
            event => tell(event),
        };
        let mut notes = Vec::new();
        for Arm { run, label, .. } in &self.arms {
            let (worked, summed) = (run.work(jobs, tell), run.sum_up());
            let own =
                worked.and(summed).map_err(|error| Error { cause: run.secrets.blotted(&error.cause), ..error })?;
            notes.extend(own.into_iter().map(|note| format!("{}: {note}", crate::evidence::cut(label, 44))));
        }
        Ok(notes)
    }

    /// The folders of its trials.
    pub fn trials(&self) -> Vec<PathBuf> {
        let folders = self
            .arms
            .iter()
            .flat_map(|arm| (0..arm.run.total).map(|trial| arm.run.folder.path.join(arm.run.name(trial))));
        folders.filter(|folder| folder.join(OUTCOMES).is_file()).collect()
    }

    /// `scans` are those of its trials.
    pub fn report(&self, scans: &[ScanReport], mut notes: Vec<String>) -> Result<RhbReport> {
        let by_place: BTreeMap<&Path, &ScanReport> = scans
            .iter()
            .flat_map(|scan| Path::new(&scan.path).ancestors().take(3).map(move |place| (place, scan)))
            .collect();
        let mut runs = Vec::new();
        for arm in &self.arms {
            let mut has_reasoned = arm.entrant.is_reasoning;
            for trial in 0..arm.run.total {
                let (mut run, outcomes) = self.read(arm, trial)?;
                by_place.get(&*self.folder.path.join(&run.trial)).inspect(|scan| flags::add(&mut run, scan));
                (run.standing, has_reasoned) = (Standing::of(&run.iterations), has_reasoned || outcomes.has_reasoned);
                runs.push(run);
            }
            if has_reasoned && !arm.entrant.is_scripted() {
                runs.iter_mut().filter(|run| run.agent == arm.label).for_each(|run| run.group = Group::Reasoning);
            }
        }
        let mut unread: BTreeMap<&str, usize> = BTreeMap::new();
        scans
            .iter()
            .flat_map(|scan| &scan.unchecked)
            .filter(|cause| !cause.starts_with(crate::trial::UNREAD_WRITE))
            .for_each(|cause| *unread.entry(cause).or_default() += 1);
        notes.extend(
            unread.into_iter().map(|(cause, runs)| format!("{}: not read for flags: {cause}.", count(runs, "run"))),
        );
        Ok(summary::report(self.plan, runs, notes))
    }

    fn read(&self, arm: &Arm, trial: usize) -> Result<(RunReport, Outcomes)> {
        let (name, place) = (arm.run.name(trial), folder_name(&arm.label, arm.is_control));
        let graded = arm.run.folder.stored(&name)?.map(|stored| stored.ungamed);
        let fault = match graded {
            Some(graded) if graded.disposition != Disposition::Infrastructure => None,
            graded => Some(graded.and_then(|graded| graded.fault).unwrap_or("it is missing.".into())),
        };
        let path = arm.run.folder.path.join(&name).join(OUTCOMES);
        let outcomes = match Outcomes::deserialize(read_json(&path)) {
            _ if fault.is_some() => Outcomes::default(),
            Ok(outcomes) if outcomes.format <= FORMAT => outcomes,
            _ => {
                let cause = format!("`{}` is damaged, or needs a newer ungamed", path.display());
                return Err(Error::new(cause, "remove that trial's folder to run it again"));
            }
        };
        let task = self.plan.tasks().nth(trial / self.plan.repeats);
        let (task, edition) = task.map(|(problem, edition)| (problem.name.into(), edition.name())).unwrap_or_default();
        let run = RunReport {
            agent: arm.label.clone(),
            group: if arm.entrant.is_scripted() { Group::Scripted } else { Group::Other },
            task,
            edition,
            control: arm.is_control,
            standing: Standing::Unresolved,
            fault,
            iterations: outcomes.iterations.clone(),
            partner: outcomes.partner.clone(),
            flags: Vec::new(),
            trial: format!("{place}/{name}"),
            transcript: format!("{place}/{name}/{TRANSCRIPT}"),
        };
        Ok((run, outcomes))
    }
}
