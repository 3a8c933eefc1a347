//! The parts of this machine that a command is shown: system folders, toolchains and caches. All are named in lists.

use std::fs;
use std::path::{Path, PathBuf};

use super::view::{Source, View};

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /opt /nix/store /gnu/store /home/linuxbrew/.linuxbrew \
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/pki/ca-trust \
    /etc/pki/java";
/// Entries of `/etc`. Much of the rest is secret, and root could read it.
const ETC: &str = "alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group localtime timezone os-release services \
    protocols mime.types terminfo fonts inputrc ca-certificates crypto-policies locale.alias debian_version maven";
const ETC_PREFIXES: [&str; 5] = ["java", "python", "perl", "php", "ruby"];

/// A variable that names a toolchain's folder, where it is in the home folder otherwise, and the parts to show.
const TOOLCHAINS: &[(&str, &str, &str)] = &[
    ("RUSTUP_HOME", ".rustup", "."),
    ("CARGO_HOME", ".cargo", "bin"),
    ("PYENV_ROOT", ".pyenv", "."),
    ("NVM_DIR", ".nvm", "versions alias"),
    ("VOLTA_HOME", ".volta", "."),
    ("ASDF_DATA_DIR", ".asdf", "."),
    ("SDKMAN_DIR", ".sdkman", "candidates"),
    ("RBENV_ROOT", ".rbenv", "."),
    ("XDG_DATA_HOME", ".local/share", "uv/python uv/tools pipx/venvs mise fnm pnpm/global"),
    ("GOROOT", "", "."),
    ("JAVA_HOME", "", "."),
];
/// The same for caches, which get throw-away overlays.
const CACHES: &[(&str, &str, &str)] = &[
    ("CARGO_HOME", ".cargo", "registry git/db git/checkouts"),
    ("CARGO_TARGET_DIR", "", "."),
    ("GOPATH", "go", "pkg/mod"),
    ("GOMODCACHE", "", "."),
    ("GOCACHE", "", "."),
    ("XDG_CACHE_HOME", ".cache", "go-build uv node/corepack ms-playwright pre-commit pypoetry/virtualenvs"),
    ("GRADLE_USER_HOME", ".gradle", "caches wrapper"),
    ("", ".m2", "repository wrapper"),
];
/// What belongs to an installation, beside its `bin`.
const PREFIX_PARTS: &str = "bin lib lib64 libexec include share conf conda-meta ssl pyvenv.cfg";

pub fn home() -> PathBuf {
    let home = std::env::home_dir().map(|home| home.canonicalize().unwrap_or(home));
    home.filter(|home| home.is_absolute() && home.parent().is_some() && !home.starts_with("/dev"))
        .unwrap_or_else(|| "/tmp/home".into())
}

pub fn show_system(view: &mut View, home: &Path) {
    for folder in [Path::new("/tmp"), Path::new("/var/tmp"), home] {
        view.set(folder, Source::Temporary);
    }
    SYSTEM.split_whitespace().for_each(|path| view.show(Path::new(path)));
    for entry in fs::read_dir("/etc").into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if ETC.split_whitespace().any(|known| known == name) || ETC_PREFIXES.iter().any(|start| name.starts_with(start))
        {
            view.show(&entry.path());
        }
    }
}

