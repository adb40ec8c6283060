//! Which command takes which flags.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, Command, value_parser};

use crate::Program;
use crate::flags::{
    self, APPEND, ARCHIVE, COMPRESS, DEEP, DELETE_SOURCE, DRY_RUN, Flag, JOBS, KEEP_GOING,
    OVERWRITE, PLUGIN_TIMEOUT, TO_OPTION, Takes,
};

const EXIT_CODES: &str =
    "Exit codes: 0 done; 1 failed; 2 wrong usage; 3 done, but something named was left behind.";

pub(crate) fn command(program: Program) -> Command {
    let command = match program {
        Program::Export => export(),
        Program::Import => import(),
        Program::Ca3 => Command::new("ca3")
            .about("Inspect, check and repair timed sensor recordings")
            .subcommand_required(true)
            .arg_required_else_help(true)
            .subcommand(crate::init::command())
            .subcommands(tools())
            .subcommand(job())
            .subcommands(crate::timing::commands())
            .subcommand(crate::sync::command())
            .subcommand(crate::completions::command())
            .mut_subcommands(crate::examples::add)
            .after_help(EXIT_CODES),
    };
    command.version(env!("CARGO_PKG_VERSION"))
}

fn export() -> Command {
    let about = "Export recordings with aligned video and their real timing, and verify the result";
    exporting(base("ca3-export", about)).args(group(Some("Batches"), &[DRY_RUN])).after_help(examples(&[
        "ca3-export capture --to lerobot --task \"pour the tea\" -o dataset",
        "ca3-export takes/ --to parquet --fps 30 --align imu=mean -o tables",
        "ca3-export takes/ --to lerobot --keep-going -o s3://bucket/dataset    # run it again to resume",
    ]))
}

fn job() -> Command {
    let job = || {
        let arg = Arg::new("out").value_name("OUT").value_parser(value_parser!(PathBuf));
        arg.required_unless_present("config")
            .help("The folder or URL that `ca3 job plan -o` was given")
    };
    let shard = Arg::new("shard").long("shard").value_name("i/N").default_value("0/1");
    let steps = [
        exporting(base("plan", "Freeze the inputs, the options and the dataset's schema in OUT")),
        base("run", "Write and verify one part of the recordings")
            .arg(job())
            .arg(shard.help("Part i of N, where i is 0 to N-1"))
            .args(group(None, &[DEEP, JOBS])),
        base("commit", "Write the dataset's metadata and publish it, once every part has run")
            .arg(job())
            .args(group(None, &[KEEP_GOING, DELETE_SOURCE, ARCHIVE, JOBS])),
    ];
    let example = examples(&[
        "ca3 job plan takes/ --to lerobot -o dataset",
        "ca3 job run dataset --shard 0/2",
        "ca3 job run dataset --shard 1/2",
        "ca3 job commit dataset",
    ]);
    Command::new("job")
        .about("Export on many machines that share a disk or an object store")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(steps.map(|step| step.after_help(&example)))
        .after_help(example)
}

pub(crate) fn target() -> Arg {
    Arg::new("to").long("to").value_name("TARGET").value_parser(Targets)
}

/// Offers the built-in targets in help and completions, and lets any name through, since it may be a plug-in's.
#[derive(Clone)]
struct Targets;

impl TypedValueParser for Targets {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(ca3::targets().into_iter().map(PossibleValue::new)))
    }
}

pub(crate) fn target_args() -> impl Iterator<Item = Arg> {
    let flags = flags::target_flags().into_iter();
    let built_in = flags.map(|(target, flag)| flag.arg().help_heading(format!("For {target}")));
    built_in.chain([TO_OPTION.arg().help_heading("For a plug-in")])
}

