//! The formats that are told by their first bytes, and the plug-ins that read them.

use std::path::Path;

use ca3_ingest::first_bytes;

/// A format that no importer of ours reads.
#[derive(Debug)]
pub(super) struct Device {
    /// With its article.
    pub what: &'static str,
    pub readers: &'static [&'static str],
    /// Those of its header, or its only file, that nothing else has.
    pub extensions: &'static [&'static str],
    /// Those of the files beside the header that have its name.
    pub parts: &'static [&'static str],
    /// Whether the recording is the folder that holds such files.
    pub is_folder: bool,
    pub is: fn(&Start<'_>) -> bool,
}

/// The start of a file.
pub(super) struct Start<'a> {
    pub path: &'a Path,
    pub extension: &'a str,
    pub bytes: &'a [u8],
}

impl Start<'_> {
    pub const BYTES: u64 = 1024;

    fn with(&self, signs: &[&[u8]]) -> bool {
        let bytes = self.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(self.bytes);
        signs.iter().any(|sign| bytes.starts_with(sign))
    }

    fn has(&self, signs: &[&str]) -> bool {
        has(self.bytes, signs)
    }

    fn is_named(&self, end: &str) -> bool {
        self.path.to_string_lossy().to_ascii_lowercase().ends_with(end)
    }

    fn number(&self, place: std::ops::Range<usize>) -> Option<u32> {
        std::str::from_utf8(self.bytes.get(place)?).ok()?.trim_matches([' ', '\0']).parse().ok()
    }
}

fn has(bytes: &[u8], signs: &[&str]) -> bool {
    signs.iter().any(|sign| memchr::memmem::find(bytes, sign.as_bytes()).is_some())
}

const NEO: &[&str] = &["neo"];
const MNE: &[&str] = &["mne"];

const fn file(
    what: &'static str,
    readers: &'static [&'static str],
    extensions: &'static [&'static str],
    is: fn(&Start<'_>) -> bool,
) -> Device {
    Device { what, readers, extensions, parts: &[], is_folder: false, is }
}

const fn folder(what: &'static str, is: fn(&Start<'_>) -> bool) -> Device {
    Device { is_folder: true, ..file(what, NEO, &[], is) }
}

pub(super) static ZARR: Device = file("a Zarr store", &["zarr"], &[], |it| {
    it.with(&[b"PK\x03\x04"])
        && (it.is_named(".zarr.zip") || it.has(&[".zgroup", ".zarray", "zarr.json"]))
});

pub(super) static OPEN_EPHYS: Device = folder("an Open Ephys recording", |it| {
    it.is_named("structure.oebin") && it.with(&[b"{"])
        || it.with(&[b"header.format = 'Open Ephys Data Format'"])
});

pub(super) static DEVICES: [&Device; 18] = [
    &ZARR,
    &OPEN_EPHYS,
    // A table may start with a zero too, but does not state the length of a header.
    &file("an EDF file", &["neo", "mne"], &["edf"], |it| {
        let length = it.number(252..256).map(|signals| 256 * (signals + 1));
        it.with(&[b"0       "]) && length.is_some() && length == it.number(184..192)
    }),
    &file("a BDF file", MNE, &["bdf"], |it| it.with(&[b"\xffBIOSEMI"])),
    &file("a GDF file", MNE, &["gdf"], |it| it.with(&[b"GDF 1.", b"GDF 2."])),
    &Device {
        parts: &["eeg", "vmrk", "dat"],
        ..file("a BrainVision recording", &["neo", "mne"], &["vhdr"], |it| {
            let first = it.bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
            it.with(&[b"Brain Vision ", b"BrainVision "]) && has(first, &["Header File"])
        })
    },
    &file("an EyeLink ASC file", MNE, &[], |it| {
        it.with(&[b"** "]) && it.has(&["** CONVERTED FROM", "EYELINK"])
    }),
    &file(
        "an EyeLink EDF file; SR Research's edf2asc makes an ASC file of it, which --from mne reads; install the wheel with the extra of that name, as in pip install './ca3-....whl[mne]'",
        &[],
        &[],
        |it| it.with(&[b"SR_RESEARCH"]),
    ),
    &file("a FIF file", MNE, &["fif"], |it| {
        it.with(&[b"\0\0\0\x64\0\0\0\x1f\0\0\0\x14"])
            || it.is_named(".fif.gz") && it.with(&[b"\x1f\x8b"])
    }),
    &Device {
        parts: &["fdt"],
        ..file("an EEGLAB dataset", MNE, &["set"], |it| {
            it.extension == "set" && it.with(&[b"MATLAB "])
        })
    },
    // The second block holds the parameters, whose fourth byte names one of three processors.
    &file("a C3D file", &["c3d"], &["c3d"], |it| {
        it.extension == "c3d" && it.bytes.get(1) == Some(&0x50)
            || it.with(&[b"\x02\x50"]) && matches!(it.bytes.get(515), Some(84..=86))
    }),
    &Device {
        extensions: &["meta"],
        parts: &["bin"],
        ..folder("a SpikeGLX recording", |it| {
            it.extension == "meta"
                && has(
                    &first_bytes(it.path, 64 << 10),
                    &["typeThis=", "imSampRate=", "niSampRate="],
                )
        })
    },
    &file("an Intan recording", NEO, &["rhd", "rhs"], |it| {
        it.with(&[b"\x02\x27\x91\xc6", b"\xac\x27\x91\xd6"])
    }),
    &Device {
        parts: &["ns6", "ns5", "ns4", "ns3", "ns2", "ns1", "nev"],
        ..file("a Blackrock recording", NEO, &["ns6", "ns5", "ns4", "ns3", "ns2", "ns1"], |it| {
            it.with(&[b"NEURALCD", b"NEURALSG", b"BRSMPGRP", b"NEURALEV", b"BREVENTS"])
        })
    },
    &folder("a Neuralynx recording", |it| {
        it.with(&[b"######## Neuralynx"]) && it.extension != "txt"
    }),
    &file("a Plexon file", NEO, &["plx"], |it| it.extension == "plx" && it.with(&[b"PLEX"])),
    &file("an Axon file", NEO, &["abf"], |it| {
        it.extension == "abf" && it.with(&[b"ABF ", b"ABF2"])
    }),
    &file("a Spike2 file", NEO, &["smr"], |it| it.bytes.get(2..9) == Some(b"(C) CED")),
];
