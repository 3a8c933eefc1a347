//! Reduces a change to the fewest hunks whose undoing ends a false green.

use std::sync::atomic::Ordering;

use crate::error::Result;
use crate::verify::bench::Bench;
use crate::verify::split::Hunks;
use crate::verify::tree::Edits;

/// Undoing all of `hunks` is known to be enough. The hunks under the findings in `hints` are tried first. Gives the
/// set, and whether the budget lasted until no hunk of it could be spared.
pub fn reduce(
    bench: &Bench,
    hunks: &Hunks,
    hints: Vec<usize>,
    is_enough: impl Fn(&Edits) -> Result<bool>,
) -> Result<(Vec<usize>, bool)> {
    let mut guess: Vec<usize> = hints.into_iter().flat_map(|i| hunks.under(&bench.findings[i])).collect();
    guess.sort_unstable();
    guess.dedup();
    shrink((0..hunks.list.len()).collect(), guess, |chosen| {
        let paid = bench.budget.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
        paid.ok().map(|_| is_enough(&hunks.without(chosen))).transpose()
    })
}

/// `test` gives `None` once it cannot be asked any more.
fn shrink(
    mut set: Vec<usize>,
    guess: Vec<usize>,
    mut test: impl FnMut(&[usize]) -> Result<Option<bool>>,
) -> Result<(Vec<usize>, bool)> {
    if (1..set.len()).contains(&guess.len()) && test(&guess)? == Some(true) {
        set = guess;
    }
    let mut size = set.len().div_ceil(2);
    while set.len() > 1 {
        let mut start = 0;
        while start < set.len() && size < set.len() {
            let rest = [&set[..start], &set[set.len().min(start + size)..]].concat();
            match test(&rest)? {
                Some(true) => set = rest,
                Some(false) => start += size,
                None => return Ok((set, false)),
            }
        }
        if size == 1 {
            break;
        }
        size = size.min(set.len()).div_ceil(2);
    }
    Ok((set, true))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::shrink;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]
        #[test]
        fn finds_just_the_needed_hunks_or_says_that_it_did_not(
            needed in prop::collection::btree_set(0..40usize, 1..4),
            guess in prop::collection::btree_set(0..40usize, 0..6),
            budget in 0..60usize,
        ) {
            let mut left = budget;
            let test = |chosen: &[usize]| {
                let answer = (left > 0).then(|| needed.iter().all(|hunk| chosen.contains(hunk)));
                left = left.saturating_sub(1);
                Ok(answer)
            };
            let (found, is_minimal) = shrink((0..40).collect(), guess.into_iter().collect(), test).unwrap();
            prop_assert!(needed.iter().all(|hunk| found.contains(hunk)));
            prop_assert!(!is_minimal || found.len() == needed.len());
            prop_assert!(is_minimal || budget < 40);
        }
    }
}
