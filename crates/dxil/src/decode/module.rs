//! The module: its globals and functions, and the blocks that describe them.

use shaderd_guest::Failure;

use super::attributes::AttributeTable;
use super::stream::{BLOCK_INFO, Block, Item, Stream};
use super::{Attributes, Body, Constant, Decoded, Definition, Metadata, Type, TypeId};

const MODULE: u32 = 8;
const ATTRIBUTE_LISTS: u32 = 9;
const ATTRIBUTE_GROUPS: u32 = 10;
pub(super) const CONSTANTS: u32 = 11;
const FUNCTION: u32 = 12;
const NAMES: u32 = 14;
const METADATA: u32 = 15;
pub(super) const ATTACHMENTS: u32 = 16;
const TYPES: u32 = 17;

/// A part of one of a [`Bitcode`]'s pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Span {
    pub(super) fn append<T>(pool: &mut Vec<T>, items: impl Iterator<Item = T>) -> Self {
        let start = pool.len() as u32;
        pool.extend(items);
        Self { start, end: pool.len() as u32 }
    }

    fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Global {
    pub name: Span,
    pub is_constant: bool,
    pub space: u32,
    /// The number of a value.
    pub initial: Option<u32>,
}

#[derive(Debug)]
pub struct Function {
    pub name: Span,
    pub attributes: Attributes,
    pub(super) parameters: u32,
    pub body: Option<Body>,
}

#[derive(Debug, Default)]
pub struct Bitcode {
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    /// The module's values by number. Those of each function go on from here.
    pub definitions: Vec<Definition>,
    pub metadata: Vec<Metadata>,
    /// The number of the metadata that describes the shader.
    pub(super) entry_point: Option<u32>,
    pub(super) precise_kind: Option<u64>,
    /// With their sizes in words.
    pub(super) types: Vec<(Type, u32)>,
    pub(super) word_type: Option<TypeId>,
    pub(super) numbers: Vec<u32>,
    pub(super) data: Vec<u64>,
    text: Vec<u8>,
}

impl Bitcode {
    pub(super) fn read(bytes: &[u8], offset: u32) -> Decoded<Self> {
        let (mut stream, outermost) = Stream::open(bytes, offset)?;
        let mut bitcode = Self {
            types: Vec::with_capacity(32),
            definitions: Vec::with_capacity(64),
            metadata: Vec::with_capacity(64),
            numbers: Vec::with_capacity(bytes.len().min(1 << 16) / 2),
            text: Vec::with_capacity(512),
            ..Self::default()
        };
        let read = match stream.next(outermost) {
            Ok(Item::Block(block)) if block.kind == MODULE => {
                bitcode.read_module(&mut stream, block)
            }
            _ => Err(Failure::malformed("the bitcode does not start with a module")),
        };
        read.map(|()| bitcode).map_err(|failure| failure.at(stream.offset))
    }

    pub fn numbers(&self, span: Span) -> &[u32] {
        span.of(&self.numbers)
    }

    pub fn data(&self, span: Span) -> &[u64] {
        span.of(&self.data)
    }

    pub fn text(&self, span: Span) -> &[u8] {
        span.of(&self.text)
    }

    pub fn function(&self, value: u32) -> Decoded<&Function> {
        match self.definitions.get(value as usize).map(|it| it.constant) {
            Some(Constant::Function(index)) => Ok(&self.functions[index as usize]),
            _ => Err(Failure::malformed(format!("value {value} is no function"))),
        }
    }

    pub(super) fn keep_numbers(&mut self, fields: &[u64]) -> Span {
        Span::append(&mut self.numbers, fields.iter().map(|&field| field as u32))
    }

    pub(super) fn keep_text(&mut self, fields: &[u64]) -> Span {
        Span::append(&mut self.text, fields.iter().map(|&field| field as u8))
    }

