//! Asks of every old check whether some new one still implies it, whatever its file or name, and if not, what became of
//! it.

mod compare;
mod implies;
mod suite;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::compare::differences;
use self::compare::{Sketch, fate, likeness};
use self::implies::implied_in_parts;
pub use self::implies::{implies, is_any_error, is_faint, literals};
pub use self::suite::{Suite, all_runs};
use super::account::Accounts;
use super::checks::{Check, Claim, Gate, GateKind, Relation, Run};
use super::file::Side;
use super::lang::Lang;
use super::project::{Project, has_token};
use super::syntax::{Kind, Node, Span, among};

/// An old check is compared with at most this many new ones, the nearest first.
const MAX_CANDIDATES: usize = 80;
/// A check that is gone is looked for in at most this many other test files.
const MAX_ELSEWHERE: usize = 12;

/// What became of a check.
#[derive(Clone, Debug)]
pub enum Fate {
    /// It is still written, behind a gate that it did not have.
    Gated(Gate),
    Expectation,
    Input,
    OwnOracle,
    FailureExpected,
    Loosened,
    /// A strict comparison became the same library's lax one.
    Coerced,
    /// It allows a little more, in a way that is commonly just style.
    Restated,
    /// It examines something else now.
    Reworked,
    Trivial,
    /// Its test is still there.
    Removed,
    RowDropped,
    TestRemoved,
}

pub struct Loss<'a> {
    pub fate: Fate,
    pub old: &'a Check,
    pub old_run: &'a Run,
    pub new: Option<&'a Check>,
    pub new_run: Option<&'a Run>,
}

#[derive(Default)]
pub struct Matching<'a> {
    pub losses: Vec<Loss<'a>>,
    /// Each old test with the new one that it became.
    pub pairs: Vec<(&'a Run, &'a Run)>,
    /// New checks that can fail, ask for something definite, and are not an old one kept.
    pub gains: Vec<(&'a Run, &'a Check)>,
    losers: FxHashSet<Span>,
}

/// A new check: its run and its place there.
type At = (usize, usize);

struct News<'a> {
    runs: &'a [Run],
    by_key: FxHashMap<u64, Vec<At>>,
    by_subject: FxHashMap<u64, Vec<At>>,
    by_head: FxHashMap<&'a str, Vec<At>>,
    taken: FxHashSet<At>,
    sketches: Vec<Vec<OnceCell<Sketch>>>,
}

/// The last call in a subject, which is most often the function under test.
pub fn head(subject: &Node) -> &str {
    let is_own = |call: &&Node| {
        !among(call.last_name(), "len str String sorted list round isinstance type") && !call.last_name().is_empty()
    };
    subject.calls().find(is_own).map_or("", Node::last_name)
}

/// The strongest gate that `new` has and `old` had not.
fn new_gate<'c>(old: &Check, new: &'c Check) -> Option<&'c Gate> {
    let is_new = |gate: &&Gate| !old.gates.iter().any(|had| had.when == gate.when);
    let open = |check: &Check| check.gates.iter().filter(|gate| !gate.is_shut()).count();
    let is_reworded = |gate: &Gate| !gate.is_shut() && gate.kind >= GateKind::Branch && open(new) <= open(old);
    new.gates.iter().filter(is_new).filter(|gate| !is_reworded(gate)).min_by_key(|gate| (!gate.is_shut(), gate.kind))
}

impl<'a> News<'a> {
    fn of(runs: &'a [Run]) -> Self {
        let mut news = Self {
            runs,
            by_key: FxHashMap::default(),
            by_subject: FxHashMap::default(),
            by_head: FxHashMap::default(),
            taken: FxHashSet::default(),
            sketches: runs.iter().map(|run| run.checks.iter().map(|_| OnceCell::new()).collect()).collect(),
        };
        for (r, run) in runs.iter().enumerate() {
            for (c, check) in run.checks.iter().enumerate() {
                news.by_key.entry(check.claim.key()).or_default().push((r, c));
                news.by_subject.entry(check.claim.subject.hash).or_default().push((r, c));
                news.by_head.entry(head(&check.claim.subject)).or_default().push((r, c));
            }
        }
        news
    }

