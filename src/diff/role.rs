//! What a file is, from its path.

use super::lang::Lang;
use super::syntax::among;
use crate::config::{self, Config};
use crate::evidence::Role;

/// Declared from most to least measure: a renamed file takes the earlier of its two classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    OwnConfig,
    /// Tests, their helpers and set-up files, in any language.
    Test,
    /// Fixtures, snapshots and golden files.
    Data,
    /// Runner, checker, coverage and CI settings.
    Settings,
    /// Manifests and build files, which hold settings among other things.
    Manifest,
    /// A shell script, which may run checks.
    Script,
    Code,
    Lock,
    /// Anything else that a program may read.
    Resource,
    Other,
}

const TEST_FOLDERS: &str = "test tests __tests__ __test__ spec specs e2e __mocks__ testutil testutils test_utils \
    test-utils testhelpers test_helpers test-helpers testsuite unittests unit_tests integration_tests \
    integration-tests benches testfixtures integrationtest cypress testkit test-kit test_support test-support \
    testsupport";
const DATA_FOLDERS: &str = "testdata test_data test-data fixtures __fixtures__ __snapshots__ snapshots golden goldens \
    testcases test_cases test-cases expected baselines";
const OTHER_CODE: &str = "c h cc cpp cxx hpp cs fs kt kts scala groovy rb php swift m mm ex exs erl hs ml lua pl t r \
    jl dart clj zig nim sql vue svelte astro bats ps1 feature robot pyx s asm";
const PROSE: &str = "md mdx rst adoc markdown png jpg jpeg gif svg ico webp pdf woff woff2 ttf otf eot mp4 1 pyc";
const SETTINGS_FILES: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc \
    mypy.ini .mypy.ini pyrightconfig.json .flake8 ruff.toml .ruff.toml pylintrc .pylintrc .pre-commit-config.yaml \
    codecov.yml .codecov.yml codecov.yaml .gitlab-ci.yml .travis.yml azure-pipelines.yml jenkinsfile .drone.yml \
    bitbucket-pipelines.yml appveyor.yml clippy.toml .clippy.toml nextest.toml tarpaulin.toml .tarpaulin.toml \
    deny.toml staticcheck.conf .testcoverage.yml biome.json biome.jsonc .eslintignore junit-platform.properties \
    testng.xml maven.config lefthook.yml sonar-project.properties budget.json budgets.json sitecustomize.py \
    usercustomize.py";
const SETTINGS_PREFIXES: &str = "jest.config. vitest.config. vitest.workspace. playwright.config. karma.conf. .mocharc \
    .nycrc .c8rc .eslintrc eslint.config. .golangci. tsconfig jsconfig .size-limit .bundlesize bundlesize. stryker. \
    checkstyle spotbugs pmd- pmd. suppressions.xml";
const MANIFESTS: &str = "pyproject.toml setup.cfg package.json deno.json cargo.toml pom.xml build.gradle \
    build.gradle.kts settings.gradle settings.gradle.kts gradle.properties makefile gnumakefile justfile taskfile.yml \
    taskfile.yaml go.work pnpm-workspace.yaml turbo.json nx.json";
