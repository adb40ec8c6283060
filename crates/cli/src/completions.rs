//! `ca3 completions`.

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::{Outcome, Program, commands};

pub(crate) fn command() -> Command {
    let shell = Arg::new("shell").value_name("SHELL").value_parser(value_parser!(Shell));
    Command::new("completions")
        .about("Print a script that completes ca3, ca3-export and ca3-import in a shell")
        .arg(shell.required(true).ignore_case(true).help("The shell to write it for"))
}

pub(crate) fn script(matches: &ArgMatches) -> Outcome {
    let Some(&shell) = matches.get_one::<Shell>("shell") else { return Outcome::default() };
    let mut text = String::new();
    for program in [Program::Ca3, Program::Export, Program::Import] {
        let (mut command, mut bytes) = (commands::command(program), Vec::new());
        let name = command.get_name().to_owned();
        clap_complete::generate(shell, &mut command, name, &mut bytes);
        // PowerShell takes `using` only at the top of a script.
        let is_first = text.is_empty();
        let script = String::from_utf8_lossy(&bytes);
        let lines = script.lines().filter(|line| is_first || !line.starts_with("using namespace"));
        text.extend(lines.flat_map(|line| [line, "\n"]));
    }
    Outcome { text, ..Outcome::default() }
}
