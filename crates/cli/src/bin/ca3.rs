//! The `ca3` command.

fn main() -> std::process::ExitCode {
    ca3_cli::run(ca3_cli::Program::Ca3, std::env::args_os()).into()
}
