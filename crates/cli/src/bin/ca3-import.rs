//! The `ca3-import` command.

fn main() -> std::process::ExitCode {
    ca3_cli::run(ca3_cli::Program::Import, std::env::args_os()).into()
}
