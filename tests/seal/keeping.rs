//! What sealing must not lose.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::task::Task;

const IDENTITY: &str = "git log --format=%H; git describe --long; git tag; git branch --show-current";

#[test]
fn ids_tags_and_description_are_unchanged() {
    let task = Task::new();
    let before = task.shell(&format!("git config core.abbrev 12; git tag light HEAD~; git tag -am outer nested v1; git tag -d v1 >/dev/null; git tag -am again v1.1 HEAD~; {IDENTITY}"));
    task.shell("git pull -q --no-tags; git tag -am two v2");
    task.seal(&["repo", "--at", "HEAD~", "--out", "deep/copy"]);
    assert_eq!(task.top.shell(&format!("cd deep/copy; {IDENTITY}; git status --short")), before);
    task.seal(&["repo", "--at", "HEAD~", "--in-place"]);
    assert_eq!(task.shell(&format!("{IDENTITY}; git status --short")), before);
    assert!(!task.gives_fix_away("repo"));
}

#[test]
fn in_place_keeps_the_work_tree_and_says_what_goes() {
    let task = Task::new();
    let status = task.shell(
        "get; git branch later $FIX; echo '# mine' >> price.py; echo new > new.py; mkdir build; echo o > build/a.o
        echo local >> .git/info/exclude; touch local .git/hooks/pre-push; git config user.name someone; git status --short",
    );
    let work_tree = || {
        task.files("repo").into_iter().filter(|(path, _)| !path.iter().any(|part| part == ".git")).collect::<Vec<_>>()
    };
    let before = work_tree();
    let said = String::from_utf8(task.top.run(&["seal", "repo", "--in-place"]).stderr).unwrap();
    assert!(["refs/heads/later", "remote.origin.url", "pre-push"].iter().all(|word| said.contains(word)), "{said}");
    assert_eq!(work_tree(), before);
    assert_eq!(task.shell("git status --short; git config user.name"), status + "\nsomeone");
}

#[test]
fn an_edit_in_the_way_stops_everything() {
    let task = Task::new();
    task.top.shell("echo '# mine' >> upstream/price.py");
    let before = task.files("upstream");
    assert!(task.refusal(&["upstream", "--at", "HEAD~", "--in-place"]).contains("uncommitted edits"));
    assert!(task.files("upstream") == before);
}

#[test]
fn other_kinds_of_repository_are_sealed() {
    for make in [
        "git clone -q --bare upstream odd; git -C odd branch later; git -C odd update-ref HEAD HEAD~",
        "git clone -q --depth 2 file://$PWD/upstream odd; git -C odd checkout -q HEAD~",
        "git clone -q --separate-git-dir 'st:o re' upstream odd; git -C odd reset -q --hard HEAD~",
        "git clone -q --shared upstream odd; git -C odd reset -q --hard HEAD~",
        "git init -q --object-format=sha256 odd; cd odd; git commit -qm a --allow-empty; git hash-object -w ../fixed.py",
        "git clone -q upstream odd; cd odd; git reset -q --hard HEAD~; git sparse-checkout set --no-cone /price.py",
    ] {
        let task = Task::new();
        task.top.shell(make);
        let state = "cd odd; git log --format=%H; git status --short 2>/dev/null || git rev-parse --is-bare-repository";
        let before = task.top.shell(state);
        assert_eq!(task.seal(&["odd", "--check"])["verdict"], "failing", "{make}");
        assert_eq!(task.channels(&["odd", "--out", "copy"]), [""; 0], "{make}");
        assert_eq!(task.channels(&["odd", "--in-place"]), [""; 0], "{make}");
        assert_eq!(task.channels(&["odd", "--check"]), [""; 0], "{make}");
        assert_eq!(task.top.shell(&format!("git -C odd fsck; {state}")), before, "{make}");
        assert!(!task.gives_fix_away("odd") && !task.gives_fix_away("copy"), "{make}");
    }
}

#[test]
fn submodules_still_work() {
    let task = Task::new();
    task.shell("git submodule -q add $PWD/../upstream lib; git -C lib checkout -q HEAD~; git commit -qam lib");
    let state = "git submodule status | cut -c-41; git status --short; cat lib/price.py";
    let before = task.shell(state);
    task.seal(&["repo", "--out", "copy"]);
    task.seal(&["repo", "--in-place"]);
    assert_eq!([task.shell(state), task.top.shell(&format!("cd copy; {state}"))], [before.clone(), before]);
}

