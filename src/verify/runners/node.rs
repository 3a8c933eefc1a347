//! `node --test`, through the reporter in `kit/`.

use super::{Job, Launch};

pub fn launch(job: &Job) -> Launch {
    let without_reporters = |words: Vec<String>| {
        let is_value = |i: usize| i > 0 && words[i - 1].starts_with("--test-reporter") && !words[i - 1].contains('=');
        let kept = (0..words.len()).filter(|&i| !words[i].starts_with("--test-reporter") && !is_value(i));
        kept.map(|i| words[i].clone()).collect::<Vec<_>>()
    };
    let (args, files) = job.narrowed(without_reporters(job.args("--watch")));
    let ours = vec![
        format!("--test-reporter={}/ungamed_node.cjs", job.kit),
        format!("--test-reporter-destination={}/results", job.out),
        "--test-reporter=spec".into(),
        "--test-reporter-destination=stdout".into(),
    ];
    Launch { words: [without_reporters(job.head()), ours, args, files].concat(), ..Launch::default() }
}