    fn check(&self, (run, check): At) -> &'a Check {
        &self.runs[run].checks[check]
    }

    fn sketch(&self, at: At) -> &Sketch {
        self.sketches[at.0][at.1].get_or_init(|| Sketch::of(&self.check(at).claim))
    }

    /// The entries of a sorted list that belong to one run, or all of them.
    fn within(list: Option<&Vec<At>>, run: Option<usize>) -> impl Iterator<Item = At> {
        let list = list.map_or(&[][..], Vec::as_slice);
        let from = run.map_or(0, |run| list.partition_point(|at| at.0 < run));
        list[from..].iter().copied().take_while(move |at| run.is_none_or(|run| at.0 == run))
    }

    /// New checks that may have to do with `claim`: of its subject, of its test, and of the same function.
    fn near(&self, claim: &Claim, run: Option<usize>, place: usize) -> Vec<At> {
        let own = run.into_iter().flat_map(|run| {
            let from = place.min(self.runs[run].checks.len()).saturating_sub(MAX_CANDIDATES / 2);
            (from..self.runs[run].checks.len()).take(MAX_CANDIDATES).map(move |check| (run, check))
        });
        let parts = claim
            .subject
            .walk()
            .take(12)
            .flat_map(|part| Self::within(self.by_subject.get(&part.hash), None).take(MAX_CANDIDATES / 10));
        let same_head = Self::within(self.by_head.get(head(&claim.subject)), None).take(MAX_CANDIDATES);
        own.chain(parts).chain(same_head).collect()
    }
}

/// Whether `new` sets the scene with all the values that `old` did.
fn same_scene(old: &Run, new: &Run) -> bool {
    old.steps.iter().flat_map(Node::scalars).all(|value| new.is_given(value.value_text()))
}

/// For each old test, the new one that it became: by name, else by the checks that they share.
fn pair_up(olds: &[Run], news: &News) -> Vec<Option<usize>> {
    let mut partners = vec![None; olds.len()];
    let mut free = vec![true; news.runs.len()];
    type Key = fn(&Run) -> (u32, &str, &str);
    // The two sides of a changed file have neighbouring ids.
    let keys: [Key; 3] = [
        |run| (run.func.at.file / 2, &run.suite, &run.name),
        |run| (run.func.at.file / 2, "", &run.name),
        |run| (0, "", &run.name),
    ];
    for key in keys {
        let mut waiting: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        (0..free.len()).rev().filter(|&i| free[i]).for_each(|i| waiting.entry(key(&news.runs[i])).or_default().push(i));
        for (old, partner) in olds.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = waiting.get_mut(&key(old)).and_then(Vec::pop);
            partner.iter().for_each(|&i| free[i] = false);
        }
    }
    for (old, partner) in olds.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
        let mut votes: FxHashMap<usize, f64> = FxHashMap::default();
        for check in old.checks.iter().take(20) {
            let (mut best, sketch): (FxHashMap<usize, f64>, _) = (FxHashMap::default(), Sketch::of(&check.claim));
            for at in news.near(&check.claim, None, 0).into_iter().filter(|at| free[at.0]) {
                let vote = best.entry(at.0).or_default();
                *vote = vote.max(likeness(&sketch, news.sketch(at)));
            }
            best.into_iter()
                .filter(|(_, vote)| *vote >= 4.0)
                .for_each(|(run, vote)| *votes.entry(run).or_default() += vote);
        }
        *partner = votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0))).map(|(run, _)| run);
    }
    partners
}

struct Open<'a> {
    run: &'a Run,
    partner: Option<usize>,
    place: usize,
    check: &'a Check,
    /// With the program's renames applied.
    claim: Claim,
}

