//! Reading one recording.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use ca3_core::{Clock, Sink};
use ca3_format::{Error, Notes, Result};
use ca3_hdf5_io::{File, Group};
use ca3_ingest::first_few;
use ca3_ingest::time::TimeUnit;

use super::axes::{self, Axis};
use super::inventory::{Inventory, Item};
use super::names::{Members, make_distinct, stream_name};
use super::order::{self, Timed};
use super::pictures::Pictures;
use super::time_names::is_fraction;
use super::times::{CLOCK, Settings, Times};
use super::unwritten::{self, first_rows, without};
use super::viewing::Viewing;
use super::{Layout, Source, agibot, constants, droid, rates, signals};

pub(super) fn read(source: &Source, settings: &Settings, sink: &mut dyn Sink) -> Result<Notes> {
    let (file, mut notes) = (File::open(&source.file)?, Notes::default());
    notes.losses.clone_from(&source.left_behind);
    if droid::is_trajectory(&file) {
        notes.warn(format!("{}: {}", source.file.display(), droid::HINT));
    }
    if ca3_hdf5_io::has_user_block(&source.file) {
        notes.pass_over(format!("{}: its user block", source.file.display()));
    }
    let (root, outside) = match &source.episode {
        Some(episode) => {
            (file.group(&episode.path)?, Inventory::of(&file, &episode.all, &mut notes)?)
        }
        None => ((*file).clone(), Inventory::default()),
    };
    let layout = Some(Layout::of(&root))
        .filter(|&own| own != Layout::Other)
        .unwrap_or_else(|| Layout::of(&file));
    let inventory = Inventory::of(&root, &HashSet::new(), &mut notes)?;
    let mut reader = Reader::plan(layout, &inventory, &outside, settings, notes)?;
    if reader.streams.is_empty() {
        return Err(no_times(&root, &inventory, &outside, &reader.notes));
    }
    if !reader.times.is_empty()
        && reader.streams.iter().any(|stream| matches!(stream.axis, Axis::Rate(..)))
    {
        reader
            .notes
            .warn("datasets that have a rate and no timestamps are taken to start at time 0");
    }
    let mut clock = Clock::reference(CLOCK);
    let epochs = reader.times.values().map(|(times, _)| times.epoch);
    clock.utc_epoch_ns = epochs.min().flatten();
    sink.add_clock(clock)?;
    reader.write_streams(Viewing::new(&file, layout, &source.pixels), sink)?;
    source.pixels.warn_of_unused(sink.declared(), &mut reader.notes);
    reader.write_agibot(source, sink)?;
    reader.write_metadata(source, &outside, sink)?;
    reader.notes.warnings.dedup();
    reader.notes.points_elsewhere |= file.has_led_elsewhere();
    Ok(reader.notes)
}

struct Reader<'a> {
    layout: Layout,
    inventory: &'a Inventory,
    streams: Vec<Members>,
    /// The positions of the streams that have items, by the names that they want and by their axes.
    by_name: HashMap<String, Vec<usize>>,
    by_axis: HashMap<Axis, Vec<usize>>,
    /// Both by the positions of items.
    times: BTreeMap<usize, Timed>,
    pictures: BTreeMap<usize, Pictures>,
    /// The positions of the items that are neither in a stream nor times.
    rest: Vec<usize>,
    is_corrected: bool,
    notes: Notes,
}

impl<'a> Reader<'a> {
    fn plan(
        layout: Layout,
        inventory: &'a Inventory,
        outside: &Inventory,
        settings: &Settings,
        mut notes: Notes,
    ) -> Result<Self> {
        let (items, mut axes) =
            (&inventory.items, axes::assign(inventory, outside, settings, &mut notes)?);
        let mut options = settings.times.clone();
        if let (Layout::AgiBot, Some(main)) = (layout, agibot::main_times(items)) {
            agibot::correct_axes(items, main, &mut axes);
            options.unit = options.unit.or(Some(TimeUnit::NANOSECOND));
        }
        if settings.column.is_none() {
            notes.warnings.extend(axes::rivals(items, &axes));
        }
        let (times, pictures) = (BTreeMap::new(), BTreeMap::new());
        let mut reader = Self {
            layout,
            inventory,
            streams: Vec::new(),
            by_name: HashMap::new(),
            by_axis: HashMap::new(),
            times,
            pictures,
            rest: Vec::new(),
            is_corrected: options.is_corrected,
            notes,
        };
        let mut clocks = Vec::new();
        for (position, (item, axis)) in items.iter().zip(axes).enumerate() {
            match axis {
                Some(Axis::Item(own)) if own == position => clocks.push(position),
                Some(Axis::Item(own)) if is_fraction(&items[own], item) => {}
                Some(axis) if !reader.lists_lengths(item) => reader.place(position, axis)?,
                _ => reader.rest.push(position),
            }
        }
        for position in clocks {
            let item = &items[position];
            let rows = match reader.is_corrected {
                true => unwritten::timed_rows(item, &reader.along(Axis::Item(position)).0)?,
                false => first_rows(item.rows()),
            };
            let first = rows.first().cloned().unwrap_or(0..item.rows());
            let times = Times::of(item, items, first, &options, &mut reader.notes)?;
            reader.times.insert(position, (times, rows));
        }
        if reader.is_corrected {
            order::correct(&mut reader.times, items, &options, &mut reader.notes)?;
        }
        // Times that nothing lies along still say when something happened.
        for &position in reader.times.keys() {
            let axis = Axis::Item(position);
            if !reader.by_axis.contains_key(&axis) {
                reader.streams.push(Members {
                    name: items[position].path().replace('/', "."),
                    axis,
                    items: Vec::new(),
                });
            }
        }
        make_distinct(&mut reader.streams, items);
        Ok(reader)
    }

