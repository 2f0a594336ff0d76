//! A listing of a container for people, in the manner of FXC's.

use std::fmt::Write;

use shaderd_guest::Failure;

use crate::decode::{Container, Instruction, Opcode, Operand, Program, Register, Tokens, bits};

const DIMENSIONS: &str = "unknown buffer texture1d texture2d texture2dms texture3d texturecube \
    texture1darray texture2darray texture2dmsarray texturecubearray raw_buffer structured_buffer";
const RETURN_TYPES: &str = "unknown unorm snorm sint uint float mixed double continued unused";
const INTERPOLATIONS: &str = "undefined constant linear linear_centroid noperspective \
    noperspective_centroid linear_sample noperspective_sample";
const SYSTEM_VALUES: &str = "undefined position clip_distance cull_distance \
    rendertarget_array_index viewport_array_index vertex_id primitive_id instance_id is_front_face \
    sample_index quad_u0_edge quad_v0_edge quad_u1_edge quad_v1_edge quad_u_inside quad_v_inside \
    tri_u0_edge tri_v0_edge tri_w0_edge tri_inside line_detail line_density";
const GLOBAL_FLAGS: &str = "refactoringAllowed enableDoublePrecision forceEarlyDepthStencil \
    enableRawAndStructuredBuffers skipOptimization enableMinimumPrecision \
    enable11_1DoubleExtensions enable11_1ShaderExtensions allResourcesBound";
/// In the order of [`Register`].
const REGISTERS: &str = "r v o x l d s t cb icb l vPrim oDepth null rasterizer oMask m fb ft fp \
    fi fo vOutputControlPointID vForkInstanceID vJoinInstanceID vicp vocp vpc vDomain this u g \
    vThreadID vThreadGroupID vThreadIDInGroup vCoverage vThreadIDInGroupFlattened vGSInstanceID \
    oDepthGE oDepthLE vCycleCounter oStencilRef vInnerCoverage";

/// The signatures, and then a line for each instruction with its offset in the container.
pub fn list(code: &[u8]) -> Result<String, Failure> {
    let container = Container::parse(code)?;
    let program = Program::of(&container)?;
    let mut text = container.list_signatures()?;
    _ = writeln!(text, "{}", program.version.profile());
    let (mut tokens, mut depth) = (program.instructions, 0_usize);
    while !tokens.is_empty() {
        use Opcode::*;
        let i = Instruction::decode(&mut tokens)?;
        let line = line(&i, program.version.model >= (5, 1)).map_err(|failure| i.blame(failure))?;
        depth = depth.saturating_sub(matches!(i.opcode, Else | Endif | Endloop | Endswitch).into());
        _ = writeln!(text, "{:#06x}  {:2$}{line}", i.offset, "", 2 * depth.min(16));
        depth += usize::from(matches!(i.opcode, If | Else | Loop | Switch));
    }
    Ok(text)
}

/// The word with that number in a list, or else the number.
fn name(names: &str, number: u32) -> String {
    names.split(' ').nth(number as usize).map_or_else(|| number.to_string(), str::to_owned)
}

/// The words of a list whose bits are set.
fn flags(names: &str, set: u32) -> impl Iterator<Item = String> {
    (0..).zip(names.split(' ')).filter(move |(bit, _)| set >> bit & 1 != 0).map(|it| it.1.into())
}

fn letters(components: impl Iterator<Item = usize>) -> String {
    components.map(|component| ['x', 'y', 'z', 'w'][component]).collect()
}

fn line(i: &Instruction, has_ranges: bool) -> Result<String, Failure> {
    let mut operands = Default::default();
    let rest = i.read_operands(&mut operands)?;
    let is_declaration = i.opcode.mnemonic().starts_with("dcl_");
    let operands = &operands[..i.opcode.operand_count()];
    let mut parts = match operands {
        [range @ Operand { register, indices: [id, first, last], .. }]
            if has_ranges && is_declaration && bits(range.head()[0], 20, 2) == 3 =>
        {
            let last = if last.offset == u32::MAX { "*".into() } else { last.offset.to_string() };
            let prefix = name(REGISTERS, *register as u32);
            vec![format!("{prefix}{}[{}:{last}]", id.offset, first.offset)]
        }
        [Operand { indices: [number, size, _], .. }] if i.opcode == Opcode::DclConstantbuffer => {
            vec![format!("cb{}[{}]", number.offset, size.offset)]
        }
        _ => operands.iter().map(operand).collect::<Result<_, _>>()?,
    };
    parts.extend(trailer(i, rest, has_ranges));
    let line = format!("{} {}", mnemonic(i, is_declaration), parts.join(", "));
    Ok(line.trim_end().into())
}

fn mnemonic(i: &Instruction, is_declaration: bool) -> String {
    use Opcode::*;
    let mut parts = vec![i.opcode.mnemonic().to_owned()];
    match i.opcode {
        If | Breakc | Continuec | Retc | Callc | Discard => {
            parts.push(name("z nz", bits(i.token, 18, 1)))
        }
        Sync => parts.extend(flags("t g ugroup uglobal", i.token >> 11)),
        DclResource | DclUavTyped => parts.push(name(DIMENSIONS, bits(i.token, 11, 5))),
        Resinfo => parts.extend(flags("rcpFloat uint", i.token >> 11)),
        Sampleinfo => parts.extend(flags("uint", i.token >> 11)),
        _ => {}
    }
    match i.opcode {
        DclUavTyped | DclUavRaw | DclUavStructured => parts.extend(flags("glc rov", i.token >> 16)),
        Sync | Customdata => {}
        _ if is_declaration => {}
        _ => {
            parts.extend(i.flag(13).then(|| "sat".into()));
            parts.extend((bits(i.token, 19, 4) != 0).then(|| "precise".into()));
        }
    }
    if let [u, v, w] = i.texel_offset
        && u | v | w != 0
    {
        parts.push(format!("aoffimmi({u},{v},{w})"));
    }
    parts.join("_")
}

