//! The `ca3-import` command.

fn main() -> std::process::ExitCode {
    ca3::be_own_helper();
    ca3_cli::hide_caught_panics();
    ca3_cli::run(ca3_cli::Program::Import, std::env::args_os()).into()
}
