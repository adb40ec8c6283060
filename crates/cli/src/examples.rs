//! An example for the `--help` of each subcommand of `ca3`.

use clap::Command;

const EXAMPLES: &[&str] = &[
    "ca3 init bags/ --to lerobot > recipe.toml",
    "ca3 init episodes/ --to hdf5 --layout aloha --fps 50",
    "ca3 info take.ca3",
    "ca3 info session.xdf --json",
    "ca3 hash take.ca3 dataset",
    "ca3 verify take.ca3",
    "ca3 verify dataset --deep",
    "ca3 diff take.ca3 dataset",
    "ca3 recover cut.ca3 -o saved.ca3",
    "ca3 demo -o demo.ca3",
    "ca3 report take.ca3 -o report.html",
    "ca3 report takes/ --reference wrist -o ranking.html",
    "ca3 check take.ca3 --max-offset 5ms --max-gaps 1%",
    "ca3 check bags/ --config recipe.toml --fail-on content --max-idle 30%",
    "ca3 check dataset --max-gaps 0.5% --json",
    "ca3 check takes/ --sync /camera=/imu --max-lag 10ms",
    "ca3 sync capture",
    "ca3 sync capture --sync imu=wrist --sync 'scene[600,40,24,24]=daq.ttl' --json",
    "source <(ca3 completions bash)",
    "ca3 completions fish > ~/.config/fish/conf.d/ca3.fish",
];

/// Puts a subcommand's examples before whatever else follows its flags.
pub(crate) fn add(command: Command) -> Command {
    let call = format!("ca3 {} ", command.get_name());
    let lines: Vec<_> = EXAMPLES.iter().copied().filter(|line| line.contains(&call)).collect();
    if lines.is_empty() {
        return command;
    }
    let rest = command.get_after_help().map_or(String::new(), |rest| format!("\n\n{rest}"));
    command.after_help(format!("Examples:\n  {}{rest}", lines.join("\n  ")))
}
