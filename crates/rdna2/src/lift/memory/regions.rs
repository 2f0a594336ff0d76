//! The arrays of words that guest memory is seen as.

use hashbrown::{HashMap, HashSet};
use shaderd_guest::rdna2::{BUFFER_ALIGNMENT, GLOBAL_DATA_SHARE};
use shaderd_guest::{Descriptor, Failure, Setting, Stage};
use shaderd_ir::cell::Cell;
use shaderd_ir::trace::{Candidate, Id};
use shaderd_ir::{Barrier, Block, Op, Resource, Type, Value};

use crate::lift::descriptors::{buffer_size, code_offset};
use crate::lift::{Lifted, Lifter};

const MAX_SHARED_BYTES: u32 = 1 << 16;
const STAND_IN_BYTES: u32 = 256;
const MAX_SCRATCH_BYTES: u32 = 1 << 18;
/// The shader's own data is part of the module up to this much in all, and is bound beyond it.
const MAX_TABLE_BYTES: usize = 1 << 15;

#[derive(Default)]
pub struct State {
    /// Some instruction stores to a buffer or through a pointer.
    pub(super) is_written: bool,
    /// Scalar loads see these, so the client cannot read for the shader.
    pub(super) has_scalar_writes: bool,
    shared: Option<Region>,
    global_share: Option<Region>,
    scratch: Option<Region>,
    /// By the offset at which each starts.
    tables: HashMap<u32, Region>,
    table_bytes: usize,
    /// The V#s that some access uses with an index, a scalar offset, a format or less than a word.
    pub(super) irregular: HashSet<Candidate>,
    buffers: HashMap<([Id; 3], Extent, Use), (Region, Id)>,
}

#[derive(Clone, Copy)]
pub(super) struct Region {
    pub handle: Value,
    pub kind: Kind,
}

/// Those that are not bound have their length in words.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Bound,
    /// Bound, in a shader that writes no memory.
    Unchanging,
    Code(u32),
    Private(u32),
    Shared {
        words: u32,
        /// What 64-bit atomics take turns with.
        lock: Option<Cell>,
    },
}

impl Region {
    /// `None` if the host checks the range.
    pub fn length(self) -> Option<u32> {
        match self.kind {
            Kind::Bound | Kind::Unchanging => None,
            Kind::Code(words) | Kind::Private(words) | Kind::Shared { words, .. } => Some(words),
        }
    }

    pub fn has_lock(self) -> bool {
        matches!(self.kind, Kind::Shared { lock: Some(_), .. })
    }
}

/// How much of guest memory is bound from a pointer on.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// These bytes, so that the host makes the range check.
    Exactly(Id),
    AtLeast(Id),
    Unknown,
}

