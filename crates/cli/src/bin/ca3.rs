//! The `ca3` command. Under the name of one of the other two it is that one, so an installation holds it once.

use std::path::Path;

use ca3_cli::Program;

fn main() -> std::process::ExitCode {
    ca3::be_own_helper();
    ca3_cli::hide_caught_panics();
    let called = std::env::args_os().next().unwrap_or_default();
    let program = match Path::new(&called).file_stem().map(|it| it.to_ascii_lowercase()) {
        Some(name) if name == "ca3-export" => Program::Export,
        Some(name) if name == "ca3-import" => Program::Import,
        _ => Program::Ca3,
    };
    ca3_cli::run(program, std::env::args_os()).into()
}
