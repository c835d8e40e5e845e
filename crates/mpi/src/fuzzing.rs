//! What runners decode from each other, for the fuzz targets.

use crate::Datatype;
use crate::datatype::Runs;
use crate::net::frame::Frame;

/// Decodes a frame's header, and encodes it again.
pub fn recode_header(bytes: &[u8]) -> Option<Vec<u8>> {
    Some(Frame::decode(bytes.first_chunk()?)?.encode().into())
}

/// The datatype that an agent makes of a layout that it was sent.
pub fn decode_layout(bytes: &[u8]) -> Option<Datatype> {
    postcard::from_bytes::<Runs>(bytes).ok()?.datatype().ok()
}