/// What an access takes a V# to cover.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Extent {
    /// Whole words, from the one that it starts in.
    Scalar,
    /// The words that its bytes fill, so that the host makes the range check.
    Words,
    /// At least its records, of this many bytes. The shader makes the range check.
    Records(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Use {
    pub writes: bool,
    /// A load must see what other waves have stored.
    pub glc: bool,
}

impl Lifter<'_, '_> {
    /// The region of a V#, and where in it the V# starts: a word for a scalar access, else a byte.
    pub(super) fn buffer_region(
        &mut self,
        words: &[Id],
        extent: Extent,
        usage: Use,
    ) -> Lifted<(Region, Id)> {
        let key @ ([low, high, records], ..) = ([words[0], words[1], words[2]], extent, usage);
        if let Some(&found) = self.memory.buffers.get(&key) {
            return Ok(found);
        }
        let terms = &mut self.descriptors.terms;
        let unit = match extent {
            Extent::Scalar => high,
            Extent::Words => terms.word(0),
            Extent::Records(bytes) => terms.word(bytes << 16),
        };
        let size = buffer_size(terms, unit, records);
        let reach = match extent {
            Extent::Scalar => Reach::Exactly(terms.op_word(Op::And, size, !3)),
            Extent::Words => Reach::Exactly(size),
            Extent::Records(_) => Reach::AtLeast(size),
        };
        let (region, mut first) = self.region_at([low, high], reach, usage)?;
        let terms = &mut self.descriptors.terms;
        if extent == Extent::Scalar {
            first = terms.op_word(Op::UShr, first, 2);
        } else if extent == Extent::Words {
            // An empty buffer has a small stand-in, which stores must miss.
            let end = terms.op(Op::IAdd, &[first, size]);
            let (is_empty, past) = (terms.op_word(Op::ULt, end, 4), terms.word(STAND_IN_BYTES));
            first = terms.select(is_empty, past, first);
        }
        Ok(*self.memory.buffers.entry(key).or_insert((region, first)))
    }

    /// The region that holds a pointer's memory, and the byte of it that the pointer leads to.
    pub(super) fn region_at(
        &mut self,
        pointer: [Id; 2],
        reach: Reach,
        Use { writes, glc }: Use,
    ) -> Lifted<(Region, Id)> {
        if let Some(found) = self.table_at(pointer, reach).filter(|_| !writes) {
            return Ok(found);
        }
        let terms = &mut self.descriptors.terms;
        let first = terms.op_word(Op::And, pointer[0], BUFFER_ALIGNMENT - 1);
        let (least, most) = match reach {
            Reach::Exactly(size) => {
                let end = terms.op(Op::IAdd, &[first, size]);
                let end = terms.op_word(Op::And, end, !3);
                (end, end)
            }
            Reach::AtLeast(size) => {
                let end = terms.op(Op::IAdd, &[first, size]);
                let end = terms.op_word(Op::IAdd, end, 3);
                (terms.op_word(Op::And, end, !3), terms.word(4 * super::access::NOWHERE))
            }
            Reach::Unknown => (terms.word(0), terms.word(4 * super::access::NOWHERE)),
        };
        let low = terms.op_word(Op::And, pointer[0], !(BUFFER_ALIGNMENT - 1));
        let range = [low, terms.op_word(Op::And, pointer[1], 0xffff), least, most];
        let handle = self.bind(&range, Descriptor::StorageBuffer, glc && !writes)?;
        let kind = if self.memory.is_written || glc { Kind::Bound } else { Kind::Unchanging };
        Ok((Region { handle, kind }, first))
    }

    fn table_at(&mut self, pointer: [Id; 2], reach: Reach) -> Option<(Region, Id)> {
        let terms = &mut self.descriptors.terms;
        let offset = code_offset(terms, pointer)?;
        let bytes = self.code.get(offset as usize & !3..).filter(|rest| rest.len() >= 4)?;
        let mut words = bytes.len() as u32 / 4;
        let State { tables, table_bytes, .. } = &mut self.memory;
        if !tables.contains_key(&(offset & !3)) {
            *table_bytes =
                Some(*table_bytes + bytes.len()).filter(|&sum| sum <= MAX_TABLE_BYTES)?;
            let table = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            let handle = self.b.handle(self.module.resources.push(Resource::Table(table)));
            tables.insert(offset & !3, Region { handle, kind: Kind::Code(words) });
        }
        if let Reach::Exactly(size) = reach {
            words = words.min(terms.bits(size)? / 4);
        }
        Some((Region { kind: Kind::Code(words), ..tables[&(offset & !3)] }, terms.word(offset & 3)))
    }

    /// Gives the handle and the length in words.
    fn array(
        &mut self,
        size: Setting,
        most: u32,
        make: fn(u32) -> Resource,
    ) -> Lifted<(Value, u32)> {
        let bytes = self.recorder.ask_word(size).unwrap_or(4);
        if bytes > most {
            return Err(Failure::limit(format!("the {size} is more than {most} bytes")));
        }
        let words = bytes.div_ceil(4);
        Ok((self.b.handle(self.module.resources.push(make(words.max(1)))), words))
    }

    pub(super) fn scratch(&mut self) -> Lifted<Region> {
        if let Some(region) = self.memory.scratch {
            return Ok(region);
        }
        let make = |words| Resource::Local { words };
        let (handle, words) = self.array(Setting::LocalMemorySize, MAX_SCRATCH_BYTES, make)?;
        Ok(*self.memory.scratch.insert(Region { handle, kind: Kind::Private(words) }))
    }

    pub(super) fn local_share(&mut self, needs_lock: bool) -> Lifted<Region> {
        if self.module.stage != Stage::Compute {
            return Err(Failure::unsupported(format!("LDS in a {} stage", self.module.stage)));
        }
        let mut region = match self.memory.shared {
            Some(region) => region,
            None => {
                let make = |words| Resource::Shared { words };
                let (handle, words) =
                    self.array(Setting::SharedMemorySize, MAX_SHARED_BYTES, make)?;
                Region { handle, kind: Kind::Shared { words, lock: None } }
            }
        };
        if let (true, Kind::Shared { lock: lock @ None, .. }) = (needs_lock, &mut region.kind) {
            *lock = Some(self.make_lock());
        }
        Ok(*self.memory.shared.insert(region))
    }

    /// A word that is zero before any of the shader's own code runs.
    fn make_lock(&mut self) -> Cell {
        let b = &mut self.b;
        let handle = b.handle(self.module.resources.push(Resource::Shared { words: 1 }));
        let (lock, block) = (Cell { handle, address: b.word(0) }, b.block());
        let start = b.function[block].insts.len();
        lock.store(b, lock.address);
        let barrier = Barrier { wait: true, shared_memory: true, ..Barrier::default() };
        b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
        let setup = b.function[block].insts.split_off(start);
        b.function[Block::ENTRY].insts.splice(..0, setup);
        lock
    }

    pub(super) fn global_share(&mut self) -> Region {
        *self.memory.global_share.get_or_insert_with(|| {
            let resource = Resource::at_slot(GLOBAL_DATA_SHARE, Descriptor::StorageBuffer);
            Region {
                handle: self.b.handle(self.module.resources.push(resource)),
                kind: Kind::Bound,
            }
        })
    }
}
