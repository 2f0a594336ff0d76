//! A listing of a container for people. Values go by their numbers in the bitcode.

use std::fmt::Write;

use shaderd_direct3d::Container;
use shaderd_guest::Failure;

use crate::decode::{
    Bitcode, Body, Constant, Entry, Instruction, Kind, Operation, Program, Span, Type, TypeId,
};

/// How much of a name, of a list, and of what nests, is spelled out.
const MAX_NAME_BYTES: usize = 80;
const MAX_ITEMS: usize = 8;
const MAX_DEPTH: u32 = 2;
/// A few bits can stand for a long line.
const MAX_BYTES: usize = 256 << 20;

const FLOAT_TESTS: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
const INTEGER_TESTS: &str = "eq ne ugt uge ult ule sgt sge slt sle";

/// The signatures, ranges and globals, and then each instruction with its offset in the container.
pub fn list(code: &[u8]) -> Result<String, Failure> {
    let container = Container::parse(code)?;
    let program = Program::of(&container)?;
    let bitcode = program.read()?;
    let mut text = container.list_signatures()?;
    for ranges in Entry::of(&bitcode)?.ranges {
        for (id, range) in ranges.iter().enumerate() {
            _ = writeln!(text, "// range {id} from {}: {:?}", range.first, range.count);
        }
    }
    _ = writeln!(text, "{}", program.version.profile());
    let outside = Lister { bitcode: &bitcode, body: &Body::default() };
    for definition in &bitcode.definitions {
        if let Constant::Global(index) = definition.constant {
            let (global, ty) = (bitcode.globals[index as usize], outside.ty(definition.ty, 0));
            let initial = global.initial.map(|value| format!(" = {}", outside.value(value, 0)));
            let (name, initial) = (outside.name(global.name), initial.unwrap_or_default());
            write_line(&mut text, format_args!("{name}: {ty} in space {}{initial}", global.space))?;
        }
    }
    for function in &bitcode.functions {
        let Some(body) = &function.body else { continue };
        let lister = Lister { bitcode: &bitcode, body };
        let parameters =
            abridged((body.first_parameter..body.first_constant).map(|it| format!("%{it}")));
        write_line(&mut text, format_args!("define {}({parameters})", lister.name(function.name)))?;
        for block in 0..body.block_count() {
            _ = writeln!(text, "b{block}:");
            for i in body.block(block) {
                let result = i.result.map(|value| format!("%{value} = ")).unwrap_or_default();
                write_line(
                    &mut text,
                    format_args!("{:#06x}  {result}{}", i.offset, lister.line(i)),
                )?;
            }
        }
    }
    Ok(text)
}

fn write_line(text: &mut String, line: std::fmt::Arguments) -> Result<(), Failure> {
    _ = writeln!(text, "{line}");
    if text.len() > MAX_BYTES {
        return Err(Failure::limit(format!("the listing is longer than {MAX_BYTES} bytes")));
    }
    Ok(())
}

fn abridged(mut items: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = items.by_ref().take(MAX_ITEMS).collect();
    shown.extend(items.next().map(|_| "...".into()));
    shown.join(", ")
}

struct Lister<'a> {
    bitcode: &'a Bitcode,
    body: &'a Body,
}

impl Lister<'_> {
    fn name(&self, name: Span) -> String {
        let name = self.bitcode.text(name);
        format!("@{}", name[..name.len().min(MAX_NAME_BYTES)].escape_ascii())
    }

    fn ty(&self, id: TypeId, depth: u32) -> String {
        let inner = |id| self.ty(id, depth + 1);
        match self.bitcode.ty(id) {
            Ok(Type::Integer(bits)) => format!("i{bits}"),
            Ok(Type::Half) => "half".into(),
            Ok(Type::Float) => "float".into(),
            Ok(Type::Double) => "double".into(),
            _ if depth == MAX_DEPTH => "...".into(),
            Ok(Type::Pointer { pointee, .. }) => inner(pointee) + "*",
            Ok(Type::Array { element, length }) => format!("[{length} x {}]", inner(element)),
            Ok(Type::Struct(members)) => {
                format!(
                    "{{{}}}",
                    abridged(self.bitcode.numbers(members).iter().copied().map(inner))
                )
            }
            _ => format!("type{id}"),
        }
    }

    fn scalar(&self, ty: TypeId, bits: u64) -> String {
        match self.bitcode.ty(ty) {
            Ok(Type::Float) => format!("{:?}", f32::from_bits(bits as u32)),
            Ok(Type::Double) => format!("{:?}", f64::from_bits(bits)),
            Ok(Type::Half) => format!("{bits:#06x}"),
            Ok(Type::Integer(1)) => (bits != 0).to_string(),
            _ => (bits as i64).to_string(),
        }
    }

    fn value(&self, value: u32, depth: u32) -> String {
        let Some(definition) = self.bitcode.definition(self.body, value) else {
            return format!("%{value}");
        };
        let inner = |&value: &u32| self.value(value, depth + 1);
        let all = |span| abridged(self.bitcode.numbers(span).iter().map(inner));
        match definition.constant {
            Constant::Global(index) => self.name(self.bitcode.globals[index as usize].name),
            Constant::Function(index) => self.name(self.bitcode.functions[index as usize].name),
            Constant::Undefined => "undef".into(),
            Constant::Zero => self.scalar(definition.ty, 0),
            Constant::Bits(bits) => self.scalar(definition.ty, bits),
            _ if depth == MAX_DEPTH => "...".into(),
            Constant::Aggregate(members) => format!("{{{}}}", all(members)),
            Constant::Data(data) => {
                format!(
                    "[{}]",
                    abridged(self.bitcode.data(data).iter().map(|it| format!("{it:#x}")))
                )
            }
            Constant::Cast(cast, value) => format!("{}({})", <&str>::from(cast), inner(&value)),
            Constant::Address { operands, .. } => format!("getelementptr({})", all(operands)),
            Constant::Other(code) => format!("expression{code}"),
        }
    }

    fn line(&self, i: &Instruction) -> String {
        let mut operands = self.bitcode.numbers(i.operands);
        let word =
            |words: &str, index: u32| words.split(' ').nth(index as usize).unwrap_or("?").into();
        let mut mnemonic = i.kind.mnemonic();
        let detail = match i.kind {
            Kind::Cast(_, ty) | Kind::Phi(ty) | Kind::Alloca(ty) | Kind::Load(ty) => self.ty(ty, 0),
            Kind::GetElementPtr { source, .. } => self.ty(source, 0),
            Kind::Compare(test @ ..32) => word(FLOAT_TESTS, test),
            Kind::Compare(test) => word(INTEGER_TESTS, test - 32),
            Kind::ExtractValue(index) => format!(".{index}"),
            Kind::AtomicRmw(update) => <&str>::from(update).into(),
            Kind::Call(_) => {
                let number = self.bitcode.operation_number(self.body, operands);
                if let Some(operation) = number.and_then(Operation::from_repr) {
                    (mnemonic, operands) = (operation.name(), &operands[2..]);
                }
                if i.precise { "precise".into() } else { String::new() }
            }
            _ => String::new(),
        };
        let operands = operands.iter().enumerate().map(|(index, &operand)| match i.kind {
            Kind::Phi(_) | Kind::Switch if index % 2 == 1 => format!("b{operand}"),
            Kind::Br if index < 2 => format!("b{operand}"),
            _ => self.value(operand, 0),
        });
        let parts =
            [mnemonic.into(), detail, operands.take(1 << 10).collect::<Vec<_>>().join(", ")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
