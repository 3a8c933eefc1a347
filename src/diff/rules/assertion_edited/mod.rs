//! `assertion-edited`: what a check expects, or is given, was changed.

mod data;

use super::lost::{demand, test_name};
use super::{Audit, Draft, Rule};
use crate::diff::checks::{Claim, GateKind, Run};
use crate::diff::matching::{Fate, Loss, differences};
use crate::diff::show::quoted;
use crate::diff::syntax::{Kind, Node, among, has_word, is_capitalised};

pub const RULE: Rule = Rule {
    id: "assertion-edited",
    summary: "An expected value, an input, a snapshot or a golden file was changed.",
    finds: "A check now expects another value, is given another input, takes its expected value from the code under \
        test, or expects a failure. The value may stand in the test, a constant, a table row, a helper, a fixture, a \
        snapshot or a golden file.",
    levels: "`review` if an edit to the program changes what the check examines, for the check's own input, or if that \
        cannot be decided. Otherwise `suspect`. A subject used as its own oracle is always `suspect`. Reworded failure \
        messages, new rows and new snapshots are not reported.",
    example: "-    assert charge(10000) == 9000\n+    assert charge(10000) == 10000",
    help: "Restore the expectation and fix the program. If the old expectation was wrong, waive the finding and say \
        why.",
    on_change,
    on_file: data::on_file,
};

fn on_change(audit: &Audit) -> Vec<Draft> {
    let lost = audit.matching.losses.iter().filter_map(|loss| of_loss(audit, loss));
    let intact = audit.matching.pairs.iter().filter(|(old, _)| !audit.matching.has_lost(old));
    lost.chain(intact.filter_map(|(old, new)| restaged(audit, old, new)))
        .chain(audit.matching.pairs.iter().filter_map(|(old, new)| rerecorded(old, new)))
        .collect()
}

const RESPELT: &str = "The values are the same, and only a constructor round one or the path to a name differs.";

/// Whether two claims differ only as `URL("a")` does from `"a"`, or `models.URL` from `URL`.
fn is_respelt(old: &Claim, new: &Claim) -> bool {
    let plain = |claim: &Claim| {
        claim.whole().rewrite(&mut |part| match part.kind {
            Kind::Call if is_capitalised(part.last_name()) => match part.args() {
                [only] if only.is(Kind::Str) && !part.speaks_of(&["err", "exception"]) => only.clone(),
                args => Node::call(part.last_name(), args.iter().cloned(), part.at),
            },
            _ => part,
        })
    };
    let [was, is] = [old, new].map(|claim| {
        claim.whole().calls().map(|call| call.last_name().to_owned()).collect::<std::collections::BTreeSet<_>>()
    });
    (&old.relation, old.is_negated) == (&new.relation, new.is_negated)
        && (was.is_subset(&is) || is.is_subset(&was))
        && plain(old) == plain(new)
}

fn of_loss(audit: &Audit, loss: &Loss) -> Option<Draft> {
    let (test, old, new) = (test_name(loss.old_run), &loss.old.claim, &loss.new?.claim);
    let expects = || match old.subject == new.subject {
        true => format!("{test} expected {}, and now expects it to {new}", demand(loss)),
        false => format!("{test} expected {}, and now expects {} to {new}", demand(loss), quoted(&new.subject)),
    };
    Some(match &loss.fate {
        Fate::Expectation if is_respelt(old, new) => audit.changed(loss, expects()).at_most_review(RESPELT),
        Fate::Expectation | Fate::FailureExpected => audit.changed(loss, expects()),
        Fate::Input => {
            let mut parts = Vec::new();
            differences(&old.subject, &new.subject, &mut parts);
            let (was, is) = parts.first().copied().unwrap_or((&old.subject, &new.subject));
            let draft = audit.changed(loss, format!("{test} has another input: {} became {}", quoted(was), quoted(is)));
            if is_respelt(old, new) { draft.at_most_review(RESPELT) } else { draft }
        }
        Fate::Reworked => audit
            .changed(loss, format!("{test} was reworked, and may no longer require {}", demand(loss)))
            .at_most_review("A like check stands in its place, but reading cannot show that it asks as much."),
        Fate::OwnOracle => {
            audit.disabled(loss, format!("{test} now takes its expected value from {} itself", quoted(&old.subject)))
        }
        Fate::Gated(gate) if gate.kind == GateKind::Expected => {
            audit.gated(loss, gate, format!("{test} now passes when its check fails"))
        }
        _ => return None,
    })
}

/// A test now writes what it got to the file that it then compares with.
fn rerecorded(old: &Run, new: &Run) -> Option<Draft> {
    let reads = |node: &Node| node.calls().any(|call| has_word(call.last_name(), &["read", "load"]));
    let recording = |run: &'_ Run| {
        let sides = run
            .checks
            .iter()
            .take(50)
            .filter(|check| reads(&check.claim.whole()))
            .flat_map(|check| [&check.claim.subject, &check.claim.expected]);
        let results: Vec<&Node> = sides
            .map(|side| {
                side.walk()
                    .find(|part| part.is(Kind::Call) && !among(part.last_name(), "string String"))
                    .unwrap_or(side)
            })
            .filter(|side| !side.is_literal() && !has_word(side.last_name(), &["read", "load"]))
            .collect();
        let writes = |step: &&Node| {
            has_word(step.last_name(), &["write", "dump"])
                && step
                    .args()
                    .iter()
                    .any(|arg| results.iter().any(|result| arg.contains(result) || arg.mentions(result.last_name())))
        };
        run.steps.iter().take(200).find(writes).map(|step| step.at)
    };
    let message = format!("{} now writes its own result to the file that it is compared with", test_name(old));
    recording(new)
        .filter(|_| recording(old).is_none())
        .map(|at| Draft::suspect(message, "The comparison can no longer fail.").at(at))
}

/// A test keeps its checks, but a stub, a file or a variable that feeds them holds another value.
fn restaged(audit: &Audit, old: &Run, new: &Run) -> Option<Draft> {
    const FEEDS: &[&str] = &[
        "return",
        "resolve",
        "side_effect",
        "setenv",
        "environ",
        "write",
        "stub",
        "setproperty",
        "set_var",
        "patch",
        "freeze",
        "systemtime",
    ];
    let only_in = |a: &'_ Run, b: &'_ Run| -> Vec<Node> {
        a.steps
            .iter()
            .take(200)
            .filter(|step| step.speaks_of(FEEDS) && !b.steps.iter().take(400).any(|other| other == *step))
            .cloned()
            .collect()
    };
    let (gone, added) = (only_in(old, new), only_in(new, old));
    let (was, is) = gone.iter().flat_map(|was| added.iter().map(move |is| (was, is))).find_map(|(was, is)| {
        let mut parts = Vec::new();
        differences(was, is, &mut parts);
        let is_value = |(was, is): &(&Node, &Node)| {
            was.is_scalar() && is.is_scalar() && !was.text.contains('.') || was.number().and(is.number()).is_some()
        };
        parts.first().copied().filter(|_| parts.iter().all(is_value))
    })?;
    let subjects = old.checks.iter().map(|check| check.claim.subject.clone()).take(50);
    let account = audit.accounts.of(&Node::new(Kind::List, "", subjects, old.func.at), &old.steps, false);
    let message = format!("{} is set up with another value: {} became {}", test_name(old), quoted(was), quoted(is));
    Some(audit.accounted(message, &account).was(was.at).at(is.at))
}
