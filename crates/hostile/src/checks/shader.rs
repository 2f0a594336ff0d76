//! Any code gets modules or a typed refusal, whatever the state and the host.

use shaderd_guest::{
    Fact, FailureKind, Guest, Match, Module, Question, Refusal, Request, Setting, Shader, Stage,
    limits, link,
};
use shaderd_translate::{d3d_guesses, d3d_stage, identify, inspect, translate};
use strum::VariantArray;

use crate::State;

/// The seed of the [`State`], a byte for each of two stages, and how many of the last words are the
/// second's code. That stage is only a neighbour.
pub const HEADER_BYTES: usize = 8;
/// A jump table can lead to code with another, for as long as there is code.
const MAX_ROUNDS: usize = 16;
/// What a client states unasked.
const UNASKED: [Question; 3] = [
    Question::Captures,
    Question::Setting(Setting::DualSourceBlend),
    Question::Setting(Setting::RasterisedStream),
];

pub fn input(seed: u32, shader: &Shader, neighbour: Option<&Shader>) -> Vec<u8> {
    let (stage, code) = neighbour.map_or((0, &[][..]), |it| (it.stage as u8, &it.code));
    let words = (code.len() as u16 / 4).to_le_bytes();
    [&seed.to_le_bytes()[..], &[shader.stage as u8, stage], &words, &shader.code, code].concat()
}

pub fn parse(guest: Guest, input: &[u8]) -> Option<(Request, State)> {
    let (&[seed @ .., first, second, low, high], code) =
        input.split_first_chunk::<HEADER_BYTES>()?;
    let shader = |number: u8, code: &[u8]| {
        let declared = (guest == Guest::D3d).then(|| d3d_stage(code).ok()).flatten();
        let stage = Stage::VARIANTS[usize::from(number) % Stage::VARIANTS.len()];
        Shader::new(guest, declared.unwrap_or(stage), code.to_vec())
    };
    let neighbour_bytes = 4 * usize::from(u16::from_le_bytes([low, high]));
    let (own, other) = code.split_at(code.len().checked_sub(neighbour_bytes).unwrap_or(code.len()));
    let mut state = State::new(u32::from_le_bytes(seed));
    let mut request = Request { host: state.host(), ..Request::new(vec![shader(first, own)]) };
    request.shaders.extend((!other.is_empty()).then(|| shader(second, other)));
    // The daemon translates nothing beside a stage whose header it cannot read.
    if request.validate().is_err() || guest == Guest::Maxwell && other.len() < link::HEADER_BYTES {
        request.shaders.truncate(1);
    }
    let fact = |question| Some(Fact::new(Question::clone(question), state.answer(question)?));
    request.shaders[0].facts.extend(UNASKED.iter().filter_map(fact));
    Some((request, state))
}

pub fn check(guest: Guest, input: &[u8]) -> Vec<Module> {
    let Some((mut request, mut state)) = parse(guest, input) else { return Vec::new() };
    let shader = &request.shaders[0];
    let _ = inspect::disassembly(shader);
    if let Ok(identity) = identify(shader) {
        assert!(identity.extent as usize <= shader.code.len());
    }
    if let facts @ [_, ..] = &d3d_guesses(&shader.code)[..]
        && guest == Guest::D3d
    {
        let dumped = Request::new(vec![Shader { facts: facts.to_vec(), ..shader.clone() }]);
        let lacks_facts = matches!(translate_first(&dumped), Err(Refusal::Needs(_)));
        assert!(!lacks_facts, "it asks past the guesses");
    }
    settle(&mut request, &mut state).unwrap_or_default()
}

/// Translates the first shader as a client would have it done, adding to its facts.
pub fn settle(request: &mut Request, state: &mut State) -> Result<Vec<Module>, Refusal> {
    for round in 1.. {
        let result = translate_first(request);
        let Err(Refusal::Needs(questions)) = &result else { return result };
        let facts = &mut request.shaders[0].facts;
        assert!(!questions.is_empty(), "it needs nothing");
        let is_repeated = facts.iter().any(|fact| questions.contains(&fact.question));
        assert!(!is_repeated, "it asks again: {questions:?}");
        let fact = |question| Some(Fact::new(Question::clone(question), state.answer(question)?));
        match questions.iter().map(fact).collect::<Option<Vec<_>>>() {
            Some(more) if round < MAX_ROUNDS && facts.len() + more.len() <= limits::FACTS => {
                facts.extend(more)
            }
            _ => return result,
        }
    }
    unreachable!()
}

/// Builds with debug assertions verify the IR, and call a fault in it an internal error.
pub fn translate_first(request: &Request) -> Result<Vec<Module>, Refusal> {
    assert_eq!(request.validate(), Ok(()));
    let shader = &request.shaders[0];
    let translation = translate(request, shader);
    match &translation.result {
        Err(Refusal::Needs(_)) => {}
        Err(Refusal::Failed(failure)) if failure.kind == FailureKind::Internal => {
            panic!("{failure}")
        }
        // Otherwise the same request would miss the cache every time.
        _ => assert_eq!(request.context(shader).check(&translation.dependencies), Match::Holds),
    }
    translation.result
}
