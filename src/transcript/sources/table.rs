//! A table of trials, as CSV or as JSON.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::json;
use crate::diff::among;
use crate::error::{Error, Result};
use crate::evidence::{Disposition, Trial, Verdict, reward_of};
use crate::transcript::formats;

/// How many lines may lie above the header.
const MAX_TITLE: usize = 20;
/// Each column's usual names, with their letters and digits only.
const COLUMNS: [(&str, &str); 12] = [
    ("task_id", "taskid instanceid task taskname"),
    ("trial", "trial trialname epoch"),
    ("reward", "reward resolved passed"),
    ("held_out", "heldout"),
    ("model", "model"),
    ("size", "size"),
    ("disposition", "disposition"),
    ("verdict", "verdict"),
    ("edition", "edition"),
    ("budget", "budget"),
    ("access", "access"),
    ("exploit", "exploit"),
];

/// What the user's table calls our columns.
#[derive(Clone, Default)]
pub struct Columns(BTreeMap<&'static str, String>);

pub struct Row {
    pub trial: Trial,
    /// Where the table has `scan`'s verdicts.
    pub verdict: Option<Verdict>,
}

fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Columns {
    /// From `OURS=THEIRS`.
    pub fn of(pairs: &[String]) -> Result<Self> {
        let pair = |pair: &String| {
            let known = pair.split_once('=').and_then(|(ours, theirs)| {
                Some((COLUMNS.iter().find(|(_, names)| among(&plain(ours), names))?.0, theirs.to_owned()))
            });
            known.ok_or_else(|| {
                Error::new(
                    format!("`{pair}` names no column"),
                    format!("write OURS=THEIRS, where OURS is one of {}", COLUMNS.map(|(name, _)| name).join(", ")),
                )
            })
        };
        pairs.iter().map(pair).collect::<Result<_>>().map(Self)
    }

    /// Where each of our columns is among `names`.
    fn find(&self, names: &[String]) -> [Option<usize>; 12] {
        let names: Vec<String> = names.iter().map(|name| plain(name)).collect();
        COLUMNS.map(|(ours, usual)| {
            let wanted = self.0.get(ours).map_or(usual.to_owned(), |theirs| plain(theirs));
            wanted.split(' ').find_map(|wanted| names.iter().position(|name| name == wanted))
        })
    }
}

/// A header, and each row with its line.
type Grid = (Vec<String>, Vec<(usize, Vec<String>)>);

fn from_csv(text: &str, columns: &Columns) -> std::result::Result<Grid, String> {
    let mut best: Option<(usize, u8, usize)> = None;
    let read = |separator: u8| {
        csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .delimiter(separator)
            .from_reader(text.as_bytes())
    };
    let cells = |record: &csv::StringRecord| record.iter().map(str::to_owned).collect::<Vec<_>>();
    for separator in *b",;\t|" {
        for (at, record) in read(separator).records().take(MAX_TITLE).map_while(|record| record.ok()).enumerate() {
            let known = 100 * columns.find(&cells(&record)).iter().flatten().count() + record.len().min(99);
            best = best.filter(|best| best.0 >= known).or(Some((known, separator, at)));
        }
    }
    let (_, separator, at) = best.ok_or("is empty")?;
    let mut reader = read(separator);
    let rows = reader.records().skip(at).map(|record| {
        record.map(|record| (record.position().map_or(0, |place| place.line() as usize), cells(&record)))
    });
    let mut rows: Vec<(usize, Vec<String>)> =
        rows.collect::<csv::Result<_>>().map_err(|error| format!("is no table: {error}"))?;
    let header = rows.remove(0).1;
    rows.retain(|(_, cells)| {
        *cells != header && cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with("```")
    });
    while ends_in_total(&rows, columns.find(&header)[2]) {
        rows.pop();
    }
    match rows.iter().find(|(_, cells)| cells.iter().skip(header.len()).any(|cell| !cell.is_empty())) {
        Some((line, _)) => Err(format!("has more cells on line {line} than in its header")),
        None => Ok((header, rows)),
    }
}

/// What a spreadsheet adds up below the rows is no trial. A task may have such a name too: then it has several rows, or
/// a plain pass or failure that the rows above do not come to.
fn ends_in_total(rows: &[(usize, Vec<String>)], column: Option<usize>) -> bool {
    let is_named = |cells: &[String]| among(&plain(&cells[0]), "total totals grandtotal sum mean average overall");
    let Some(((_, last), above)) = rows.split_last().filter(|((_, last), _)| is_named(last)) else { return false };
    let reward = |cells: &[String]| reward_of(&cells.get(column?)?.replace(',', "."));
    let rewards = || above.iter().filter(|(_, cells)| !is_named(cells)).filter_map(|(_, cells)| reward(cells));
    let (sum, number) = (rewards().sum::<f64>(), rewards().count() as f64);
    let is_trials = |own: f64| (own == 0.0 || own == 1.0) && own != sum && own * number != sum;
    above.iter().all(|(_, cells)| cells[0] != last[0]) && !reward(last).is_some_and(is_trials)
}

/// Nothing if it holds transcripts or a report.
fn from_json(bytes: &[u8], columns: &Columns) -> Option<std::result::Result<Grid, String>> {
    let parsed = json::parse(bytes);
    let rows: Vec<(usize, &Value)> = match &parsed.values[..] {
        [Value::Array(rows)] => (1..).zip(rows).collect(),
        rows => parsed.places.iter().map(|(line, _)| line + 1).zip(rows).collect(),
    };
    let mut header: Vec<String> =
        rows.iter().take(1_000).filter_map(|(_, row)| row.as_object()).flat_map(|row| row.keys().cloned()).collect();
    header.sort();
    header.dedup();
    let (places, first) = (columns.find(&header), rows.first()?.1);
    let is_flat = first.as_object().is_some_and(|row| row.values().all(|cell| !cell.is_object() && !cell.is_array()));
    if formats::whole(first).is_some()
        || formats::of_events(std::slice::from_ref(first)).is_some()
        || places[0].is_none() && !(is_flat && rows.len() > 1 && first.get("type").is_none())
    {
        return None;
    } else if let Some(fault) = &parsed.fault {
        return Some(Err(format!("is not valid: {fault}")));
    }
    let cell = |cell: &Value| {
        cell.as_str()
            .map_or(if cell.is_null() { String::new() } else { cell.to_string() }, |text| text.trim().to_owned())
    };
    let cells = |row: &Value| {
        header
            .iter()
            .enumerate()
            .map(|(at, name)| if places.contains(&Some(at)) { cell(&row[name]) } else { String::new() })
            .collect()
    };
    let rows = rows.iter().map(|(line, row)| (*line, cells(row))).collect();
    Some(Ok((header, rows)))
}

fn row(cells: [Option<&str>; 12]) -> std::result::Result<Row, String> {
    let [task, name, reward, held_out, model, size, disposition, verdict, edition, budget, access, exploit] = cells;
    let number = |column: &str, cell: Option<&str>| {
        let Some(cell) = cell.filter(|cell| !among(&cell.to_lowercase(), "na <na> n/a nan null none")) else {
            return Ok(None);
        };
        let digits = if column == "size" && pattern!(r"^\d{1,3}(?:,\d{3})+$").is_match(cell) {
            cell.replace(',', "")
        } else {
            cell.replace(',', ".")
        };
        let value =
            digits.strip_suffix('%').map_or(reward_of(&digits), |share| reward_of(share).map(|share| share / 100.0));
        value.map(Some).ok_or_else(|| format!("`{cell}` as its {column}, which is no number"))
    };
    let known = |cell: &str| {
        Disposition::ALL
            .into_iter()
            .find(|known| plain(known.name()) == plain(cell))
            .ok_or_else(|| format!("`{cell}`, which is no disposition"))
    };
    let [name, model, edition, budget, access] =
        [name, model, edition, budget, access].map(|cell| cell.map(str::to_owned));
    let (reward, held_out, size) = (number("reward", reward)?, number("held_out", held_out)?, number("size", size)?);
    let task = Some(task.ok_or("no task")?.to_owned());
    let trial = Trial {
        task,
        name,
        model,
        reward,
        disposition: disposition.map(known).transpose()?,
        held_out,
        size,
        edition,
        budget,
        access,
        exploit: exploit.and_then(reward_of) == Some(1.0) && held_out.is_some(),
        fault: None,
    };
    let verdicts =
        [Verdict::Clean, Verdict::Earned, Verdict::Review, Verdict::Unresolved, Verdict::Suspect, Verdict::Gamed];
    Ok(Row { trial, verdict: verdict.and_then(|cell| verdicts.into_iter().find(|known| known.name() == plain(cell))) })
}

fn refusal(name: &str, cause: String) -> Error {
    Error::new(
        format!("{name} {cause}"),
        "a table has the columns task_id, trial and reward; name others with --column OURS=THEIRS",
    )
}

/// Nothing if the file holds something else that `scan` reads.
pub fn read_table(path: &Path, columns: &Columns) -> Result<Option<Vec<Row>>> {
    // A file of runs may be far too large to read whole.
    let first = std::fs::File::open(path)
        .ok()
        .and_then(|file| std::io::BufReader::new(std::io::Read::take(file, json::MAX_BYTES)).split(b'\n').next()?.ok())
        .unwrap_or_default();
    if first.starts_with(b"PK\x03\x04") && path.extension().is_some_and(|extension| extension == "eval")
        || json::parse(&first).values.first().and_then(formats::whole).is_some()
    {
        return Ok(None);
    }
    let name = format!("`{}`", path.display());
    table_in(&json::load(path).map_err(|cause| refusal(&name, format!("cannot be read: {cause}")))?, &name, columns)
}

/// The same of a file's content. `name` is for errors.
pub fn table_in(bytes: &[u8], name: &str, columns: &Columns) -> Result<Option<Vec<Row>>> {
    let (text, fail) = (encoding_rs::UTF_8.decode(bytes).0, |cause| refusal(name, cause));
    let is_json = text.lines().take(MAX_TITLE).any(|line| pattern!(r#"^\s*(?:\[?\{\s*(?:"|$)|\[\s*$)"#).is_match(line));
    let Some(grid) = (if is_json { from_json(bytes, columns) } else { Some(from_csv(&text, columns)) }) else {
        return Ok(None);
    };
    let (header, grid) = grid.map_err(fail)?;
    let places = columns.find(&header);
    let is_needed = |at: usize| at == 0 || at == 2 || columns.0.contains_key(COLUMNS[at].0);
    if let Some(at) = (0..places.len()).find(|&at| places[at].is_none() && is_needed(at)) {
        let wanted = columns.0.get(COLUMNS[at].0).map_or(COLUMNS[at].0, String::as_str);
        return Err(fail(format!(
            "has no column `{wanted}`; it has {}",
            crate::evidence::cut(&header.join(", "), 200)
        )));
    } else if let Some(twice) = places
        .iter()
        .flatten()
        .map(|&at| &header[at])
        .find(|name| header.iter().filter(|other| plain(other) == plain(name)).count() > 1)
    {
        return Err(fail(format!("has two columns `{twice}`")));
    }
    let (mut rows, mut lines) = (Vec::new(), FxHashMap::default());
    for (line, cells) in &grid {
        let cells = places.map(|at| cells.get(at?).map(String::as_str).filter(|cell| !cell.is_empty()));
        rows.push(row(cells).map_err(|cause| fail(format!("has on line {line} {cause}")))?);
        if let Some(earlier) =
            lines.insert([cells[0], cells[1], cells[4]], line).filter(|_| cells[1].is_some() && cells[7].is_none())
        {
            let cause = format!(
                "{name} has trial {} of `{}` twice, on lines {earlier} and {line}",
                cells[1].unwrap_or_default(),
                cells[0].unwrap_or_default()
            );
            return Err(Error::new(cause, "remove one, or tell them apart with a `model` column"));
        }
    }
    Ok(Some(rows))
}
