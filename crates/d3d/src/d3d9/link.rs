//! Where each semantic travels between the stages.
//!
//! A semantic has a fixed location, its home, so that a stage needs nothing of its neighbour. But
//! there are 224 semantics, and the rare ones share homes. A pixel shader that declares two with
//! one home moves the second. Only a vertex shader that writes two such looks at the pixel shader.

use std::collections::BTreeMap;

use shaderd_guest::Failure;

use super::decode::{Declared, Semantic, Usage};

/// Leaves room for built-in outputs among the 32 that devices offer.
const LOCATIONS: u32 = 28;
const FIRST_SHARED: u32 = 22;

/// The semantics of Shader Models 1 and 2 have the homes below this.
pub const CLASSIC: u32 = 11;

pub fn home(Semantic { usage, index }: Semantic) -> u32 {
    match (usage, index) {
        (Usage::TexCoord, 0..8) => index,
        (Usage::Color, 0..2) => 8 + index,
        (Usage::Fog, 0) => 10,
        (Usage::Normal, 0) => 11,
        (Usage::Tangent, 0) => 12,
        (Usage::Binormal, 0) => 13,
        (Usage::TexCoord, 8..16) => 6 + index,
        _ => FIRST_SHARED + (usage as u32 + index) % (LOCATIONS - FIRST_SHARED),
    }
}

/// The location of each semantic that a stage declares.
pub struct Locations(BTreeMap<Semantic, u32>);

impl Locations {
    pub fn assign<'a>(declared: impl IntoIterator<Item = &'a Declared>) -> Result<Self, Failure> {
        let homes = declared.into_iter().map(|it| (it.semantic, home(it.semantic)));
        let mut locations: BTreeMap<_, _> = homes.collect();
        let mut taken = locations.values().fold(0_u32, |taken, home| taken | 1 << home);
        let mut occupied = 0;
        for location in locations.values_mut() {
            if occupied & 1 << *location != 0 {
                let free = (CLASSIC..LOCATIONS).rfind(|location| taken & 1 << location == 0);
                *location = free.ok_or_else(|| {
                    Failure::limit(format!("the semantics need more than {LOCATIONS} locations"))
                })?;
                taken |= 1 << *location;
            }
            occupied |= 1 << *location;
        }
        Ok(Self(locations))
    }

    pub fn are_all_at_home(&self) -> bool {
        self.0.iter().all(|(&semantic, &location)| home(semantic) == location)
    }

    /// `None` for a rare semantic that was not declared.
    pub fn of(&self, semantic: Semantic) -> Option<u32> {
        self.0.get(&semantic).copied().or(Some(home(semantic)).filter(|&home| home < CLASSIC))
    }
}