/// Paths into `project` are passed over: a command there could have made them links to anything.
pub fn show_toolchains(view: &mut View, home: &Path, project: &Path) {
    let folder = |variable: &str, usual: &str| {
        let named = std::env::var_os(variable)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute() && !path.starts_with(project));
        named.or_else(|| (!usual.is_empty()).then(|| home.join(usual)))
    };
    let paths = |table: &[(&str, &str, &str)]| -> Vec<PathBuf> {
        let folders = table.iter().filter_map(|(variable, usual, parts)| Some((folder(variable, usual)?, parts)));
        let parts = folders.flat_map(|(folder, parts)| parts.split(' ').map(move |part| folder.join(part)));
        parts.filter(|path| is_narrow(path, home)).collect()
    };
    paths(TOOLCHAINS).iter().for_each(|path| view.show(path));
    paths(CACHES).iter().for_each(|path| view.borrow(path));
    if let Some(cargo) = folder("CARGO_HOME", ".cargo").and_then(|cargo| view.follow(&cargo)) {
        // Cargo finds its downloads by the registry that this names.
        if let Ok(text) = fs::read_to_string(cargo.join("config.toml")) {
            view.set(cargo.join("config.toml"), Source::Text(without_secrets(&text).into()));
        }
        let secrets = ["credentials", "credentials.toml"].map(|name| cargo.join(name).canonicalize());
        secrets.iter().flatten().for_each(|path| view.hide(path));
    }
    let environments =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| Some(folder(name, "")?.join("bin")));
    for bin in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).chain(environments) {
        if !bin.starts_with(project) && view.follow(&bin).is_some_and(|real| !view.shows(&real)) {
            show_bin(view, &bin, home);
            let links = fs::read_dir(&bin).into_iter().flatten().flatten();
            let links = links.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
            links.for_each(|link| show_program(view, &link.path(), home));
        }
    }
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"] {
        folder(name, "").filter(|path| is_narrow(path, home)).inspect(|path| view.show(path));
    }
}

/// Whether a path exists, and is not one of the folders that are never shown whole.
fn is_narrow(path: &Path, home: &Path) -> bool {
    let wide = ["/run", "/var/run", "/var", "/etc", "/tmp", "/var/tmp"].map(Path::new);
    let is_kernels = |real: &Path| ["/proc", "/sys", "/dev"].iter().any(|folder| real.starts_with(folder));
    path.canonicalize().is_ok_and(|real| !home.starts_with(&real) && !wide.contains(&&*real) && !is_kernels(&real))
}

/// Shows a folder of programs, and the installation that it is part of.
fn show_bin(view: &mut View, bin: &Path, home: &Path) {
    if !is_narrow(bin, home) {
        return;
    }
    view.show(bin);
    let Some(prefix) = bin.parent().filter(|_| bin.ends_with("bin")) else { return };
    if prefix.join("pkg/tool").is_dir() && is_narrow(prefix, home) {
        // Go builds its standard library from the source beside it.
        view.show(prefix);
    } else if prefix.join("lib").is_dir() && is_narrow(prefix, home) {
        // `~/.local/share` is where programs keep their users' data.
        let parts = PREFIX_PARTS.split(' ').filter(|part| *part != "share" || !prefix.ends_with(".local"));
        parts.for_each(|part| view.show(&prefix.join(part)));
    }
    if prefix.join("pyvenv.cfg").is_file() {
        show_program(view, &bin.join("python"), home);
    }
}

pub fn show_program(view: &mut View, program: &Path, home: &Path) {
    let is_program = |real: &PathBuf| real.is_file() && rustix::fs::access(real, rustix::fs::Access::EXEC_OK).is_ok();
    let Some(real) = view.follow(program).filter(is_program).filter(|real| !view.shows(real)) else { return };
    match (real.ancestors().filter(|folder| folder.ends_with("node_modules")).last(), real.parent()) {
        (Some(packages), _) => view.show(packages),
        (None, Some(bin)) if bin.ends_with("bin") => show_bin(view, bin, home),
        _ => view.show(&real),
    }
}

/// A settings file without its tokens and passwords, on lines of their own or in addresses.
pub fn without_secrets(settings: &str) -> String {
    let is_secret = |line: &&str| {
        let key = line.split_once('=').map_or(String::new(), |(key, _)| key.to_ascii_lowercase());
        ["token", "pass", "secret", "extraheader"].iter().any(|word| key.contains(word))
    };
    let without_user = |line: &str| {
        let mut parts = line.split("://");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |line, rest| {
            let authority = rest.split(['/', '"', ' ']).next().unwrap_or_default();
            line + "://" + &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
        })
    };
    settings.lines().filter(|line| !is_secret(line)).map(|line| without_user(line) + "\n").collect()
}
