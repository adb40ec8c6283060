//! The progress bar.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

/// A progress bar on standard error. It is drawn only on a terminal, and cleared when dropped.
pub(crate) struct Bar {
    bar: ProgressBar,
    samples: AtomicU64,
}

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template(
            "{spinner} {prefix:9} [{bar:24}] {pos}/{len} {elapsed:>4} {wide_msg}",
        );
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        Self { bar: ProgressBar::new(0).with_style(style), samples: AtomicU64::new(0) }
    }
}

impl ca3::Progress for Bar {
    fn stage(&self, name: &str, recordings: usize) {
        self.samples.store(0, Ordering::Relaxed);
        self.bar.set_prefix(name.to_owned());
        self.bar.set_message("");
        self.bar.set_length(recordings as u64);
        self.bar.set_position(0);
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
    }

    fn recording_done(&self) {
        self.bar.inc(1);
    }

    fn samples_read(&self, count: usize) {
        if !self.bar.is_hidden() {
            let total = self.samples.fetch_add(count as u64, Ordering::Relaxed) + count as u64;
            self.bar.set_message(format!("{} samples read", HumanCount(total)));
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
