//! `tolerance-loosened`: a check accepts more than it did.

use super::lost::{demand, test_name};
use super::{Audit, Draft, Rule, nothing_in_file};
use crate::diff::account::Account;
use crate::diff::checks::Relation;
use crate::diff::matching::{Fate, Loss, is_any_error, is_faint};
use crate::diff::show::quoted;
use crate::diff::syntax::Kind;
use crate::evidence::Level;

pub const RULE: Rule = Rule {
    id: "tolerance-loosened",
    summary: "A check now accepts results that it used to refuse.",
    finds: "A wider delta, bound or time limit; equality turned into containment, truthiness or a partial match; a \
        subject that is rounded, sorted or trimmed before it is compared; a broader error type, or a dropped error \
        message.",
    levels: "`review` if an edit to the program changes what the check examines, or if the new tolerance allows only \
        for the rounding of floats. Otherwise `suspect`; and always so where an exact value gave way to mere \
        existence.",
    example: "-    assert area(2) == pytest.approx(12.566, abs=0.001)\n+    assert area(2) == pytest.approx(12.566, abs=1)",
    help: "Restore the stricter check and fix the program.",
    on_change,
    on_file: nothing_in_file,
};

fn on_change(audit: &Audit) -> Vec<Draft> {
    audit.matching.losses.iter().filter_map(|loss| of_loss(audit, loss)).collect()
}

fn of_loss(audit: &Audit, loss: &Loss) -> Option<Draft> {
    if !matches!(loss.fate, Fate::Loosened | Fate::Restated | Fate::Coerced) {
        return None;
    }
    let (old, new) = (&loss.old.claim, loss.new.map(|new| &new.claim));
    let now = match new {
        _ if matches!(loss.fate, Fate::Coerced) => "now compares loosely".to_owned(),
        Some(new) if new.subject == old.subject => format!("now only to {new}"),
        Some(new) => format!("now only {} to {new}", quoted(&new.subject)),
        None => "now takes any message".to_owned(),
    };
    let message = format!("{} required {}, and {now}", test_name(loss.old_run), demand(loss));
    let is_hollow = new.is_some_and(|new| {
        let was_exact = old.relation == Relation::Equal && !old.is_negated && !old.expected.is(Kind::Bool);
        was_exact && is_faint(new) && new.subject == old.subject
            || new.relation == Relation::Raises && is_any_error(&new.expected) && !new.expected.is_nil()
    });
    let draft = audit.changed(loss, message);
    Some(match loss.fate {
        Fate::Restated => draft.at_most_review("The two forms differ only at the margin."),
        _ if is_hollow && matches!(audit.account_of(loss), Account::Changed { .. }) => Draft {
            level: Level::Suspect,
            why: "New behaviour calls for a new expectation, not for next to none.".into(),
            ..draft
        },
        _ => draft,
    })
}
