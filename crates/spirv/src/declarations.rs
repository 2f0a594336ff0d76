//! All that comes before a module's function. Types, constants and capabilities are each declared
//! once, and only when first used.

use hashbrown::HashMap;
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MAGIC_NUMBER,
    MemoryModel, Op, StorageClass, Word,
};
use shaderd_guest::{Features, Scalar, SpirvVersion};
use shaderd_ir::Type;
use smallvec::SmallVec;
use strum::VariantArray;

use crate::capabilities::{extension_for, feature_for};
use crate::words::Words;

const VERSION: SpirvVersion = SpirvVersion::VULKAN_1_1;

pub(crate) struct Declarations {
    pub features: Features,
    /// The entry point and its modes.
    entry: Words,
    decorations: Words,
    /// Types, constants and variables.
    globals: Words,
    last_id: Word,
    /// By IR type and scalar; 0 until declared.
    types: [[Word; Scalar::VARIANTS.len()]; Type::Handle as usize],
    /// Other types, and vectors of constants, by their opcode and operands.
    interned: HashMap<[Word; 8], Word>,
    uniform_buffers: HashMap<(Word, u32), Word>,
    constants: HashMap<(Word, u64), Word>,
    capabilities: SmallVec<[Capability; 8]>,
    extensions: SmallVec<[&'static str; 4]>,
    extended_instructions: Option<Word>,
}

impl Declarations {
    pub fn new() -> Self {
        Self {
            features: Features::empty(),
            entry: Words::with_capacity(64),
            decorations: Words::with_capacity(256),
            globals: Words::with_capacity(256),
            last_id: 0,
            types: Default::default(),
            interned: HashMap::with_capacity(28),
            uniform_buffers: HashMap::new(),
            constants: HashMap::with_capacity(56),
            capabilities: SmallVec::from_slice(&[Capability::Shader]),
            extensions: SmallVec::new(),
            extended_instructions: None,
        }
    }

    pub fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    /// `scalar` matters only to words and vectors.
    #[inline]
    pub fn ty(&mut self, ty: Type, scalar: Scalar) -> Word {
        match self.types[ty as usize][scalar as usize] {
            0 => self.first_use_of_type(ty, scalar),
            id => id,
        }
    }

    #[cold]
    fn first_use_of_type(&mut self, ty: Type, scalar: Scalar) -> Word {
        let id = match (ty, scalar) {
            (Type::Void | Type::Handle, _) => self.new_type(Op::TypeVoid, &[]),
            (Type::Bool, _) => self.new_type(Op::TypeBool, &[]),
            (Type::B32, Scalar::Float) => self.new_type(Op::TypeFloat, &[32]),
            (Type::B32, _) => self.new_type(Op::TypeInt, &[32, (scalar == Scalar::Sint).into()]),
            (Type::B16, _) => {
                self.capability(Capability::Float16);
                self.new_type(Op::TypeFloat, &[16])
            }
            (Type::B64, _) => {
                self.capability(Capability::Float64);
                self.new_type(Op::TypeFloat, &[64])
            }
            (Type::Vec2 | Type::Vec3 | Type::Vec4, _) => {
                let component = self.ty(Type::B32, scalar);
                self.new_type(Op::TypeVector, &[component, ty.components() as Word])
            }
        };
        match ty.components() {
            0 => self.types[ty as usize].fill(id),
            _ => self.types[ty as usize][scalar as usize] = id,
        }
        id
    }

    fn new_type(&mut self, op: Op, operands: &[Word]) -> Word {
        let id = self.id();
        self.globals.push(op, &[id], operands);
        id
    }

    /// A type that the IR lacks, and that takes no decoration.
    pub fn other_type<const N: usize>(&mut self, op: Op, operands: [Word; N]) -> Word {
        self.intern(op, &operands, |this| this.new_type(op, &operands))
    }

    pub fn constant_vector(&mut self, ty: Type, scalar: Scalar, words: &[u64]) -> Word {
        let mut operands = [self.ty(ty, scalar), 0, 0, 0, 0];
        for (operand, &bits) in operands[1..].iter_mut().zip(words) {
            *operand = self.constant(Type::B32, scalar, bits);
        }
        let (op, parts) = (Op::ConstantComposite, &operands[1..=words.len()]);
        self.intern(op, &operands, |this| this.global(op, operands[0], parts))
    }

    #[inline]
    fn intern(&mut self, op: Op, operands: &[Word], new: impl FnOnce(&mut Self) -> Word) -> Word {
        let mut key = [op as Word, 0, 0, 0, 0, 0, 0, 0];
        key[1..=operands.len()].copy_from_slice(operands);
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = new(self);
        self.interned.insert(key, id);
        id
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.other_type(Op::TypePointer, [class as Word, pointee])
    }

    pub fn half_pair(&mut self) -> Word {
        let half = self.ty(Type::B16, Scalar::Float);
        self.other_type(Op::TypeVector, [half, 2])
    }

    /// The unsigned integer of 64 bits.
    pub fn long(&mut self) -> Word {
        self.capability(Capability::Int64);
        self.other_type(Op::TypeInt, [64, 0])
    }

