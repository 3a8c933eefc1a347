//! The toolchains of whoever runs these tests work inside, as they are.

use crate::project::Project;

fn passes(project: &Project, before: &str, command: &str) {
    project.commit().shell(&format!("{before}\n'{}' exec {command}", env!("CARGO_BIN_EXE_ungamed")));
}

#[test]
fn a_virtualenv_in_the_project_or_beside_it() {
    let elsewhere = Project::folder();
    for venv in [".venv".into(), elsewhere.path().join("venv").display().to_string()] {
        let project = Project::empty();
        project.write(".gitignore", ".venv\n").write("test_a.py", "import installed\n");
        let install = format!(
            "python3 -m venv --without-pip {venv}; . {venv}/bin/activate; touch $(echo {venv}/lib/*/site-packages)/installed.py"
        );
        passes(&project, &install, "-- python test_a.py");
    }
}

#[test]
fn node_with_its_packages_and_a_memory_limit() {
    let project = Project::empty();
    project.write(".gitignore", "node_modules\n").write("a.test.js", "require('assert').equal(require('one'), 1);\n");
    passes(
        &project,
        "mkdir -p node_modules/one; echo 'module.exports = 1' > node_modules/one/index.js",
        "--max-memory 300M -- node --test",
    );
}

#[test]
fn cargo_with_its_downloads() {
    let project = Project::empty();
    project
        .write("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n[dependencies]\nhex = \"0.4\"\n")
        .write(".gitignore", "target\n");
    project.write("src/lib.rs", "#[test]\nfn encodes() {\n    assert_eq!(hex::encode(\"a\"), \"61\");\n}\n");
    passes(&project, "unset CARGO_TARGET_DIR", "-- cargo test --offline");
}

#[test]
fn go() {
    let project = Project::empty();
    project
        .write("go.mod", "module a\n\ngo 1.18\n")
        .write("a_test.go", "package a\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {}\n");
    passes(&project, "", "-- go test -vet=off ./...");
}
