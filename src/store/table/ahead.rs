//! Reading many records whose places are known, with one read for those that lie close together.

use super::Table;
use crate::store::pack::Location;
use crate::store::record::Record;

/// Reading this much in vain costs about as much as another read.
const GAP_BYTES: u64 = 4096;

/// Stretches of packs, each with its pack and offset, in order.
pub struct ReadAhead(Vec<((u32, u64), Vec<u8>)>);

impl Table {
    pub fn read_ahead(&self, mut places: Vec<Location>) -> ReadAhead {
        places.sort_unstable();
        let are_close =
            |a: &Location, b: &Location| a.pack == b.pack && b.offset <= a.end() + GAP_BYTES;
        let read = |close: &[Location]| {
            let (&Location { pack, offset, .. }, last) = (close.first()?, close.last()?);
            Some(((pack, offset), self.packs.read(pack, offset, last.end() - offset).ok()?))
        };
        ReadAhead(places.chunk_by(are_close).filter_map(read).collect())
    }
}

impl ReadAhead {
    /// The compressed value of the record there, if it is sound and has that key.
    pub fn frame(&self, key: &[u8], at: Location) -> Option<&[u8]> {
        let begun = self.0.partition_point(|(start, _)| *start <= (at.pack, at.offset));
        let ((_, start), bytes) =
            self.0[..begun].last().filter(|((pack, _), _)| *pack == at.pack)?;
        let record = Record::parse(bytes.get((at.offset - start) as usize..)?, at.offset)?;
        record.frame().filter(|_| record.key == key)
    }
}
