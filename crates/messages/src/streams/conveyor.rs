//! Carries batches to a second thread, which checks, hashes and stores them while decoding goes on.

use std::sync::mpsc::{SyncSender, sync_channel};

use ca3_core::{Batch, Samples, Select, Sink};
use ca3_format::Result;

/// How many batches may wait. Decoding pauses beyond that, which bounds the memory.
const WAITING_BATCHES: usize = 4;

pub(crate) struct Conveyor(SyncSender<(usize, Samples<'static>)>);

impl Conveyor {
    /// Runs `produce`, and appends what it sends to the sink in the order sent.
    pub fn run(sink: &mut dyn Sink, produce: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let (sender, receiver) = sync_channel::<(usize, Samples<'static>)>(WAITING_BATCHES);
        std::thread::scope(|scope| {
            let storing = scope.spawn(move || {
                receiver.into_iter().try_for_each(|(stream, samples)| {
                    let batch = Batch::from_samples(
                        sink.declared().stream(stream)?,
                        &samples,
                        Select::All,
                    )?;
                    sink.append(stream, &batch)
                })
            });
            let produced = produce(&Self(sender));
            // If storing failed, that is also why producing did.
            storing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            produced
        })
    }

    pub(super) fn send(&self, stream: usize, samples: Samples<'static>) -> Result<()> {
        let stopped = |_| ca3_core::Error::other("the recording takes no more samples").into();
        self.0.send((stream, samples)).map_err(stopped)
    }
}
