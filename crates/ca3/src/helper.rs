//! The process in which HDF5 and NWB files are tried first.

/// Makes this program its own helper. Call it first in `main`.
///
/// A damaged HDF5 or NWB file can crash the HDF5 library or keep it in a loop. After this call, each such
/// file is first tried in a second process of this program, and refused if that does not survive. In that
/// process the call never returns. Without it, or off Unix, files are opened untried.
pub fn be_own_helper() {
    #[cfg(all(unix, feature = "hdf5"))]
    ca3_hdf5_io::use_helper(std::env::current_exe().unwrap_or_default(), Vec::new());
}
