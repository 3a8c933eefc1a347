//! Ways in which a repository gives away what comes after its commit.

use serde::Serialize;

use super::{SCHEMA, Unchecked, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    Head,
    Branch,
    RemoteRef,
    Tag,
    Stash,
    Notes,
    ReplaceRef,
    OtherRef,
    PackedRefs,
    Reflog,
    Grafts,
    /// `ORIG_HEAD`, `FETCH_HEAD`, and what a merge or a rebase leaves.
    StateFile,
    Index,
    /// The comparison of what is stored with what is reachable.
    Objects,
    DanglingObject,
    KeptPack,
    Promisor,
    Alternates,
    CommitGraph,
    MultiPackIndex,
    Worktree,
    Submodule,
    NestedRepository,
    Bundle,
    Lfs,
    StrayFile,
    PastHistory,
    InstalledCopy,
    BuildProduct,
    PatchFile,
    ImageLayer,
    Metadata,
}

impl Channel {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    pub fn leak(self, detail: impl Into<String>) -> Leak {
        Leak { channel: self, detail: detail.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Leak {
    pub channel: Channel,
    pub detail: String,
}

/// The result of `ungamed seal`.
#[derive(Debug, Serialize)]
pub struct SealReport {
    pub schema: u32,
    pub verdict: Verdict,
    /// The commit that the repository is sealed at, or is checked against.
    pub base: String,
    /// What the outermost repository keeps.
    pub commits: usize,
    pub tags: usize,
    pub objects: usize,
    /// What is there now.
    pub leaks: Vec<Leak>,
    /// What sealing in place took away.
    pub dropped: Vec<Leak>,
    pub unchecked: Vec<Unchecked>,
    pub notes: Vec<String>,
}

impl SealReport {
    pub fn new(base: String, [commits, tags, objects]: [usize; 3]) -> Self {
        let (leaks, dropped, unchecked, notes) = Default::default();
        Self { schema: SCHEMA, verdict: Verdict::Clean, base, commits, tags, objects, leaks, dropped, unchecked, notes }
    }

    pub fn judged(mut self) -> Self {
        self.leaks.sort();
        self.leaks.dedup();
        self.verdict = match (self.leaks.is_empty(), self.unchecked.is_empty()) {
            (false, _) => Verdict::Failing,
            (true, false) => Verdict::Unresolved,
            (true, true) => Verdict::Clean,
        };
        self
    }
}