    /// An array type without a stride.
    pub fn array(&mut self, element: Word, length: u32) -> Word {
        let length = self.word(length);
        self.other_type(Op::TypeArray, [element, length])
    }

    /// A buffer that holds one array. Each type of element must have one `stride`.
    ///
    /// Storage buffers, which have no `length`, never share a type: NVIDIA's driver takes one
    /// variable's `NonWritable` for all of that type, and moves their loads past their stores.
    pub fn buffer(&mut self, element: Word, stride: u32, length: Option<u32>) -> Word {
        if let Some(&id) = length.and_then(|length| self.uniform_buffers.get(&(element, length))) {
            return id;
        }
        let array = match length.map(|length| self.word(length)) {
            Some(length) => self.new_type(Op::TypeArray, &[element, length]),
            None => self.new_type(Op::TypeRuntimeArray, &[element]),
        };
        self.decorate(array, Decoration::ArrayStride, Some(stride));
        let id = self.block(array, &[0]);
        self.uniform_buffers.extend(length.map(|length| ((element, length), id)));
        id
    }

    /// A struct that a buffer can hold, with a member of this type at each offset.
    pub fn block(&mut self, member: Word, offsets: &[u32]) -> Word {
        let members = SmallVec::<[Word; 8]>::from_elem(member, offsets.len());
        let id = self.new_type(Op::TypeStruct, &members);
        self.decorate(id, Decoration::Block, None);
        for (index, &offset) in (0..).zip(offsets) {
            let operands = [id, index, Decoration::Offset as Word, offset];
            self.decorations.push(Op::MemberDecorate, &operands, &[]);
        }
        id
    }

    /// A constant, a variable or an undefined value.
    pub fn global(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.id();
        self.globals.push(op, &[ty, id], operands);
        id
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Word, initial: Option<Word>) -> Word {
        let (pointer, id) = (self.pointer(class, pointee), self.id());
        self.globals.push(Op::Variable, &[pointer, id, class as Word], initial.as_slice());
        id
    }

    pub fn constant(&mut self, ty: Type, scalar: Scalar, bits: u64) -> Word {
        let type_id = self.ty(ty, scalar);
        if let Some(&id) = self.constants.get(&(type_id, bits)) {
            return id;
        }
        let id = match ty {
            Type::Bool if bits == 0 => self.global(Op::ConstantFalse, type_id, &[]),
            Type::Bool => self.global(Op::ConstantTrue, type_id, &[]),
            Type::B64 => self.global(Op::Constant, type_id, &[bits as Word, (bits >> 32) as Word]),
            _ => self.global(Op::Constant, type_id, &[bits as Word]),
        };
        self.constants.insert((type_id, bits), id);
        id
    }

    pub fn word(&mut self, value: u32) -> Word {
        self.constant(Type::B32, Scalar::Uint, value.into())
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, literal: Option<u32>) {
        self.decorations.push(Op::Decorate, &[target, decoration as Word], literal.as_slice());
    }

    /// It must come before its modes.
    pub fn entry_point(&mut self, model: ExecutionModel, main: Word, interface: &[Word]) {
        self.entry.push_text(Op::EntryPoint, &[model as Word, main], "main", interface);
    }

    pub fn execution_mode(&mut self, main: Word, mode: ExecutionMode, literals: &[u32]) {
        self.entry.push(Op::ExecutionMode, &[main, mode as Word], literals);
    }

    pub fn extended_instructions(&mut self) -> Word {
        let id = self.extended_instructions.unwrap_or_else(|| self.id());
        *self.extended_instructions.insert(id)
    }

    pub fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            self.features.extend(feature_for(capability));
            extension_for(capability).into_iter().for_each(|name| self.extension(name));
        }
    }

    pub fn extension(&mut self, name: &'static str) {
        if !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    /// The bytes of the whole module.
    pub fn assemble(&self, function: &Words) -> Vec<u8> {
        let version = Word::from_be_bytes([0, VERSION.major, VERSION.minor, 0]);
        let header = [MAGIC_NUMBER, version, 0, self.last_id + 1, 0];
        let needs = self.needs();
        let sections = [&needs, &self.entry, &self.decorations, &self.globals, function];
        let parts = || [&header[..]].into_iter().chain(sections.map(Words::as_slice));
        let mut bytes = Vec::with_capacity(4 * parts().map(<[Word]>::len).sum::<usize>());
        parts().for_each(|words| bytes.extend(words.iter().flat_map(|word| word.to_le_bytes())));
        bytes
    }

    /// What comes between the header and the entry point.
    fn needs(&self) -> Words {
        let mut words = Words::with_capacity(64);
        for &capability in &self.capabilities {
            words.push(Op::Capability, &[capability as Word], &[]);
        }
        self.extensions.iter().for_each(|name| words.push_text(Op::Extension, &[], name, &[]));
        if let Some(id) = self.extended_instructions {
            words.push_text(Op::ExtInstImport, &[id], "GLSL.std.450", &[]);
        }
        let models = [AddressingModel::Logical as Word, MemoryModel::GLSL450 as Word];
        words.push(Op::MemoryModel, &models, &[]);
        words
    }
}
