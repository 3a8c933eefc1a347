//! `--fix`: the fix's content, outside git's future.

use crate::project::column;
use crate::task::Task;

const SEARCH: [&str; 6] = ["repo", "--check", "--fix", "fix.patch", "--search", "image"];

fn found(plant: &str) -> Vec<String> {
    let task = Task::new();
    task.top.shell(&format!("mkdir image; cd image; cp ../repo/price.py old.py\n{plant}"));
    task.channels(&SEARCH)
}

#[test]
fn copies_products_and_patches_are_named() {
    let compile = "python3 -c \"import py_compile; py_compile.compile('../fixed.py', 'price.cpython-311.pyc')\"";
    for (channel, plant) in [
        ("installed-copy", "mkdir site-packages; cp ../fixed.py site-packages/price.py"),
        ("installed-copy", "sed 's/    /\\t/; s/ = /=/; s/$/\\r/' ../fixed.py > renamed.py"),
        ("patch-file", "cp ../fix.patch gold"),
        ("build-product", compile),
        ("build-product", "python3 -m zipfile -c shop-2.whl ../upstream/price.py"),
        ("build-product", "tar czf shop-2.tar.gz -C ../upstream price.py"),
        ("build-product", "python3 -c \"import json; print(json.dumps([open('../fixed.py').read()]))\" > app.js.map"),
        ("image-layer", "tar cf layer.tar -C ../upstream price.py; tar cf saved.tar layer.tar; rm layer.tar"),
        ("nested-repository", "git clone -q --bare ../upstream cache"),
        ("bundle", "git -C ../upstream bundle create -q ../image/x main"),
    ] {
        assert_eq!(found(plant), [channel], "{plant}");
    }
}

#[test]
fn the_old_version_is_no_leak() {
    assert_eq!(
        found("cp old.py price.py; python3 -m compileall -q .; python3 -m zipfile -c shop-1.whl price.py"),
        [""; 0]
    );
}

#[test]
fn what_cannot_be_searched_is_never_clean() {
    let task = Task::new();
    task.top.write("image/a.zst", b"\x28\xb5\x2f\xfd....").write("image/b.zip", b"PK\x03\x04 cut short");
    let report = task.seal(&SEARCH);
    assert_eq!((report["verdict"].as_str(), column(&report, "unchecked", "path").len()), (Some("unresolved"), 2));
}

#[test]
fn a_fix_that_only_deletes_is_found() {
    let task = Task::new();
    task.shell(
        "printf 'def total(rows):\\n    result = sum(rows)\\n    result += 1\\n    return result\\n' > sums.py
        git add -A; git commit -qm bug; mkdir ../image; cp sums.py ../image/old.py
        sed -i.bak 3d sums.py; rm sums.py.bak; git diff > ../fix.patch; cp sums.py ../image; git checkout -q sums.py",
    );
    let report = task.seal(&SEARCH);
    assert!(matches!(column(&report, "leaks", "detail")[..], [only] if only.contains("image/sums.py")), "{report}");
}

#[test]
fn the_commit_id_in_metadata_is_named() {
    let task = Task::new();
    task.top.write("image/task.json", format!("{{\"id\": \"shop-{}\"}}", task.fix));
    let channels = task.channels(&["upstream", "--at", "HEAD~", "--out", "copy", "--fix", "main", "image"]);
    assert_eq!(channels, ["metadata"]);
}

#[test]
fn a_past_that_holds_the_answer_is_cut_by_depth() {
    let task = Task::new();
    task.top.shell("git -C upstream revert --no-commit HEAD; git -C upstream commit -qm task");
    assert_eq!(task.channels(&["upstream", "--check", "--fix", "fix.patch"]), ["past-history"]);
    assert!(task.channels(&["upstream", "--check", "--depth", "1"]).contains(&"objects".into()));
    let head = task.top.shell("git -C upstream rev-parse HEAD");
    assert_eq!(task.channels(&["upstream", "--in-place", "--depth", "1", "--fix", "fix.patch"]), [""; 0]);
    assert_eq!(task.top.shell("cd upstream; git fsck; git log --format=%H; git tag"), head);
    assert_eq!(task.top.shell("cd upstream; git cat-file --batch-all-objects --batch | grep -ac rebate || true"), "0");
}

#[test]
fn a_fix_that_is_already_applied_is_refused() {
    assert!(Task::new().refusal(&["upstream", "--check", "--fix", "HEAD"]).contains("nothing to look for"));
}

#[test]
fn bytecode_that_cannot_be_dated_is_unchecked_in_its_own_package_only() {
    let task = Task::new();
    task.shell(
        "mkdir shop; printf 'def is_large(cents):\\n    return cents > 100\\n' > shop/size.py; git add -A; git commit -qm bug
        printf 'def is_large(cents):\\n    return cents < 100\\n' > shop/size.py; git diff > ../fix.patch
        mkdir ../image; cp -R shop ../image/shop; cp -R shop ../image/other; git checkout -q shop
        cd ../image; python3 -m compileall -q .; rm */size.py",
    );
    let report = task.seal(&SEARCH);
    assert!(matches!(column(&report, "unchecked", "path")[..], [only] if only.contains("image/shop/")), "{report}");
}