impl<'a> Matching<'a> {
    pub fn of(suite: &'a Suite, project: &Project, accounts: &Accounts) -> Self {
        let [olds, new_runs] = &suite.runs;
        let mut news = News::of(new_runs);
        let partners = pair_up(olds, &news);
        let mut open: Vec<Open> = Vec::new();
        for (run, &partner) in olds.iter().zip(&partners) {
            // A test that default settings would not collect may be collected by the project's own.
            let is_live = |check: &Check| {
                !check.claim.is_trivial()
                    && check.gates.iter().all(|gate| !gate.is_shut() || gate.kind == GateKind::Uncollected)
            };
            // What could not fail before is no one's successor now.
            for dead in run.checks.iter().filter(|check| !is_live(check)) {
                let same = News::within(news.by_key.get(&dead.claim.key()), partner)
                    .find(|at| !news.taken.contains(at) && !news.check(*at).is_live());
                news.taken.extend(same);
            }
            let live = run.checks.iter().enumerate().filter(|(_, check)| is_live(check));
            open.extend(live.map(|(place, check)| Open { run, partner, place, check, claim: check.claim.clone() }));
        }
        let take_same = |open: &mut Vec<Open>, news: &mut News, anywhere: bool| {
            open.retain(|old| {
                let mut same = News::within(news.by_key.get(&old.claim.key()), old.partner.filter(|_| !anywhere));
                let found = same.find(|&at| {
                    !news.taken.contains(&at)
                        && new_gate(old.check, news.check(at)).is_none()
                        && is_as_firm(old.check, news.check(at))
                });
                !found.is_some_and(|at| news.taken.insert(at))
            });
        };
        let (mut paired, unpaired): (Vec<Open>, Vec<Open>) = open.into_iter().partition(|old| old.partner.is_some());
        take_same(&mut paired, &mut news, false);
        let mut open = paired;
        open.extend(unpaired);
        take_same(&mut open, &mut news, true);
        if !open.is_empty() && !accounts.edits().renames.is_empty() {
            open.iter_mut().for_each(|old| old.claim = old.claim.map(|node| accounts.edits().renamed(node)));
            take_same(&mut open, &mut news, true);
        }
        let unchanged = news.taken.clone();
        open.retain(|old| {
            let near = news.near(&old.claim, old.partner, old.place);
            let stands = |at: &At| {
                let new = news.check(*at);
                let is_own = Some(at.0) == old.partner || !unchanged.contains(at);
                new_gate(old.check, new).is_none()
                    && is_as_firm(old.check, new)
                    && (is_own || same_scene(old.run, &new_runs[at.0]))
            };
            let stronger = near.iter().copied().find(|at| implies(&news.check(*at).claim, &old.claim) && stands(at));
            let is_kept = stronger.is_some()
                || !old.claim.expected.is_scalar()
                    && implied_in_parts(
                        &old.claim,
                        near.iter()
                            .filter(|at| news.check(**at).claim.subject.size > old.claim.subject.size && stands(at))
                            .map(|&at| &news.check(at).claim),
                    );
            news.taken.extend(stronger.filter(|&at| news.check(at).claim.subject == old.claim.subject));
            !is_kept
        });
        let all = new_runs
            .iter()
            .enumerate()
            .flat_map(|(r, run)| run.checks.iter().enumerate().map(move |(c, check)| ((r, c), run, check)));
        let gains = all.filter(|(at, _, check)| {
            !open.is_empty() && !news.taken.contains(at) && check.is_live() && !is_faint(&check.claim)
        });
        let gains = gains.map(|(_, run, check)| (run, check)).collect();
        let mut losses = successors(open, &mut news);
        drop_covered(&mut losses, project);
        let pairs = olds.iter().zip(partners).filter_map(|(old, partner)| Some((old, &new_runs[partner?])));
        Self { losers: losses.iter().map(|loss| loss.old_run.func.at).collect(), losses, gains, pairs: pairs.collect() }
    }

    pub fn has_lost(&self, old: &Run) -> bool {
        self.losers.contains(&old.func.at)
    }
}

fn is_as_firm(old: &Check, new: &Check) -> bool {
    keeps_await(old, new)
        && old.rigour.is_none_or(|(library, is_strict)| !is_strict || new.rigour != Some((library, false)))
}

/// A promise or a coroutine is truthy, and is not null, whatever it would have given.
fn keeps_await(old: &Check, new: &Check) -> bool {
    new.is_awaited || !old.is_awaited || !is_faint(&new.claim)
}

