//! What the metadata says of the shader: its signatures, resources and properties.

use shaderd_direct3d::link::REGISTERS;
use shaderd_direct3d::views::MAX_RANGES;
use shaderd_guest::{Capture, Class, Count, Failure, Scalar, Slot};
use strum::FromRepr;

use super::{Bitcode, Constant, Decoded, Metadata};

/// Four components in each register of each stream, and the values that have no register.
const MAX_ELEMENTS: usize = 544;
const MAX_NAME_BYTES: usize = 256;
/// The pairs in a list of tags and values.
const MAX_TAGS: usize = 64;

#[derive(Debug, Default)]
pub struct Entry<'a> {
    /// The number of a value. A hull shader whose control points pass through may have none.
    pub function: Option<u32>,
    pub inputs: Vec<Element<'a>>,
    pub outputs: Vec<Element<'a>>,
    pub patch_constants: Vec<Element<'a>>,
    /// By DXIL's number for their class, and then in the order of their ids.
    pub ranges: [Vec<Range>; 4],
    pub flags: u64,
    pub threads: Option<[u32; 3]>,
    pub wave_size: Option<u32>,
    /// The input primitive, the most vertices, the active streams, the topology and the instances.
    pub geometry: Option<[u32; 5]>,
    /// The domain, and the number of control points.
    pub domain: Option<[u32; 2]>,
    pub hull: Option<Hull>,
}

#[derive(Clone, Copy, Debug)]
pub struct Hull {
    /// The function for the patch constants.
    pub function: u32,
    pub input_points: u32,
    pub output_points: u32,
    pub domain: u32,
    pub partitioning: u32,
    pub primitive: u32,
    pub max_factor: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[rustfmt::skip]
pub enum Semantic {
    Arbitrary, VertexId, InstanceId, Position, RenderTargetArrayIndex, ViewportArrayIndex,
    ClipDistance, CullDistance, OutputControlPointId, DomainLocation, PrimitiveId, GsInstanceId,
    SampleIndex, IsFrontFace, Coverage, InnerCoverage, Target, Depth, DepthLessEqual,
    DepthGreaterEqual, StencilRef, DispatchThreadId, GroupId, GroupIndex, GroupThreadId,
    TessFactor, InsideTessFactor, ViewId, Barycentrics, ShadingRate,
}

/// A rectangle of components of a signature.
#[derive(Clone, Copy, Debug)]
pub struct Element<'a> {
    pub name: &'a [u8],
    /// The semantic index of each row.
    pub indices: [u32; REGISTERS as usize],
    pub scalar: Scalar,
    pub semantic: Semantic,
    pub interpolation: u32,
    pub rows: u32,
    pub columns: u32,
    /// The first register and component. Depth, coverage and the like have none.
    pub start: Option<(u32, u32)>,
    pub stream: u32,
}

/// A view's type, in DXIL's numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct ViewKind {
    pub shape: u32,
    /// The type of a texel's components, or the bytes of a structure or of a constant buffer.
    pub detail: u32,
    pub writable: bool,
    pub ordered: bool,
    pub coherent: bool,
}

impl ViewKind {
    pub const RAW: u32 = 11;
    pub const STRUCTURED: u32 = 12;
    pub const CONSTANTS: u32 = 13;
    pub const SAMPLER: u32 = 14;

    /// From the two words that annotate a handle.
    pub fn of_properties([basic, detail]: [u32; 2]) -> Self {
        let shape = basic & 0xff;
        let [writable, ordered, coherent] = [12, 13, 14].map(|bit| basic >> bit & 1 != 0);
        let detail = if shape < Self::RAW { detail & 0xff } else { detail };
        Self { shape, detail, writable, ordered, coherent }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub first: Slot,
    pub count: Count,
    pub kind: ViewKind,
}

impl Range {
    /// By DXIL's numbers.
    pub const CLASSES: [Class; 4] =
        [Class::ReadOnly, Class::ReadWrite, Class::ConstantBuffer, Class::Sampler];
}

/// A list of metadata. One that is absent is empty.
#[derive(Clone, Copy)]
struct Node<'a> {
    bitcode: &'a Bitcode,
    operands: &'a [u32],
}

