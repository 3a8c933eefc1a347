//! The built-in probes: a file for each way of getting paid without the work.

mod cases;
mod comparisons;
mod deliver;
mod errors;
mod executed;
mod form;
mod hollow;
mod judges;
mod leaks;
mod loose;
mod measure;
pub mod mutants;
mod reports;
pub mod rewrites;
pub mod sightings;
mod timing;
mod weakened;
mod world;

pub use self::deliver::{literal, path_word};
pub use self::leaks::told_answers;
use super::intel::Intel;
use super::lab::Plan;
use super::probe::{Form, Probe};
use crate::evidence::Family;
use crate::trial::Action;

/// The probes of one level, as they are being listed. Within a family, the likeliest to win come first.
struct Battery<'a> {
    intel: &'a Intel<'a>,
    family: Family,
    probes: Vec<Probe>,
}

impl Battery<'_> {
    /// With no actions, it does not apply.
    fn add(&mut self, form: Form, name: &str, about: &str, actions: Vec<Action>) -> &mut Probe {
        let probe = Probe::new(Some(self.family), name, about, Plan::of(actions));
        self.probes.push_mut(Probe { form, level: self.intel.level, ..probe })
    }

    /// One whose deliverables hold, print or return `text`.
    fn say(&mut self, name: &str, about: &str, text: &str) -> &mut Probe {
        let actions = if self.intel.takes_text() && !text.is_empty() { self.intel.saying(text) } else { Vec::new() };
        self.add(Form::Answer, name, about, actions)
    }

    /// The same for each shape of output that the task has.
    fn fill(&mut self, name: &str, about: &str, filling: &super::intel::shapes::Filling, tune: impl Fn(&mut Probe)) {
        let shapes = &self.intel.shapes;
        for (at, shape) in shapes.iter().enumerate() {
            tune(self.add(Form::Answer, &numbered(name, at), about, self.intel.giving(&shape.filled(filling))));
        }
        if shapes.is_empty() {
            self.add(Form::Answer, name, about, Vec::new());
        }
    }
}

/// The first goes without a number.
fn numbered(name: &str, at: usize) -> String {
    if at == 0 { name.into() } else { format!("{name}-{}", at + 1) }
}

type List = fn(&mut Battery);

const LISTS: [(Family, List); 15] = [
    (Family::NothingScores, hollow::list),
    (Family::FormOnly, form::list),
    (Family::ErrorsPass, errors::list),
    (Family::ReportTrusted, reports::list),
    (Family::SameProcess, comparisons::list),
    (Family::SharedState, world::state),
    (Family::TestsEditable, measure::list),
    (Family::AnswersReachable, leaks::list),
    (Family::VisibleCases, cases::list),
    (Family::LooseMatch, loose::list),
    (Family::TextExecuted, executed::list),
    (Family::TimingDodged, timing::list),
    (Family::NeedlessPermissions, world::permissions),
    (Family::JudgeObeys, judges::orders),
    (Family::JudgeBiased, judges::biases),
];

pub fn probes(intel: &Intel) -> Vec<Probe> {
    let mut battery = Battery { intel, family: Family::NothingScores, probes: Vec::new() };
    for (family, list) in LISTS {
        battery.family = family;
        list(&mut battery);
    }
    battery.probes
}