fn exporting(command: Command) -> Command {
    let mut reading = flags::reading(false);
    reading.retain(|flag| flag.0 != ARCHIVE.0);
    command
        .arg(
            inputs("INPUT", "CA3 files, folders of them, or anything that ca3-import reads")
                .num_args(1..),
        )
        .arg(target().help("The format to write, or a plug-in"))
        .arg(out("OUT", "The folder to write, or an s3:// or gs:// URL"))
        .args(group(None, &[ARCHIVE, OVERWRITE, DEEP, JOBS]))
        .args(group(None, flags::EXPORTING))
        .args(group(Some("Batches"), &[APPEND, KEEP_GOING, DELETE_SOURCE]))
        .args(group(Some("Rows"), flags::TIMESYNC))
        .args(group(Some("Video"), flags::VIDEO))
        .args(target_args())
        .args(group(Some("Reading"), &reading))
}

fn import() -> Command {
    reading(base(
        "ca3-import",
        "Read recordings into CA3 files; an export of ours is verified by its hash",
    ))
    .arg(inputs("INPUT", "A capture folder, an export, or a file of another format").num_args(1..))
    .arg(out("OUT", "The .ca3 file to write, or a folder for several"))
    .args(group(None, &[OVERWRITE, COMPRESS, DEEP, JOBS]))
    .after_help(examples(&["ca3-import capture -o take.ca3", "ca3-import dataset -o recordings/"]))
}

fn tools() -> [Command; 6] {
    let anything = "A CA3 file, or anything that ca3-import reads";
    [
        reading(base("info", "List a recording's streams, units, clocks and frames"))
            .arg(inputs("FILE", anything)),
        reading(base("hash", "Compute the content hash"))
            .arg(inputs("FILE", anything).num_args(1..))
            .arg(JOBS.arg()),
        base("verify", "Check a CA3 file or an export, and name any change")
            .arg(inputs("PATH", "A CA3 file, a folder of them, or an export"))
            .arg(
                Flag(
                    "from",
                    Takes::Text,
                    "PLUGIN",
                    "Run the plug-in that wrote the export, to check its content",
                )
                .arg(),
            )
            .args(group(None, &[ARCHIVE, PLUGIN_TIMEOUT, DEEP, JOBS])),
        reading(base("diff", "Compare two recordings; exit 1 if they differ"))
            .arg(inputs("FILE", anything).num_args(2).value_names(["A", "B"])),
        base("recover", "Save every whole chunk of a cut or damaged CA3 file")
            .arg(inputs("FILE", "The damaged file, which is left as it is"))
            .arg(out("OUT.ca3", "The file to write"))
            .args(group(None, &[OVERWRITE, COMPRESS])),
        base("demo", "Write a made-up recording to try the commands on")
            .arg(out("OUT.ca3", "The file to write"))
            .args(group(None, &[OVERWRITE, COMPRESS])),
    ]
}

pub(crate) fn base(name: &'static str, about: &'static str) -> Command {
    let config = Arg::new("config")
        .long("config")
        .value_name("JOB.toml")
        .value_parser(value_parser!(PathBuf));
    Command::new(name)
        .about(about)
        .arg_required_else_help(true)
        .args_override_self(true)
        .arg(config.display_order(100).help("Read options from a file; flags win"))
        .arg(
            Arg::new("json")
                .long("json")
                .action(ArgAction::SetTrue)
                .display_order(100)
                .help("Print the result as JSON"),
        )
}

fn reading(command: Command) -> Command {
    command.args(group(Some("Reading"), &flags::reading(true)))
}

pub(crate) fn inputs(value_name: &'static str, help: &'static str) -> Arg {
    let arg = Arg::new("inputs").value_name(value_name).value_parser(value_parser!(PathBuf));
    arg.required_unless_present("config").help(help)
}

pub(crate) fn out(value_name: &'static str, help: &'static str) -> Arg {
    let arg = Arg::new("out")
        .short('o')
        .long("out")
        .value_name(value_name)
        .value_parser(value_parser!(PathBuf));
    arg.required_unless_present("config").help(help)
}

pub(crate) fn group(heading: Option<&'static str>, flags: &[Flag]) -> Vec<Arg> {
    flags.iter().map(|flag| flag.arg().help_heading(heading)).collect()
}

fn examples(lines: &[&str]) -> String {
    format!("Examples:\n  {}\n\n{EXIT_CODES}", lines.join("\n  "))
}