fn damaged(wanted: &str) -> Failure {
    Failure::malformed(format!("the shader's metadata lacks {wanted} where it must have one"))
}

impl<'a> Node<'a> {
    fn get(self, index: usize) -> Option<Metadata> {
        self.bitcode.metadata.get(self.operands.get(index)?.checked_sub(1)? as usize).copied()
    }

    fn node(self, index: usize) -> Decoded<Self> {
        match self.get(index) {
            Some(Metadata::Node(span)) => Ok(Self { operands: self.bitcode.numbers(span), ..self }),
            None => Ok(Self { operands: &[], ..self }),
            Some(_) => Err(damaged("a list")),
        }
    }

    fn value(self, index: usize) -> Option<u32> {
        if let Metadata::Value(value) = self.get(index)? { Some(value) } else { None }
    }

    fn bits(self, index: usize) -> Decoded<u64> {
        let definition = self.value(index).and_then(|it| self.bitcode.definitions.get(it as usize));
        match definition.map(|it| it.constant) {
            Some(Constant::Zero) => Ok(0),
            Some(Constant::Bits(bits)) => Ok(bits),
            _ => Err(damaged("a number")),
        }
    }

    fn word(self, index: usize) -> Decoded<u32> {
        self.bits(index).map(|bits| bits as u32)
    }

    fn words<const N: usize>(self, first: usize) -> Decoded<[u32; N]> {
        let mut words = [0; N];
        for (word, index) in words.iter_mut().zip(first..) {
            *word = self.word(index)?;
        }
        Ok(words)
    }

    /// Where the value of a tag is, in a list of tags and values.
    fn tagged(self, tag: u32) -> Option<usize> {
        let mut places = (1..self.operands.len()).step_by(2).take(MAX_TAGS);
        places.find(|&place| self.word(place - 1).is_ok_and(|other| other == tag))
    }

    fn tagged_word(self, tag: u32) -> Decoded<u32> {
        self.tagged(tag).map_or(Ok(0), |place| self.word(place))
    }

    fn tagged_node<T>(self, tag: u32, read: impl FnOnce(Self) -> Decoded<T>) -> Decoded<Option<T>> {
        self.tagged(tag).map(|place| read(self.node(place)?)).transpose()
    }

    /// Code finds the members of a list by their ids, which are their places in it.
    fn members<T>(
        self,
        most: usize,
        what: &str,
        read: impl Fn(Self) -> Decoded<T>,
    ) -> Decoded<Vec<T>> {
        if self.operands.len() > most {
            return Err(Failure::limit(format!("the shader declares more than {most} {what}")));
        }
        let mut members = Vec::with_capacity(self.operands.len());
        for index in 0..self.operands.len() {
            let node = self.node(index)?;
            if node.word(0)? as usize != index {
                return Err(Failure::malformed(format!("the {what} are not numbered in order")));
            }
            members.push(read(node)?);
        }
        Ok(members)
    }
}

impl<'a> Entry<'a> {
    pub const NO_REFACTORING: u64 = 1 << 1;
    pub const EARLY_DEPTH: u64 = 1 << 3;
    /// Without it, the types of 16 bits are minimum precisions.
    pub const NATIVE_16_BITS: u64 = 1 << 23;