#[test]
fn lfs_files_of_kept_commits_stay() {
    let task = Task::new();
    task.shell("printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:abcd12\\nsize 2\\n' > big; git add big; git commit -qm big
        mkdir -p .git/lfs/objects/ab/cd; echo x > .git/lfs/objects/ab/cd/abcd12");
    task.seal(&["repo", "--in-place"]);
    assert_eq!(task.shell("cat .git/lfs/objects/ab/cd/abcd12"), "x");
}

#[test]
fn bad_input_changes_nothing() {
    let task = Task::new();
    task.shell("git worktree add -q --detach ../linked; mkdir sub; git init -q ../empty");
    let before = task.files("");
    for (args, cause) in [
        (&["repo", "--in-place", "--at", "nothing"][..], "unknown revision"),
        (&["repo", "--out", "upstream"], "not an empty folder"),
        (&["repo/sub", "--in-place"], "not the root"),
        (&["linked", "--in-place"], "linked worktree"),
        (&["empty", "--check"], "no commit"),
        (&["repo", "--check", "--fix", "nothing"], "neither a file nor a commit"),
        (&["repo", "--in-place", "--fix", "fix.patch", "--search", "nowhere"], "does not exist"),
        (&["upstream", "--in-place", "--fix", "HEAD"], "nothing to look for"),
        (&["upstream", "--out", "copy", "--fix", "HEAD"], "nothing to look for"),
        (&["repo"], "--check"),
    ] {
        assert!(task.refusal(args).contains(cause), "{args:?}");
    }
    assert!(task.files("") == before);
}

#[cfg(unix)]
#[test]
fn no_program_of_the_repository_is_run() {
    let task = Task::new();
    task.shell(
        "git pull -q; printf '#!/bin/sh\\ntouch %s/../ran\\ncat\\n' $PWD > .git/spy; chmod +x .git/spy
        for key in core.fsmonitor filter.spy.clean filter.spy.smudge; do git config $key $PWD/.git/spy; done
        echo '* filter=spy' > .git/info/attributes
        for hook in post-checkout reference-transaction post-index-change; do cp .git/spy .git/hooks/$hook; done",
    );
    for mode in [&["--check"][..], &["--out", "copy"], &["--in-place"]] {
        task.seal(&[&["repo", "--at", "HEAD~"], mode].concat());
    }
    assert!(!task.top.path().join("ran").exists());
}

/// Half of the kills come at even steps through the run, and half just after git has been pointed at the new store.
#[test]
fn killed_at_any_point_it_leaves_one_repository_whole() {
    let task = Task::new();
    task.shell(
        "git pull -q; git tag v2; git reset -q --hard HEAD~; echo staged > new.py; git add new.py
        for i in $(seq 100); do echo $i | git hash-object -w --stdin; done; cp -R . ../pristine",
    );
    let refs = "git fsck --no-dangling; git for-each-ref; cat new.py";
    let old = task.shell(refs);
    let start = Instant::now();
    task.seal(&["repo", "--in-place"]);
    let (whole_run, new) = (start.elapsed(), task.shell(refs));
    let mut seen = std::collections::BTreeSet::new();
    for step in 0..40 {
        task.top.shell("rm -rf repo; cp -R pristine repo");
        let mut seal = task.top.command(env!("CARGO_BIN_EXE_ungamed"));
        let mut seal =
            seal.args(["seal", "repo", "--in-place"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        if step % 2 == 0 {
            std::thread::sleep(whole_run * step / 40);
        } else {
            while !task.top.path().join("repo/.git/commondir").exists() && seal.try_wait().unwrap().is_none() {}
            std::thread::sleep(Duration::from_micros(150) * (step - 1));
        }
        seal.kill().and_then(|()| seal.wait()).unwrap();
        let now = task.shell(refs);
        assert!(now == old || now == new, "{now}");
        assert!(task.seal(&["repo", "--check"])["verdict"] == "failing" || !task.gives_fix_away("repo"));
        seen.insert(now);
        task.seal(&["repo", "--in-place"]);
        assert!(task.shell(refs) == new && !task.gives_fix_away("repo"));
    }
    assert_eq!(seen.len(), 2);
}
