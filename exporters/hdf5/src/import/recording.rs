//! Reading one recording.

use std::collections::{BTreeMap, HashSet};

use ca3_core::{Clock, Sink};
use ca3_format::{Error, Notes, Result};
use ca3_hdf5_io::{File, Group};
use ca3_ingest::first_few;

use super::axes::{self, Axis};
use super::inventory::{Inventory, Item};
use super::names::{Members, make_distinct, stream_name};
use super::pictures::Pictures;
use super::times::{CLOCK, Settings, Times, is_fraction};
use super::{Layout, Source, agibot, constants, rates, signals};

pub(super) fn read(source: &Source, settings: &Settings, sink: &mut dyn Sink) -> Result<Notes> {
    let (file, mut notes) = (File::open(&source.file)?, Notes::default());
    notes.losses.clone_from(&source.left_behind);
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
    let stated = rates::control_rate(&inventory, &outside).filter(|_| settings.reads_control_rate);
    let (given, settings) =
        (settings.rate, Settings { rate: stated.or(settings.rate), ..settings.clone() });
    let mut reader = Reader::plan(layout, &inventory, &outside, &settings, notes)?;
    if let Some((stated, given)) =
        stated.zip(given).filter(|it| it.0 != it.1 && reader.times.is_empty())
    {
        reader.notes.warn(format!(
            "its samples stay at the {stated} Hz that it states (control_freq); --fps {given} only sets the rate of an export's rows"
        ));
    }
    if reader.streams.is_empty() {
        return Err(no_times(&root, &inventory, &reader.notes));
    }
    if !reader.times.is_empty()
        && reader.streams.iter().any(|stream| matches!(stream.axis, Axis::Rate(..)))
    {
        reader
            .notes
            .warn("datasets that have a rate and no timestamps are taken to start at time 0");
    }
    let mut clock = Clock::reference(CLOCK);
    clock.utc_epoch_ns =
        (!reader.times.is_empty() && reader.times.values().all(Times::is_unix)).then_some(0);
    sink.add_clock(clock)?;
    reader.write_streams(sink)?;
    reader.write_agibot(source, sink)?;
    reader.write_metadata(source, &outside, sink)?;
    reader.notes.warnings.dedup();
    Ok(reader.notes)
}

struct Reader<'a> {
    layout: Layout,
    inventory: &'a Inventory,
    streams: Vec<Members>,
    /// Both by the positions of items.
    times: BTreeMap<usize, Times>,
    pictures: BTreeMap<usize, Pictures>,
    /// The positions of the items that are neither in a stream nor times.
    rest: Vec<usize>,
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
        let (items, mut axes) = (&inventory.items, axes::assign(inventory, outside, settings)?);
        let mut unit = settings.unit;
        if let (Layout::AgiBot, Some(main)) = (layout, agibot::main_times(items)) {
            agibot::correct_axes(items, main, &mut axes);
            unit = unit.or(Some(1));
        }
        if settings.column.is_none() {
            notes.warnings.extend(axes::rivals(items, &axes));
        }
        let (times, pictures) = (BTreeMap::new(), BTreeMap::new());
        let mut reader = Self {
            layout,
            inventory,
            streams: Vec::new(),
            times,
            pictures,
            rest: Vec::new(),
            notes,
        };
        for (position, (item, axis)) in items.iter().zip(axes).enumerate() {
            match axis {
                Some(Axis::Item(own)) if own == position => {
                    reader.times.insert(position, Times::of(item, items, unit, &mut reader.notes)?);
                }
                Some(Axis::Item(own)) if is_fraction(&items[own], item) => {}
                Some(axis) if !reader.lists_lengths(item) => reader.place(position, axis)?,
                _ => reader.rest.push(position),
            }
        }
        // Times that nothing lies along still say when something happened.
        for &position in reader.times.keys() {
            let axis = Axis::Item(position);
            if !reader.streams.iter().any(|stream| stream.axis == axis) {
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
        let joins = |stream: &&mut Members| {
            let is_alike = |first: &usize| {
                !self.pictures.contains_key(first)
                    && items[*first].parents == item.parents
                    && items[*first].rows() == item.rows()
            };
            pictures.is_none()
                && (&stream.name, stream.axis) == (&name, axis)
                && stream.items.first().is_some_and(is_alike)
        };
        match self.streams.iter_mut().find(joins) {
            Some(stream) => stream.items.push(position),
            None => self.streams.push(Members { name, axis, items: vec![position] }),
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
                (self.times[&position].clone(), self.inventory.items[position].rows())
            }
            Axis::Rate(rate, rows) => (Times::Nominal(rate), rows),
        }
    }

    fn write_streams(&mut self, sink: &mut dyn Sink) -> Result<()> {
        for Members { name, axis, items: positions } in &self.streams {
            let items: Vec<_> =
                positions.iter().map(|&position| &self.inventory.items[position]).collect();
            let (times, timed_rows) = self.times_and_rows(*axis);
            let rows = items.first().map_or(timed_rows, |item| item.rows().min(timed_rows));
            for item in items.iter().filter(|item| item.rows() > rows) {
                self.notes.lose(
                    item.dataset
                        .error(format!("its rows from {rows} on have no timestamp"))
                        .to_string(),
                );
            }
            if let Some(pictures) = positions.first().and_then(|first| self.pictures.get(first)) {
                pictures.write(items[0], name, &times, rows, sink, &mut self.notes)?;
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
            agibot::write_video(path, &name, &times, rows, sink, &mut self.notes)?;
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

fn no_times(root: &Group, inventory: &Inventory, notes: &Notes) -> Error {
    if inventory.items.iter().all(|item| item.rows() == 0) {
        let unread: String = notes.losses.iter().map(|loss| format!("\n{loss}")).collect();
        return root.error(format!("it holds no samples that can be read{unread}"));
    }
    let problem = root.error("it has no timestamps");
    Error::Usage(format!(
        "{problem}; give its rate with --fps, or name its times with --time-column"
    ))
}
