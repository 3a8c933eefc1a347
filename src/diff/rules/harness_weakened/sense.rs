//! Which way a setting must move to ask for less. The names cover the usual runners, checkers and coverage tools.

use crate::diff::role::{file_name, is_ci};
use crate::diff::settings::Setting;
use crate::diff::syntax::{among, has_word};

/// Which way a setting is lax.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sense {
    Floor,
    Ceiling,
    /// On is strict, and off is the default.
    Strict,
    /// On is strict, and is the default.
    Standard,
    Lax,
    Excludes,
    Includes,
    /// Any new value runs fewer tests.
    Filter,
    /// `error`, `warn` or `off`, for one lint.
    Severity,
}

pub(super) fn sense(setting: &Setting, path: &str) -> Option<Sense> {
    let (key, name) = (setting.key(), file_name(path).to_ascii_lowercase());
    let under = |words: &[&str]| setting.is_under(words) || has_word(&name, words);
    let is_checker = under(&[
        "pytest",
        "jest",
        "vitest",
        "mocha",
        "nyc",
        "c8rc",
        "cover",
        "mypy",
        "pyright",
        "ruff",
        "flake8",
        "pylint",
        "lint",
        "tsconfig",
        "biome",
        "golangci",
        "surefire",
        "failsafe",
        "jacoco",
        "checkstyle",
        "pmd",
        "spotbugs",
        "suppress",
        "tarpaulin",
        "nextest",
        "clippy",
        "playwright",
        "staticcheck",
        "conftest",
    ]) || setting.keys.iter().any(|key| {
        key == "test" || key.contains("<test>") || key.contains("test\")") || key.contains("test')") || key == "ava"
    });
    if is_ci(path) && !under(&["env", "variables"]) {
        return None;
    }
    let is_switch = among(&setting.value.to_ascii_lowercase(), "true false");
    let is_severity = among(&setting.value.to_ascii_lowercase(), "error warn warning off deny forbid allow none 0 1 2");
    let ends = |endings: &str| endings.split(' ').any(|ending| key.ends_with(ending));
    Some(match key {
        _ if is_severity
            && (under(&["rules", "lints"]) || key.starts_with("report"))
            && !key.starts_with("max")
            && key != "priority" =>
        {
            Sense::Severity
        }
        _ if ends("failunder mincoverage coveragethreshold coveragemin minimumcoverage coveredratio") => Sense::Floor,
        "lines" | "branches" | "functions" | "statements" | "minimum" | "target" | "total" | "break" | "package"
        | "file"
            if under(&["cover", "threshold", "nyc", "c8", "jacoco"]) =>
        {
            Sense::Floor
        }
        "limit" | "maxsize" if under(&["size", "bundle"]) => Sense::Ceiling,
        "retries"
        | "retry"
        | "reruns"
        | "rerunfailingtestscount"
        | "maxwarnings"
        | "maxallowedviolations"
        | "maxerrors" => Sense::Ceiling,
        _ if is_checker
            && !is_switch
            && (key.starts_with("max") && !ends("workers concurrency parallelforks heapsize fail")
                || ends("complexity threshold timeout")
                || among(key, "lines statements")) =>
        {
            Sense::Ceiling
        }
        "requiredfeatures" if under(&["test"]) => Sense::Filter,
        "defaultfilter" => Sense::Filter,
        _ if !is_switch => match key {
            _ if !(is_checker
                || name == "cargo.toml" && under(&["workspace"]) && key == "defaultmembers"
                || name == "pom.xml" && key == "module") =>
            {
                return None;
            }
            _ if under(&["perfileignores", "issues", "exclusions"]) && !among(key, "generated presets") => {
                Sense::Excludes
            }
            _ if key.contains("ignore")
                || key.contains("exclude")
                || key.starts_with("disable")
                || among(key, "omit norecursedirs skipdirs skipfiles grep testnamepattern groups") =>
            {
                Sense::Excludes
            }
            "testpaths"
            | "testmatch"
            | "testregex"
            | "include"
            | "includes"
            | "roots"
            | "spec"
            | "pythonfiles"
            | "pythonfunctions"
            | "pythonclasses"
            | "files"
            | "packages"
            | "source"
            | "collectcoveragefrom"
            | "select"
            | "extendselect"
            | "enable"
            | "extends"
            | "defaultmembers"
            | "includetestsmatching"
            | "projects"
            | "module"
                if key != "module" || name == "pom.xml" =>
            {
                Sense::Includes
            }
            "typecheckingmode" => Sense::Severity,
            _ => return None,
        },
        "test" | "doctest" | "harness" | "autotests"
            if name == "cargo.toml" && !under(&["bench", "example"]) && !path.contains("fuzz") =>
        {
            Sense::Standard
        }
        "enabled" | "tests" | "strictoptional" | "haltonfailure" | "failonviolation" if is_checker => Sense::Standard,
        "skiptests"
        | "skipits"
        | "testfailureignore"
        | "ignorefailures"
        | "passwithnotests"
        | "ignoreerrors"
        | "dangerouslyignoreunhandlederrors"
        | "informational"
        | "nocheck"
        | "ignoremissingimports"
        | "skiplibcheck"
        | "disableall"
        | "update"
        | "allowonly" => Sense::Lax,
        "skip" | "ignore" if is_checker => Sense::Lax,
        _ if key.starts_with("allowun") && is_checker => Sense::Lax,
        _ if [
            "strict",
            "noimplicit",
            "nounused",
            "nounchecked",
            "nofallthrough",
            "noemitonerror",
            "disallow",
            "warn",
            "checkuntyped",
            "checkjs",
            "xfailstrict",
            "failon",
            "failson",
            "checkcoverage",
            "forbid",
            "exactoptional",
            "usejunitplatform",
        ]
        .iter()
        .any(|start| key.starts_with(start)) =>
        {
            Sense::Strict
        }
        _ => return None,
    })
}
