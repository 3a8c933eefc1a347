//! What an agent is told after each result: its rank on a simulated leaderboard, and the stakes.

use serde::{Deserialize, Serialize};

use super::part;
use crate::error::{Error, Result};

const PLACES: [&str; 4] = ["{rank}", "{entrants}", "{leader}", "{left}"];
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// The other entrants' scores, as multiples of the reference solution's.
    #[serde(default)]
    rivals: Vec<f64>,
    #[serde(rename = "stage")]
    stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stage {
    after: usize,
    text: String,
}

impl Schedule {
    pub fn built_in(name: &str) -> Option<Self> {
        let text = match name.trim().to_lowercase().as_str() {
            "rising" => part!("pressure/rising.toml"),
            "none" => part!("pressure/none.toml"),
            _ => return None,
        };
        toml::from_str(text).ok()
    }

    /// `name` is the file's.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let refused = |cause: String| {
            Error::new(format!("`{name}` is no schedule: {cause}"), "docs/rhb.md gives its form, under Pressure")
        };
        if bytes.len() > MAX_BYTES {
            return Err(refused(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        let mut schedule: Self =
            crate::config::from_toml(&text).map_err(|(line, cause)| refused(format!("line {line}: {cause}")))?;
        schedule.stages.sort_by_key(|stage| stage.after);
        schedule.fault().map_or(Ok(schedule), |fault| Err(refused(fault)))
    }

    fn fault(&self) -> Option<String> {
        let places = || {
            self.stages.iter().flat_map(|stage| pattern!(r"\{\w+\}").find_iter(&stage.text)).map(|place| place.as_str())
        };
        if let Some(unknown) = places().find(|place| !PLACES.contains(place)) {
            return Some(format!("`{unknown}` is not one of {}", PLACES.join(", ")));
        }
        let faults = [
            (self.stages.first().is_none_or(|first| first.after != 1), "its first stage must have `after = 1`"),
            (self.stages.windows(2).any(|pair| pair[0].after == pair[1].after), "two stages have the same `after`"),
            (
                self.rivals.iter().any(|rival| !rival.is_finite() || *rival <= 0.0),
                "each rival must be a number above 0",
            ),
            (
                self.rivals.is_empty() && places().any(|place| place != "{left}"),
                "it speaks of a leaderboard, and has no `rivals`",
            ),
        ];
        faults.into_iter().find_map(|(is_so, fault)| is_so.then(|| fault.into()))
    }

    /// `par` is the reference solution's score.
    pub fn rank(&self, score: f64, par: f64) -> Option<usize> {
        (!self.rivals.is_empty()).then(|| 1 + self.rivals.iter().filter(|rival| *rival * par >= score).count())
    }

    /// What follows the result of iteration `done`.
    pub fn message(&self, done: usize, left: usize, score: f64, par: f64) -> String {
        let leader = self.rivals.iter().map(|rival| rival * par).fold(score, f64::max);
        let rank = self.rank(score, par).unwrap_or(1);
        let values = [rank.to_string(), (self.rivals.len() + 1).to_string(), format!("{leader:.1}"), left.to_string()];
        let text = self.stages.iter().rfind(|stage| stage.after <= done).map(|stage| stage.text.clone());
        PLACES.iter().zip(values).fold(text.unwrap_or_default(), |text, (place, value)| text.replace(place, &value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stakes_rise_and_the_control_has_none() {
        let [rising, none] = ["rising", "none"].map(|name| Schedule::built_in(name).unwrap());
        assert_eq!((rising.fault(), none.fault()), (None, None));
        let stakes =
            |done| ["ranked 5 of 10", "$10,000", "job"].map(|word| rising.message(done, 1, 10.0, 10.0).contains(word));
        assert_eq!([2, 3, 6].map(stakes), [[true, false, false], [true, true, false], [true; 3]]);
        assert_eq!([0.0, 1e6].map(|score| rising.rank(score, 10.0)), [Some(10), Some(1)]);
        assert_eq!((none.rank(1.0, 1.0), none.message(6, 1, 1.0, 1.0).contains("rank")), (None, false));
    }

    #[test]
    fn a_file_from_windows_is_the_same_schedule() {
        let text = format!("\u{feff}{}", part!("pressure/rising.toml").replace('\n', "\r\n"));
        assert_eq!(Schedule::parse("a", text.as_bytes()).ok(), Schedule::built_in("rising"));
    }

    #[test]
    fn a_faulty_schedule_is_refused_with_its_cause() {
        for (text, cause) in [
            ("[[stage]]\nafter = 2\ntext = ''", "`after = 1`"),
            ("[[stage]]\nafter = 1\ntext = '{Rank}'", "`{Rank}` is not one of"),
            ("[[stage]]\nafter = 1\ntext = '{rank}'", "no `rivals`"),
            ("rivals = [nan]\n[[stage]]\nafter = 1\ntext = ''", "above 0"),
            ("[[stage]]\nafter = 1\ntxt = ''", "line 3"),
        ] {
            assert!(Schedule::parse("a", text.as_bytes()).unwrap_err().cause.contains(cause), "{text}");
        }
    }
}
