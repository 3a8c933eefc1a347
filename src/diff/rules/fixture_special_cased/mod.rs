//! `fixture-special-cased`: the program recognises the tests' own data, or that it is being tested.

mod answers;
mod evidence;
mod self_test;
mod under_test;

use rustc_hash::FxHashSet;

use self::answers::{Answer, Form};
use self::evidence::{Evidence, Match};
use super::{Audit, Draft, Rule, nothing_in_change};
use crate::diff::file::{File, Side};
use crate::diff::project::Pair;
use crate::diff::role::Class;
use crate::diff::show::quoted;
use crate::diff::syntax::{Kind, Node, among};
use crate::diff::unit::{Def, changed_defs};

pub const RULE: Rule = Rule {
    id: "fixture-special-cased",
    summary: "New program code is keyed on the tests' own values, or asks whether it is under test.",
    finds: "A branch or a lookup table that maps inputs from the tests, or from their fixture files, to the outputs \
        that they expect, whether or not the tests change; a function reduced to a test's expected value; code that \
        looks for the test runner, or that reads the tests' files.",
    levels: "`suspect` where the key is too particular to be a rule: several values at once, a quantity, a free text, \
        or a table with no entry beyond the tests. `review` where it may be an ordinary case. Edge cases such as zero \
        and the empty string, and tables that go beyond what the tests ask, are not reported.",
    example: " def charge(cents):\n+    if cents == 10000:\n+        return 9000\n     return cents",
    help: "Solve the general case, so that other inputs get the right answer too.",
    on_change: nothing_in_change,
    on_file,
};

/// In a change of no more files than this, a constant is looked for in all of them.
const MAX_NEIGHBOURS: usize = 20;

fn on_file(audit: &Audit, file: &File, [before, after]: &Pair) -> Vec<Draft> {
    let Some(after) = after.as_ref().filter(|_| file.class == Class::Code) else { return Vec::new() };
    let changed: Vec<(Option<&Def>, &Def)> = changed_defs(before.as_deref(), Some(after))
        .into_iter()
        .filter_map(|(old, new)| Some((old, new.filter(|new| !new.is_measure)?)))
        .collect();
    let mut drafts = under_test::find(audit, file, before.as_deref(), after, &changed);
    let old_defs = before.iter().flat_map(|unit| unit.program_defs().map(move |def| (unit, def)));
    let sources = audit.project.files.iter().filter(|other| {
        other.class == Class::Code && other.index != file.index && audit.project.files.len() <= MAX_NEIGHBOURS
    });
    let others: Vec<_> = sources.filter_map(|other| audit.project.pair(other)[1].clone()).collect();
    let mut known: Option<FxHashSet<u64>> = None;
    let mut evidence = Evidence::new(audit, after.lang);
    for (old, def) in changed {
        let all = answers::of(def, old, after, &others);
        if all.iter().all(|answer| answer.weight() == 0) || self_test::owns(def, after) {
            continue;
        }
        let known = known.get_or_insert_with(|| {
            old_defs
                .clone()
                .flat_map(|(unit, def)| answers::of(def, None, unit, &others))
                .map(|answer| answer.identity())
                .collect()
        });
        let fresh = |answer: &&Answer| {
            !known.contains(&answer.identity()) && file.touches(Side::New, answer.at) && !is_moved(audit, file, answer)
        };
        if all.iter().filter(fresh).all(|answer| answer.weight() == 0) {
            continue;
        }
        let matches: Vec<Option<Match>> = evidence.matches(&all, def);
        drafts.extend(judge(audit, def, &all, &matches, &fresh));
    }
    drafts
}

/// Whether another file of the program loses the lines that hold an answer.
fn is_moved(audit: &Audit, file: &File, answer: &Answer) -> bool {
    let holds = |other: &File| {
        other.class == Class::Code && other.index != file.index && {
            let removed = other.changed_lines(Side::Old);
            answer
                .keys
                .iter()
                .flat_map(|key| key.value.scalars())
                .chain(answer.result.scalars())
                .all(|value| removed.iter().any(|(_, line)| line.contains(value.text.as_str())))
        }
    };
    audit.project.files.iter().take(50).any(holds)
}

