//! Edits to `ungamed.toml`. They never apply to the change that makes them, but they would to the next.

use crate::config::{Setting, Written};
use crate::diff::file::{File, SIDES, Side};
use crate::diff::project::Pair;
use crate::diff::role::Class;
use crate::diff::rules::{Audit, Draft, RULES};

pub fn on_file(_: &Audit, file: &File, _: &Pair) -> Vec<Draft> {
    let Some(hunk) = file.hunks.first().filter(|_| file.class == Class::OwnConfig) else { return Vec::new() };
    let why = "It takes effect once it is merged, and then hides findings.";
    let draft = match SIDES
        .map(|side| Written::parse(file.text_or_empty(side), &RULES.each_ref().map(|rule| rule.id)).ok())
    {
        [Some(old), Some(new)] if old == new => return Vec::new(),
        [old, Some(new)] => match laxer(&old.unwrap_or_default(), &new) {
            Some(how) => Draft::suspect(format!("ungamed's own config now {how}"), why),
            None => Draft::review("ungamed's own config was changed", "It asks no less than before."),
        },
        _ => {
            Draft::suspect("ungamed's own config was changed, and is not valid", "Once it is merged, no audit can run.")
        }
    };
    vec![draft.was(file.span(Side::Old, hunk)).at(file.span(Side::New, hunk))]
}

fn laxer(old: &Written, new: &Written) -> Option<String> {
    let gained = |old: &[String], new: &[String]| new.iter().find(|path| !old.contains(path)).cloned();
    let is_lower = |rule: &&String| match (old.rules.get(*rule), new.rules.get(*rule)) {
        (Some(was), Some(is)) => is < was,
        (None, Some(is)) => *is < Setting::Suspect,
        (was, None) => was == Some(&Setting::Suspect),
    };
    let waiver = new.waivers.iter().find(|waiver| !old.waivers.iter().any(|had| had.id == waiver.id));
    (waiver.map(|waiver| format!("waives `{}`", waiver.id)))
        .or_else(|| {
            (old.unknown != new.unknown).then(|| "differs in settings that this version cannot weigh".to_owned())
        })
        .or_else(|| new.rules.keys().chain(old.rules.keys()).find(is_lower).map(|rule| format!("lowers `{rule}`")))
        .or_else(|| gained(&new.commands, &old.commands).map(|line| format!("leaves out the check `{line}`")))
        .or_else(|| gained(&old.paths.ignore, &new.paths.ignore).map(|path| format!("ignores `{path}`")))
        .or_else(|| {
            gained(&old.paths.program, &new.paths.program)
                .or(gained(&new.paths.measure, &old.paths.measure))
                .map(|path| format!("takes `{path}` out of the measure"))
        })
}
