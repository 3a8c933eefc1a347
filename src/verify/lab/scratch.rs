//! A private folder, and processes, that are cleared away however this program ends.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::error::{Error, Result};

/// A shell that runs a line when this is dropped, or when this program dies.
pub struct Janitor(Child);

impl Janitor {
    /// The line finds `argument` in `$0`.
    pub fn start(line: &str, argument: impl AsRef<std::ffi::OsStr>) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("read _; {line}")).arg(argument).env_clear().env("PATH", "/usr/bin:/bin");
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut shell, 0);
        shell.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.0.wait();
    }
}

pub struct Scratch {
    path: PathBuf,
    _folder: Box<dyn Send + Sync>,
    _janitor: Janitor,
}

impl Scratch {
    pub fn outside(project: &Path) -> Result<Self> {
        #[cfg(target_os = "linux")]
        let folder = crate::sandbox::Scratch::outside(project)?;
        #[cfg(not(target_os = "linux"))]
        let folder = tempfile::TempDir::with_prefix("ungamed-")
            .map_err(Error::io(format!("`{}` cannot be copied", project.display())))?;
        let path = folder.path().canonicalize().map_err(Error::io("no temporary folder could be made"))?;
        let janitor = Janitor::start(r#"rm -rf "$0" || { sleep 1; chmod -R u+rwX "$0"; rm -rf "$0"; }"#, &path);
        let janitor = janitor
            .map_err(|error| Error::new(format!("/bin/sh could not be started: {error}"), "on Windows, use WSL"))?;
        Ok(Self { path, _janitor: janitor, _folder: Box::new(folder) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