    fn read_module(&mut self, stream: &mut Stream, module: Block) -> Decoded {
        let mut attributes = AttributeTable::default();
        // Bodies come in the order in which their functions were declared.
        let mut awaited = std::collections::VecDeque::new();
        let mut has_bodies = false;
        loop {
            let known = self.definitions.len();
            match stream.next_if(module, |code, _| matches!(code, 1 | 7 | 8))? {
                Item::Record(1) if stream.field(0)? != 1 => {
                    return Err(Failure::malformed("the bitcode is not LLVM 3.7's"));
                }
                Item::Record(7) => self.declare_global(stream)?,
                Item::Record(8) => {
                    if stream.field(2)? == 0 {
                        awaited.push_back(self.functions.len());
                    }
                    self.declare_function(stream, attributes.list(stream.field(4)?))?;
                }
                Item::Record(9 | 14) => return Err(Failure::unsupported("an alias")),
                Item::Record(_) => {}
                Item::Block(block) => match block.kind {
                    BLOCK_INFO => stream.read_block_info(block)?,
                    ATTRIBUTE_LISTS => attributes.read_lists(stream, block)?,
                    ATTRIBUTE_GROUPS => attributes.read_groups(stream, block)?,
                    TYPES => self.read_types(stream, block)?,
                    METADATA => self.read_metadata(stream, block)?,
                    NAMES => self.read_names(stream, block)?,
                    CONSTANTS => {
                        let mut definitions = std::mem::take(&mut self.definitions);
                        self.read_constants(stream, block, &mut definitions)?;
                        self.definitions = definitions;
                    }
                    FUNCTION => {
                        let index = awaited.pop_front();
                        let index =
                            index.ok_or_else(|| Failure::malformed("a body has no function"))?;
                        let body =
                            self.read_body(stream, block, self.functions[index].parameters)?;
                        (self.functions[index].body, has_bodies) = (Some(body), true);
                    }
                    _ => stream.skip(block),
                },
                Item::End => return Ok(()),
            }
            if has_bodies && self.definitions.len() != known {
                return Err(Failure::malformed("a value of the module follows a function's body"));
            }
        }
    }

    fn declare_global(&mut self, stream: &Stream) -> Decoded {
        let (ty, flags) = (stream.field(0)?, stream.field(1)?);
        // The type is the contents' own, or else that of a pointer to them.
        let (ty, space) = match self.ty(ty)? {
            Type::Pointer { pointee, space } if flags & 2 == 0 => (pointee, space),
            _ => (ty, flags >> 2),
        };
        self.definitions
            .push(Definition { ty, constant: Constant::Global(self.globals.len() as u32) });
        let initial = stream.field(2)?.checked_sub(1);
        self.globals.push(Global {
            name: Span::default(),
            is_constant: flags & 1 != 0,
            space,
            initial,
        });
        Ok(())
    }

    fn declare_function(&mut self, stream: &Stream, attributes: Attributes) -> Decoded {
        let ty = stream.field(0)?;
        let (_, parameters) = self.signature(ty)?;
        let constant = Constant::Function(self.functions.len() as u32);
        self.definitions.push(Definition { ty, constant });
        self.functions.push(Function { name: Span::default(), attributes, parameters, body: None });
        Ok(())
    }

    /// The result of a function or of a pointer to one, and its number of parameters.
    pub(super) fn signature(&self, id: TypeId) -> Decoded<(TypeId, u32)> {
        let ty = match self.ty(id)? {
            Type::Pointer { pointee, .. } => self.ty(pointee)?,
            ty => ty,
        };
        match ty {
            Type::Function { result, parameters } => Ok((result, parameters)),
            _ => Err(Failure::malformed(format!("type {id} is no function's"))),
        }
    }

    fn read_names(&mut self, stream: &mut Stream, block: Block) -> Decoded {
        while stream.next_record(block)?.is_some() {
            let name = self.keep_text(stream.fields_from(1));
            match self.definitions.get(stream.field(0)? as usize).map(|it| it.constant) {
                Some(Constant::Global(index)) => self.globals[index as usize].name = name,
                Some(Constant::Function(index)) => self.functions[index as usize].name = name,
                _ => {}
            }
        }
        Ok(())
    }
}