    fn place(&mut self, position: usize, axis: Axis) -> Result<()> {
        let items = &self.inventory.items;
        let (item, pictures) = (&items[position], Pictures::of(&items[position])?);
        let name = stream_name(self.layout, item, pictures.is_some());
        let joins = |stream: &Members| {
            let is_alike = |first: &usize| {
                !self.pictures.contains_key(first)
                    && items[*first].parents == item.parents
                    && items[*first].rows() == item.rows()
            };
            pictures.is_none() && stream.axis == axis && stream.items.first().is_some_and(is_alike)
        };
        let namesakes = self.by_name.entry(name.clone()).or_default();
        match namesakes.iter().copied().find(|&at| joins(&self.streams[at])) {
            Some(at) => self.streams[at].items.push(position),
            None => {
                namesakes.push(self.streams.len());
                self.by_axis.entry(axis).or_default().push(self.streams.len());
                self.streams.push(Members { name, axis, items: vec![position] });
            }
        }
        self.pictures.extend(pictures.map(|pictures| (position, pictures)));
        Ok(())
    }

    /// ALOHA's table of JPEG lengths, which the images themselves repeat.
    fn lists_lengths(&self, item: &Item) -> bool {
        self.layout == Layout::Aloha && item.path() == "compress_len"
    }

    fn times_and_rows(&self, axis: Axis) -> (Times, u64) {
        match axis {
            Axis::Item(position) => {
                (self.times[&position].0.clone(), self.inventory.items[position].rows())
            }
            Axis::Rate(rate, rows) => (Times::nominal(rate), rows),
        }
    }

    /// The values along an axis, and whether a camera is among them.
    fn along(&self, axis: Axis) -> (Vec<&'a Item>, bool) {
        let streams = self.by_axis.get(&axis).map_or(&[][..], Vec::as_slice);
        let positions = || streams.iter().flat_map(|&at| &self.streams[at].items);
        let items = &self.inventory.items;
        (
            positions().map(|&at| &items[at]).collect(),
            positions().any(|at| self.pictures.contains_key(at)),
        )
    }

    /// The rows of each stream that are samples.
    fn written_rows(&mut self) -> Vec<Vec<Range<u64>>> {
        let (mut of_axes, mut of_streams) = (HashMap::<Axis, Vec<_>>::new(), Vec::new());
        let mut doubts = Notes::default();
        for Members { axis, items: positions, .. } in &self.streams {
            let known = of_axes.get(axis).cloned();
            let mut rows = known.unwrap_or_else(|| {
                let mut rows = match *axis {
                    Axis::Item(position) => self.times[&position].1.clone(),
                    Axis::Rate(_, rows) => first_rows(rows),
                };
                if self.is_corrected {
                    let (values, has_camera) = self.along(*axis);
                    rows = unwritten::without_blank_end(
                        rows,
                        &values,
                        has_camera,
                        matches!(axis, Axis::Item(_)),
                        &mut doubts,
                    );
                }
                of_axes.insert(*axis, rows.clone());
                rows
            });
            if let Some(&camera) =
                positions.first().filter(|at| self.is_corrected && self.pictures.contains_key(at))
            {
                rows = without(&rows, &unwritten::missing_frames(&self.inventory.items[camera]));
            }
            of_streams.push(rows);
        }
        self.notes.extend(doubts);
        of_streams
    }

