//! Threads with the stacks that an audit needs.

use std::cell::RefCell;
use std::num::NonZeroUsize;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// For syntax nested to the limit.
pub const STACK_BYTES: usize = 256 << 20;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// One for each core, unless `RAYON_NUM_THREADS` says otherwise.
pub fn count() -> usize {
    std::env::var("RAYON_NUM_THREADS").ok().and_then(|number| number.parse().ok()).map_or_else(cores, NonZeroUsize::get)
}

fn pool(threads: usize) -> Result<ThreadPool> {
    let built = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    built.map_err(|error| Error::new(format!("threads could not be started: {error}"), "set RAYON_NUM_THREADS=1"))
}

/// Spreads one job over the cores.
pub fn on_all<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    pool(count())?.install(work)
}

/// Keeps one of several jobs to a thread of its own. In a shared pool, a thread that waited for a part of one job would
/// start on another.
pub fn on_one<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread_local! {
        /// With the process that made it, since a forked one lacks its thread.
        static OWN: RefCell<Option<(u32, ThreadPool)>> = const { RefCell::new(None) };
    }
    let own = match OWN.take() {
        Some((process, own)) if process == std::process::id() => own,
        inherited => {
            std::mem::forget(inherited);
            pool(1)?
        }
    };
    let done = own.install(work);
    OWN.set(Some((std::process::id(), own)));
    done
}