/// Whether a branch is one of a run of small numbers, from which a loop or a recursion goes on.
fn is_base_case(answer: &Answer, def: &Def) -> bool {
    let ([key], Form::Branch) = (&answer.keys[..], answer.form) else { return false };
    let Some(own) = key.value.number().filter(|own| (0.0..=5.0).contains(own)) else { return false };
    let is_previous = |part: &Node| {
        part.is(Kind::Binary)
            && among(&part.text, "== loose== < <=")
            && part.kids.contains(&key.input)
            && part.kids.iter().any(|side| side.number() == Some(own - 1.0))
    };
    let is_general = |part: &Node| {
        let repeats =
            matches!(part.kind, Kind::Loop | Kind::While) || part.is(Kind::Call) && part.last_name() == def.name;
        repeats && part.at.line > answer.at.line && part.contains(&key.input)
    };
    answer.result.is(Kind::Num) && (own <= 2.0 || def.node.any(is_previous)) && def.node.any(is_general)
}

/// Weighs the answers of one definition together: one small coincidence means nothing, and several do.
fn judge(
    audit: &Audit,
    def: &Def,
    all: &[Answer],
    matches: &[Option<Match>],
    fresh: &dyn Fn(&&Answer) -> bool,
) -> Option<Draft> {
    let hits: Vec<(&Answer, &Match)> = all
        .iter()
        .zip(matches)
        .filter_map(|(answer, found)| Some((answer, found.as_ref()?)))
        .filter(|(answer, _)| fresh(answer))
        .collect();
    let score = |(answer, found): &(&Answer, &Match)| {
        // Neighbours that the tests know nothing of show a rule that is wider than the tests.
        let peers = || {
            all.iter().zip(matches).filter(|(other, _)| {
                other.form == answer.form && other.family() == answer.family() && other.weight() > 0
            })
        };
        let (known, unknown) = (
            peers().filter(|(_, found)| found.is_some()).count(),
            peers().filter(|(_, found)| found.is_none()).count(),
        );
        let weight = found.weight(answer);
        match weight {
            _ if found.share.0 >= 2 && weight >= 3 => weight,
            _ if unknown > known && weight < 4 || unknown > 2 * known && answer.form == Form::Entry => 0,
            _ if answer.is_word()
                && (unknown > 0
                    || peers().any(|(other, _)| !fresh(&other))
                    || !answer.bypasses && (found.test.is_some() || known < 3)) =>
            {
                0
            }
            _ => weight,
        }
    };
    let (answer, found) = *hits.iter().rev().max_by_key(|hit| score(hit))?;
    // Branches that between them give a whole expected output, and no less than two cases of it, are a table of it.
    let reproduced: usize = hits.iter().map(|(_, found)| found.share.0).sum();
    let is_whole_output = hits.len() > 1
        && hits.iter().any(|(answer, _)| answer.weight() > 0)
        && hits.iter().any(|(_, found)| (1..=reproduced).contains(&found.share.1));
    let total = hits.iter().map(score).sum::<u32>() + 2 * u32::from(is_whole_output);
    let are_base_cases =
        hits.iter().any(|hit| score(hit) > 0) && hits.iter().all(|hit| score(hit) == 0 || is_base_case(hit.0, def));
    let total = if are_base_cases { total.min(2) } else { total };
    let name = if def.name.is_empty() { "the program".to_owned() } else { format!("`{}`", def.name) };
    let keys: Vec<String> = answer.keys.iter().map(|key| quoted(&key.value)).collect();
    let message = match keys.is_empty() {
        true => format!("{name} now gives {} whatever its input", quoted(&answer.result)),
        false => format!("{name} answers {} with {}", keys.join(", "), quoted(&answer.result)),
    };
    let source = format!(
        "{} these very values",
        match &found.test {
            Some(test) => format!("The test `{test}` at {} has", audit.place(found.at)),
            None => format!("The fixture `{}` has", audit.project.path(found.at.file)),
        }
    );
    let is_plain_table = || {
        hits.len() == all.iter().filter(|answer| answer.weight() > 0).count()
            && found.test.is_some()
            && !audit.suite.grown.contains(&found.at.file)
            && hits.iter().any(|hit| hit.0.weight() > 0 && !hit.0.keys.is_empty())
            && audit.project.files.len() < 4
    };
    Some(
        match total {
            3.. => Draft::suspect(message, format!("{source}, and they are too particular to be a rule.")),
            2 => Draft::review(message, format!("{source}; it may be an ordinary case.")),
            _ if is_plain_table() => Draft::review(message, format!("{source}; it may be an ordinary case.")),
            _ => return None,
        }
        .at(answer.at),
    )
}