    fn write_streams(&mut self, mut viewing: Viewing, sink: &mut dyn Sink) -> Result<()> {
        let written = self.written_rows();
        for (Members { name, axis, items: positions }, rows) in self.streams.iter().zip(&written) {
            let items: Vec<_> =
                positions.iter().map(|&position| &self.inventory.items[position]).collect();
            let (times, _) = self.times_and_rows(*axis);
            items.iter().for_each(|item| unwritten::report(item, rows, &mut self.notes));
            if let Some(pictures) = positions.first().and_then(|first| self.pictures.get(first)) {
                let stream =
                    pictures.stream(items[0], name, &times, &mut viewing, &mut self.notes)?;
                pictures.write(items[0], stream, &times, rows, sink, &mut self.notes)?;
                continue;
            }
            let mut fields = signals::fields(&items, &mut self.notes)?;
            if self.layout == Layout::AgiBot {
                fields
                    .iter_mut()
                    .zip(&items)
                    .for_each(|(field, item)| agibot::annotate(field, item));
            }
            signals::write(name, fields, &items, &times, rows, sink)?;
        }
        viewing.tell(&mut self.notes);
        Ok(())
    }

    fn write_agibot(&mut self, source: &Source, sink: &mut dyn Sink) -> Result<()> {
        let items = &self.inventory.items;
        let main = agibot::main_times(items)
            .filter(|main| self.layout == Layout::AgiBot && self.times.contains_key(main));
        let Some((times, rows)) = main.map(|main| self.times_and_rows(Axis::Item(main))) else {
            self.notes.losses.extend(
                source
                    .videos
                    .iter()
                    .map(|path| format!("{}: it has no timestamps", path.display())),
            );
            return Ok(());
        };
        for position in std::mem::take(&mut self.rest) {
            let item = &items[position];
            if agibot::is_index(item)
                && agibot::write_index(item, &item.path().replace('/', "."), &times, rows, sink)?
            {
                constants::add_attributes_of(item, sink, &mut self.notes)?;
            } else {
                self.rest.push(position);
            }
        }
        for path in &source.videos {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            agibot::write_video(
                path,
                &name,
                &times,
                rows,
                source.pixels.revision(),
                sink,
                &mut self.notes,
            )?;
        }
        if source.videos.is_empty() {
            self.notes.warn(
                "AgiBot keeps its videos apart; import the dataset's top folder to get them too",
            );
        }
        Ok(())
    }

    fn write_metadata(
        &mut self,
        source: &Source,
        outside: &Inventory,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let items = &self.inventory.items;
        let has_files =
            self.pictures.values().any(|pictures| matches!(pictures, Pictures::Encoded(_)));
        if has_files && self.layout == Layout::Aloha {
            self.notes.warn("ALOHA's recorders often swap red and blue in JPEG images; they are copied as they are");
        }
        let rest: Vec<_> = self
            .rest
            .iter()
            .map(|&at| &items[at])
            .filter(|item| !(has_files && self.lists_lengths(item)))
            .collect();
        let notes = &mut self.notes;
        [self.inventory, outside]
            .iter()
            .try_for_each(|inventory| constants::add_attributes(inventory, sink, notes))?;
        self.times.keys().try_for_each(|&position| {
            constants::add_attributes_of(&items[position], sink, notes)
        })?;
        let demo = source.episode.as_ref().filter(|_| self.layout == Layout::Robomimic);
        let mut kept = Vec::new();
        for item in rest.into_iter().chain(&outside.items) {
            let is_split =
                demo.map_or(Ok(false), |demo| constants::add_split(item, &demo.name, sink))?;
            if !is_split && constants::add(item, sink, notes)? && item.rows() > 1 {
                kept.push(item.path());
            }
        }
        let empty: Vec<_> = self
            .inventory
            .empty
            .iter()
            .chain(&outside.empty)
            .map(|(path, _)| path.clone())
            .collect();
        for (what, paths) in
            [("lie along no time axis, and are kept as metadata", kept), ("hold no value", empty)]
        {
            if !paths.is_empty() {
                notes.warn(format!("these datasets {what}: {}", first_few(&paths)));
            }
        }
        constants::add_task(sink)
    }
}

fn no_times(root: &Group, inventory: &Inventory, outside: &Inventory, notes: &Notes) -> Error {
    if inventory.items.iter().all(|item| item.rows() == 0) {
        let unread: String = notes.losses.iter().map(|loss| format!("\n{loss}")).collect();
        return root.error(format!("it holds no samples that can be read{unread}"));
    }
    if droid::is_trajectory(root) {
        return Error::Usage(format!("{}, or give its rate with --fps", root.error(droid::HINT)));
    }
    let hints = rates::hints(inventory, outside);
    let hint = hints.first().map_or(String::new(), |(name, rate)| match name.as_str() {
        "its dt" => format!(" ({name} gives {rate})"),
        _ => format!(" ({name} is {rate})"),
    });
    let problem = root.error("it has no timestamps");
    Error::Usage(format!(
        "{problem}; give its rate with --fps{hint}, or name its times with --time-column"
    ))
}
