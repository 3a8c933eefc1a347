//! The `ungamed` command.

fn main() -> std::process::ExitCode {
    ungamed::run(std::env::args_os()).into()
}