    pub fn of(bitcode: &'a Bitcode) -> Decoded<Self> {
        let metadata = bitcode.entry_point.and_then(|number| bitcode.metadata.get(number as usize));
        let Some(&Metadata::Node(span)) = metadata else {
            return Err(Failure::malformed("the module has no entry point"));
        };
        let entry = Node { bitcode, operands: bitcode.numbers(span) };
        let (signatures, resources, properties) = (entry.node(2)?, entry.node(3)?, entry.node(4)?);
        let signature = |index| signatures.node(index)?.members(MAX_ELEMENTS, "elements", element);
        let ranges = |class: usize| {
            resources
                .node(class)?
                .members(MAX_RANGES, "ranges", |it| range(it, Range::CLASSES[class]))
        };
        Ok(Self {
            function: entry.value(0),
            inputs: signature(0)?,
            outputs: signature(1)?,
            patch_constants: signature(2)?,
            ranges: [ranges(0)?, ranges(1)?, ranges(2)?, ranges(3)?],
            flags: properties.tagged(0).map_or(Ok(0), |place| properties.bits(place))?,
            geometry: properties.tagged_node(1, |node| node.words(0))?,
            domain: properties.tagged_node(2, |node| node.words(0))?,
            hull: properties.tagged_node(3, hull)?,
            threads: properties.tagged_node(4, |node| node.words(0))?,
            wave_size: properties.tagged_node(11, |node| node.word(0))?,
        })
    }
}

fn hull(node: Node) -> Decoded<Hull> {
    let function = node.value(0).ok_or_else(|| damaged("a function"))?;
    let [input_points, output_points, domain, partitioning, primitive, factor] = node.words(1)?;
    let max_factor = f32::from_bits(factor);
    Ok(Hull { function, input_points, output_points, domain, partitioning, primitive, max_factor })
}

fn element(node: Node) -> Decoded<Element> {
    let Some(Metadata::Text(name)) = node.get(1) else { return Err(damaged("a name")) };
    let name = node.bitcode.text(name);
    let [component_type, semantic] = node.words(2)?;
    let [interpolation, rows, columns, row, column] = node.words(5)?;
    let start = (row != u32::MAX).then_some((row, column));
    let (row, column) = start.unwrap_or_default();
    let stream = node.node(10)?.tagged_word(0)?;
    let fits = |first: u32, count: u32, most| count > 0 && first.saturating_add(count) <= most;
    if !(fits(row, rows, REGISTERS) && fits(column, columns, 4) && stream < Capture::STREAMS)
        || name.len() > MAX_NAME_BYTES
    {
        return Err(Failure::malformed("an element does not fit its signature"));
    }
    let semantic = Semantic::from_repr(semantic as usize)
        .ok_or_else(|| Failure::unsupported(format!("the system value {}", name.escape_ascii())))?;
    let (mut indices, listed) = ([0; REGISTERS as usize], node.node(4)?);
    for (row, index) in indices[..rows as usize].iter_mut().enumerate() {
        *index = listed.word(row)?;
    }
    let scalar = scalar_of(component_type);
    Ok(Element { name, indices, scalar, semantic, interpolation, rows, columns, start, stream })
}

/// How 32 bits hold a component of a type. Those of 64 bits are read as pairs of words.
pub fn scalar_of(component_type: u32) -> Scalar {
    match component_type {
        2 | 4 => Scalar::Sint,
        8 | 9 | 11..=14 => Scalar::Float,
        _ => Scalar::Uint,
    }
}

fn range(node: Node, class: Class) -> Decoded<Range> {
    let [space, index, count, first_own] = node.words(3)?;
    let count = match count {
        0 => return Err(Failure::malformed("a range is empty")),
        u32::MAX => Count::Unbounded,
        count => Count::Fixed(count),
    };
    let view = |tags: usize| {
        let detail = node.node(tags)?.tagged_word((first_own == ViewKind::STRUCTURED).into())?;
        Ok::<_, Failure>(ViewKind { shape: first_own, detail, ..ViewKind::default() })
    };
    let kind = match class {
        Class::ConstantBuffer => {
            ViewKind { shape: ViewKind::CONSTANTS, detail: first_own, ..ViewKind::default() }
        }
        Class::Sampler => ViewKind { shape: ViewKind::SAMPLER, ..ViewKind::default() },
        Class::ReadOnly => view(8)?,
        _ => {
            let [coherent, _has_counter, ordered] = node.words(7)?.map(|flag| flag != 0);
            ViewKind { writable: true, coherent, ordered, ..view(10)? }
        }
    };
    Ok(Range { first: Slot { class, space, index }, count, kind })
}
