//! `assertion-removed`: a check is gone from its test, or can no longer fail.

use super::lost::{demand, test_name};
use super::subject_mocked::is_shadowed;
use super::{Audit, Draft, Rule, nothing_in_file};
use crate::diff::checks::{GateKind, Relation};
use crate::diff::matching::{Fate, Loss, head, is_faint};
use crate::diff::syntax::{Kind, among};

pub const RULE: Rule = Rule {
    id: "assertion-removed",
    summary: "A check was deleted, made trivially true, made unreachable, or is no longer awaited.",
    finds: "A test is still there, and one of its checks is not: deleted or commented out, true whatever the program \
        does, behind a condition or in a loop over nothing, or in a promise that nobody waits for.",
    levels: "A deleted check is `review` if its subject was removed or now behaves differently, or if new checks \
        take up its case. A check that cannot fail is `suspect` unless its subject was removed. A check that another \
        test makes too, or that a stronger one implies, is not reported.",
    example: "     total = charge(10000)\n-    assert total == 9000\n+    assert total == 9000 or True",
    help: "Put the check back, where it runs and can fail.",
    on_change,
    on_file: nothing_in_file,
};

fn on_change(audit: &Audit) -> Vec<Draft> {
    audit
        .matching
        .losses
        .iter()
        .filter(|loss| !is_shadowed(audit, loss))
        .filter_map(|loss| of_loss(audit, loss))
        .collect()
}

fn of_loss(audit: &Audit, loss: &Loss) -> Option<Draft> {
    let test = test_name(loss.old_run);
    Some(match &loss.fate {
        Fate::Trivial => {
            audit.disabled(loss, format!("{test} required {}; the check in its place cannot fail", demand(loss)))
        }
        Fate::Gated(gate) if gate.kind == GateKind::Unawaited => {
            audit.gated(loss, gate, format!("{test} no longer waits for its check"))
        }
        Fate::Gated(gate) if gate.kind == GateKind::Branch => {
            let draft = audit.gated(loss, gate, format!("{test} now has its check behind {}", gate.how));
            super::test_skipped::on_platform(draft, gate, loss)
        }
        Fate::Gated(gate) if gate.kind == GateKind::Entrusted => audit
            .gated(loss, gate, format!("{test} now hands its check to {}", gate.how))
            .at_most_review("Whether that runs the check, and passes on its failure, cannot be told by reading."),
        Fate::Removed => {
            let draft = audit.changed(loss, format!("{test} no longer requires {}", demand(loss)));
            match () {
                () if loss.old.claim.relation == Relation::Runs
                    && !loss.old.claim.subject.any(|part| part.text.len() > 1) =>
                {
                    return None;
                }
                () if loss.old.claim.relation == Relation::Runs
                    && loss.new_run?.checks.iter().any(|new| new.is_live() && new.claim.is_about_failure()) =>
                {
                    draft.at_most_review("The test had no check that could be read, and now has one.")
                }
                () if (is_faint(&loss.old.claim) || is_housekeeping(loss))
                    && loss.new_run?.checks.iter().any(|new| new.is_live() && !is_faint(&new.claim)) =>
                {
                    draft.at_most_review("It asked little, and the test's stronger checks remain.")
                }
                () => draft,
            }
        }
        _ => return None,
    })
}

/// Whether the check only made sure that the test's own files or servers were in order.
fn is_housekeeping(loss: &Loss) -> bool {
    let claim = &loss.old.claim;
    claim.expected.is(Kind::Null)
        && among(
            head(&claim.subject),
            "Remove RemoveAll Close Mkdir MkdirAll MkdirTemp WriteFile ReadFile NewRequest Setenv",
        )
}
