//! The table of episodes: which recording each line is of, and what it says.

use std::collections::HashMap;
use std::path::Path;

use ca3_format::{Error, Result, original_name};
use ca3_import_folder::{SheetRow, read_sheet};
use ca3_recipe::{Line, Mistake, SPLIT, TASK, unknown};
use ca3_timesync::TimeDelta;

use crate::error::is_fatal;
use crate::input::{Source, absolute};

const RECORDING: &str = "recording";
const START: &str = "start_s";
const END: &str = "end_s";

/// Each recording's lines, by its name.
pub(super) fn lines(
    path: &Path,
    sources: &[Source],
    exported: &[&str],
) -> Result<HashMap<String, Vec<Line>>> {
    let mistake = |problem: String| Error::from(Mistake::at(&["episode", "table"], problem));
    let rows = read_sheet(path, RECORDING)
        .map_err(|error| if is_fatal(&error) { error } else { mistake(error.to_string()) })?;
    let Some((header, rows)) = rows.split_first() else { return Ok(HashMap::new()) };
    let at = |row: &SheetRow, problem: String| {
        mistake(format!("{}: line {}: {problem}", path.display(), row.line))
    };
    let headings = headings(header).map_err(|problem| at(header, problem))?;
    let (names, mut lines) = (Names::of(sources, exported), HashMap::<_, Vec<_>>::new());
    for row in rows {
        let cell = headings
            .iter()
            .zip(&row.cells)
            .find(|it| it.0 == RECORDING)
            .map_or("", |it| it.1.trim());
        match names.find(cell) {
            Err(_) if row.is_commented => {}
            Err(problem) => return Err(at(row, problem)),
            Ok(name) => lines
                .entry(name.to_owned())
                .or_default()
                .push(line(row, &headings).map_err(|problem| at(row, problem))?),
        }
    }
    Ok(lines)
}

/// Those that have a meaning are known in any letter case, and also as `Start (s)`.
fn headings(header: &SheetRow) -> Result<Vec<String>, String> {
    let mut headings = Vec::<String>::new();
    for cell in header.cells.iter().map(|cell| cell.trim()) {
        let letters =
            |text: &str| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
        let known = [RECORDING, START, END, TASK, SPLIT]
            .into_iter()
            .find(|it| letters(it) == letters(cell));
        // Taken for attributes, these would leave the episodes uncut.
        if let Some(meant) =
            [START, END].into_iter().find(|it| it.strip_suffix("_s") == Some(&letters(cell)))
        {
            return Err(format!(
                "the column {cell:?} has no unit; call it {meant} if it is in seconds, and otherwise give it a longer name"
            ));
        }
        let heading = known.unwrap_or(cell);
        if !heading.is_empty() && headings.iter().any(|it| it == heading) {
            return Err(format!("two columns are called {heading:?}; rename one"));
        }
        headings.push(heading.to_owned());
    }
    Ok(headings)
}

fn line(row: &SheetRow, headings: &[String]) -> Result<Line, String> {
    if row.cells.len() > headings.len() {
        let (found, wanted) = (row.cells.len(), headings.len());
        return Err(format!(
            "it has {found} cells, and the header has {wanted}; put a text that holds the separator in quotes"
        ));
    }
    let mut line = Line { number: row.line, ..Line::default() };
    for (heading, cell) in headings.iter().zip(&row.cells).filter(|it| !it.1.trim().is_empty()) {
        let time = || {
            nanoseconds(cell.trim()).ok_or_else(|| {
                format!("{heading} is {cell:?}, but must be a number of seconds, such as 12.5")
            })
        };
        match heading.as_str() {
            // A column with no heading is the index that pandas writes.
            RECORDING | "" => {}
            START => line.start_ns = Some(time()?),
            END => line.end_ns = Some(time()?),
            SPLIT => drop(line.cells.insert(heading.clone(), cell.trim().to_owned())),
            _ => drop(line.cells.insert(heading.clone(), cell.clone())),
        }
    }
    match line.start_ns.zip(line.end_ns) {
        Some((start, end)) if end <= start => {
            Err(format!("its {END} is not after its {START}; mend one of them"))
        }
        _ => Ok(line),
    }
}

fn nanoseconds(seconds: &str) -> Option<i64> {
    let seconds: f64 = seconds.replace(',', ".").parse().ok()?;
    format!("{seconds:.9}s").parse().ok().map(TimeDelta::as_nanos)
}

/// All that a recording may be called: by its name, or else by the end of its path.
struct Names<'a> {
    exact: HashMap<String, &'a str>,
    by_path: HashMap<String, Vec<&'a str>>,
}

impl<'a> Names<'a> {
    fn of(sources: &'a [Source], exported: &[&'a str]) -> Self {
        let names = exported.iter().copied().chain(sources.iter().map(|it| it.name.as_str()));
        let exact =
            names.flat_map(|name| [(original_name(name), name), (name.to_owned(), name)]).collect();
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for source in sources {
            let path = absolute(&source.path);
            let mut paths = [path.with_extension(""), path]
                .map(|it| it.to_string_lossy().replace('\\', "/"))
                .to_vec();
            paths.dedup();
            let inner: Vec<_> = source
                .inner_name
                .iter()
                .flat_map(|inner| paths.iter().map(move |it| format!("{it}/{inner}")))
                .collect();
            for path in paths.iter().chain(&inner) {
                for end in
                    path.match_indices('/').map(|(at, _)| &path[at + 1..]).chain([path.as_str()])
                {
                    let names = by_path.entry(end.to_owned()).or_default();
                    names.extend(
                        (names.last() != Some(&source.name.as_str()))
                            .then_some(source.name.as_str()),
                    );
                }
            }
        }
        Self { exact, by_path }
    }

    fn find(&self, cell: &str) -> Result<&'a str, String> {
        let path = cell.replace('\\', "/");
        let by_path = self.by_path.get(path.trim_start_matches("./").trim_end_matches('/'));
        match (self.exact.get(cell), by_path.map(Vec::as_slice)) {
            (Some(name), _) | (_, Some([name])) => Ok(name),
            (_, Some([first, second, ..])) => Err(format!(
                "{cell:?} could be the recording {first:?} or {second:?}; write the name of the one that is meant"
            )),
            _ => {
                let mut known: Vec<_> = self.exact.values().collect();
                known.sort_by(|a, b| ca3_ingest::natural_order(a, b));
                known.dedup();
                Err(format!(
                    "among the inputs {}. Mend the name, remove the line, or add that input",
                    unknown("recording", cell, known)
                ))
            }
        }
    }
}
