//! Any message is refused, or converts to something that survives a second trip.

use std::fmt::Debug;

use prost::Message;
use shaderd_guest::Module;
use shaderd_proto::{
    Lookup, OpenCollection, Target, decode_dependencies, decode_modules, encode_dependencies,
    encode_modules, v1,
};
use shaderd_translate::identify;

use super::shader::translate_first;

/// The input is taken for each message in turn. A lookup is also translated, which puts its facts
/// and layout to use.
pub fn check(input: &[u8]) -> Vec<Module> {
    convert::<v1::OpenCollectionRequest, OpenCollection>(input);
    convert::<v1::Target, Target>(input);
    let _ = v1::BumpRequest::decode(input).map(|it| it.checked_guest());
    let _ = v1::TargetsRequest::decode(input).map(|it| it.checked_guest());
    let _ = v1::PutBlobsRequest::decode(input).map(|it| it.check());
    let _ = v1::GetBlobsRequest::decode(input).map(|it| it.checked_key().is_ok());
    let _ = v1::OpenBlobsRequest::decode(input).map(|it| it.check());
    if let Ok(dependencies) = decode_dependencies(input) {
        assert_eq!(decode_dependencies(&encode_dependencies(&dependencies)), Ok(dependencies));
    }
    if let Ok(modules) = decode_modules(input.to_vec().into()) {
        assert_eq!(decode_modules(encode_modules(&modules)), Ok(modules));
    }
    let lookup = convert::<v1::LookupRequest, Lookup>(input);
    let request = lookup.map(|lookup| lookup.request);
    let whole = request.filter(|it| it.shaders.iter().all(|shader| identify(shader).is_ok()));
    whole.and_then(|request| translate_first(&request).ok()).unwrap_or_default()
}

fn convert<M, T>(input: &[u8]) -> Option<T>
where
    M: Message + Default + for<'a> From<&'a T>,
    T: TryFrom<M> + PartialEq + Debug,
{
    let parse = |bytes: &[u8]| T::try_from(M::decode(bytes).ok()?).ok();
    let value = parse(input)?;
    assert_eq!(parse(&M::from(&value).encode_to_vec()).as_ref(), Some(&value));
    Some(value)
}