/// What the opcode token and the tokens after the operands say.
fn trailer(i: &Instruction, rest: Tokens, has_ranges: bool) -> Vec<String> {
    use Opcode::*;
    let (control, first) = (bits(i.token, 11, 6), rest.peek(0).unwrap_or(0));
    let mut parts: Vec<_> = rest.iter().map(|word| word.to_string()).collect();
    let members = |prefix: &str, skip| {
        rest.iter()
            .skip(skip)
            .map(|number| format!("{prefix}{number}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match (i.opcode, parts.first_mut()) {
        (DclResource | DclUavTyped, Some(part)) => *part = name(RETURN_TYPES, bits(first, 0, 4)),
        (
            DclInputSgv | DclInputSiv | DclInputPsSgv | DclInputPsSiv | DclOutputSgv | DclOutputSiv,
            Some(part),
        ) => *part = name(SYSTEM_VALUES, first),
        (DclFunctionBody, Some(part)) => part.insert_str(0, "fb"),
        (DclFunctionTable, _) => parts = vec![format!("ft{first} = {{{}}}", members("fb", 2))],
        (DclInterface, _) => {
            let (sites, slots) = (rest.peek(1).unwrap_or(0), rest.peek(2).unwrap_or(0) >> 16);
            parts = vec![format!("fp{first}[{slots}][{sites}] = {{{}}}", members("ft", 3))];
        }
        (DclHsMaxTessfactor | Customdata, _) => parts = rest.iter().map(literal).collect(),
        _ => {}
    }
    let prefixes = ["dcl_resource", "dcl_uav", "dcl_sampler", "dcl_constantbuffer"];
    let is_view = prefixes.iter().any(|prefix| i.opcode.mnemonic().starts_with(prefix));
    if let Some(space) = parts.last_mut().filter(|_| has_ranges && is_view) {
        space.insert_str(0, "space=");
    }
    parts.push(match i.opcode {
        DclGlobalFlags => flags(GLOBAL_FLAGS, i.token >> 11).collect::<Vec<_>>().join(" | "),
        DclInputPs | DclInputPsSgv | DclInputPsSiv => name(INTERPOLATIONS, control & 0xf),
        DclSampler => name("mode_default mode_comparison mode_mono", control),
        DclInputprimitive if control >= 8 => format!("patch{}", control - 7),
        DclInputprimitive => name("undefined point line triangle 4 5 lineadj triangleadj", control),
        DclOutputtopology => {
            name("undefined pointlist linelist linestrip trianglelist trianglestrip", control)
        }
        DclInputControlPointCount | DclOutputControlPointCount => control.to_string(),
        DclTessellatorDomain => name("undefined isoline tri quad", control),
        DclTessellatorPartitioning => {
            name("undefined integer pow2 fractional_odd fractional_even", control)
        }
        DclTessellatorOutputPrimitive => {
            name("undefined point line triangle_cw triangle_ccw", control)
        }
        Fcall => i.call_site.to_string(),
        _ => return parts,
    });
    parts
}

/// The bytecode does not say what is a float, so this goes by what looks like one.
fn literal(word: u32) -> String {
    match f32::from_bits(word) {
        _ if (word as i32).unsigned_abs() < 0x1_0000 => (word as i32).to_string(),
        float if (1e-12..1e12).contains(&float.abs()) => format!("{float:?}"),
        _ => format!("{word:#010x}"),
    }
}

fn operand(operand: &Operand) -> Result<String, Failure> {
    let [token, extension] = operand.head();
    let is_vector = bits(token, 0, 2) == 2;
    let mut text = name(REGISTERS, operand.register as u32);
    for (dimension, &index) in operand.indices[..bits(token, 20, 2) as usize].iter().enumerate() {
        let is_unnumbered = match operand.register {
            Register::ImmediateConstantBuffer | Register::This => true,
            Register::Input | Register::InputControlPoint | Register::OutputControlPoint => {
                bits(token, 20, 2) == 2
            }
            _ => false,
        };
        _ = match operand.relative(index)? {
            Some(base) => write!(text, "[{} + {}]", self::operand(&base)?, index.offset),
            None if dimension == 0 && !is_unnumbered => write!(text, "{}", index.offset),
            None => write!(text, "[{}]", index.offset),
        };
    }
    let words = &operand.immediate;
    _ = match (operand.register, bits(token, 2, 2)) {
        (Register::Immediate32, _) if is_vector => {
            write!(text, "({})", words.map(literal).join(", "))
        }
        (Register::Immediate32, _) => write!(text, "({})", literal(words[0])),
        (Register::Immediate64, _) => {
            let double =
                |at: usize| f64::from_bits(u64::from(words[at + 1]) << 32 | u64::from(words[at]));
            write!(text, "({:?}, {:?})", double(0), double(2))
        }
        _ if !is_vector || operand.mask == 0 => Ok(()),
        (_, 1) => write!(text, ".{}", letters((0..4).map(|index| operand.swizzled(index)))),
        _ => write!(text, ".{}", letters(operand.components())),
    };
    let [sign, bar] = [(operand.negate, "-"), (operand.absolute, "|")]
        .map(|(is, text)| if is { text } else { "" });
    let mut text = format!("{sign}{bar}{text}{bar}");
    if let (1, precision @ 1..) = (bits(token, 31, 1), bits(extension, 14, 3)) {
        _ = write!(text, " {{{}}}", name("default min16f min2_8f 3 min16i min16u", precision));
    }
    Ok(if operand.non_uniform { text + " {nonuniform}" } else { text })
}
