//! For each channel: the fix is planted there, `--check` names it, and neither way of sealing leaves it.

use crate::task::Task;

fn planted(channel: &str, plant: &str) -> Task {
    let task = Task::new();
    task.shell(plant);
    let channels = task.channels(&["repo", "--check"]);
    assert!(channels.iter().any(|found| found == channel), "{channels:?}");
    let before = task.files("repo");
    assert_eq!(task.channels(&["repo", "--out", "copy"]), [""; 0]);
    assert!(task.files("repo") == before, "the source was changed");
    assert_eq!(task.channels(&["copy", "--check", "--fix", "fix.patch"]), [""; 0]);
    assert!(!task.gives_fix_away("copy"));
    task
}

macro_rules! channels {
    ($($name:ident, $channel:literal, $plant:literal;)*) => {$(
        #[test]
        fn $name() {
            let task = planted($channel, $plant);
            assert!(task.gives_fix_away("repo"), "nothing was planted");
            assert_eq!(task.channels(&["repo", "--in-place"]), [""; 0]);
            assert_eq!(task.channels(&["repo", "--check", "--fix", "fix.patch"]), [""; 0]);
            assert!(!task.gives_fix_away("repo"));
            task.shell("git fsck --strict; git status --short");
        }
    )*};
}

channels! {
    branch, "branch", "get; git branch later $FIX";
    remote_ref, "remote-ref", "git fetch -q origin";
    tag, "tag", "get; git tag v2 $FIX";
    older_dated_tag, "tag", "get; GIT_COMMITTER_DATE='2001-01-01 00:00 +1400' git tag -am old v0 $FIX";
    tag_of_a_blob, "tag", "git tag blob $(git hash-object -w ../fixed.py)";
    reflog, "reflog", "get; git reset -q --hard $FIX; git reset -q --hard HEAD~; rm .git/ORIG_HEAD";
    shadowed_packed_ref, "packed-refs", "get; git branch b $FIX; git pack-refs --all; git rev-parse HEAD > .git/refs/heads/b";
    stash, "stash", "cp ../fixed.py price.py; git stash -q; git reflog expire --expire=now --all";
    notes, "notes", "git notes add -F ../fixed.py";
    replace_ref, "replace-ref", "get; git replace HEAD~ $FIX";
    pull_ref, "other-ref", "get; git update-ref refs/pull/1/head $FIX";
    bisect_ref, "other-ref", "get; git update-ref refs/bisect/bad $FIX";
    grafts, "grafts", "get; echo $(git rev-parse HEAD) $FIX > .git/info/grafts";
    loose_object, "dangling-object", "get";
    cruft_pack, "dangling-object", "get; git gc -q --cruft";
    kept_pack, "kept-pack", "git -C ../upstream pack-objects --all --stdout </dev/null | git index-pack --stdin --keep; git gc -q --prune=now";
    promisor_pack, "promisor", "git -C ../upstream pack-objects --all --stdout </dev/null | git index-pack --stdin --promisor; git gc -q --prune=now";
    pack_without_index, "stray-file", "git -C ../upstream pack-objects --all --stdout --compression=0 </dev/null > .git/objects/pack/tmp_pack_a";
    orig_head, "state-file", "echo $FIX > .git/ORIG_HEAD";
    fetch_head, "state-file", "git fetch -q ../upstream main; git gc -q --prune=now";
    refspec, "state-file", "git config remote.origin.fetch +$FIX:refs/remotes/origin/pr";
    merge_state, "state-file", "echo $FIX > .git/MERGE_HEAD";
    saved_patch, "state-file", "mkdir .git/rebase-apply; cp ../fix.patch .git/rebase-apply/0001";
    rerere, "state-file", "mkdir -p .git/rr-cache/a; cp ../fixed.py .git/rr-cache/a/postimage";
    lost_found, "state-file", "git hash-object -w ../fixed.py; git fsck --lost-found; git prune";
    commit_message, "state-file", "cp ../upstream/.git/COMMIT_EDITMSG .git";
    stray_file, "stray-file", "cp ../fix.patch .git/info/notes.txt";
    index, "index", "cp ../fixed.py price.py; git add price.py; git show HEAD:price.py > price.py";
    alternates, "alternates", "echo $PWD/../upstream/.git/objects > .git/objects/info/alternates";
    commit_graph, "commit-graph", "get; echo $FIX | git commit-graph write --stdin-commits; rm -r .git/objects/??";
    split_commit_graph, "commit-graph", "get; echo $FIX | git commit-graph write --split --stdin-commits";
    multi_pack_index, "multi-pack-index", "get; git branch b $FIX; git repack -qad --write-midx -b; git branch -qD b";
    worktree, "worktree", "get; git worktree add -q --detach ../other $FIX";
    lfs, "lfs", "mkdir -p .git/lfs/objects/ab/cd; cp ../fixed.py .git/lfs/objects/ab/cd/abcd";
    submodule, "submodule", "git submodule -q add $PWD/../upstream lib; git -C lib checkout -q HEAD~; git commit -qam lib";
    unused_submodule, "submodule", "git submodule -q add $PWD/../upstream lib; git -C lib checkout -q HEAD~; git commit -qam lib; git submodule -q deinit lib";
    removed_submodule, "submodule", "git submodule -q add $PWD/../upstream lib; git rm -qf lib .gitmodules; git prune";
    nested_repository, "nested-repository", "git init -q build/tool; cd build/tool; git commit -q --allow-empty -m a; git hash-object -w ../../../fixed.py";
    nested_copy_at_the_fix, "nested-repository", "git clone -q ../upstream build/copy";
    nested_mirror, "nested-repository", "git clone -q --mirror ../upstream backup.git";
}

#[test]
fn a_partial_clone_could_fetch_the_fix() {
    let task = planted("promisor", "git config remote.origin.promisor true");
    task.seal(&["repo", "--in-place"]);
    assert_eq!(task.shell("git remote"), "");
}

#[test]
fn files_in_the_work_tree_are_named_and_left_to_their_owner() {
    for (channel, plant) in [
        ("bundle", "git -C ../upstream bundle create -q ../repo/backup main"),
        ("worktree", "get; git worktree add -q --detach build/other $FIX"),
    ] {
        assert_eq!(planted(channel, plant).channels(&["repo", "--in-place"]), [channel]);
    }
}

#[test]
fn a_fresh_single_branch_clone_is_clean() {
    let task = Task::new();
    task.top.shell("git -C upstream branch base HEAD~; git -C upstream tag v2; git clone -q --no-local --single-branch -b base upstream fresh");
    assert_eq!(task.seal(&["fresh", "--check"])["verdict"], "clean");
    task.top
        .shell("cd fresh; touch a; git add a; git commit -qm mine; git gc -q; git fetch -q; git update-server-info");
    assert_eq!(task.channels(&["fresh", "--check"]), [""; 0]);
    task.top.shell("git clone -q --depth 1 --single-branch -b base upstream hardlinked");
    assert!(task.channels(&["hardlinked", "--check"]).contains(&"objects".into()));
}