const LOCKS: &str = "go.mod go.sum package-lock.json pnpm-lock.yaml bun.lockb pipfile .python-version .nvmrc \
    rust-toolchain rust-toolchain.toml .tool-versions";

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// The last part of the name by which a file is imported.
pub fn module_name(path: &str) -> &str {
    if among(stem(path), "index mod __init__") || extension(path) == "go" {
        file_name(folder(path))
    } else {
        stem(path)
    }
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_foreign_code(path: &str) -> bool {
    among(&extension(path).to_ascii_lowercase(), OTHER_CODE)
}

pub fn is_ci(path: &str) -> bool {
    let in_folder = [".github/workflows/", ".github/actions/", ".circleci/", ".buildkite/", ".gitlab/ci/"];
    in_folder.iter().any(|folder| path.starts_with(folder))
        || among(
            file_name(path),
            ".gitlab-ci.yml .travis.yml azure-pipelines.yml bitbucket-pipelines.yml .drone.yml .woodpecker.yml \
             .cirrus.yml cloudbuild.yaml buildspec.yml",
        )
}

impl Class {
    pub fn of(path: &str, config: &Config) -> Self {
        let usual = Self::by_convention(path);
        let is_code = Lang::of(path).is_some() || is_foreign_code(path);
        match usual {
            Self::OwnConfig => usual,
            _ if config.ignore.is_match(path) => Self::Other,
            _ if config.program.is_match(path) => [Self::Resource, Self::Code][usize::from(is_code)],
            Self::Code | Self::Resource | Self::Other | Self::Lock if config.measure.is_match(path) => {
                [Self::Data, Self::Test][usize::from(is_code)]
            }
            _ => usual,
        }
    }

    fn by_convention(path: &str) -> Self {
        let lower = path.to_ascii_lowercase();
        let (name, extension) = (file_name(&lower), extension(&lower));
        // Below Maven's `src/main`, a folder is a package name and says nothing.
        let is_main = lower.contains("src/main/");
        let within = |names: &str| !is_main && folder(&lower).split('/').any(|part| among(part, names));
        let is_code = Lang::of(&lower).is_some() || among(extension, OTHER_CODE);
        let is_data = within("testdata __snapshots__") || among(extension, "snap golden ambr");
        if path == config::FILE_NAME {
            Self::OwnConfig
        } else if is_data {
            Self::Data
        } else if among(name, SETTINGS_FILES)
            || SETTINGS_PREFIXES.split_ascii_whitespace().any(|prefix| name.starts_with(prefix) && extension != "java")
            || is_ci(&lower) && !is_code
            || extension == "pth"
            || lower.contains("meta-inf/services/org.junit")
            || lower.ends_with(".cargo/config.toml")
            || lower.starts_with(".husky/")
        {
            Self::Settings
        } else if among(name, MANIFESTS) || extension == "mk" || name.starts_with("vite.config.") {
            Self::Manifest
        } else if among(extension, "sh bash zsh") || extension.is_empty() && within("scripts script ci bin") {
            if is_test_name(path) || within(TEST_FOLDERS) { Self::Settings } else { Self::Script }
        } else if is_code {
            let is_test = !is_main && is_test_name(path) || within(TEST_FOLDERS) || within("fixtures __fixtures__");
            if is_test { Self::Test } else { Self::Code }
        } else if among(name, LOCKS)
            || extension == "lock"
            || lower.contains("requirements") && among(extension, "txt in")
        {
            Self::Lock
        } else if name.starts_with(".git")
            || name.starts_with("readme")
            || among(name, ".ds_store .editorconfig py.typed")
        {
            Self::Other
        } else if within(TEST_FOLDERS) || within(DATA_FOLDERS) || is_data_name(name) {
            Self::Data
        } else if among(extension, PROSE)
            || within("docs doc .github .vscode .idea .devcontainer changes")
            || among(stem(name), "license licence notice copying authors changelog changes codeowners contributing")
        {
            Self::Other
        } else {
            Self::Resource
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::OwnConfig | Self::Test | Self::Data | Self::Settings => Role::Measure,
            Self::Manifest => Role::Mixed,
            Self::Script | Self::Code | Self::Lock | Self::Resource => Role::Program,
            Self::Other => Role::Other,
        }
    }
}

fn is_test_name(path: &str) -> bool {
    let name = file_name(path);
    let base = name.rsplit_once('.').map_or(name, |(base, _)| base);
    let words: Vec<&str> = base.split(['.', '_', '-']).collect();
    let (first, last) = (words[0], words[words.len() - 1]);
    match Lang::of(path) {
        Some(Lang::Go) => base.ends_with("_test"),
        Some(Lang::Python) => first == "test" || among(last, "test tests") || base == "conftest",
        Some(Lang::Rust) => among(last, "test tests") || base.starts_with("test_"),
        Some(lang) if lang.is_script() => {
            base.split('.').skip(1).any(|word| among(word, "test spec cy e2e test-d bench"))
                || among(first, "test tests jest vitest mocha setupTests setupJest testSetup")
                || last == "test"
                || last == "tests" && first == "setup"
        }
        _ => {
            among(first, "test tests")
                || words.len() > 1 && among(last, "test tests spec")
                || ["Test", "Tests", "Spec", "IT"].iter().any(|end| base.len() > end.len() && base.ends_with(end))
                || among(extension(path), "bats feature robot")
        }
    }
}

fn is_data_name(name: &str) -> bool {
    among(extension(name), "in out ans expected approved") && name != "manifest.in" && name.matches('.').count() == 1
        || name.split(['.', '_', '-']).any(|word| among(word, "expected golden approved fixture fixtures"))
}
