//! The module's three functions. They are few enough to need no generator of bindings, whose program
//! would have to be compiled in a matching version before each first build.

// Only to export the functions by name.
#![allow(unsafe_code)]

use std::cell::RefCell;

use crate::answer::{Js, object};
use crate::error::Error;
use crate::held::Held;
use crate::recording::{Recording, Request};

#[derive(Default)]
struct Instance {
    held: Held,
    recording: Option<Recording>,
    /// The request as JSON, and then its answer.
    message: Vec<u8>,
}

thread_local! {
    static INSTANCE: RefCell<Instance> = RefCell::default();
}

/// Room for the file's bytes from `offset`, which the next request may read.
#[unsafe(no_mangle)]
extern "C" fn room_for_bytes(offset: u64, length: usize) -> *mut u8 {
    INSTANCE.with_borrow(|instance| instance.held.add(offset, length))
}

/// Room for the next request.
#[unsafe(no_mangle)]
extern "C" fn room_for_request(length: usize) -> *mut u8 {
    INSTANCE.with_borrow_mut(|instance| {
        instance.message = vec![0; length];
        instance.message.as_mut_ptr()
    })
}

/// Carries out the request on a file of `size` bytes. The answer has `value`, `lacks` or `error`.
#[unsafe(no_mangle)]
extern "C" fn answer(size: u64) -> *const u8 {
    INSTANCE.with_borrow_mut(|instance| {
        let outcome = instance.carry_out(size);
        let answer = match (instance.held.release(), outcome) {
            (Some(lacks), _) => object!(lacks: vec![lacks.start, lacks.end]),
            (None, Ok(value)) => object!(value: value),
            (None, Err(error)) => object!(error: error.to_string(), code: error.code()),
        };
        instance.message.clear();
        answer.encode(&mut instance.message);
        instance.message.as_ptr()
    })
}

impl Instance {
    fn carry_out(&mut self, size: u64) -> Result<Js, Error> {
        let request: Request = serde_json::from_slice(&self.message)
            .map_err(|error| Error::Request(error.to_string()))?;
        let recording = match &mut self.recording {
            Some(recording) => recording,
            unopened => unopened.insert(Recording::open(self.held.source(size))?),
        };
        recording.answer(request)
    }
}
