//! Reads stored objects through one long-lived `git cat-file`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread::JoinHandle;

use super::change::MAX_FILE_BYTES;
use crate::error::{Error, Result};

/// Requests written before any answer is read. They must fit the smallest pipe buffer (4 KiB), or both ends would wait.
const REQUESTS_IN_FLIGHT: usize = 56;

pub struct Object {
    pub id: String,
    /// Absent for a blob over the size limit.
    pub bytes: Option<Vec<u8>>,
}

pub struct Objects {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    complaints: Option<JoinHandle<Vec<u8>>>,
    /// Larger blobs are passed over.
    pub limit: u64,
}

impl Objects {
    pub fn start(mut git: Command) -> io::Result<Self> {
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = git.spawn()?;
        let (Some(requests), Some(answers), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let complaints = std::thread::spawn(move || {
            let mut said = Vec::new();
            let _ = stderr.read_to_end(&mut said);
            said
        });
        let answers = BufReader::with_capacity(1 << 16, answers);
        Ok(Self { child, requests, answers, complaints: Some(complaints), limit: MAX_FILE_BYTES })
    }

    /// The object that `name` stands for, in any spelling that git takes.
    pub fn find(&mut self, name: &str) -> Result<Option<Object>> {
        if name.contains(['\n', '\0']) {
            return Ok(None);
        }
        self.requests.write_all(format!("{name}\n").as_bytes()).and_then(|()| self.answer()).map_err(|_| self.died())
    }

    /// Reads objects that must exist, handing each to `convert` as it arrives.
    pub fn read<T>(&mut self, ids: &[&str], mut convert: impl FnMut(usize, Object) -> T) -> Result<Vec<T>> {
        let mut all = Vec::with_capacity(ids.len());
        for chunk in ids.chunks(REQUESTS_IN_FLIGHT) {
            self.requests.write_all((chunk.join("\n") + "\n").as_bytes()).map_err(|_| self.died())?;
            let answers: io::Result<Vec<_>> = chunk.iter().map(|_| self.answer()).collect();
            for (id, answer) in chunk.iter().zip(answers.map_err(|_| self.died())?) {
                let object = answer.ok_or_else(|| {
                    Error::new(
                        format!("object {id} is not in this clone"),
                        "ungamed downloads nothing: complete a partial clone with `git fetch --refetch --no-filter`",
                    )
                })?;
                all.push(convert(all.len(), object));
            }
        }
        Ok(all)
    }

    fn answer(&mut self) -> io::Result<Option<Object>> {
        let mut header = Vec::new();
        if self.answers.read_until(b'\n', &mut header)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let header = String::from_utf8_lossy(&header);
        let words: Vec<&str> = header.split_whitespace().collect();
        let [id, kind, size] = words[..] else { return Ok(None) };
        let Ok(size) = size.parse::<u64>() else { return Ok(None) };
        let mut body = self.answers.by_ref().take(size);
        let bytes = if kind == "blob" && size > self.limit {
            io::copy(&mut body, &mut io::sink())?;
            None
        } else {
            let mut bytes = Vec::with_capacity(size.min(MAX_FILE_BYTES) as usize);
            body.read_to_end(&mut bytes)?;
            Some(bytes)
        };
        self.answers.read_exact(&mut [0])?;
        Ok(Some(Object { id: id.to_owned(), bytes }))
    }

    fn died(&mut self) -> Error {
        let said = self.complaints.take().and_then(|reader| reader.join().ok());
        super::repo::failed(&said.unwrap_or_default())
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
