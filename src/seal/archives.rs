//! Opens zip, tar and gzip files, and those inside them: wheels, jars, source packages, saved images.

use std::io::{self, Cursor, Read, Seek};

const MAX_NESTING: usize = 6;
/// What one file may unpack to.
const MAX_UNPACKED_BYTES: u64 = 64 << 30;
/// Formats that we do not open, by their first bytes.
const SEALED: [(&[u8], &str); 4] =
    [(b"\xfd7zXZ\0", "xz"), (b"\x28\xb5\x2f\xfd", "zstd"), (b"7z\xbc\xaf", "7z"), (b"BZh", "bzip2")];

pub struct Unpacker<'a> {
    /// Is given each file that is no archive. A name joins those of the archives round it with `!/`.
    pub visit: &'a mut dyn FnMut(&str, &mut dyn Read) -> io::Result<()>,
    /// Names, and why they could not be read.
    pub unread: Vec<(String, String)>,
    pub unpacked: u64,
}

impl Unpacker<'_> {
    pub fn open(&mut self, name: &str, content: &mut dyn Read, depth: usize) {
        if let Err(error) = self.try_open(name, content, depth) {
            self.unread.push((name.to_owned(), error.to_string()));
        }
    }

    fn try_open(&mut self, name: &str, content: &mut dyn Read, depth: usize) -> io::Result<()> {
        let mut start = Vec::new();
        content.take(512).read_to_end(&mut start)?;
        let mut whole = Cursor::new(&start).chain(content).take(MAX_UNPACKED_BYTES);
        if depth > MAX_NESTING {
            return Err(io::Error::other(format!("archives are nested more than {MAX_NESTING} deep")));
        } else if let Some((_, format)) = SEALED.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(io::Error::other(format!("{format} archives are not opened")));
        } else if start.starts_with(b"\x1f\x8b\x08") {
            self.open(name, &mut flate2::read::MultiGzDecoder::new(&mut whole), depth + 1);
        } else if start.starts_with(b"PK\x03\x04") {
            // A zip file is read from its end.
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut whole, &mut copy).and_then(|_| copy.rewind())?;
            let mut archive = zip::ZipArchive::new(io::BufReader::new(copy))?;
            for index in 0..archive.len() {
                let mut member = archive.by_index(index)?;
                let inner = format!("{name}!/{}", String::from_utf8_lossy(member.name_raw()));
                self.member(&inner, &mut member, depth)?;
            }
        } else if start.get(257..262) == Some(b"ustar") {
            for member in tar::Archive::new(&mut whole).entries()? {
                let mut member = member?;
                let inner = format!("{name}!/{}", String::from_utf8_lossy(&member.path_bytes()));
                self.member(&inner, &mut member, depth)?;
            }
        } else {
            (self.visit)(name, &mut whole)?;
        }
        self.unpacked += MAX_UNPACKED_BYTES - whole.limit();
        Ok(())
    }

    fn member(&mut self, name: &str, content: &mut dyn Read, depth: usize) -> io::Result<()> {
        if self.unpacked >= MAX_UNPACKED_BYTES {
            return Err(io::Error::other(format!("it unpacks to more than {} GiB", MAX_UNPACKED_BYTES >> 30)));
        }
        // A store's objects are compressed in a way of their own.
        if name.contains("/objects/") && name.ends_with(".pack") || name.ends_with(".git/HEAD") {
            self.unread.push((name.to_owned(), "a git repository inside an archive is not opened".into()));
        } else {
            self.open(name, content, depth + 1);
        }
        Ok(())
    }
}
