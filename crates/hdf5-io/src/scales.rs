//! Dimension scales, as the attributes that HDF5's high-level library would write.

use ca3_format::Result;
use hdf5_metno::types::VarLenArray;
use hdf5_metno::{H5Type, ObjectReference1};

use crate::Dataset;
use crate::ffi::{self, Place};

#[derive(H5Type, Clone)]
#[repr(C)]
struct Use {
    dataset: ObjectReference1,
    dimension: u32,
}

impl Dataset {
    /// Makes this the dimension scale, called `name`, of the first axis of `users`.
    pub fn make_scale(&self, name: &str, users: &[&Dataset]) -> Result<()> {
        self.blame(self.set_terminated("CLASS", "DIMENSION_SCALE"))?;
        self.blame(self.set_terminated("NAME", name))?;
        let (scale, mut uses) = (self.reference()?, Vec::new());
        for user in users {
            let mut axes = vec![VarLenArray::from_slice(&[scale])];
            axes.resize(user.shape().len(), VarLenArray::from_slice(&[]));
            let attribute = user.location.new_attr_builder().with_data(&axes[..]);
            user.blame(attribute.create("DIMENSION_LIST"))?;
            uses.push(Use { dataset: user.reference()?, dimension: 0 });
        }
        if !uses.is_empty() {
            // Packed, so that no padding carries stray memory into the file.
            let attribute = self.location.new_attr_builder().packed(true).with_data(&uses[..]);
            self.blame(attribute.create("REFERENCE_LIST"))?;
        }
        Ok(())
    }

    fn set_terminated(&self, name: &str, text: &str) -> hdf5_metno::Result<()> {
        let bytes = [text.as_bytes(), &[0]].concat();
        let datatype = ffi::terminated_text_type(bytes.len())?;
        let attribute = self.location.new_attr_builder().empty_as(datatype).create(name)?;
        ffi::write_bytes(Place::Attribute(&attribute), &bytes)
    }
}