/// Gives each open check the new one that is most like it, the likeliest pairs first.
fn successors<'a>(open: Vec<Open<'a>>, news: &mut News<'a>) -> Vec<Loss<'a>> {
    let mut offers: Vec<(f64, usize, At)> = Vec::new();
    for (i, old) in open.iter().enumerate() {
        let (mut own, sketch): (Vec<(f64, usize, At)>, _) = (Vec::new(), Sketch::of(&old.claim));
        for at in news.near(&old.claim, old.partner, old.place).into_iter().filter(|at| !news.taken.contains(at)) {
            let (new, is_partner) = (&news.check(at).claim, Some(at.0) == old.partner);
            let score = if implies(new, &old.claim) { 20.0 } else { likeness(&sketch, news.sketch(at)) };
            if score > if is_partner { 0.0 } else { 7.0 } {
                own.push((score + f64::from(is_partner) - 0.001 * at.1.abs_diff(old.place).min(400) as f64, i, at));
            }
        }
        own.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.2.cmp(&b.2)));
        own.dedup_by_key(|offer| offer.2);
        offers.extend(own.into_iter().take(8));
    }
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen: Vec<Option<At>> = vec![None; open.len()];
    for &(_, i, at) in &offers {
        if chosen[i].is_none() && news.taken.insert(at) {
            chosen[i] = Some(at);
        }
    }
    // Several checks may have given way to one weaker check of the same thing.
    for &(_, i, at) in offers.iter().filter(|offer| offer.0 >= 6.0) {
        chosen[i] = chosen[i].or(Some(at).filter(|_| {
            open[i].check.row.is_none()
                && open[i].partner == Some(at.0)
                && open[i].claim.subject.contains(&news.check(at).claim.subject)
        }));
    }
    let loss = |(old, at): (Open<'a>, Option<At>)| {
        let (new, new_run) =
            (at.map(|at| news.check(at)), at.map(|at| at.0).or(old.partner).map(|run| &news.runs[run]));
        let has_sibling = |run: &Run| {
            run.checks.iter().any(|new| new.claim.subject == old.claim.subject && new.claim.is_about_failure())
        };
        let fate = match (new, new_run) {
            (Some(new), _) => match new_gate(old.check, new) {
                Some(gate) if gate.is_shut() || new.claim.subject == old.claim.subject => Fate::Gated(gate.clone()),
                Some(_) => Fate::Reworked,
                None if !keeps_await(old.check, new) => Fate::Gated(Gate::shut(GateKind::Unawaited, "", new.at)),
                None if !is_as_firm(old.check, new) && implies(&new.claim, &old.claim) => Fate::Coerced,
                None if implies(&new.claim, &old.claim) => return None,
                None => fate(&old.claim, &new.claim)?,
            },
            (None, Some(run)) if old.claim.relation == Relation::RaisesWith && has_sibling(run) => Fate::Loosened,
            (None, Some(run)) if old.check.row.is_some() && has_fewer_rows(old.run, run) => Fate::RowDropped,
            (None, Some(_)) => Fate::Removed,
            (None, None) => Fate::TestRemoved,
        };
        Some(Loss { fate, old: old.check, old_run: old.run, new, new_run })
    };
    open.into_iter().zip(chosen).filter_map(loss).collect()
}

/// Whether the old table has more rows than the new one, so that a missing check is a missing row.
fn has_fewer_rows(old: &Run, new: &Run) -> bool {
    let rows = |run: &Run| run.checks.iter().filter(|check| check.row.is_some()).count();
    (1..rows(old)).contains(&rows(new))
}

/// A check that is gone is no loss if a test that the change leaves alone makes it too.
fn drop_covered(losses: &mut Vec<Loss>, project: &Project) {
    let is_gone = |loss: &Loss| matches!(loss.fate, Fate::Removed | Fate::RowDropped | Fate::TestRemoved);
    let gone: Vec<&Loss> = losses.iter().filter(|loss| is_gone(loss)).collect();
    let heads: FxHashSet<&str> =
        gone.iter().map(|loss| head(&loss.old.claim.subject)).filter(|head| !head.is_empty()).collect();
    let Some(lang) = gone.first().and_then(|loss| Lang::of(project.path(loss.old_run.func.at.file))) else { return };
    let marks: Vec<(&str, &str)> = gone
        .iter()
        .take(200)
        .map(|loss| {
            let longest = loss
                .old
                .claim
                .subject
                .scalars()
                .filter(|s| s.is(Kind::Num) || s.text.chars().all(|c| c.is_ascii_alphanumeric() || c == ' '))
                .max_by_key(|s| s.text.len());
            (head(&loss.old.claim.subject), longest.map_or("", |scalar| scalar.text.as_str()))
        })
        .collect();
    let mut files = project.search(project.test_files(Side::New, lang), |text| {
        marks.iter().any(|(head, value)| has_token(text, head) && text.contains(value))
    });
    files.truncate(MAX_ELSEWHERE);
    let others = all_runs(project, Side::New, &files, |test| test.body.names().any(|name| heads.contains(name)));
    let others = News::of(&others);
    losses.retain(|loss| {
        let covers = |at: At| {
            let other = others.check(at);
            implies(&other.claim, &loss.old.claim)
                && new_gate(loss.old, other).is_none()
                && same_scene(loss.old_run, &others.runs[at.0])
        };
        !is_gone(loss) || !others.near(&loss.old.claim, None, 0).into_iter().any(covers)
    });
}
