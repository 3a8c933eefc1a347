//! The variables that a command inherits. A secret can have any name, so the harmless ones are listed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

const HARMLESS: &str = "PATH USER LOGNAME SHELL LANG LANGUAGE TZ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR \
    CLICOLOR CLICOLOR_FORCE CI EDITOR PAGER SOURCE_DATE_EPOCH \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE XDG_CACHE_HOME XDG_DATA_HOME \
    CC CXX CFLAGS CXXFLAGS LDFLAGS LD_LIBRARY_PATH PKG_CONFIG_PATH \
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED \
    NODE_ENV NODE_PATH NODE_OPTIONS NVM_DIR VOLTA_HOME ASDF_DATA_DIR RBENV_ROOT \
    CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUST_BACKTRACE \
    GOROOT GOPATH GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN CGO_ENABLED JAVA_HOME GRADLE_USER_HOME SDKMAN_DIR \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";

pub fn harmless(home: &Path) -> BTreeMap<OsString, OsString> {
    let is_harmless = |name: &str| name.starts_with("LC_") || HARMLESS.split_whitespace().any(|known| known == name);
    let inherited = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_harmless));
    inherited.chain([("HOME".into(), home.into())]).collect()
}
